// The history of leaks. Each leftover is stored once: among the open ones, and then under the day on which it ended.
// So a year is a file a day, whose size does not grow with a backlog that stays.
import pMap from 'p-map';
import * as z from 'zod';
import { leftAfter } from '../model/left.ts';
import { reasonSchema, type Summary, summarySchema } from '../model/report.ts';
import { isRunId } from '../model/request.ts';
import { loadDocument, skipUnreadable, type Warn } from './document.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

const OPEN = 'leaks/open.json';
const DAYS = 'leaks/days/';
const AT_ONCE = { concurrency: 32 };
export const LEAK_MONTHS = 13;

/** Times are in milliseconds since the epoch. */
const leftoverSchema = z.object({
  /** That of its unit's record, which is unique in a project. */
  id: z.string(),
  project: z.string(),
  key: z.string(),
  convention: z.string(),
  reason: reasonSchema,
  kinds: z.array(z.string()),
  firstSeen: z.number(),
  end: z.object({ at: z.number(), how: z.enum(['removed', 'cleared']) }).optional(),
});

const runSchema = z.object({
  at: z.number(),
  outcome: summarySchema.shape.outcome,
  /** Only of a run that judged the whole hub. */
  left: z.number().optional(),
  /** Only of a run that recorded no leftovers, as those of the first release: what its summary says. */
  removed: z.number().optional(),
});

const openSchema = z.object({ schemaVersion: z.literal(2), leftovers: z.array(leftoverSchema) });
const daySchema = z.object({
  schemaVersion: z.literal(2),
  runs: z.record(z.string(), runSchema),
  ended: z.array(leftoverSchema),
});

export type Leftover = z.infer<typeof leftoverSchema>;
export type RunTotals = z.infer<typeof runSchema>;
type Day = z.infer<typeof daySchema>;

const leftoverIdOf = ({ project, id }: Leftover): string => `${project} ${id}`;

/** The time before which nothing is kept. */
export function leaksKeptFrom(now: number): number {
  const date = new Date(now);
  // From the first of the month, so that the oldest month is whole.
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() - LEAK_MONTHS);
}

const dayKeyOf = (time: number) => `${DAYS}${new Date(time).toISOString().slice(0, 10)}.json`;
const loadDay = async (store: Store, key: string) => (await loadDocument(store, key, daySchema, 2))?.value;
const loadOpen = async (store: Store) => (await loadDocument(store, OPEN, openSchema, 2))?.value.leftovers ?? [];

function updateDay(store: Store, key: string, change: (day: Day) => void): Promise<void> {
  return updateDocument(store, key, daySchema, (): Day => ({ schemaVersion: 2, runs: {}, ended: [] }), change);
}

function totalsOf(summary: Summary): RunTotals {
  return { at: Date.parse(summary.finishedAt), outcome: summary.outcome, left: leftAfter(summary) };
}

/** Two runs may both tell of a leftover. What was known first stays, and a removal says more than its absence. */
function mergeLeftovers(...lists: readonly (readonly Leftover[])[]): Leftover[] {
  const merged = new Map<string, Leftover>();
  for (const next of lists.flat()) {
    const first = merged.get(leftoverIdOf(next)) ?? next;
    const end = first.end?.how === 'removed' || next.end?.how !== 'removed' ? (first.end ?? next.end) : next.end;
    const kinds = first.kinds.length > 0 ? first.kinds : next.kinds;
    merged.set(leftoverIdOf(next), { ...first, kinds, firstSeen: Math.min(first.firstSeen, next.firstSeen), end });
  }
  return [...merged.values()];
}

/**
 * Records a run, with the leftovers that it saw. `endedAmong` is given the open ones that it did not see, and says which
 * of them are over. Safe to repeat: a leftover leaves the open ones only after its end is stored.
 */
export async function recordLeaks(
  store: Store,
  summary: Summary,
  seen: readonly Leftover[],
  endedAmong: (unseen: readonly Leftover[]) => Promise<readonly Leftover[]>,
): Promise<void> {
  const totals = totalsOf(summary);
  const open = await loadOpen(store);
  const seenIds = new Set(seen.map(leftoverIdOf));
  const cleared = (await endedAmong(open.filter((each) => !seenIds.has(leftoverIdOf(each))))).map(
    (each): Leftover => ({ ...each, end: { at: totals.at, how: 'cleared' } }),
  );
  const all = mergeLeftovers(open, seen, cleared);
  const ended = all.filter(({ end }) => end);
  await updateDay(store, dayKeyOf(startOf(summary.runId)), (day) => {
    day.runs[summary.runId] = totals;
    day.ended = mergeLeftovers(day.ended, ended);
  });
  const isUnchanged = ended.length === 0 && all.length === open.length;
  if (isUnchanged && all.every(({ firstSeen }, index) => firstSeen === open[index]?.firstSeen)) return;
  await updateDocument(
    store,
    OPEN,
    openSchema,
    (): z.infer<typeof openSchema> => ({ schemaVersion: 2, leftovers: [] }),
    (document) => {
      document.leftovers = mergeLeftovers(document.leftovers, seen, cleared).filter(({ end }) => !end);
    },
  );
}

/** By ID: the totals of runs that recorded no leftovers, from their summaries. */
async function totalsOnly(store: Store, runIds: readonly string[], warn: Warn): Promise<Day['runs']> {
  const load = async (runId: string): Promise<[string, RunTotals][]> => {
    const loaded = await loadDocument(store, `runs/${runId}.json`, summarySchema).catch(skipUnreadable(warn));
    return loaded ? [[runId, { ...totalsOf(loaded.value), removed: loaded.value.totals.removed }]] : [];
  };
  return Object.fromEntries((await pMap(runIds, load, AT_ONCE)).flat());
}

/** Keeps the totals of runs whose summaries are about to expire, and deletes the days that are too old. */
export async function expireLeaks(store: Store, expiring: readonly string[], now: number): Promise<void> {
  const oldest = dayKeyOf(leaksKeptFrom(now));
  for (const [key, runIds] of Map.groupBy(expiring, (runId) => dayKeyOf(startOf(runId)))) {
    if (key < oldest) continue;
    const known = (await loadDay(store, key))?.runs ?? {};
    const missing = runIds.filter((runId) => !known[runId]);
    if (missing.length === 0) continue;
    // A damaged summary has nothing to keep, and goes like the others.
    const runs = await totalsOnly(store, missing, () => {});
    await updateDay(store, key, (day) => {
      day.runs = { ...runs, ...day.runs };
    });
  }
  const old = (await store.list(DAYS)).filter((key) => key < oldest);
  if (old.length > 0) await store.delete(old);
}

export interface LeakHistory {
  /** Oldest first. */
  readonly runs: readonly RunTotals[];
  /** Each once. */
  readonly leftovers: readonly Leftover[];
  /** What could not be read, each in a sentence. */
  readonly damaged: readonly string[];
}

/** The runs since the start of a time's day, and every leftover that had not ended before then. */
export async function readLeaks(store: Store, since: number): Promise<LeakHistory> {
  const damaged: string[] = [];
  const warn = (message: string) => void damaged.push(message);
  const first = dayKeyOf(Math.max(0, since));
  // Before the days, so that one which ends meanwhile is in either.
  const open = (await loadOpen(store).catch(skipUnreadable(warn))) ?? [];
  const [keys, summaries] = await Promise.all([store.list(DAYS), store.list('runs/')]);
  const load = async (key: string) => (await loadDay(store, key).catch(skipUnreadable(warn))) ?? [];
  const wanted = keys.filter((key) => key >= first);
  const days = (await pMap(wanted, load, AT_ONCE)).flat();
  const runs = new Map(days.flatMap((day) => Object.entries(day.runs)));
  const unrecorded = summaries
    .map((key) => key.slice('runs/'.length, -'.json'.length))
    .filter((runId) => !runs.has(runId) && isRunId(runId) && dayKeyOf(startOf(runId) || 0) >= first);
  return {
    runs: [...runs.values(), ...Object.values(await totalsOnly(store, unrecorded, warn))].sort((a, b) => a.at - b.at),
    leftovers: mergeLeftovers(...days.map(({ ended }) => ended), open),
    damaged: damaged.sort(),
  };
}
