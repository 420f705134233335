import pMap from 'p-map';
import * as z from 'zod';
import { type Summary, summarySchema } from '../model/report.ts';
import { isRunId } from '../model/request.ts';
import { loadDocument, skipUnreadable, type Warn } from './document.ts';
import type { Store } from './types.ts';

/**
 * Something that a person did, other than a sweep. They are kept apart from `runs/`, whose readers expect a report for
 * each. `action` is any word and `target` any names, so that a release can list the actions of a later one.
 */
const actionSchema = summarySchema
  .pick({ schemaVersion: true, runId: true, outcome: true, startedBy: true, startedAt: true, finishedAt: true })
  .extend({
    action: z.string(),
    /** What it was done to, the most specific first, such as `namespace` and `server`. */
    target: z.record(z.string(), z.string()),
    /** What was asked for and what came of it. Each action has its own keys. */
    details: z.record(z.string(), z.unknown()),
  });

export type ActionEntry = z.infer<typeof actionSchema>;

/** Saving it again replaces it, so it can be recorded before it starts and corrected when it ends. */
export function saveAction(store: Store, entry: ActionEntry): Promise<void> {
  return store.put(`actions/${entry.runId}.json`, JSON.stringify(entry));
}

export async function loadAction(store: Store, runId: string): Promise<ActionEntry | undefined> {
  return isRunId(runId) ? (await loadDocument(store, `actions/${runId}.json`, actionSchema))?.value : undefined;
}

/** With every field of a sweep's summary, so that a script which reads the history finds none missing. */
function asSummary(entry: ActionEntry): Summary & ActionEntry {
  const { totals } = summarySchema.shape;
  const zeros = totals.parse(Object.fromEntries(Object.keys(totals.shape).map((key) => [key, 0])));
  return { ...entry, mode: 'apply', trigger: 'manual', scope: { projects: [] }, totals: zeros };
}

export type HistoryEntry = Summary | (Summary & ActionEntry);

/** The latest actions among the latest runs, which keep the order that `listRuns` gave them. */
export async function withActions(
  store: Store,
  runs: readonly Summary[],
  limit: number,
  warn: Warn,
): Promise<HistoryEntry[]> {
  const load = (key: string) => loadDocument(store, key, actionSchema).catch(skipUnreadable(warn));
  const loaded = await pMap((await store.list('actions/')).slice(-limit), load, { concurrency: 16 });
  const history: HistoryEntry[] = [...runs];
  for (const entry of loaded.flatMap((document) => document?.value ?? [])) {
    const older = history.findIndex(({ runId }) => runId < entry.runId);
    history.splice(older === -1 ? history.length : older, 0, asSummary(entry));
  }
  return history.slice(0, limit);
}
