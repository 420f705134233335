export const unique = <T>(values: Iterable<T>): T[] => [...new Set(values)];

/** One value for each key: the last, in the place of the first. */
export function uniqueBy<T>(values: readonly T[], keyOf: (value: T) => string = JSON.stringify): T[] {
  return [...new Map(values.map((value) => [keyOf(value), value])).values()];
}

export const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

/** Adds up the numbers that have the same key. */
export function tally(counts: Iterable<readonly [string, number]>): [string, number][] {
  const totals = new Map<string, number>();
  for (const [key, count] of counts) totals.set(key, (totals.get(key) ?? 0) + count);
  return [...totals];
}

/** These values, and all that can be reached from them by taking `next` again and again. */
export function reach<T>(from: Iterable<T>, next: (value: T) => Iterable<T>): Set<T> {
  const reached = new Set(from);
  for (const value of reached) for (const other of next(value)) reached.add(other);
  return reached;
}

/** Puts each value in a later layer than those that it goes `after`. Those on a cycle, or behind one, share the last. */
export function inLayers<T>(values: readonly T[], after: (value: T) => readonly T[]): T[][] {
  const layers: T[][] = [];
  let left = [...values];
  while (left.length > 0) {
    const waiting = new Set(left);
    const { free, later = [] } = Object.groupBy(left, (value) =>
      after(value).some((other) => waiting.has(other)) ? 'later' : 'free',
    );
    layers.push(free ?? later);
    left = free ? later : [];
  }
  return layers;
}

/** The value under a key, which is made on first use. */
export function cached<Key, Value>(
  map: { get(key: Key): Value | undefined; set(key: Key, value: Value): unknown },
  key: Key,
  make: () => Value,
): Value {
  const value = map.get(key) ?? make();
  map.set(key, value);
  return value;
}

/** A function that makes its value on the first call, and gives the same one after that. */
export function once<Value>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => (value ??= make());
}

export interface ChunkSize {
  readonly entries: number;
  readonly objects: number;
}

/** Splits a list, in order, into chunks of at most this size. An entry with too many objects gets one of its own. */
export function chunk<T>(entries: readonly T[], most: ChunkSize, objectsIn: (entry: T) => number): T[][] {
  const chunks: T[][] = [];
  let objects = 0;
  for (const entry of entries) {
    const last = chunks.at(-1);
    objects += objectsIn(entry);
    if (last && last.length < most.entries && objects <= most.objects) last.push(entry);
    else {
      chunks.push([entry]);
      objects = objectsIn(entry);
    }
  }
  return chunks;
}

/** Runs `act` for one batch of inputs at a time. Calls that come while it runs share the next run, and its result. */
export function batched<Input, Result>(act: (inputs: Input[]) => Promise<Result>): (input: Input) => Promise<Result> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { inputs: Input[]; result: Promise<Result> } | undefined;
  return (input) => {
    if (!next) {
      const inputs: Input[] = [];
      const result = running.then(() => {
        next = undefined;
        return act(inputs);
      });
      running = result.catch(() => {});
      next = { inputs, result };
    }
    next.inputs.push(input);
    return next.result;
  };
}
