import pMap from 'p-map';
import { type Report, reportSchema, type Summary, summarySchema } from '../model/report.ts';
import { isRunId } from '../model/request.ts';
import { isInFuture } from '../model/time.ts';
import { loadDocument, skipUnreadable, type Warn } from './document.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';

/** The summary goes last, so that every listed run has its report. */
export async function saveReport(store: Store, report: Report): Promise<void> {
  await store.put(`reports/${report.runId}.json`, JSON.stringify(report));
  await store.put(`runs/${report.runId}.json`, JSON.stringify(summarySchema.parse(report)));
}

export async function loadReport(store: Store, runId: string): Promise<Report | undefined> {
  if (!isRunId(runId)) return undefined;
  return (await loadDocument(store, `reports/${runId}.json`, reportSchema))?.value;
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
