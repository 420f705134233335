// ledger.json keeps format 1, so that during an upgrade a pause from either release stops the other. A release of that
// format drops the keys that it does not know, so nothing new can live here.
import * as z from 'zod';
import { reasonSchema } from '../model/report.ts';
import { loadDocument, parseDocument } from './document.ts';
import type { Store, Stored } from './types.ts';
import { updateDocument } from './update.ts';

const KEY = 'ledger.json';

const sightingSchema = z.object({
  unit: z.enum(['namespace', 'tree', 'shared']),
  project: z.string(),
  namespace: z.string(),
  clusters: z.array(z.string()),
  networks: z.array(z.string()).optional(),
  firstSeen: z.number(),
  signalled: z.boolean().optional(),
  approval: z.object({ at: z.number(), by: z.string() }).optional(),
  removal: z
    .object({
      runId: z.string(),
      state: z.enum(['reserved', 'started', 'removed']),
      keys: z.array(z.string()),
      question: z.unknown(),
      reason: reasonSchema,
      ids: z.array(z.string()),
      uids: z.array(z.string()),
    })
    .optional(),
});

/** One unit's part of the limits. Runs that reserve the same unit write the same `id`, and it counts once. */
const chargeSchema = z.object({
  id: z.string(),
  runId: z.string(),
  at: z.number(),
  namespaces: z.number(),
  objects: z.number(),
});

/** Times are in milliseconds since the epoch. */
const ledgerSchema = z.object({
  schemaVersion: z.literal(1),
  paused: z.object({ reason: z.string(), by: z.string(), at: z.number() }).optional(),
  /** The project at which a run's time ran out. */
  cursor: z.string().optional(),
  /** Only format 1 writes this and `origins`. A sweep moves both to the unit records. */
  sightings: z.record(z.string(), sightingSchema),
  origins: z.record(z.string(), z.object({ project: z.string(), names: z.array(z.string()) })),
  charges: z.array(chargeSchema),
});

export type Ledger = z.infer<typeof ledgerSchema>;
export type Charge = z.infer<typeof chargeSchema>;

const emptyLedger = (): Ledger => ({ schemaVersion: 1, sightings: {}, origins: {}, charges: [] });

export async function readLedger(store: Store): Promise<Ledger> {
  return (await loadDocument(store, KEY, ledgerSchema))?.value ?? emptyLedger();
}

const pauseSchema = ledgerSchema.pick({ schemaVersion: true, paused: true });

/** Asks the store on every call, and fetches the ledger only if it has changed since the last. */
export function pauseReader(store: Store): () => Promise<Ledger['paused']> {
  let last: { readonly stored: Stored; readonly paused: Ledger['paused'] } | undefined;
  return async () => {
    const known = last;
    const stored = await store.get(KEY, known?.stored);
    if (!stored || stored === known?.stored) return stored && known?.paused;
    last = { stored, paused: parseDocument(store, KEY, stored, pauseSchema).value.paused };
    return last.paused;
  };
}

export const readPause = (store: Store): Promise<Ledger['paused']> => pauseReader(store)();

export function updateLedger<T>(store: Store, change: (ledger: Ledger) => T): Promise<T> {
  return updateDocument(store, KEY, ledgerSchema, emptyLedger, change);
}
