import { chunk, type Order, phasesOf, type Shard, sum, type TenantLists, unique } from '../../core/index.ts';
import type { JudgeInput } from './workspace.ts';

/** Small enough for one invocation's time and memory, and large enough that connecting is a small part of it. */
const MAX_ENTRIES = 500;
const MAX_OBJECTS = 10_000;

/** Cuts a list in order, into a batch per worker or into more if those would be too large. */
function shareOut<T>(entries: readonly T[], workers: number, objectsIn: (entry: T) => number): T[][] {
  const most = { entries: Math.min(MAX_ENTRIES, Math.ceil(entries.length / workers)), objects: MAX_OBJECTS };
  return chunk(entries, most, objectsIn);
}

/** Never none: judging is also what notices an upstream that lists no Project. */
export function batchesToJudge(shards: readonly Shard[], lists: TenantLists, workers: number): JudgeInput[] {
  const objectsIn = ({ sections, units }: Shard) =>
    sum([...sections.map(({ snapshot }) => snapshot), ...units].map(({ objects }) => objects.length));
  const indexed = Object.entries(lists).map(([name, list]) => ({
    name,
    list,
    byName: Map.groupBy(list.found ?? [], (each) => each.name),
  }));
  return (shards.length > 0 ? shareOut(shards, workers, objectsIn) : [[]]).map((batch) => {
    const parts = indexed.map(({ name, list, byName }) => {
      // With the first too, so that a list which has something never reads as empty.
      const found =
        list.found && unique([...list.found.slice(0, 1), ...batch.flatMap(({ tenant }) => byName.get(tenant) ?? [])]);
      return [name, { ...list, found }];
    });
    return { shards: batch, tenantLists: Object.fromEntries(parts) };
  });
}

export function batchesToRemove(orders: readonly Order[], workers: number) {
  const [first = [], second = []] = phasesOf(orders).map((phase) =>
    shareOut(phase, workers, ({ unit }) => unit.objects.length),
  );
  return { remove: first, 'remove-shared': second };
}
