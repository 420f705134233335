import { cut, type Holding, type Order, type ProjectList, phasesOf } from '../../core/index.ts';
import type { Docket } from './workspace.ts';

/** Small enough for one invocation's time and memory, and large enough that connecting is a small part of it. */
const MAX_ENTRIES = 500;
const MAX_OBJECTS = 10_000;

/** Cuts a list in order, into a batch per worker or into more if those would be too large. */
function shareOut<T>(entries: readonly T[], workers: number, objectsIn: (entry: T) => number): T[][] {
  const most = { entries: Math.min(MAX_ENTRIES, Math.ceil(entries.length / workers)), objects: MAX_OBJECTS };
  return cut(entries, most, objectsIn);
}

/** Never none: judging is also what notices an upstream that lists no Project. */
export function batchesToJudge(holdings: readonly Holding[], list: ProjectList | undefined, workers: number): Docket[] {
  const objectsIn = ({ namespaces, shared }: Holding) =>
    [...namespaces.map(({ place }) => place), ...shared].reduce((sum, { items }) => sum + items.length, 0);
  const listed = new Map(list?.found?.map((project) => [project.name, project]));
  return (holdings.length > 0 ? shareOut(holdings, workers, objectsIn) : [[]]).map((batch) => {
    const found = list?.found && batch.flatMap(({ project }) => listed.get(project) ?? []);
    return { holdings: batch, projectList: list && { ...list, found } };
  });
}

export function batchesToRemove(orders: readonly Order[], workers: number) {
  const [first = [], second = []] = phasesOf(orders).map((phase) =>
    shareOut(phase, workers, ({ unit }) => unit.items.length),
  );
  return { remove: first, 'remove-shared': second };
}
