import * as fc from 'fast-check';
import { type History, histories } from './history.ts';
import type { Hooks } from './play.ts';

/** Gives the promises that were broken. */
export type Check = (history: History, hooks: Hooks) => Promise<readonly string[]>;

export const faultsOf = (check: Check, history: History, hooks: Hooks = {}): Promise<readonly string[]> =>
  check(history, hooks).catch((error: unknown) => [String(error)]);

/** Each way to leave out one element of a list, at any depth, the later ones first. */
function* shorter(value: unknown): Generator<unknown> {
  if (typeof value !== 'object' || value === null) return;
  const entries = Object.entries(value).reverse();
  if (Array.isArray(value)) for (const [key] of entries) yield value.toSpliced(Number(key), 1);
  for (const [key, part] of entries) {
    for (const less of shorter(part))
      yield Array.isArray(value) ? value.with(Number(key), less) : { ...value, [key]: less };
  }
}

/** The faults of a history without the steps that they do not need, and its story, write by write. */
export async function storyOf(check: Check, history: History): Promise<string> {
  let smallest = history;
  // What was tried in vain is not tried again, so this takes about as many plays as the history has steps.
  for (let tried = 0; ; ) {
    const [next] = shorter(smallest).drop(tried) as Iterable<History>;
    if (!next) break;
    if ((await faultsOf(check, next)).length > 0) smallest = next;
    else tried++;
  }
  const lines = [JSON.stringify(smallest.settings)];
  const faults = await faultsOf(check, smallest, { log: (line) => lines.push(line) });
  return [...new Set(faults), ...lines].join('\n').replaceAll('-0000-4000-8000-000000000000', '');
}

/** Rejects with the story of the first history in which `check` finds a fault. */
export async function forAllHistories(
  parameters: { readonly seed: number; readonly numRuns: number },
  check: Check,
): Promise<void> {
  for (const [index, history] of (await fc.sample(histories, parameters)).entries()) {
    if ((await faultsOf(check, history)).length === 0) continue;
    throw new Error(`History ${parameters.seed}:${index}\n${await storyOf(check, history)}`);
  }
}
