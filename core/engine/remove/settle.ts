// What a run writes into the records of its removals, before the first delete and after the last.
import pMap from 'p-map';
import { unique } from '../../model/collections.ts';
import { LONGEST_RUN } from '../../store/migrate.ts';
import { type TenantRecords, type UnitRecord, updateRecords } from '../../store/records.ts';
import { isPending, isRecovering, lastDeleteOf, mayBeMisled } from '../record/record.ts';
import type { Run } from '../run.ts';
import { rememberHolds } from '../seen-holds.ts';
import type { Outcome } from './outcome.ts';
import { CHANGED, type Removal } from './removal.ts';

/** `change` gives the record to keep, given the one that is stored. */
async function updateEach(
  removals: readonly Removal[],
  { store }: Run,
  change: (removal: Removal, stored: UnitRecord | undefined) => UnitRecord | undefined,
) {
  const update = (document: TenantRecords, own: readonly Removal[]) => {
    const records = new Map(document.records.map((record) => [record.id, record]));
    for (const removal of own) {
      const record = change(removal, records.get(removal.record.id));
      if (record) records.set(record.id, record);
      else records.delete(removal.record.id);
    }
    document.records = [...records.values()];
    rememberHolds(
      document,
      own.flatMap(({ seenHolds }) => seenHolds),
    );
    if (records.size > 0) document.emptiedAt = undefined;
  };
  const tenants = Map.groupBy(removals, ({ order }) => order.unit.tenant ?? '');
  await pMap(tenants, ([tenant, own]) => updateRecords(store, tenant, (document) => update(document, own)), {
    concurrency: 16,
    stopOnError: false,
  }).catch((error: unknown) => {
    throw error instanceof AggregateError ? error.errors[0] : error;
  });
}

/** Ours, with all that other runs have written of the same removal meanwhile. */
function merged(ours: UnitRecord, stored: UnitRecord | undefined): UnitRecord & Required<Pick<UnitRecord, 'removal'>> {
  const both = [stored?.removal ?? [], ours.removal ?? []].flat();
  const times = both.flatMap(({ deletedAt }) => deletedAt ?? []);
  const all = (key: 'runs' | 'ids' | 'uids') => unique(both.flatMap((removal) => removal[key]));
  const removal = {
    ...ours.removal,
    ...{ runs: all('runs'), ids: all('ids'), uids: all('uids') },
    pending: { ...(stored ?? ours).removal?.pending },
    deletedAt: times.length > 0 ? Math.max(...times) : undefined,
  };
  return { ...(stored ?? ours), sources: ours.sources, removal };
}

const isUndone = (record: UnitRecord) => isRecovering(record) || record.state === 'recovered';

/** Makes each removal durable. `attempt` tells this process's deletes from those of any other. */
export async function recordDeleting(removals: readonly Removal[], attempt: string, run: Run): Promise<void> {
  const overtaken = new Set<Removal>();
  await updateEach(removals, run, (removal, stored) => {
    // Another run has found it live since.
    if (stored && Object.keys(stored.roots).length === 0 && !removal.order.unit.finishing) {
      overtaken.add(removal);
      return stored;
    }
    const record = merged(removal.record, stored);
    const { runs = [], pending = {} } = record.removal ?? {};
    const progress = {
      ...record.removal,
      runs: unique([...runs, removal.savedBy ?? runs.at(-1) ?? run.id]),
    } as NonNullable<UnitRecord['removal']>;
    removal.record = {
      ...record,
      removal: {
        ...progress,
        pending: Object.fromEntries(Object.entries(pending).filter(([each]) => each !== attempt)),
      },
    };
    const state = isUndone(record) ? record.state : 'deleting';
    return {
      ...record,
      state,
      removal: { ...progress, pending: { ...pending, [attempt]: run.clock.now() + LONGEST_RUN } },
    };
  });
  for (const removal of overtaken) removal.stay('waiting', CHANGED);
}

function settled(
  { record: ours, recovery }: Removal,
  stored: UnitRecord | undefined,
  outcome: Outcome,
  attempt: string,
  now: number,
) {
  if (!stored && !outcome.touched && !recovery?.state) return undefined;
  const record = merged(ours, stored);
  delete record.removal?.pending[attempt];
  if (recovery?.state)
    return {
      ...record,
      state: recovery.state,
      roots: {},
      recovery: { at: now, notes: [...recovery.notes], missing: recovery.missing },
    };
  if (isUndone(record)) return record;
  // A namespace outlasts its removal by the time its controller takes, and must be known as ours until then.
  const closed =
    record.unit === 'namespace' && record.removal?.deletedAt !== undefined
      ? { ...record, state: 'removed' as const }
      : undefined;
  if (recovery || outcome.verdict?.verdict === 'live') {
    const isUnchecked =
      lastDeleteOf(record) !== undefined && (!recovery || record.removal?.deletedAt !== ours.removal?.deletedAt);
    return isUnchecked || isPending(record, now)
      ? { ...record, state: 'deleting' as const, roots: {} }
      : closed && { ...closed, roots: {} };
  }
  const isAllOurs = record.removal?.uids.every((uid) => ours.removal?.uids.includes(uid));
  if (outcome.action === 'removed' && isAllOurs)
    return mayBeMisled(record, outcome.verdict, now) ? { ...record, state: 'deleting' as const, roots: {} } : closed;
  if (lastDeleteOf(record) !== undefined) return stored ? record : { ...record, state: 'deleting' as const };
  const savedBy = record.removal?.runs.at(-1) ?? record.savedBy;
  return {
    ...record,
    state: record.state === 'deleting' ? ('saved' as const) : record.state,
    removal: undefined,
    savedBy,
  };
}

/** Records what became of each removal. */
export function recordOutcomes(outcomes: ReadonlyMap<Removal, Outcome>, attempt: string, run: Run): Promise<void> {
  return updateEach([...outcomes.keys()], run, (removal, stored) => {
    const outcome = outcomes.get(removal);
    return outcome ? settled(removal, stored, outcome, attempt, run.clock.now()) : stored;
  });
}
