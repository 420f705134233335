export interface BatchSize {
  readonly entries: number;
  readonly objects: number;
}

/** Cuts a list, in order, into batches of at most this size. An entry with too many objects gets a batch of its own. */
export function cut<T>(entries: readonly T[], most: BatchSize, objectsIn: (entry: T) => number): T[][] {
  const batches: T[][] = [];
  let objects = 0;
  for (const entry of entries) {
    const last = batches.at(-1);
    objects += objectsIn(entry);
    if (last && last.length < most.entries && objects <= most.objects) last.push(entry);
    else {
      batches.push([entry]);
      objects = objectsIn(entry);
    }
  }
  return batches;
}
