// Confines a run to what an earlier one, which a person has reviewed, found stranded.
import { unique } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { describeObject, isCarrier, isNamespace, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Finding, Report } from '../../model/report.ts';
import type { SweepRequest } from '../../model/request.ts';
import { listed } from '../../model/words.ts';
import type { UnitRecord } from '../../store/records.ts';
import { loadReport } from '../../store/reports.ts';
import type { Store } from '../../store/types.ts';
import { lastDeleteOf } from '../record/record.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import type { Decision, Reviewed } from './decide.ts';

const nameOf = (kind: string, { namespace = '', name }: Pick<ObjectMeta, 'namespace' | 'name'>) =>
  `${namespace}/${kind}/${name}`;

/** The report that a request names as its `plan`, if it names one. */
export async function loadPlan({ plan }: Pick<SweepRequest, 'plan'>, store: Store): Promise<Report | undefined> {
  if (plan === undefined) return undefined;
  const report = await loadReport(store, plan);
  if (!report) {
    throw new UsageError(`--plan: ${store.location} has no report of run ${plan}. "edge-sweeper runs" lists the runs.`);
  }
  if (report.outcome === 'failed') throw new UsageError(`--plan: run ${plan} failed, and found nothing. Plan again.`);
  if (report.omittedFindings)
    throw new UsageError(`--plan: the report of run ${plan} was shortened to save room in the store. Plan again.`);
  return report;
}

/** Refuses a `plan` that is no use before the run begins. A store that fails is left for the run to report. */
export async function checkPlan(request: Pick<SweepRequest, 'plan'>, store: Store): Promise<void> {
  await loadPlan(request, store).catch((error: unknown) => {
    if (error instanceof UsageError) throw error;
  });
}

/**
 * Why a unit must stay, if it has objects that the review did not show. What merely carries a reviewed object to the
 * members is no gain, and nor is its copy there. Nor is a reviewed object that its operator writes again while its
 * namespace is being emptied.
 */
export function gainedSince(
  { runId, uids, names }: Reviewed,
  unit: Unit,
  record: UnitRecord | undefined,
): string | undefined {
  const [seenUids, seenNames] = [new Set(uids), new Set(names)];
  const isEmptying = unit.unit === 'namespace' && record !== undefined && lastDeleteOf(record) !== undefined;
  const mayBeWrittenAgain = (object: ObjectMeta) =>
    (!onHub(object) && object.managed) || (isEmptying && !isNamespace(object));
  const isCovered = (object: ObjectMeta) =>
    seenUids.has(object.uid) ||
    object.temporary ||
    isCarrier(object) ||
    (mayBeWrittenAgain(object) && seenNames.has(nameOf(object.resource.kind, object)));
  const gained = allObjectsOf(unit)
    .filter((object) => !isCovered(object))
    .map(describeObject);
  return gained.length > 0 ? `Since run ${runId} it has gained ${listed(unique(gained))}.` : undefined;
}

/** Leaves each unit that the report does not cover whole, and tells the others what was reviewed of them. */
export function applyReview(decisions: readonly Decision[], report: Report): void {
  const { runId } = report;
  // By UID, since a key may since have come to name other objects.
  const findingWith = new Map<string, Finding>();
  for (const finding of report.findings.filter(({ verdict }) => verdict === 'stranded')) {
    for (const { uid } of finding.objects) findingWith.set(uid, finding);
  }
  // A namespace that is being finished is on its way back to a tenant, which waits for no review.
  const open = decisions.filter(({ action, unit }) => (action === 'due' || action === 'waiting') && !unit.finishing);
  for (const decision of open) {
    const shown = unique(decision.unit.objects.flatMap(({ uid }) => findingWith.get(uid) ?? []));
    const objects = shown.flatMap((finding) => finding.objects);
    const reviewed = {
      runId,
      uids: objects.map(({ uid }) => uid),
      names: objects.map((each) => nameOf(each.kind, each)),
    };
    let why = gainedSince(reviewed, decision.unit, decision.record);
    if (shown.length === 0) why = `Run ${runId} did not find it stranded.`;
    if (shown.some(({ action }) => action === 'held')) why = `Run ${runId} showed it as held.`;
    if (why) Object.assign(decision, { action: 'waiting', unreviewed: true }).notes.unshift(why);
    else decision.reviewed = reviewed;
  }
}
