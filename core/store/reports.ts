import { promisify } from 'node:util';
import { gunzip, gzip } from 'node:zlib';
import pMap from 'p-map';
import * as z from 'zod';
import { sum } from '../model/collections.ts';
import { type Report, reportSchema, type Summary, summarySchema } from '../model/report.ts';
import { isRunId } from '../model/request.ts';
import { isInFuture } from '../model/time.ts';
import { loadDocument, parseDocument, STORE_FORMAT, skipUnreadable, type Warn } from './document.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

/** A longer report is stored compressed. */
const LONGEST_PLAIN = 64 * 1024;

/** The most that the compressed reports may take together. The chart's volume has 5Gi, and holds the backups too. */
const REPORT_BUDGET = 2 * 2 ** 30;

const SIZES = 'report-sizes.json';

/** By run: the bytes of each compressed report that still has all its findings. */
const sizesSchema = z.object({ schemaVersion: z.literal(STORE_FORMAT), bytes: z.record(z.string(), z.number()) });
const noSizes = (): z.infer<typeof sizesSchema> => ({ schemaVersion: STORE_FORMAT, bytes: {} });

const keyOf = (runId: string) => `reports/${runId}.json`;

/** Gives the report's size if it was compressed. */
async function putReport(store: Store, report: Report): Promise<number | undefined> {
  const text = JSON.stringify(report);
  if (text.length <= LONGEST_PLAIN) return void (await store.put(keyOf(report.runId), text));
  const body = JSON.stringify({ schemaVersion: STORE_FORMAT, gzip: (await promisify(gzip)(text)).toString('base64') });
  await store.put(keyOf(report.runId), body);
  return body.length;
}

/** Leaves a report only the findings that tell what its run did. The others repeat from run to run. */
async function shorten(store: Store, runId: string): Promise<void> {
  const report = await loadReport(store, runId).catch(skipUnreadable(() => {}));
  if (!report || report.omittedFindings !== undefined) return;
  const findings = report.findings.filter(
    ({ action, recovery, begunBy }) => action === 'removed' || recovery || begunBy === runId,
  );
  await putReport(store, { ...report, findings, omittedFindings: report.findings.length - findings.length });
}

/** Counts a report toward the budget, and shortens the oldest others until the rest fit. */
async function keepWithinBudget(store: Store, runId: string, size: number, budget: number): Promise<void> {
  const over = await updateDocument(store, SIZES, sizesSchema, noSizes, ({ bytes }) => {
    bytes[runId] = size;
    let excess = sum(Object.values(bytes)) - budget;
    const oldest: string[] = [];
    for (const each of Object.keys(bytes).sort()) {
      if (excess <= 0 || each === runId) break;
      oldest.push(each);
      excess -= bytes[each] ?? 0;
    }
    return oldest;
  });
  for (const each of over) await shorten(store, each);
  await forgetReportSizes(store, over);
}

/** For reports that have expired or were shortened. */
export async function forgetReportSizes(store: Store, runIds: readonly string[]): Promise<void> {
  if (runIds.length === 0) return;
  await updateDocument(store, SIZES, sizesSchema, noSizes, ({ bytes }) => {
    for (const runId of runIds) delete bytes[runId];
  });
}

/** The summary goes after the report, so that every listed run has its report. */
export async function saveReport(store: Store, report: Report, budget = REPORT_BUDGET): Promise<void> {
  const size = await putReport(store, report);
  await store.put(`runs/${report.runId}.json`, JSON.stringify(summarySchema.parse(report)));
  if (size !== undefined) await keepWithinBudget(store, report.runId, size, budget);
}

const storedSchema = z.looseObject({ gzip: z.string().optional() });

export async function loadReport(store: Store, runId: string): Promise<Report | undefined> {
  const key = keyOf(runId);
  const stored = isRunId(runId) ? await store.get(key) : undefined;
  if (!stored) return undefined;
  const compressed = parseDocument(store, key, stored, storedSchema, STORE_FORMAT).value.gzip;
  // Damaged bytes give no text, which is then reported like any other report that is not JSON.
  const inflate = (text: string) => promisify(gunzip)(Buffer.from(text, 'base64')).then(String, () => '');
  const body = compressed === undefined ? stored.body : await inflate(compressed);
  return parseDocument(store, key, { ...stored, body }, reportSchema).value;
}

export interface RunSearch {
  /** Only those that started no later than this run. */
  readonly upTo?: string | undefined;
  /** Without it, an unreadable summary is an error. */
  readonly warn?: Warn | undefined;
  readonly now?: number;
  readonly onFuture?: Warn | undefined;
}

/** The latest runs, newest first. Those dated in the future come last, since nobody knows when they ran. */
export async function listRuns(
  store: Store,
  limit: number,
  { upTo, warn, onFuture, now = Date.now() }: RunSearch = {},
): Promise<Summary[]> {
  const keys = (await store.list('runs/')).filter((key) => !upTo || key <= `runs/${upTo}.json`).reverse();
  const { past = [], future = [] } = Object.groupBy(keys, (key) =>
    isInFuture(startOf(key.slice('runs/'.length)), now) && key !== `runs/${upTo}.json` ? 'future' : 'past',
  );
  if (future.length > 0 && past.length > 0) {
    const which = future.length > 1 ? `${future[0]} and ${future.length - 1} more are` : `${future[0]} is`;
    onFuture?.(`${store.location}: ${which} dated in the future. Check the clock here, and where that ran.`);
  }
  const load = (key: string) => loadDocument(store, key, summarySchema).catch(skipUnreadable(warn));
  const left = [...past, ...future];
  const runs: Summary[] = [];
  while (runs.length < limit && left.length > 0) {
    const loaded = await pMap(left.splice(0, limit - runs.length), load, { concurrency: 16 });
    runs.push(...loaded.flatMap((document) => document?.value ?? []));
  }
  return runs;
}
