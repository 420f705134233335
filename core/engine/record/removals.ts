// The two writes that a removal makes to a record: one before its first delete, and one after its last.
import pMap from 'p-map';
import type { Verdict } from '../../model/convention.ts';
import { type Action, idOfDoubt } from '../../model/report.ts';
import { type SeenHold, type TenantRecords, type UnitRecord, updateRecords } from '../../store/records.ts';
import type { Run } from '../run.ts';
import { rememberHolds } from '../seen-holds.ts';
import type { Unit } from '../unit.ts';
import { hasRoots, isAnswered, isPending, isWrongDeletion, lastDeleteOf } from './record.ts';
import { type RecoveryProgress, transition } from './transition.ts';

export const CHANGED = 'It changed after it was judged; the next run judges it again.';

interface Entry {
  /** This run's own copy, with what it has read and deleted. */
  readonly record: UnitRecord;
  readonly unit: Pick<Unit, 'tenant' | 'finishing'>;
  readonly seenHolds: readonly SeenHold[];
}

export interface SavedEntry extends Entry {
  /** The run whose backup has the unit. Undefined if there was nothing new to save. */
  readonly savedBy: string | undefined;
}

export interface EndedEntry extends Entry {
  readonly outcome: { readonly action: Action; readonly touched: boolean; readonly verdict?: Verdict | undefined };
  /** Given if the run looked for something to put back. It has no `state` if nothing was wanted. */
  readonly recovery?: (Omit<RecoveryProgress, 'state'> & { state: RecoveryProgress['state'] | undefined }) | undefined;
}

/** The run's new copy of the record, or a sentence that says why nothing may be deleted. */
export type Permission = { readonly record: UnitRecord } | { readonly refusal: string };

/** One compare-and-swap for each tenant. `change` gives the record to keep, given the one that is stored. */
async function updateEach<T extends Entry>(
  entries: readonly T[],
  { store }: Pick<Run, 'store'>,
  change: (entry: T, stored: UnitRecord | undefined) => UnitRecord | undefined,
): Promise<void> {
  const update = (document: TenantRecords, own: readonly T[]) => {
    const records = new Map(document.records.map((record) => [record.id, record]));
    for (const entry of own) {
      const record = change(entry, records.get(entry.record.id));
      if (record) records.set(record.id, record);
      else records.delete(entry.record.id);
    }
    document.records = [...records.values()];
    rememberHolds(
      document,
      own.flatMap(({ seenHolds }) => seenHolds),
    );
    if (records.size > 0) document.emptiedAt = undefined;
  };
  const tenants = Map.groupBy(entries, ({ unit }) => unit.tenant ?? '');
  await pMap(tenants, ([tenant, own]) => updateRecords(store, tenant, (document) => update(document, own)), {
    concurrency: 16,
    stopOnError: false,
  }).catch((error: unknown) => {
    throw error instanceof AggregateError ? error.errors[0] : error;
  });
}

/** What another run or a person has done, since this run's plan, that keeps the unit. */
function refusalOf({ record, unit }: SavedEntry, stored: UnitRecord | undefined): string | undefined {
  if (unit.finishing) return undefined;
  if (!stored || !hasRoots(stored)) return CHANGED;
  if (stored.approval) return undefined;
  if (stored.exceptedBy) return `${stored.exceptedBy} left it out of an approval while this run was under way.`;
  return record.approval ? 'Its approval was taken back while this run was under way.' : undefined;
}

/**
 * Moves each saved unit to `deleting`, and gives the answer for each by its record's ID. The same compare-and-swap
 * checks for `approve --except` and `--revoke`, so that either such a command keeps the unit or it fails.
 */
export async function recordDeleting(
  entries: readonly SavedEntry[],
  attempt: string,
  run: Pick<Run, 'store' | 'clock' | 'id'>,
): Promise<Map<string, Permission>> {
  const permissions = new Map<string, Permission>();
  await updateEach(entries, run, (entry, stored) => {
    const { record: ours, savedBy } = entry;
    const refusal = refusalOf(entry, stored);
    if (refusal) {
      permissions.set(ours.id, { refusal });
      return stored;
    }
    const merged = transition(stored ?? ours, { type: 'merged', ours });
    const saved = transition(merged, { type: 'saved', runId: savedBy ?? merged.removal?.runs.at(-1) ?? run.id });
    // This process knows which deletes it has sent, so its own copy does not list it as pending.
    permissions.set(ours.id, { record: transition(saved, { type: 'stopped', attempt }) });
    return transition(saved, { type: 'deleting', attempt, at: run.clock.now() });
  });
  return permissions;
}

/** The record to keep once this process is done with its unit. Undefined if there is nothing to remember. */
function afterRemoval(entry: EndedEntry, stored: UnitRecord | undefined, attempt: string, at: number) {
  const { record: ours, outcome, recovery } = entry;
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
export function recordOutcomes(
  entries: readonly EndedEntry[],
  attempt: string,
  run: Pick<Run, 'store' | 'clock'>,
): Promise<void> {
  return updateEach(entries, run, (entry, stored) => afterRemoval(entry, stored, attempt, run.clock.now()));
}
