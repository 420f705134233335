import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import * as z from 'zod';
import type { KubeObject } from '../model/kubernetes.ts';
import { FORMAT_VERSION, loadDocument } from './document.ts';
import type { Store } from './types.ts';

const named = z.object({ metadata: z.object({ name: z.string(), uid: z.string() }) });

const savedSchema = z.object({
  cluster: z.string(),
  resource: z.object({
    group: z.string(),
    version: z.string(),
    plural: z.string(),
    kind: z.string(),
    namespaced: z.boolean(),
  }),
  /** Secret data was left out. */
  redacted: z.boolean().optional(),
  object: z.custom<KubeObject>((value) => named.safeParse(value).success),
});

const savedUnitSchema = z.object({
  key: z.string(),
  project: z.string().nullable(),
  namespace: z.string(),
  /** The earlier run that began to remove it, and saved what is missing here. */
  begunBy: z.string().optional(),
  objects: z.array(savedSchema),
});

const backupSchema = z.object({
  schemaVersion: z.literal(FORMAT_VERSION),
  runId: z.string(),
  units: z.array(savedUnitSchema),
});

export type Saved = z.infer<typeof savedSchema>;
export type SavedUnit = z.infer<typeof savedUnitSchema>;

export async function saveBackup(store: Store, runId: string, units: SavedUnit[]): Promise<void> {
  const backup: z.infer<typeof backupSchema> = { schemaVersion: FORMAT_VERSION, runId, units };
  await store.put(`backups/${runId}/${randomUUID()}.json`, JSON.stringify(backup));
}

/** The units that one run or all runs saved and that `wanted` accepts, oldest first. */
export async function loadBackups(
  store: Store,
  runId: string | undefined,
  wanted: (unit: SavedUnit) => boolean,
): Promise<(SavedUnit & { runId: string })[]> {
  const load = async (key: string) => {
    const backup = (await loadDocument(store, key, backupSchema))?.value;
    return backup?.units.filter(wanted).map((unit) => ({ ...unit, runId: backup.runId })) ?? [];
  };
  const keys = await store.list(runId ? `backups/${runId}/` : 'backups/');
  return (await pMap(keys, load, { concurrency: 8 })).flat();
}
