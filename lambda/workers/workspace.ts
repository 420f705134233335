import { promisify } from 'node:util';
import { constants, gunzip, gzip } from 'node:zlib';
import * as z from 'zod';
import {
  type Coverage,
  FORMAT_VERSION,
  type Inventory,
  type Judgement,
  loadDocument,
  type Order,
  type Plan,
  type Removals,
  type RunHeader,
  type Shard,
  type Store,
  type TenantLists,
} from '../../core/index.ts';
import type { Task } from './task.ts';

/** All that every worker needs to know of a run. The run is open for as long as this is stored. */
export interface Charter {
  readonly header: RunHeader;
  readonly coverage: Coverage;
  /** Fixed for the run, so that its batches are always cut the same way. */
  readonly workers: number;
  readonly judgeUntil: number;
  readonly stopAt: number;
}

export interface Surveyed {
  readonly inventory: Inventory;
  /** The projects of each batch. */
  readonly batches: readonly (readonly string[])[];
}

/** One batch to judge, with its part of upstream's list of Projects. */
export interface JudgeInput {
  readonly shards: readonly Shard[];
  readonly tenantLists: TenantLists;
}

/** A plan whose orders name their records, which its decisions hold already. */
export interface Planned extends Omit<Plan, 'orders'> {
  readonly orders: readonly (Pick<Order, 'peers' | 'mayWrite'> & { readonly id: string })[];
}

export type RemoveStep = 'remove' | 'remove-shared';

interface Documents {
  survey: Surveyed;
  [key: `input/judge/${number}`]: JudgeInput;
  [key: `input/${RemoveStep}/${number}`]: readonly Order[];
  [key: `result/judge/${number}`]: Judgement;
  'result/plan/0': Planned;
  [key: `result/${RemoveStep}/${number}`]: Removals;
}

/** Compressed, since a survey is mostly repeats and a versioned bucket keeps each for days. */
const packedSchema = z.object({ schemaVersion: z.literal(FORMAT_VERSION), gzip: z.string().optional() });

async function pack(value: unknown): Promise<string> {
  const bytes = await promisify(gzip)(JSON.stringify(value), { level: constants.Z_BEST_SPEED });
  return JSON.stringify({ schemaVersion: FORMAT_VERSION, gzip: bytes.toString('base64') });
}

const CLOSED = JSON.stringify({ schemaVersion: FORMAT_VERSION });

/** Where the invocations of one run leave work for each other. Each document is written once, by whoever is first. */
export class Workspace {
  readonly runId: string;
  readonly #store: Store;
  readonly #root: string;

  constructor(store: Store, runId: string) {
    this.runId = runId;
    this.#store = store;
    this.#root = `work/${runId}/batches/`;
  }

  /** Those of open runs, and what late workers left of closed ones. */
  static async all(store: Store): Promise<Workspace[]> {
    const ids = (await store.list('work/')).flatMap((key) => /^work\/([^/]+)\/batches\//.exec(key)?.[1] ?? []);
    return [...new Set(ids)].map((runId) => new Workspace(store, runId));
  }

  async open(charter: Charter): Promise<void> {
    await this.#store.put(`${this.#root}charter`, await pack(charter));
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

  async clear(): Promise<void> {
    await this.#store.delete(await this.#store.list(this.#root));
  }

  read<Name extends keyof Documents>(name: Name): Promise<Documents[Name] | undefined> {
    return this.#read(name);
  }

  async require<Name extends keyof Documents>(name: Name): Promise<Documents[Name]> {
    const document = await this.read(name);
    if (!document) throw new Error(`store ${this.#store.location}: ${this.#root}${name} is missing.`);
    return document;
  }

  async write<Name extends keyof Documents>(name: Name, document: Documents[Name]): Promise<void> {
    await this.#store.putIf(this.#root + name, await pack(document), undefined);
  }

  async isDone({ step, batch }: Task): Promise<boolean> {
    return (await this.#store.get(`${this.#root}result/${step}/${batch}`)) !== undefined;
  }

  async isStepDone({ step, of }: Task): Promise<boolean> {
    return (await this.#store.list(`${this.#root}result/${step}/`)).length >= of;
  }

  /** False if this attempt at the task is another's, as it is when a message was sent twice. */
  claim({ step, batch }: Pick<Task, 'step' | 'batch'>, attempt: string): Promise<boolean> {
    return this.#store.putIf(`${this.#root}claim/${step}/${batch}/${attempt}`, '{}', undefined);
  }

  /** How often each batch of a step was begun. */
  async attempts(step: Task['step']): Promise<(batch: number) => number> {
    const prefix = `${this.#root}claim/${step}/`;
    const claims = Map.groupBy(await this.#store.list(prefix), (key) => Number.parseInt(key.slice(prefix.length), 10));
    return (batch) => claims.get(batch)?.length ?? 0;
  }

  async #read<T>(name: string): Promise<T | undefined> {
    const packed = (await loadDocument(this.#store, this.#root + name, packedSchema))?.value.gzip;
    return packed ? JSON.parse(String(await promisify(gunzip)(Buffer.from(packed, 'base64')))) : undefined;
  }
}
