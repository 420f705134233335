import pMap from 'p-map';
import * as z from 'zod';
import { messageOf } from '../model/errors.ts';
import { summarySchema } from '../model/report.ts';
import { isRunId } from '../model/request.ts';
import { loadDocument, skipUnreadable, type Warn } from './document.ts';
import { newRunId } from './run-id.ts';
import type { Store } from './types.ts';

/**
 * Something that was done, other than a sweep. They are kept apart from `runs/`, whose readers expect a report for
 * each. `action` is any word and `target` any names, so that a release can list the actions of a later one.
 */
const actionSchema = summarySchema
  .pick({ schemaVersion: true, runId: true, outcome: true, startedBy: true, startedAt: true, finishedAt: true })
  .extend({
    action: z.string(),
    reason: z.string().optional(),
    /** What it was done to, the most specific first, such as `namespace` and `server`. */
    target: z.record(z.string(), z.string()),
    /** What was asked for and what came of it. Each action has its own keys. */
    details: z.record(z.string(), z.unknown()),
  });

export type ActionEntry = z.infer<typeof actionSchema>;

/** Who asks for an action, and why. */
export interface Requester {
  readonly by: string;
  readonly reason?: string | undefined;
}

/** The entry of an action that takes no time. */
export function actionEntry(
  action: string,
  { by, reason }: Requester,
  now: number,
  { target = {}, details = {} }: Partial<Pick<ActionEntry, 'target' | 'details'>> = {},
): ActionEntry {
  const time = new Date(now).toISOString();
  const stamp = { runId: newRunId(now), startedBy: by, startedAt: time, finishedAt: time };
  return { schemaVersion: 1, action, outcome: 'complete', ...stamp, reason, target, details };
}

/** Saving it again replaces it, so it can be recorded before it starts and corrected when it ends. */
export function saveAction(store: Store, entry: ActionEntry): Promise<void> {
  return store.put(`actions/${entry.runId}.json`, JSON.stringify(entry));
}

/** Never rejects: a pause or a restore must not fail for want of its entry. */
export function recordAction(
  { store, warn }: { readonly store: Store; readonly warn?: Warn | undefined },
  entry: ActionEntry,
): Promise<void> {
  return saveAction(store, entry).catch((error: unknown) =>
    warn?.(`This ${entry.action} takes effect, but could not be written to the history. ${messageOf(error)}`),
  );
}

export async function loadAction(store: Store, runId: string): Promise<ActionEntry | undefined> {
  return isRunId(runId) ? (await loadDocument(store, `actions/${runId}.json`, actionSchema))?.value : undefined;
}

/** The latest actions, newest first. */
export async function listActions(store: Store, limit: number, warn: Warn): Promise<ActionEntry[]> {
  const load = (key: string) => loadDocument(store, key, actionSchema).catch(skipUnreadable(warn));
  const loaded = await pMap((await store.list('actions/')).slice(-limit).reverse(), load, { concurrency: 16 });
  return loaded.flatMap((document) => document?.value ?? []);
}
