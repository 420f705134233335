import * as z from 'zod';
import { loadDocument } from './document.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

const KEY = 'observations.json';

const revisionRateSchema = z.object({
  /** When the stored revision was first seen. */
  at: z.number(),
  /** The revision has risen by `rise` over `elapsed` milliseconds, not counting restores. */
  rise: z.number(),
  elapsed: z.number(),
  /** Its last change was a jump. */
  jumped: z.boolean().optional(),
});

export type RevisionRate = z.infer<typeof revisionRateSchema>;

/** What earlier runs saw of the servers as a whole. */
const observationsSchema = z.object({
  schemaVersion: z.literal(2),
  /** By convention: each kind seen among its objects, as `group/Kind`, with the kinds that owned it. */
  kinds: z.record(z.string(), z.record(z.string(), z.array(z.string()))),
  /** By the name of a list on a server that holds sources: its highest resourceVersion. */
  revisions: z.record(z.string(), z.string()),
  /** By the same names. */
  revisionRates: z.record(z.string(), revisionRateSchema).optional(),
  /** By share: how many roots the last full run judged. */
  totals: z.record(z.string(), z.number()),
  /** Some tenants that the last full run saw live, among whose copies a scoped run looks for a witness. */
  witnesses: z.array(z.string()).optional(),
});

export type Observations = z.infer<typeof observationsSchema>;

const none = (): Observations => ({ schemaVersion: 2, kinds: {}, revisions: {}, totals: {} });

export async function readObservations(store: Store): Promise<Observations> {
  return (await loadDocument(store, KEY, observationsSchema, 2))?.value ?? none();
}

export function updateObservations<T>(store: Store, change: (observations: Observations) => T): Promise<T> {
  return updateDocument(store, KEY, observationsSchema, none, change);
}
