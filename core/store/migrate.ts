// Brings a store of format 1 or 2 to the current one, once. Each step can be repeated, so a kill at any point is safe.
import pMap from 'p-map';
import * as z from 'zod';
import type { Sources } from '../model/convention.ts';
import { reasonSchema } from '../model/report.ts';
import { parseDocument, STORE_FORMAT, skipUnreadable } from './document.ts';
import { readLedger, updateLedger } from './ledger.ts';
import { LONGEST_RUN, listRecordKeys, type UnitRecord, updateRecords } from './records.ts';
import { startOf } from './run-id.ts';
import type { Store } from './types.ts';

/** Where the older release's documents are saved, each under its own key. */
const SAVED = 'before-format-3/';
const AT_ONCE = { concurrency: 16 };
const strings = z.array(z.string());

/** Format 1 had no unit records. It kept these in the ledger, and knew only the convention `datum`. */
const sightingSchema = z.object({
  unit: z.enum(['namespace', 'tree', 'shared']),
  project: z.string(),
  namespace: z.string(),
  clusters: strings,
  networks: strings.optional(),
  firstSeen: z.number(),
  signalled: z.boolean().optional(),
  approval: z.object({ at: z.number(), by: z.string() }).optional(),
  removal: z
    .object({
      runId: z.string(),
      state: z.enum(['reserved', 'started', 'removed']),
      keys: strings,
      reason: reasonSchema,
      ids: strings,
      uids: strings,
    })
    .optional(),
});

const firstFormatSchema = z.object({
  sightings: z.record(z.string(), sightingSchema).default({}),
  origins: z.record(z.string(), z.object({ project: z.string(), names: strings })).default({}),
});

type Sightings = z.infer<typeof firstFormatSchema>['sightings'];

/** Finds the sources of a unit from the objects in its backup. Undefined if it has no backup. */
export type SourcesFinder = (record: UnitRecord) => Promise<Sources | undefined>;

async function recordOf(key: string, sightings: Sightings, findSources?: SourcesFinder): Promise<UnitRecord[]> {
  const sighting = sightings[key];
  if (!sighting) return [];
  const { unit, project, namespace, clusters, networks, firstSeen, signalled, approval, removal } = sighting;
  const sources = { tenant: project, chains: [], parts: networks };
  const seen: UnitRecord = {
    ...{ id: `${key}@${firstSeen}`, key, unit, convention: 'datum', namespace, clusters, firstSeen },
    ...{ state: 'suspected', roots: { [key]: firstSeen }, signalled, approval, sources },
  };
  if (!removal) return [seen];
  const { runId, state, keys, reason, ids, uids } = removal;
  // Each root of a removal has a sighting, and the first stands for them all.
  if (!findSources || key !== keys.find((each) => sightings[each])) return [];
  const begun: UnitRecord = {
    ...seen,
    state: state === 'removed' ? 'removed' : 'deleting',
    roots: Object.fromEntries(keys.map((each) => [each, sightings[each]?.firstSeen ?? firstSeen])),
    reason,
    removal: { runs: [runId], ids, uids, pending: {}, deletedAt: startOf(runId) + LONGEST_RUN },
  };
  const found = await findSources(begun);
  // That release reserved a removal before it saved the unit, and deleted nothing before it had saved it.
  if (!found && state === 'reserved') return [{ ...seen, roots: begun.roots }];
  return [{ ...begun, sources: { ...sources, ...found, parts: networks } }];
}

async function adoptSightings(store: Store, ledger: unknown, findSources?: SourcesFinder): Promise<void> {
  const stored = { body: JSON.stringify(ledger), version: '' };
  const { sightings, origins } = parseDocument(store, 'ledger.json', stored, firstFormatSchema).value;
  const adopt = async (tenant: string) => {
    const keys = Object.keys(sightings).filter((key) => sightings[key]?.project === tenant);
    const records = (await pMap(keys, (key) => recordOf(key, sightings, findSources), AT_ONCE)).flat();
    await updateRecords(store, tenant, (document) => {
      for (const [name, { project, names }] of Object.entries(origins)) {
        if (project === tenant) document.origins[name] ??= names;
      }
      const known = new Set(document.records.flatMap(({ id, key }) => [id, key]));
      document.records.push(...records.filter(({ id, key, removal }) => !known.has(removal ? id : key)));
    });
  };
  const tenants = new Set([...Object.values(sightings), ...Object.values(origins)].map(({ project }) => project));
  await pMap(tenants, adopt, AT_ONCE);
}

/** Saves one document and then raises its version. A damaged one is left for the run to report. */
async function raise(store: Store, key: string): Promise<void> {
  for (let stored = await store.get(key); stored; stored = await store.get(key)) {
    const { value } = parseDocument(store, key, stored, z.looseObject({ schemaVersion: z.number() }), STORE_FORMAT);
    if (value.schemaVersion === STORE_FORMAT) return;
    await store.put(SAVED + key, stored.body);
    if (await store.putIf(key, JSON.stringify({ ...value, schemaVersion: STORE_FORMAT }), stored.version)) return;
  }
}

/**
 * Only a sweep can give `findSources`. Without it, the unfinished removals of format 1 stay in the ledger, and the next
 * sweep ends the migration.
 */
export async function migrate(store: Store, now: number, findSources?: SourcesFinder): Promise<void> {
  if (!(await readLedger(store)).migration) return;
  // From this write on, an older release refuses the store, and a sweep of its that is running stops deleting.
  const migration = await updateLedger(store, (ledger) => {
    if (ledger.migration) ledger.migration.begunAt ??= now;
    return ledger.migration;
  });
  if (!migration) return;
  if (migration.from) await store.put(`${SAVED}ledger.json`, JSON.stringify(migration.from));
  const observations = await store.get('observations.json');
  // Its version stays, so a copy that exists may be the only old one.
  if (observations) await store.putIf(`${SAVED}observations.json`, observations.body, undefined);
  await pMap(await listRecordKeys(store), (key) => raise(store, key).catch(skipUnreadable(() => {})), AT_ONCE);
  if (migration.from) await adoptSightings(store, migration.from, findSources);
  if (!findSources) return;
  await updateLedger(store, (ledger) => {
    ledger.migration = undefined;
  });
}
