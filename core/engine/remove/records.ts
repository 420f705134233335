// The two writes that a removal makes to a record: one before its first delete, and one after its last.
import pMap from 'p-map';
import { idOfDoubt } from '../../model/report.ts';
import { type TenantRecords, type UnitRecord, updateRecords } from '../../store/records.ts';
import { hasRoots, isAnswered, isPending, isWrongDeletion, lastDeleteOf } from '../record/record.ts';
import { transition } from '../record/transition.ts';
import { rememberHolds, seenHoldsOf } from '../seen-holds.ts';
import type { Outcome, Removal, RemovalContext } from './removal.ts';
import { Stop } from './stop.ts';

/** One compare-and-swap for each tenant. `change` gives the record to keep, given the one that is stored. */
async function updateEach(
  removals: readonly Removal[],
  { store, clock }: RemovalContext,
  change: (removal: Removal, stored: UnitRecord | undefined) => UnitRecord | undefined,
): Promise<void> {
  const holdsSeenBy = ({ unit, log }: Removal) =>
    seenHoldsOf(unit.namespace, [...unit.objects, ...unit.dependents, ...log.held.values()], clock.now());
  const update = (document: TenantRecords, own: readonly Removal[]) => {
    const records = new Map(document.records.map((record) => [record.id, record]));
    for (const removal of own) {
      const record = change(removal, records.get(removal.record.id));
      if (record) records.set(record.id, record);
      else records.delete(removal.record.id);
    }
    document.records = [...records.values()];
    rememberHolds(document, own.flatMap(holdsSeenBy));
    if (records.size > 0) document.emptiedAt = undefined;
  };
  const tenants = Map.groupBy(removals, ({ unit }) => unit.tenant ?? '');
  await pMap(tenants, ([tenant, own]) => updateRecords(store, tenant, (document) => update(document, own)), {
    concurrency: 16,
    stopOnError: false,
  }).catch((error: unknown) => {
    throw error instanceof AggregateError ? error.errors[0] : error;
  });
}

/** What another run or a person has done, since this run's plan, that keeps the unit. */
function refusalOf({ record, unit }: Removal, stored: UnitRecord | undefined): Stop | undefined {
  const since = (what: string) => new Stop('waiting', [`${what} while this run was under way.`]);
  if (unit.finishing) return undefined;
  if (!stored || !hasRoots(stored)) return Stop.changed();
  if (stored.approval) return undefined;
  if (stored.exceptedBy) return since(`${stored.exceptedBy} left it out of an approval`);
  return record.approval ? since('Its approval was taken back') : undefined;
}

/**
 * Moves each saved unit to `deleting`, or sets its `stop`. The same compare-and-swap checks for `approve --except` and
 * `--revoke`, so that either such a command keeps the unit or it fails.
 */
export async function recordDeleting(removals: readonly Removal[], context: RemovalContext): Promise<void> {
  const { id, attempt, clock } = context;
  const answers = new Map<Removal, UnitRecord | Stop>();
  await updateEach(removals, context, (removal, stored) => {
    const { record: ours, backup } = removal;
    const merged = transition(stored ?? ours, { type: 'merged', ours });
    const saved = transition(merged, { type: 'saved', runId: backup.savedBy ?? merged.removal?.runs.at(-1) ?? id });
    const refusal = refusalOf(removal, stored);
    // This process knows which deletes it has sent, so its own copy does not list it as pending.
    answers.set(removal, refusal ?? transition(saved, { type: 'stopped', attempt }));
    return refusal ? stored : transition(saved, { type: 'deleting', attempt, at: clock.now() });
  });
  for (const [removal, answer] of answers) {
    if (answer instanceof Stop) removal.stop = answer;
    else removal.record = answer;
    removal.recorded = { savedBy: removal.backup.savedBy };
  }
}

/** The record to keep once this process is done with its unit. Undefined if there is nothing to remember. */
function afterRemoval({ record: ours, recovery, context }: Removal, outcome: Outcome, stored: UnitRecord | undefined) {
  const { attempt } = context;
  const at = context.clock.now();
  if (!stored && !outcome.touched && !recovery?.state) return undefined;
  const record = transition(transition(stored ?? ours, { type: 'merged', ours }), { type: 'stopped', attempt });
  if (recovery?.state)
    return transition(record, { type: 'recovery', progress: { ...recovery, state: recovery.state }, at });
  if (isWrongDeletion(record)) return record;

  const deletedAt = record.removal?.deletedAt;
  const mayBeDeleted = lastDeleteOf(record) !== undefined;
  if (recovery || outcome.verdict?.verdict === 'live') {
    // Another run may have deleted something that this one has not checked for.
    const isUnchecked = mayBeDeleted && (!recovery || deletedAt !== ours.removal?.deletedAt);
    if (isUnchecked || isPending(record, at))
      return transition(transition(record, { type: 'unproven' }), { type: 'detached' });
    return record.unit === 'namespace' && deletedAt !== undefined
      ? transition(record, { type: 'not-wanted' })
      : undefined;
  }
  const known = new Set(ours.removal?.uids);
  // A closing namespace is finished whatever upstream says. If it said nothing, a later run must still ask.
  if (outcome.action === 'removed' && outcome.verdict?.verdict === 'unknown')
    return transition(record, { type: 'unproven' });
  if (outcome.action === 'removed' && record.removal?.uids.every((uid) => known.has(uid)))
    return mayBeDeleted ? transition(record, { type: 'removed', verdict: outcome.verdict, at }) : undefined;
  if (!mayBeDeleted) {
    // A doubt that the look found voids the approval, even if its cause is gone by the next plan.
    const isStillApproved = isAnswered(record, outcome.verdict?.doubts?.map(idOfDoubt) ?? []);
    return transition(isStillApproved ? record : transition(record, { type: 'revoked' }), { type: 'untouched' });
  }
  return stored ? record : transition(record, { type: 'unproven' });
}

/** Records how each removal ended. */
export function recordOutcomes(outcomes: ReadonlyMap<Removal, Outcome>, context: RemovalContext): Promise<void> {
  const change = (removal: Removal, stored?: UnitRecord) =>
    afterRemoval(removal, outcomes.get(removal) as Outcome, stored);
  return updateEach([...outcomes.keys()], context, change);
}
