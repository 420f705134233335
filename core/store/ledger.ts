import * as z from 'zod';
import { loadDocument, parseDocument, STORE_FORMAT } from './document.ts';
import type { Store, Stored } from './types.ts';
import { updateDocument } from './update.ts';

const KEY = 'ledger.json';

/** What one run has reserved of the limits for one unit. A unit that several runs reserve counts once. */
const reservationSchema = z.object({
  /** The ID of the unit's record. */
  id: z.string(),
  runId: z.string(),
  at: z.number(),
  namespaces: z.number(),
  objects: z.number(),
  /** The share of `maxPercent` that the unit counts toward, and with how many roots. */
  share: z.object({ name: z.string(), roots: z.number() }).optional(),
});

/** Times are in milliseconds since the epoch. */
const currentSchema = z.object({
  schemaVersion: z.literal(STORE_FORMAT),
  paused: z.object({ reason: z.string(), by: z.string(), at: z.number() }).optional(),
  /** The project at which a run's time ran out. */
  cursor: z.string().optional(),
  reservations: z.array(reservationSchema),
  /** When a run last found that upstream had been restored from a backup. */
  upstreamRestoredAt: z.number().optional(),
  /** Set until `migrate` has dealt with the other documents. `from` is the ledger as the older release left it. */
  migration: z.object({ from: z.unknown().optional(), begunAt: z.number().optional() }).optional(),
});

export type Ledger = z.infer<typeof currentSchema>;
export type Reservation = z.infer<typeof reservationSchema>;

/** Formats 1 and 2 of the store both gave the ledger version 1. Format 2 packed a share into each ID, after tabs. */
const olderSchema = currentSchema
  .pick({ paused: true, cursor: true })
  .extend({ schemaVersion: z.literal(1), charges: z.array(reservationSchema) });

/** An older ledger is read as a current one, so the first write to it raises its version and loses nothing. */
function upgraded(json: unknown): unknown {
  const older = olderSchema.safeParse(json).data;
  if (!older) return json;
  const reservations = older.charges.map((charge) => {
    const [id, name, roots] = charge.id.split('\t');
    return { ...charge, id, share: name ? { name, roots: Number(roots) } : undefined };
  });
  return { ...older, schemaVersion: STORE_FORMAT, reservations, migration: { from: json } };
}

const ledgerSchema = z.preprocess(upgraded, currentSchema);

/** An older release wrote no ledger until it had something to put there, so a store without one may be old too. */
const emptyLedger = (): Ledger => ({ schemaVersion: STORE_FORMAT, reservations: [], migration: {} });

export async function readLedger(store: Store): Promise<Ledger> {
  return (await loadDocument(store, KEY, ledgerSchema, STORE_FORMAT))?.value ?? emptyLedger();
}

/** False if the ledger is an older release's. Writing to it would lock that release out. */
export async function isMigrated(store: Store): Promise<boolean> {
  const ledger = await loadDocument(store, KEY, z.object({ schemaVersion: z.number() }), STORE_FORMAT);
  return !ledger || ledger.value.schemaVersion === STORE_FORMAT;
}

const pauseSchema = currentSchema.pick({ paused: true }).extend({ schemaVersion: z.number() });

/** Asks the store on every call, and fetches the ledger only if it has changed since the last. */
export function pauseReader(store: Store): () => Promise<Ledger['paused']> {
  let last: { readonly stored: Stored; readonly paused: Ledger['paused'] } | undefined;
  return async () => {
    const known = last;
    const stored = await store.get(KEY, known?.stored);
    if (!stored || stored === known?.stored) return stored && known?.paused;
    last = { stored, paused: parseDocument(store, KEY, stored, pauseSchema, STORE_FORMAT).value.paused };
    return last.paused;
  };
}

export const readPause = (store: Store): Promise<Ledger['paused']> => pauseReader(store)();

export function updateLedger<T>(store: Store, change: (ledger: Ledger) => T): Promise<T> {
  return updateDocument(store, KEY, ledgerSchema, emptyLedger, change);
}
