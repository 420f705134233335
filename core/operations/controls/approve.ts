import {
  APPROVAL_LIFE,
  hasRoots,
  isAnswered,
  isApproved,
  isWrongDeletion,
  lastDeleteOf,
} from '../../engine/record/record.ts';
import { transition } from '../../engine/record/transition.ts';
import { UsageError } from '../../model/errors.ts';
import { approvedBy, type Finding, questionsOf, type Report } from '../../model/report.ts';
import { checkProjectNames } from '../../model/request.ts';
import { listed } from '../../model/words.ts';
import { actionEntry, type Requester, recordAction } from '../../store/actions.ts';
import { migrate } from '../../store/migrate.ts';
import { type UnitRecord, updateRecords } from '../../store/records.ts';
import { loadReport } from '../../store/reports.ts';
import type { Store } from '../../store/types.ts';
import { isReportedAs } from './acknowledge.ts';
import type { ControlContext } from './pause.ts';

export interface ApprovalRequest extends Requester {
  readonly runId: string;
  /** Each of these three selects, and so also answers `needsApproval`. A finding must fit all that are given. */
  readonly projects?: readonly string[] | undefined;
  readonly units?: readonly string[] | undefined;
  readonly conventions?: readonly string[] | undefined;
  /** Projects and keys to leave out. Their units then need an approval of their own, whatever the limits allow. */
  readonly except?: readonly string[] | undefined;
  readonly max?: number | undefined;
  readonly revoke?: boolean | undefined;
}

export interface Approval {
  readonly runId: string;
  readonly revoked: boolean;
  /** The units whose approval was given or taken back. */
  readonly keys: readonly string[];
  /** The wrong deletions that are no longer reported. What was not back is given up. */
  readonly closed: readonly string[];
  /** The units that `except` left out. */
  readonly excepted: readonly string[];
  /** How many more of the report's units `max` left out. */
  readonly remaining: number;
  /** How many need approval, and were left out since nothing selected them. */
  readonly unselected: number;
  /** The units that were passed over, since they have a doubt or were dropped, and only a narrower option approves them. */
  readonly doubted: readonly string[];
  /** How many were left out since their convention had no witness. */
  readonly unwitnessed: number;
  readonly expiresAt?: string | undefined;
}

/** `--except` or `--revoke` came after a sweep had begun to delete these units. */
class TooLateError extends Error {
  override name = 'TooLateError';
  readonly keys: readonly string[];

  constructor(flag: string, keys: readonly string[]) {
    const rest =
      flag === '--except' ? 'The other exceptions hold, and nothing was approved.' : 'Any others were revoked.';
    super(
      `${flag} came too late for ${listed(keys)}: a sweep has begun to delete, or has deleted. ${rest} "edge-sweeper pause" stops a sweep, and "edge-sweeper restore" puts back what it deleted.`,
    );
    this.keys = keys;
  }
}

/** What the command did about one finding. */
type Result = 'changed' | 'closed' | 'excepted' | 'too-late' | 'unselected' | 'remaining';

/** The result, if anything is to be said, and the record to keep in place of the one that was found. */
type Change = { readonly result?: Result; readonly record: UnitRecord | undefined };

/** False for a record that is younger than the report. That is another stranding than the one that was reviewed. */
const isReviewed = ({ firstSeen }: UnitRecord, finding: Finding) => firstSeen <= Date.parse(finding.firstSeen ?? '');

const isStranded = (record: UnitRecord) => hasRoots(record) && record.state !== 'removed';

/** `recordDeleting` checks for an exception in the same compare-and-swap that makes this true. */
const hasBegun = (record: UnitRecord) =>
  lastDeleteOf(record) !== undefined && (hasRoots(record) || record.state === 'removed');

/** Whether its run found no witness for it, so that it may be wrong. Earlier releases' halts name no convention. */
export const lacksWitness = ({ halts }: Pick<Report, 'halts'>, finding: Finding): boolean =>
  halts.some(({ limit, convention = finding.convention }) => limit === 'witness' && convention === finding.convention);

function select({ runId, findings }: Report, { projects, units, conventions }: ApprovalRequest): Finding[] {
  const open = findings.filter(
    (each) => (each.verdict === 'stranded' && each.action !== 'held' && !each.recovery) || (units && each.recovery),
  );
  const criteria: [readonly string[] | undefined, string, (finding: Finding) => (string | null | undefined)[]][] = [
    [projects, 'in project', ({ project }) => [project]],
    [units, 'with the key', ({ key, alsoKeys = [] }) => [key, ...alsoKeys]],
    [conventions, 'under the convention', ({ convention }) => [convention]],
  ];
  for (const [values, what, of] of criteria) {
    const absent = values?.find((value) => !open.some((finding) => of(finding).includes(value)));
    if (absent !== undefined)
      throw new UsageError(`Run ${runId} found nothing stranded and not held ${what} ${absent}.`);
  }
  return open.filter((finding) =>
    criteria.every(([values, , of]) => values?.some((value) => of(finding).includes(value)) ?? true),
  );
}

/** A name that matches nothing is a slip, which would approve what was meant to stay. */
function exceptedIn({ runId, findings }: Report, { except = [] }: ApprovalRequest): Set<Finding> {
  const named = (name: string) => {
    const found = findings.filter(
      ({ verdict, project, key, alsoKeys = [] }) =>
        verdict === 'stranded' && [project, key, ...alsoKeys].includes(name),
    );
    if (found.length === 0) throw new UsageError(`--except: run ${runId} found no stranded project or unit ${name}.`);
    return found;
  };
  return new Set(except.flatMap(named));
}

/**
 * Changes one record for each finding, in one compare-and-swap for each tenant. `pick` chooses among the records with
 * the finding's key. `change` is also told how many findings have come out as `changed` so far.
 */
async function changeRecords(
  store: Store,
  findings: Iterable<Finding>,
  pick: (records: UnitRecord[], finding: Finding) => UnitRecord | undefined,
  change: (record: UnitRecord, finding: Finding, changed: number) => Change,
): Promise<(result: Result) => string[]> {
  const results: { key: string; result: Result | undefined }[] = [];
  const keysWith = (wanted: Result) => results.filter(({ result }) => result === wanted).map(({ key }) => key);
  let changedBefore = 0;
  for (const [tenant, own] of Map.groupBy(findings, ({ project }) => project ?? '')) {
    const ofTenant = await updateRecords(store, tenant, (document) => {
      // An unfinished removal may have the key of something made since, so the youngest record comes first.
      const byKey = Map.groupBy(
        document.records.toSorted((a, b) => b.firstSeen - a.firstSeen),
        ({ key }) => key,
      );
      const kept = new Map<string, UnitRecord | undefined>(document.records.map((record) => [record.id, record]));
      let changed = changedBefore;
      const done = own.flatMap((finding) => {
        const found = pick(byKey.get(finding.key) ?? [], finding);
        if (!found) return [];
        const { result, record } = change(found, finding, changed);
        kept.set(found.id, record);
        if (result === 'changed') changed++;
        return { key: finding.key, result };
      });
      document.records = [...kept.values()].flatMap((record) => record ?? []);
      return done;
    });
    results.push(...ofTenant);
    changedBefore += ofTenant.filter(({ result }) => result === 'changed').length;
  }
  return keysWith;
}

/** An exception also covers a later stranding of the same unit, which `--plan` would let go. */
function except(store: Store, findings: Iterable<Finding>, { by }: Requester) {
  return changeRecords(
    store,
    findings,
    (records, finding) =>
      records.find(isStranded) ?? records.find((each) => isReviewed(each, finding) && hasBegun(each)),
    (record) => ({
      result: hasBegun(record) ? 'too-late' : 'excepted',
      record: transition(record, { type: 'excepted', by }),
    }),
  );
}

function revokeAll(store: Store, findings: readonly Finding[], { max = Infinity }: ApprovalRequest) {
  return changeRecords(
    store,
    findings,
    (records, finding) => {
      const approved = records.filter((each) => each.approval && isReviewed(each, finding));
      return approved.find(isStranded) ?? approved.find(hasBegun);
    },
    (record, _, changed) =>
      changed >= max
        ? { result: 'remaining', record }
        : { result: hasBegun(record) ? 'too-late' : 'changed', record: transition(record, { type: 'revoked' }) },
  );
}

function approveAll(store: Store, findings: readonly Finding[], request: ApprovalRequest, now: number) {
  const { by, reason, projects, units, max = Infinity } = request;
  const isByName = (projects ?? units) !== undefined;
  const pick = (records: UnitRecord[], finding: Finding) =>
    records.find((each) =>
      finding.recovery
        ? isWrongDeletion(each) && isReportedAs(each, finding)
        : isStranded(each) && isReviewed(each, finding),
    );
  return changeRecords(store, findings, pick, (record, finding, changed) => {
    if (finding.recovery) return { result: 'closed', record: undefined };
    if (record.exceptedBy && !isApproved(record, now) && !isByName) return { result: 'unselected', record };
    const selected = finding.needsApproval || record.exceptedBy ? true : undefined;
    const answers = [...questionsOf(finding), ...(finding.questions ?? [])];
    if (isApproved(record, now) && (record.approval?.selected || !selected) && isAnswered(record, answers))
      return { record };
    if (changed >= max) return { result: 'remaining', record };
    const approval = { at: now, by, reason, selected, answers: answers.length > 0 ? answers : undefined };
    return { result: 'changed', record: transition(record, { type: 'approved', approval }) };
  });
}

/** Lets a report's findings past the limits, or takes that back. Each call takes the next ones, so it works in steps. */
export async function approve(request: ApprovalRequest, { store, clock, warn }: ControlContext): Promise<Approval> {
  const { runId, projects, units, conventions, max = Infinity, revoke = false } = request;
  checkProjectNames(projects);
  if (max !== Infinity && !(Number.isInteger(max) && max > 0))
    throw new UsageError('--max takes a whole number above 0.');
  const report = await loadReport(store, runId);
  if (!report)
    throw new UsageError(`${store.location} has no run ${JSON.stringify(runId)}. "edge-sweeper runs" lists them.`);
  const excepted = exceptedIn(report, request);
  const meant = select(report, request).filter((finding) => !excepted.has(finding));
  const selects = (projects ?? units ?? conventions) !== undefined;
  const findings = meant.filter((each) => revoke || each.recovery || !lacksWitness(report, each));
  const selected = findings.filter(({ needsApproval }) => !needsApproval || revoke || selects);
  const isAnsweredBy = { unit: units, project: units ?? projects, convention: true };
  const { chosen = [], doubted = [] } = Object.groupBy(selected, (each) =>
    revoke || isAnsweredBy[approvedBy(each)] ? 'chosen' : 'doubted',
  );

  const now = clock.now();
  await migrate(store, now);
  // Exceptions come first: each approval takes the rest closer to fitting the limits.
  const exceptions = await except(store, revoke ? [] : excepted, request);
  const wanted = exceptions('too-late').length > 0 ? [] : chosen;
  const keysWith = await (revoke ? revokeAll(store, wanted, request) : approveAll(store, wanted, request, now));
  const done = { keys: keysWith('changed'), closed: keysWith('closed'), excepted: exceptions('excepted') };
  const tooLate = [...exceptions('too-late'), ...keysWith('too-late')];
  if (Object.values(done).flat().length + tooLate.length > 0) {
    const details = {
      ...{ units: done.keys, closed: done.closed, excepted: request.except && done.excepted },
      tooLate: tooLate.length > 0 ? tooLate : undefined,
    };
    const what = { target: { run: runId }, details };
    await recordAction({ store, warn }, actionEntry(revoke ? 'revoke' : 'approve', request, now, what));
  }
  if (tooLate.length > 0) throw new TooLateError(revoke ? '--revoke' : '--except', tooLate);
  return {
    ...{ runId, revoked: revoke, ...done },
    remaining: keysWith('remaining').length,
    unselected: findings.length - selected.length + keysWith('unselected').length,
    doubted: doubted.filter(({ approved }) => !approved).map(({ key }) => key),
    unwitnessed: meant.length - findings.length,
    expiresAt: revoke ? undefined : new Date(now + APPROVAL_LIFE).toISOString(),
  };
}
