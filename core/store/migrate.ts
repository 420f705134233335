// Format 1 kept sightings and origins in the ledger, and knew one convention.
import { isDeepStrictEqual } from 'node:util';
import pMap from 'p-map';
import { unique } from '../model/collections.ts';
import { skipUnreadable } from './document.ts';
import { type Ledger, readLedger, updateLedger } from './ledger.ts';
import {
  LONGEST_RUN,
  listRecordKeys,
  noRecords,
  readRecords,
  recordsKeyOf,
  type TenantRecords,
  type UnitRecord,
  updateRecords,
} from './records.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';

const CONVENTION = 'datum';
const AT_ONCE = { concurrency: 16 };

function recordOf(key: string, { sightings }: Ledger): UnitRecord | undefined {
  const sighting = sightings[key];
  if (!sighting) return undefined;
  const { unit, project, namespace, clusters, networks, firstSeen, signalled, approval, removal } = sighting;
  const known = { id: `${key}@${firstSeen}`, key, unit, convention: CONVENTION, namespace, clusters, firstSeen };
  const sources = networks && { tenant: project, chains: [], parts: networks };
  const record: UnitRecord = {
    ...known,
    state: 'suspected',
    roots: { [key]: firstSeen },
    signalled,
    approval,
    sources,
  };
  if (!removal) return record;
  const { runId, state, keys, question, reason, ids, uids } = removal;
  if (key !== keys.find((each) => sightings[each])) return undefined;
  const until = startOf(runId) + LONGEST_RUN;
  const progress = state === 'reserved' ? { pending: { [runId]: until } } : { pending: {}, deletedAt: until };
  return {
    ...record,
    state: state === 'removed' ? 'removed' : 'deleting',
    roots: Object.fromEntries(keys.map((each) => [each, sightings[each]?.firstSeen ?? firstSeen])),
    reason,
    removal: { runs: [runId], ids, uids, question, ...progress },
  };
}

const tenantsIn = ({ sightings, origins }: Ledger) =>
  unique([...Object.values(sightings), ...Object.values(origins)].map(({ project }) => project));

function adopt(document: TenantRecords, ledger: Ledger): TenantRecords {
  for (const [name, { project, names }] of Object.entries(ledger.origins)) {
    if (project === document.tenant) document.origins[name] ??= names;
  }
  for (const [key, { project }] of Object.entries(ledger.sightings)) {
    const record = project === document.tenant ? recordOf(key, ledger) : undefined;
    if (!record) continue;
    const isKnown = document.records.some(({ id, key }) => id === record.id || (key === record.key && !record.removal));
    if (!isKnown) document.records.push(record);
  }
  return document;
}

/** Moves what a release of format 1 wrote into the unit records. That release may still be running. */
export async function migrate(store: Store): Promise<void> {
  const old = await readLedger(store);
  const tenants = tenantsIn(old);
  if (tenants.length === 0) return;
  await pMap(tenants, (tenant) => updateRecords(store, tenant, (document) => adopt(document, old)), AT_ONCE);
  await updateLedger(store, (ledger) => {
    for (const part of ['sightings', 'origins'] as const) {
      for (const [key, moved] of Object.entries(old[part])) {
        if (isDeepStrictEqual(ledger[part][key], moved)) delete ledger[part][key];
      }
    }
  });
}

/** The records of these tenants, or of all, with what has yet to be migrated. Writes nothing, and leaves damage to `plan`. */
export async function loadRecords(store: Store, ledger: Ledger, tenants?: readonly string[]): Promise<TenantRecords[]> {
  const keys = tenants?.map(recordsKeyOf) ?? (await listRecordKeys(store));
  const read = (key: string) => readRecords(store, key).catch(skipUnreadable(() => {}));
  const stored = (await pMap(keys, read, AT_ONCE)).flatMap((document) => document ?? []);
  const documents = new Map(stored.map((document) => [document.tenant, document]));
  for (const tenant of tenantsIn(ledger).filter((each) => tenants?.includes(each) ?? true)) {
    documents.set(tenant, adopt(documents.get(tenant) ?? noRecords(tenant), ledger));
  }
  return [...documents.values()];
}
