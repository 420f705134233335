import { randomUUID } from 'node:crypto';
import { deserialize, serialize } from 'node:v8';
import { constants, gunzipSync, gzipSync } from 'node:zlib';
import type { Observed } from '../../engine/observe/observed.ts';
import type { PackedShard } from '../../engine/observe/shards.ts';
import type { Inventory, Outline } from '../../engine/observe/survey.ts';
import type { Plan } from '../../engine/plan/plan.ts';
import type { TenantLists } from '../../engine/prove/judge.ts';
import type { Judgement } from '../../engine/prove/judgement.ts';
import type { Removals } from '../../engine/remove/outcome.ts';
import type { RunHeader } from '../../engine/run.ts';
import type { Problem } from '../../model/report.ts';
import { VERSION } from '../../model/version.ts';
import { startOf } from '../../store/run-id.ts';
import type { Store } from '../../store/types.ts';
import type { Step } from './task.ts';
import type { Width } from './width.ts';

/** What every worker needs to know of a run. */
export interface SharedRun {
  readonly header: RunHeader;
  /** Fixed for the run, so that its work is always divided the same way. */
  readonly width: Width;
  readonly stopAt: number;
  /** What went wrong as it started, without stopping it. */
  readonly problems: readonly Problem[];
}

export interface Sorted extends Pick<Inventory, 'coverage' | 'totals'> {
  /** Names its other documents, so that those of two attempts are never mixed. */
  readonly id: string;
  /** The tenants of each batch to judge. */
  readonly batches: readonly (readonly string[])[];
  readonly judgeUntil: number | undefined;
}

/** What one item of each step gives. */
export interface StepResults {
  read: Observed;
  sort: Sorted;
  judge: Judgement;
  /** A unit that serves a webhook must go after all the others, which only a single worker can see to. */
  plan: Plan & { readonly servesOthers: boolean };
  remove: Removals;
  removeShared: Removals;
}

type Documents = { [Name in Step as `${Name}/${number}`]: StepResults[Name] } & {
  outline: Outline;
  /** A worker was stopped or, with `failure`, found that the run cannot go on. */
  stopped: { readonly failure: Problem | undefined };
  [key: `sorted/${string}/inventory`]: Inventory;
  [key: `sorted/${string}/tenants`]: TenantLists;
  [key: `sorted/${string}/batch/${number}`]: readonly PackedShard[];
};

/** These say how the work is divided, so one task needs them several times. */
const CACHED: readonly (keyof Documents)[] = ['outline', 'sort/0', 'plan/0'];

/** A longer document is stored in segments, since each is copied several times on its way to the store. */
const SEGMENT = 4 * 2 ** 20;

/** A stored document has its bytes, or says where they are. */
type StoredBytes = { readonly gzip: string } | { readonly segments: string; readonly bytes: number };

const encode = (bytes: Buffer) =>
  JSON.stringify({ gzip: gzipSync(bytes, { level: constants.Z_BEST_SPEED }).toString('base64') });

const decode = (gzip: string) => gunzipSync(Buffer.from(gzip, 'base64'));

/** Holds the `SharedRun` while the run is open. It stays for a while after that, as a reminder to clear the workspace. */
const markerOf = (runId: string) => `work/${runId}/workflow.json`;

const CLOSED = '{}';

/** Where the tasks of one run leave their results for each other. Each document is written once, by whoever is first. */
export class Workspace {
  readonly #store: Store;
  readonly #marker: string;
  readonly #root: string;
  readonly #cache: Partial<Documents> = {};

  constructor(store: Store, runId: string) {
    this.#store = store;
    this.#marker = markerOf(runId);
    this.#root = `tasks/${runId}/`;
  }

  open(shared: SharedRun): Promise<void> {
    return this.#store.put(this.#marker, JSON.stringify({ version: VERSION, shared }));
  }

  /** Undefined once the run is closed. Also if another release began it, whose documents may have other shapes. */
  async sharedRun(): Promise<SharedRun | undefined> {
    const { version, shared } = JSON.parse((await this.#store.get(this.#marker))?.body ?? CLOSED);
    return version === VERSION ? shared : undefined;
  }

  /** True for exactly one caller. */
  async close(): Promise<boolean> {
    const stored = await this.#store.get(this.#marker);
    return stored !== undefined && stored.body !== CLOSED && this.#store.putIf(this.#marker, CLOSED, stored.version);
  }

  /** Only for a run that is closed, or a worker could take what is left for all there is. */
  async clear(): Promise<void> {
    const keys = await this.#store.list(this.#root);
    if (keys.length > 0) await this.#store.delete(keys);
  }

  /** Those of these items that have no result. */
  async undone(step: Step, items: readonly number[]): Promise<number[]> {
    const prefix = `${this.#root}${step}/`;
    const done = new Set(await this.#store.list(prefix));
    return items.filter((item) => !done.has(prefix + item));
  }

  noteAttempt(step: Step, item: number): Promise<void> {
    return this.#store.put(`${this.#root}attempt/${step}/${item}/${randomUUID()}`, '{}');
  }

  async countAttempts(step: Step, item: number): Promise<number> {
    return (await this.#store.list(`${this.#root}attempt/${step}/${item}/`)).length;
  }

  async read<Name extends keyof Documents>(name: Name): Promise<Documents[Name] | undefined> {
    if (this.#cache[name]) return this.#cache[name];
    const bytes = await this.#readBytes(name);
    const document = bytes && deserialize(bytes);
    if (CACHED.includes(name)) this.#cache[name] = document;
    return document;
  }

  async require<Name extends keyof Documents>(name: Name): Promise<Documents[Name]> {
    const document = await this.read(name);
    if (!document) throw new Error(`The run's document ${name} is missing.`);
    return document;
  }

  /** V8's format keeps bytes as they are, and writes a unit once although it is both a decision and an order. */
  async write<Name extends keyof Documents>(name: Name, document: Documents[Name]): Promise<void> {
    const bytes = serialize(document);
    const body = bytes.length > SEGMENT ? await this.#writeSegments(bytes) : encode(bytes);
    await this.#store.putIf(this.#root + name, body, undefined);
  }

  async #writeSegments(bytes: Buffer): Promise<string> {
    const segments = `segment/${randomUUID()}`;
    for (let at = 0; at < bytes.length; at += SEGMENT)
      await this.#store.put(`${this.#root}${segments}/${at}`, encode(bytes.subarray(at, at + SEGMENT)));
    return JSON.stringify({ segments, bytes: bytes.length } satisfies StoredBytes);
  }

  async #readBytes(name: string): Promise<Buffer | undefined> {
    const body = (await this.#store.get(this.#root + name))?.body;
    if (!body) return undefined;
    const stored: StoredBytes = JSON.parse(body);
    if ('gzip' in stored) return decode(stored.gzip);
    const bytes = Buffer.alloc(stored.bytes);
    for (let at = 0; at < bytes.length; at += SEGMENT) {
      const segment = await this.#readBytes(`${stored.segments}/${at}`);
      if (!segment) throw new Error(`The run's document ${name} lacks a segment.`);
      segment.copy(bytes, at);
    }
    return bytes;
  }
}

/**
 * Deletes what aborted executions and late workers left of the runs that started before `cutoff`. They are found by
 * their markers, since a list of `tasks/` in a versioned bucket would walk the deleted documents of every past run.
 */
export async function clearWorkspaces(store: Store, cutoff: number): Promise<void> {
  for (const key of await store.list('work/')) {
    const [, runId = ''] = key.split('/');
    if (key !== markerOf(runId) || startOf(runId) >= cutoff) continue;
    const workspace = new Workspace(store, runId);
    await workspace.close();
    await workspace.clear();
    await store.delete([key]);
  }
}
