import pMap from 'p-map';
import * as z from 'zod';
import { isRunId } from '../model/request.ts';
import { loadDocument } from './document.ts';
import { expireLeaks } from './leaks.ts';
import { listRecordKeys, readRecords } from './records.ts';
import { forgetReportSizes } from './reports.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

const KEY = 'retention.json';
const BACKUPS = 'backups/';

/** Summaries go first, so that every listed run has its report. */
const PREFIXES = ['runs/', 'reports/', BACKUPS, 'work/'];

const retentionSchema = z.object({
  schemaVersion: z.literal(2),
  /** By each run whose removal outlasted it: when that was last seen under way. */
  keptFrom: z.record(z.string(), z.number()),
});

const none = (): z.infer<typeof retentionSchema> => ({ schemaVersion: 2, keptFrom: {} });

/** Counts the retention of what these runs stored from `time`, unless that shortens it. */
export async function keepFrom(store: Store, runIds: readonly string[], time: number): Promise<void> {
  if (runIds.length === 0) return;
  await updateDocument(store, KEY, retentionSchema, none, ({ keptFrom }) => {
    for (const runId of runIds) keptFrom[runId] = Math.max(keptFrom[runId] ?? startOf(runId), time);
  });
}

const runOf = (key: string) => key.split(/[/.]/)[1] ?? '';

/** The runs that saved a unit which still has its record. */
async function runsInUse(store: Store): Promise<Set<string>> {
  const read = async (key: string) =>
    (await readRecords(store, key))?.records.flatMap(({ removal }) => removal?.runs ?? []) ?? [];
  return new Set((await pMap(await listRecordKeys(store), read, { concurrency: 16 })).flat());
}

/**
 * Deletes what runs stored whose removals all ended before `cutoff`. Without `backups`, a run that has any keeps them,
 * and its report too. All of the run `except` stays. The history of leaks has a retention of its own, which counts back from `now`.
 */
export async function expire(
  store: Store,
  now: number,
  retention: number,
  { backups, except }: { readonly backups: boolean; readonly except?: string | undefined },
): Promise<void> {
  const cutoff = now - retention;
  const isOld = (key: string) => isRunId(runOf(key)) && runOf(key) !== except && startOf(runOf(key)) < cutoff;
  const old = await pMap(PREFIXES, async (prefix) => (await store.list(prefix)).filter(isOld));
  const saving = new Set(
    old
      .flat()
      .filter((key) => key.startsWith(BACKUPS))
      .map(runOf),
  );
  const kept = backups && saving.size > 0 ? await runsInUse(store) : saving;
  const keptFrom = (saving.size > 0 && (await loadDocument(store, KEY, retentionSchema, 2))?.value.keptFrom) || {};
  const isExpired = (runId: string) => !kept.has(runId) && (keptFrom[runId] ?? 0) < cutoff;
  const expired = old.map((keys) => keys.filter((key) => isExpired(runOf(key))));
  const [summaries = [], reports = []] = expired;
  try {
    await expireLeaks(store, summaries.map(runOf), now);
  } finally {
    // Keeping the totals may take a write, which a full disk refuses until these are deleted.
    for (const keys of expired) if (keys.length > 0) await store.delete(keys);
  }
  await forgetReportSizes(store, reports.map(runOf));
  if (!backups || !Object.keys(keptFrom).some(isExpired)) return;
  await updateDocument(store, KEY, retentionSchema, none, (document) => {
    document.keptFrom = Object.fromEntries(Object.entries(document.keptFrom).filter(([, time]) => time >= cutoff));
  });
}
