import pMap from 'p-map';
import { type Report, reportSchema, type Summary, summarySchema } from '../model/report.ts';
import { loadDocument } from './document.ts';
import { isRunId } from './run-id.ts';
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

/** The latest runs, newest first. With `upTo`, those that started no later than that run. */
export async function listRuns(store: Store, limit: number, upTo?: string): Promise<Summary[]> {
  const keys = (await store.list('runs/')).filter((key) => !upTo || key <= `runs/${upTo}.json`);
  const load = (key: string) => loadDocument(store, key, summarySchema);
  const loaded = await pMap(keys.reverse().slice(0, limit), load, { concurrency: 16 });
  return loaded.flatMap((document) => document?.value ?? []);
}
