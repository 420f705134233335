import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { questionSchema } from '../engine/question.ts';
import { reasonSchema } from '../model/report.ts';
import { FORMAT_VERSION, loadDocument } from './document.ts';
import type { Store } from './types.ts';

const KEY = 'ledger.json';
const MAX_ATTEMPTS = 30;

/** What a removal must remember, since its first deletes take away what tied the rest to the unit. */
const removalSchema = z.object({
  /** The run that began it. */
  runId: z.string(),
  state: z.enum(['reserved', 'started', 'removed']),
  keys: z.array(z.string()),
  question: questionSchema,
  reason: reasonSchema,
  /** Its objects as `group/kind/name`, by which member copies are known. */
  ids: z.array(z.string()),
  /** The UIDs of its hub objects and of its namespaces. */
  uids: z.array(z.string()),
});

const sightingSchema = z.object({
  unit: z.enum(['namespace', 'tree', 'shared']),
  project: z.string(),
  namespace: z.string(),
  clusters: z.array(z.string()),
  networks: z.array(z.string()).optional(),
  firstSeen: z.number(),
  signalled: z.boolean().optional(),
  approval: z.object({ at: z.number(), by: z.string() }).optional(),
  removal: removalSchema.optional(),
});

const originSchema = z.object({ project: z.string(), names: z.array(z.string()) });

/** One unit's share of the limits. Runs that reserve the same unit write the same `id`, and it counts once. */
const chargeSchema = z.object({
  id: z.string(),
  runId: z.string(),
  at: z.number(),
  namespaces: z.number(),
  objects: z.number(),
});

/** Times are in milliseconds since the epoch. */
const ledgerSchema = z.object({
  schemaVersion: z.literal(FORMAT_VERSION),
  paused: z.object({ reason: z.string(), by: z.string(), at: z.number() }).optional(),
  /** The project at which a run's time ran out. */
  cursor: z.string().optional(),
  /** By the key of each root of a stranded unit. */
  sightings: z.record(z.string(), sightingSchema),
  /** Whose an edge namespace is, for those that may come to say so nowhere else. */
  origins: z.record(z.string(), originSchema),
  charges: z.array(chargeSchema),
});

export type Ledger = z.infer<typeof ledgerSchema>;
export type Sighting = z.infer<typeof sightingSchema>;
export type Removal = z.infer<typeof removalSchema>;
export type Origin = z.infer<typeof originSchema>;
export type Charge = z.infer<typeof chargeSchema>;

const emptyLedger = (): Ledger => ({ schemaVersion: FORMAT_VERSION, sightings: {}, origins: {}, charges: [] });

export async function readLedger(store: Store): Promise<Ledger> {
  return (await loadDocument(store, KEY, ledgerSchema))?.value ?? emptyLedger();
}

const pauseSchema = ledgerSchema.pick({ schemaVersion: true, paused: true });

/** Checks no more than it returns, since a sweep asks every second. */
export async function readPause(store: Store): Promise<Ledger['paused']> {
  return (await loadDocument(store, KEY, pauseSchema))?.value.paused;
}

/** Changes the ledger by compare-and-swap. `change` edits its argument, and runs again if another writer came first. */
export async function updateLedger<T>(store: Store, change: (ledger: Ledger) => T): Promise<T> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const loaded = await loadDocument(store, KEY, ledgerSchema);
    const ledger = loaded?.value ?? emptyLedger();
    const before = JSON.stringify(ledger);
    const result = change(ledger);
    const after = JSON.stringify(ledger);
    if (after === before || (await store.putIf(KEY, after, loaded?.version))) return result;
    if (attempt > 0) await sleep(Math.random() * 10 * attempt);
  }
  throw new Error(`${store.location}: ${KEY} changed under each of ${MAX_ATTEMPTS} attempts to write it. Run again.`);
}
