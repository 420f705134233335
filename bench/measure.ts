export interface Figure {
  readonly what: string;
  readonly value: string;
  readonly target?: { readonly text: string; readonly met: boolean };
}

const UNITS = {
  s: (value: number) => `${value.toFixed(value < 10 ? 2 : 1)} s`,
  ms: (value: number) => `${Math.round(value)} ms`,
  MB: (value: number) => `${Math.round(value)} MB`,
  x: (value: number) => `${value.toFixed(value < 10 ? 2 : 1)}x`,
  '': (value: number) => value.toLocaleString('en', { maximumFractionDigits: 2 }),
};

type Goal = { readonly most: number } | { readonly least: number };

export function figure(what: string, value: number, unit: keyof typeof UNITS, goal?: Goal): Figure {
  const show = UNITS[unit];
  if (!goal) return { what, value: show(value) };
  const target =
    'most' in goal
      ? { text: `at most ${show(goal.most)}`, met: value <= goal.most }
      : { text: `at least ${show(goal.least)}`, met: value >= goal.least };
  return { what, value: show(value), target };
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN;

/** Runs `measure` several times, one after the other. */
export async function rounds<T>(count: number, measure: (round: number) => Promise<T>): Promise<T[]> {
  const results: T[] = [];
  for (let round = 0; round < count; round++) results.push(await measure(round));
  return results;
}

export const range = (from: number, to: number): number[] =>
  Array.from({ length: to - from }, (_, index) => from + index);
