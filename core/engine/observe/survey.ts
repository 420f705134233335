// The first step of a sweep: decide what to read, and sort what was read into one shard for each tenant.
import type { LimitFunction } from 'p-limit';
import type { Discovery } from '../../kube/types.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import { NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { HUB, isTerminating, type ObjectMeta, objectsOf, onHub, snapshotsOf } from '../../model/object.ts';
import { namespacesIn, tenantsIn } from '../../model/request.ts';
import { readLedger } from '../../store/ledger.ts';
import { type Observations, readObservations } from '../../store/observations.ts';
import { type LoadedRecords, loadRecords, type TenantRecords, type UnitRecord } from '../../store/records.ts';
import { type Coverage, hidesKind } from '../coverage.ts';
import { listMembers, type Members } from '../members.ts';
import { hasRoots, needsRecheck } from '../record/record.ts';
import type { Run } from '../run.ts';
import { attributeSnapshot } from '../units/attribution.ts';
import { indexByOwner, ownedFromOutside } from '../units/dependents.ts';
import { storedKinds } from './cluster.ts';
import { Fleet } from './fleet.ts';
import { SeenKinds } from './kinds.ts';
import { isLargeHub, narrowScope } from './narrow.ts';
import { observe } from './observe.ts';
import { eachSnapshots, type Observed, objectsIn } from './observed.ts';
import { indexSelected, type Selected } from './selected.ts';
import { type PackedShard, Sorter, type Unsharded } from './shards.ts';
import { partitionOf } from './spool.ts';

/** What planning needs to know of a survey, however its shards were shared out. */
export interface Inventory extends Unsharded, Pick<LoadedRecords, 'damaged'> {
  readonly coverage: Coverage;
  /** The tenants in scope that have records. */
  readonly recorded: readonly string[];
  /** The UIDs of the hub objects that a removal saved and that are not being deleted. */
  readonly standing: readonly string[];
  readonly selected: Selected;
}

export interface Survey {
  readonly inventory: Inventory;
  /** In the order to judge them. */
  readonly shards: PackedShard[];
}

/** Some of the hub's kinds, or some members. */
interface SurveyPart {
  readonly kinds?: readonly Resource[];
  readonly members?: readonly string[];
}

/** What the store held before any cluster was read, and what there is to read. */
export interface Outline extends Members {
  readonly hub: Discovery;
  readonly cursor: string | undefined;
  readonly kinds: Observations['kinds'];
  readonly records: LoadedRecords;
  /** They may be read in any order, but all before `observeLast`. */
  readonly parts: readonly SurveyPart[];
  /** A narrow scope is read at once, and has no parts. */
  readonly read?: Observed;
}

const mayHaveObjects = (record: UnitRecord) => record.state !== 'removed' || hasRoots(record);

/** A plan that a person reads must show all that `--apply` would take, wherever on the hub that is. */
export const isReviewed = ({ request, within }: Run): boolean =>
  !request.apply && request.trigger !== 'signal' && within === undefined;

/**
 * Reads the store and what the hub serves, and writes nothing. Rejects if the hub cannot be read. A plan reads the whole
 * hub, unless `mayNarrowPlan` promises that the caller will survey again if a unit could reach beyond what was read.
 */
export async function outlineSurvey(run: Run, mayNarrowPlan = false): Promise<Outline> {
  run.onProgress?.({ step: 'survey' });
  const { store, request, clusters, signal, within } = run;
  const [ledger, observations] = await Promise.all([readLedger(store), readObservations(store)]);
  const records = await loadRecords(store, tenantsIn(request));
  const remembered = records.documents.flatMap(({ origins, records }) => [
    ...Object.keys(origins),
    ...records.filter(mayHaveObjects).map(({ namespace }) => namespace),
  ]);

  const members = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
  const fleet = Fleet.of(members, run);
  const mayNarrow = !isReviewed(run) || (mayNarrowPlan && isLargeHub(observations));
  const scope =
    within === undefined
      ? mayNarrow && (await narrowScope(fleet, run, remembered))
      : { namespaces: [within], namespaceMayFail: true };
  const hub = await fleet.open(HUB);
  const outline = { ...members, hub: hub.discovery, cursor: ledger.cursor, kinds: observations.kinds, records };
  if (scope) return { ...outline, parts: [], read: await observe({ ...scope, followsWorks: true }, fleet) };
  return { ...outline, parts: [{ kinds: hub.swept }, { members: fleet.names.filter((name) => name !== HUB) }] };
}

/** `inTurn` limits how many members are read at once, by all the parts that are given it. */
export function observePart(
  { kinds, members = [HUB] }: SurveyPart,
  { hub }: Outline,
  run: Run,
  inTurn?: LimitFunction,
) {
  return observe({ kinds }, new Fleet(members, run, { discovery: hub, inTurn }));
}

/** The hub's Works and Namespaces come last, so that no copy or object seems to lack one that was created meanwhile. */
export async function observeLast(outline: Outline, run: Run): Promise<Observed> {
  if (outline.read) return outline.read;
  const { isWork, isBinding } = run.clusters.propagation;
  const served = outline.members ? storedKinds(outline.hub) : [];
  const works = served.filter(isWork);
  const judgesBindings = works.length > 0 && run.conventions.some(({ isFallback }) => isFallback);
  const kinds = [...works, ...(judgesBindings ? served.filter(isBinding) : []), NAMESPACES];
  return observePart({ kinds }, outline, run);
}

/** A scope may name a namespace without saying whose it is. This loads the records of its tenant. */
async function recordsOfNamed(observed: readonly Observed[], run: Run): Promise<LoadedRecords> {
  const { store, request, conventions } = run;
  const owners = namespacesIn(request).flatMap((name) => {
    const snapshot = snapshotsOf(objectsIn(observed, partitionOf(name))).get(name);
    return (snapshot && attributeSnapshot(conventions, snapshot)?.tenant) || [];
  });
  const tenants = unique(owners).filter((tenant) => !request.projects?.includes(tenant));
  return loadRecords(store, tenants);
}

/** By namespace: whose it was when an earlier run saw it. */
function originsIn(documents: readonly TenantRecords[]) {
  return documents.flatMap(({ tenant, origins, records }) => {
    const stranded = records
      .filter(mayHaveObjects)
      .flatMap(({ namespace, sources }) => (sources?.names ? [[namespace, sources.names] as const] : []));
    return [...Object.entries(origins), ...stranded].map(([name, names]) => [name, { tenant, names }] as const);
  });
}

/** Sorts all that was read by tenant. It asks no cluster, and writes nothing. */
export async function sortSurvey(outline: Outline, observed: readonly Observed[], run: Run): Promise<Survey> {
  const { hub, parts: _, read, cursor, kinds, records, ...members } = outline;
  const gaps = uniqueBy([...observed.flatMap((part) => part.gaps), ...members.gaps]);
  const coverage = { ...members, hubKinds: storedKinds(hub), gaps, isNarrow: read !== undefined };
  const ofNamed = await recordsOfNamed(observed, run);
  const documents = [...records.documents, ...ofNamed.documents];
  const origins = new Map(originsIn(documents));
  const removals = Map.groupBy(
    documents.flatMap(({ records }) => records.filter(({ removal }) => removal)),
    ({ namespace }) => namespace,
  );

  // The first pass finds the few objects whose owner is in another snapshot.
  const owned: ObjectMeta[][] = [];
  for await (const snapshots of eachSnapshots(observed, run.signal)) owned.push(snapshots.flatMap(ownedFromOutside));
  const sorter = new Sorter({ ...run, coverage }, indexByOwner(owned.flat()), new SeenKinds(kinds));
  const open = documents.flatMap(({ tenant, records }) =>
    records
      .filter((each) => needsRecheck(each, run) && sorter.isInScope(tenant, each.namespace, each.sources?.parts))
      .map((record) => ({ tenant, record })),
  );
  const saved = new Set(open.flatMap(({ record }) => record.removal?.uids ?? []));
  const standing: string[] = [];
  const selected: Selected[] = [];
  for await (const snapshots of eachSnapshots(observed, run.signal, true)) {
    for (const snapshot of snapshots) {
      snapshot.origin = origins.get(snapshot.name);
      sorter.add(snapshot, removals.get(snapshot.name) ?? []);
      for (const object of saved.size > 0 ? objectsOf(snapshot) : [])
        if (saved.has(object.uid) && onHub(object) && !isTerminating(object)) standing.push(object.uid);
    }
    selected.push(indexSelected(snapshots, run.conventions));
  }
  const shards = sorter.seal(open, cursor);

  const served = new Set(observed.flatMap((part) => part.served));
  const mayExist = (kind: string) => served.has(kind) || gaps.some((gap) => hidesKind(gap, kind));
  const inventory: Inventory = {
    ...sorter.found,
    coverage: { ...coverage, kinds: sorter.kinds.only(mayExist) },
    recorded: documents.map(({ tenant }) => tenant),
    damaged: { ...records.damaged, ...ofNamed.damaged },
    standing,
    selected: selected.flat(),
  };
  return { inventory, shards };
}
