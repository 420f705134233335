import { randomUUID } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import * as z from 'zod';
import type { RunHeader } from '../../engine/run.ts';
import type { Problem } from '../../model/report.ts';
import { FORMAT_VERSION, loadDocument } from '../../store/document.ts';
import type { Store } from '../../store/types.ts';
import { updateDocument } from '../../store/update.ts';
import type { Message } from './message.ts';
import type { Step, Width } from './steps.ts';
import { type Documents, Workspace } from './workspace.ts';

/** All that every worker needs to know of a run. The run is open for as long as this is stored. */
export interface Charter {
  readonly header: RunHeader;
  /** Fixed for the run, so that its tasks are always cut the same way. */
  readonly width: Width;
  readonly stopAt: number;
}

/** A longer document is stored in segments, since each is copied several times on its way to the store. */
const SEGMENT = 4 * 2 ** 20;

const encodedSchema = z.object({
  schemaVersion: z.literal(FORMAT_VERSION),
  gzip: z.string().optional(),
  segments: z.object({ id: z.uuid(), bytes: z.int().positive() }).optional(),
});

function encode(bytes: Buffer): string {
  const gzip = gzipSync(bytes, { level: constants.Z_BEST_SPEED }).toString('base64');
  return JSON.stringify({ schemaVersion: FORMAT_VERSION, gzip });
}

const decode = (gzip: string) => gunzipSync(Buffer.from(gzip, 'base64'));

const CLOSED = JSON.stringify({ schemaVersion: FORMAT_VERSION });

/** These say what the tasks are, so one message needs them several times. */
const SHARED: readonly (keyof Documents)[] = ['outline', 'sort/0', 'plan/0'];

const indexSchema = z.object({
  schemaVersion: z.literal(FORMAT_VERSION),
  /** By run: when it was first found closed. */
  runs: z.record(z.string(), z.number().nullable()),
});

/**
 * Reads and changes the list of the runs that may have documents. They are never found by listing `tasks/`, which in a
 * versioned bucket would walk the delete markers of every finished run.
 */
export function withRuns<T>(store: Store, use: (runs: z.infer<typeof indexSchema>['runs']) => T): Promise<T> {
  const empty = (): z.infer<typeof indexSchema> => ({ schemaVersion: FORMAT_VERSION, runs: {} });
  return updateDocument(store, 'tasks.json', indexSchema, empty, ({ runs }) => use(runs));
}

/** The workspace of a run that workers share. */
export class StoredWorkspace extends Workspace {
  readonly runId: string;
  readonly #store: Store;
  readonly #root: string;
  readonly #known: Partial<Documents> = {};

  constructor(store: Store, runId: string) {
    super();
    this.runId = runId;
    this.#store = store;
    this.#root = `tasks/${runId}/`;
  }

  async open(charter: Charter): Promise<void> {
    await withRuns(this.#store, (runs) => {
      runs[this.runId] = null;
    });
    await this.#store.put(`${this.#root}charter`, encode(serialize(charter)));
  }

  /** Undefined once the run is closed. */
  charter(): Promise<Charter | undefined> {
    return this.#read('charter');
  }

  /** True for exactly one caller. */
  async close(): Promise<boolean> {
    const key = `${this.#root}charter`;
    const stored = await this.#store.get(key);
    return stored !== undefined && stored.body !== CLOSED && this.#store.putIf(key, CLOSED, stored.version);
  }

  /** The charter goes first, so that no worker takes what is left for the whole. */
  async clear(): Promise<void> {
    const keys = await this.#store.list(this.#root);
    if (keys.includes(`${this.#root}charter`)) await this.close();
    if (keys.length > 0) await this.#store.delete(keys);
  }

  async read<Name extends keyof Documents>(name: Name): Promise<Documents[Name] | undefined> {
    const document = this.#known[name] ?? (await this.#read<Documents[Name]>(name));
    if (SHARED.includes(name)) this.#known[name] = document;
    return document;
  }

  write<Name extends keyof Documents>(name: Name, document: Documents[Name]): Promise<void> {
    return this.#write(name, document);
  }

  /** Records that a worker was stopped or, with `failure`, that the run cannot go on. */
  stop(failure?: Problem): Promise<void> {
    return this.#write('stopped', { failure });
  }

  stopped(): Promise<{ readonly failure?: Problem } | undefined> {
    return this.#read('stopped');
  }

  /** Those of these tasks that have no result. */
  async undone(step: Step, tasks: readonly number[]): Promise<number[]> {
    const prefix = `${this.#root}${step}/`;
    const done = new Set(await this.#store.list(prefix));
    return tasks.filter((task) => !done.has(prefix + task));
  }

  /** False if this attempt is another's, as it is when a message was sent twice. */
  claim({ step, batch, turn }: Pick<Message, 'step' | 'batch' | 'turn'>, attempt: string): Promise<boolean> {
    return this.#store.putIf(`${this.#root}claim/${step}/${batch}/${turn}-${attempt}`, '{}', undefined);
  }

  /** Tells how often a list of tasks was begun. */
  async attempts(): Promise<(step: Message['step'], batch: number) => number> {
    const claims = Map.groupBy(await this.#store.list(`${this.#root}claim/`), (key) => key.replace(/[^/]*$/, ''));
    return (step, batch) => claims.get(`${this.#root}claim/${step}/${batch}/`)?.length ?? 0;
  }

  /** V8's format keeps bytes, and writes a unit that is both a decision and an order once. */
  async #write(name: string, document: unknown): Promise<void> {
    const bytes = serialize(document);
    const body = bytes.length > SEGMENT ? await this.#writeSegments(bytes) : encode(bytes);
    await this.#store.putIf(this.#root + name, body, undefined);
  }

  async #writeSegments(bytes: Buffer): Promise<string> {
    const id = randomUUID();
    for (let at = 0; at < bytes.length; at += SEGMENT)
      await this.#store.put(`${this.#root}segment/${id}/${at}`, encode(bytes.subarray(at, at + SEGMENT)));
    return JSON.stringify({ schemaVersion: FORMAT_VERSION, segments: { id, bytes: bytes.length } });
  }

  async #read<T>(name: string): Promise<T | undefined> {
    const { gzip, segments } = await this.#load(name);
    if (!segments) return gzip ? deserialize(decode(gzip)) : undefined;
    const bytes = Buffer.alloc(segments.bytes);
    for (let at = 0; at < bytes.length; at += SEGMENT) {
      const segment = await this.#load(`segment/${segments.id}/${at}`);
      if (!segment.gzip) throw new Error(`The run's document ${name} lacks a segment.`);
      decode(segment.gzip).copy(bytes, at);
    }
    return deserialize(bytes);
  }

  async #load(name: string): Promise<Partial<z.infer<typeof encodedSchema>>> {
    return (await loadDocument(this.#store, this.#root + name, encodedSchema))?.value ?? {};
  }
}
