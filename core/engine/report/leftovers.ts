import { unique } from '../../model/collections.ts';
import { isCarrier, type ObjectMeta } from '../../model/object.ts';
import type { Report } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import { type Leftover, recordLeaks } from '../../store/leaks.ts';
import { loadRecords, recordsKeyOf } from '../../store/records.ts';
import type { Decision } from '../plan/decide.ts';
import { hasRoots } from '../record/record.ts';
import type { Outcome } from '../remove/removal.ts';
import type { Run } from '../run.ts';

/** Leaves out what only carries or groups the copies, which would lead every ranking: Works, bindings, and ConfigMaps that own. */
function kindsOf(objects: readonly ObjectMeta[]): string[] {
  const owners = new Set(objects.flatMap(({ owners = [] }) => owners.map(({ uid }) => uid)));
  const isConfigMap = ({ resource }: ObjectMeta) => resource.group === '' && resource.kind === 'ConfigMap';
  // By name, since a member's copy of such a ConfigMap owns nothing.
  const grouping = new Set(objects.filter((each) => isConfigMap(each) && owners.has(each.uid)).map(({ name }) => name));
  const copies = objects.filter((each) => !isCarrier(each) && !(isConfigMap(each) && grouping.has(each.name)));
  return unique((copies.length > 0 ? copies : objects).map(({ resource }) => resource.kind)).sort();
}

function leftoverOf({ unit, record, action }: Decision, outcome: Outcome | undefined, at: number): Leftover[] {
  const { verdict, reason } = outcome?.verdict ?? unit;
  if (!record || verdict !== 'stranded') return [];
  // It ended with the run that removed it, and must not be opened again while its namespace closes.
  if (record.wasRemoved && (outcome?.action ?? action) !== 'removed') return [];
  const { id, key, convention, firstSeen } = record;
  const end = (outcome?.action ?? action) === 'removed' ? { at, how: 'removed' as const } : undefined;
  return [{ id, project: unit.tenant ?? '', key, convention, reason, kinds: kindsOf(unit.objects), firstSeen, end }];
}

/** A run may miss a unit for many reasons, and planning has weighed them all: it is over once its record is. */
async function endedAmong(unseen: readonly Leftover[], { outcome }: Report, run: Run): Promise<Leftover[]> {
  const { store, request, signal } = run;
  if (outcome === 'failed' || signal.aborted) return [];
  const inScope = unseen.filter(({ project }) => isFull(request) || request.projects?.includes(project));
  const { documents, damaged } = await loadRecords(store, unique(inScope.map(({ project }) => project)));
  const open = new Set(
    documents.flatMap(({ tenant, records }) => records.filter(hasRoots).map(({ id }) => `${tenant} ${id}`)),
  );
  return inScope.filter(({ project, id }) => !open.has(`${project} ${id}`) && !damaged[recordsKeyOf(project)]);
}

/** Adds a run to the history of leaks. */
export function recordLeftovers(
  report: Report,
  decisions: readonly Decision[],
  outcomes: readonly Outcome[],
  run: Run,
): Promise<void> {
  const byId = new Map(outcomes.map((outcome) => [outcome.id, outcome]));
  const at = Date.parse(report.finishedAt);
  const seen = decisions.flatMap((decision) => leftoverOf(decision, byId.get(decision.record?.id ?? ''), at));
  return recordLeaks(run.store, report, seen, (unseen) => endedAmong(unseen, report, run));
}
