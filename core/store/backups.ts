import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import * as z from 'zod';
import type { KubeObject } from '../model/kubernetes.ts';
import { loadDocument, STORE_FORMAT, skipUnreadable, type Warn } from './document.ts';
import { type Sealed, sealedSchema } from './seal.ts';
import type { Store } from './types.ts';

/** A file is read whole, also by a function with little memory. */
const MOST_BYTES = 8 * 2 ** 20;
const CONCURRENCY = 8;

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
  /** It is a Secret, and `object` lacks its data. */
  redacted: z.boolean().optional(),
  /** The annotations that `object` lacks, since they quote a Secret. */
  withheld: z.array(z.string()).optional(),
  /** `object` with all that it lacks. */
  sealed: sealedSchema.optional(),
  object: z.custom<KubeObject>((value) => named.safeParse(value).success),
});

/** `uid` is that of the server's `kube-system` namespace, if it has one. */
const serverSchema = z.object({ url: z.string(), uid: z.string().optional() });
export type ServerIdentity = z.infer<typeof serverSchema>;

const savedUnitSchema = z.object({
  key: z.string(),
  project: z.string().nullable(),
  namespace: z.string(),
  /** Why it was stranded. */
  reason: z.string().optional(),
  /** The earlier run that began to remove it, and saved what is missing here. */
  begunBy: z.string().optional(),
  /** Where a rescue took it from. */
  server: serverSchema.optional(),
  objects: z.array(savedSchema),
});

const backupSchema = z.object({
  schemaVersion: z.literal([1, 2, STORE_FORMAT]),
  runId: z.string(),
  units: z.array(savedUnitSchema),
});

export type Saved = z.infer<typeof savedSchema> & {
  /** Gives `sealed`, on its way to the store. Being a function, it keeps the plain data out of any JSON. */
  seal?: () => Promise<Sealed>;
};
export type SavedUnit = Omit<z.infer<typeof savedUnitSchema>, 'objects'> & { objects: Saved[] };
export type LoadedUnit = SavedUnit & { runId: string };

/** What the names of a project's files begin with. Projects that share one are told apart by the content. */
const prefixOf = (project: string | null) => `${(project ?? '').slice(0, 100).replace(/[^a-z0-9-]/g, '-')}_`;

let lastSavedAt = 0;

/** Sorts in the order of saving: a run saves again what has changed, and the later copy must win. */
function newName(project: string | null): string {
  lastSavedAt = Math.max(lastSavedAt + 1, Date.now());
  return `${prefixOf(project)}${lastSavedAt}-${randomUUID()}.json`;
}

/** A file that is named after no project, as the first release's are, may hold any. */
function mayHold(key: string, prefixes: ReadonlySet<string>): boolean {
  const name = key.slice(key.lastIndexOf('/') + 1);
  return !name.includes('_') || prefixes.has(name.slice(0, name.indexOf('_') + 1));
}

async function withSeals(unit: SavedUnit): Promise<SavedUnit> {
  const sealOne = async ({ seal, ...saved }: Saved) => (seal ? { ...saved, sealed: await seal() } : saved);
  return { ...unit, objects: await pMap(unit.objects, sealOne, { concurrency: CONCURRENCY }) };
}

/** The units of each file. One that does not fit goes on in the next, under the same key. */
function cutByBytes(units: readonly SavedUnit[]): SavedUnit[][] {
  let file: SavedUnit[] = [];
  const files = [file];
  let bytes = 0;
  for (const unit of units) {
    let objects: Saved[] = [];
    for (const saved of unit.objects) {
      const size = Buffer.byteLength(JSON.stringify(saved));
      if (bytes > 0 && bytes + size > MOST_BYTES) {
        if (objects.length > 0) file.push({ ...unit, objects });
        [file, objects, bytes] = [[], [], 0];
        files.push(file);
      }
      objects.push(saved);
      bytes += size;
    }
    file.push({ ...unit, objects });
  }
  return files;
}

/** No file holds two projects, so that damage to one costs no other project its backup. Gives their keys. */
export async function saveBackup(store: Store, runId: string, units: SavedUnit[]): Promise<string[]> {
  const byProject = Map.groupBy(await pMap(units, withSeals, { concurrency: 1 }), ({ project }) => project);
  const files = [...byProject].flatMap(([project, own]) => cutByBytes(own).map((part) => ({ project, part })));
  const save = async ({ project, part }: (typeof files)[number]) => {
    const backup = { schemaVersion: STORE_FORMAT, runId, units: part };
    const key = `backups/${runId}/${newName(project)}`;
    await store.put(key, JSON.stringify(backup));
    return key;
  };
  return pMap(files, save, { concurrency: CONCURRENCY });
}

export interface BackupSearch {
  /** Spares reading the files of other projects. */
  readonly projects?: readonly string[] | undefined;
  /** Without it, an unreadable file is an error. */
  readonly warn?: Warn | undefined;
}

/** The units that one run or all runs saved and that `wanted` accepts, oldest first. A large unit comes in parts. */
export function loadBackups(
  store: Store,
  runId: string | undefined,
  wanted: (unit: LoadedUnit) => boolean,
  search?: BackupSearch,
): Promise<LoadedUnit[]> {
  return pickFromBackups(store, runId, (unit) => (wanted(unit) ? unit : undefined), search);
}

/** What `pick` gives for each saved unit, oldest first. The rest of a file is freed as soon as it is read. */
export async function pickFromBackups<T>(
  store: Store,
  runId: string | undefined,
  pick: (unit: LoadedUnit) => T | undefined,
  { projects, warn }: BackupSearch = {},
): Promise<T[]> {
  const load = async (key: string) => {
    const backup = (await loadDocument(store, key, backupSchema, STORE_FORMAT).catch(skipUnreadable(warn)))?.value;
    return backup?.units.flatMap((unit) => pick({ ...unit, runId: backup.runId }) ?? []) ?? [];
  };
  const prefixes = projects && new Set(projects.map(prefixOf));
  const keys = (await store.list(runId ? `backups/${runId}/` : 'backups/')).filter(
    (key) => !prefixes || mayHold(key, prefixes),
  );
  return (await pMap(keys, load, { concurrency: CONCURRENCY })).flat();
}
