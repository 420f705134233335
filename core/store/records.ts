import { createHash } from 'node:crypto';
import pMap from 'p-map';
import * as z from 'zod';
import { sourcesSchema } from '../model/convention.ts';
import { reasonSchema } from '../model/report.ts';
import { loadDocument, STORE_FORMAT, skipUnreadable } from './document.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

const PREFIX = 'units/';

/** No run of the function lasts longer. A run that was killed is taken to have gone on deleting for this long. */
export const LONGEST_RUN = 15 * 60_000;

const strings = z.array(z.string());

/** What a removal must remember, since its first deletes take away what tied the rest to the unit. */
const removalSchema = z.object({
  /** The runs that saved it, oldest first. */
  runs: strings,
  /** Its objects as `group/kind/name`, by which their copies and Works are known. */
  ids: strings,
  /** The UIDs of its hub objects or, for a namespace, of its Namespaces. */
  uids: strings,
  /** By each run that may be deleting and has not said how it ended: the time by which it will have stopped. */
  pending: z.record(z.string(), z.number()),
  /** When a run last sent a delete that may have taken effect. */
  deletedAt: z.number().optional(),
  /** The UID of its tenant's outermost source, if that was there when the removal began. */
  tenantUid: z.string().optional(),
  /** The addresses of the objects that its sources select and that are stranded too. */
  peers: strings.optional(),
  /** Once it is `removed`: when that was, and when upstream last said by its own clock that the source was absent. */
  ended: z.object({ at: z.number(), absentAt: z.number() }).optional(),
});

/** All that is remembered of one unit. Times are in milliseconds since the epoch. */
const recordSchema = z.object({
  id: z.string(),
  key: z.string(),
  unit: z.enum(['namespace', 'tree', 'shared']),
  convention: z.string(),
  namespace: z.string(),
  state: z.enum(['suspected', 'due', 'saved', 'deleting', 'removed', 'recovering', 'recovered', 'lost']),
  /** When each root was first found stranded. Emptied once the unit is live, so that no later stranding continues it. */
  roots: z.record(z.string(), z.number()),
  firstSeen: z.number(),
  reason: reasonSchema.optional(),
  sources: sourcesSchema.optional(),
  clusters: strings,
  /** A watch heard its source deleted, so `graceAfterSignal` applies. */
  signalled: z.boolean().optional(),
  /** With `selected`, the approval named this unit, and so also answers `needsApproval`. `answers` are the doubts and questions that it was given in view of. */
  approval: z
    .object({
      at: z.number(),
      by: z.string(),
      reason: z.string().optional(),
      selected: z.boolean().optional(),
      answers: strings.optional(),
    })
    .optional(),
  /** Who left it out of an approval. It then needs one of its own. */
  exceptedBy: z.string().optional(),
  removal: removalSchema.optional(),
  /** A run has reported it removed, and a later one found its namespace still closing. */
  wasRemoved: z.boolean().optional(),
  /** The last run that saved it and could then delete nothing. */
  savedBy: z.string().optional(),
  /** How its recovery stood when a run last looked. */
  recovery: z
    .object({
      at: z.number(),
      notes: strings,
      /** If given, only the objects with these saved UIDs are still wanted. */
      missing: strings.optional(),
      /** A receiver has taken the page for it. */
      paged: z.boolean().optional(),
    })
    .optional(),
});

/** A hold that not every run can see. */
const seenHoldSchema = z.object({
  /** That of the units which it holds. */
  namespace: z.string(),
  cluster: z.string(),
  uid: z.string(),
  kind: z.string(),
  /** The ids and Works of the held object and of its owners. Without them, it holds every unit in the namespace. */
  links: strings.optional(),
  isOutside: z.boolean(),
  /** What set it may go before the held object does. It then stands for as long as that object is stranded. */
  outlastsCause: z.boolean().optional(),
  note: z.string(),
  at: z.number(),
});

const tenantSchema = z.object({
  // A document of format 2 differs only in lacking the newer fields, so it can be read before it is migrated.
  schemaVersion: z.literal([2, STORE_FORMAT]),
  tenant: z.string(),
  records: z.array(recordSchema),
  /** By each namespace of the tenant's that does not say whose it is: the names of its source. */
  origins: z.record(z.string(), strings),
  holds: z.array(seenHoldSchema).optional(),
  /** Since when it has held nothing. */
  emptiedAt: z.number().optional(),
});

export type UnitRecord = z.infer<typeof recordSchema>;
export type SeenHold = z.infer<typeof seenHoldSchema>;
export type TenantRecords = z.infer<typeof tenantSchema>;

const noRecords = (tenant: string): TenantRecords => ({
  schemaVersion: STORE_FORMAT,
  tenant,
  records: [],
  origins: {},
});

/** A tenant's name comes from a cluster, so any but a plain one is hashed. */
export function recordsKeyOf(tenant: string): string {
  const isPlain = /^[a-z0-9][-a-z0-9.]{0,99}$/.test(tenant);
  return `${PREFIX}${isPlain ? tenant : `_${createHash('sha256').update(tenant).digest('hex')}`}.json`;
}

export const listRecordKeys = (store: Store): Promise<string[]> => store.list(PREFIX);

export async function readRecords(store: Store, key: string): Promise<TenantRecords | undefined> {
  return (await loadDocument(store, key, tenantSchema, STORE_FORMAT))?.value;
}

export interface LoadedRecords {
  readonly documents: readonly TenantRecords[];
  /** By key: why a document was left out. */
  readonly damaged: Readonly<Record<string, string>>;
}

/** The records of these tenants, or of all. */
export async function loadRecords(store: Store, tenants?: readonly string[]): Promise<LoadedRecords> {
  const keys = tenants?.map(recordsKeyOf) ?? (await listRecordKeys(store));
  const damaged: Record<string, string> = {};
  const read = (key: string) =>
    readRecords(store, key).catch(skipUnreadable((why) => Object.assign(damaged, { [key]: why })));
  const documents = await pMap(keys, read, { concurrency: 16 });
  return { documents: documents.flatMap((document) => document ?? []), damaged };
}

export function updateRecords<T>(store: Store, tenant: string, change: (document: TenantRecords) => T): Promise<T> {
  return updateDocument(store, recordsKeyOf(tenant), tenantSchema, () => noRecords(tenant), change);
}
