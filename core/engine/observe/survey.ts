import { cached, sum, unique, uniqueBy } from '../../model/collections.ts';
import type { Chain } from '../../model/convention.ts';
import { matcher } from '../../model/globs.ts';
import {
  isNamespace,
  isTerminating,
  isWork,
  type ObjectMeta,
  onHub,
  type Snapshot,
  snapshotsOf,
} from '../../model/object.ts';
import { inScope, isFull, namespacesIn } from '../../model/request.ts';
import { readLedger } from '../../store/ledger.ts';
import { type Observations, readObservations } from '../../store/observations.ts';
import { loadRecords, type TenantRecords, type UnitRecord } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import type { Coverage } from '../coverage.ts';
import { hasRoots, isRemoving, isSuperseded, needsRecheck } from '../record/record.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import {
  type Attributed,
  attributeAlone,
  attributeSnapshot,
  type Claim,
  claimsOf,
  isRefused,
  isSystemNamespace,
  namespaceOf,
  poolOf,
} from '../units/attribution.ts';
import { type Node, OwnerGraph } from '../units/owner-graph.ts';
import {
  claimOn,
  collectedWith,
  indexByOwner,
  loneUnit,
  namespaceUnit,
  peerPoolOf,
  treeUnit,
  type UnitContext,
} from '../units/units.ts';
import { storedKinds } from './cluster.ts';
import { SeenKinds } from './kinds.ts';
import { type Packed, pack, unpack } from './packed.ts';
import { beginReading, mattersTo, type Part, type Reading } from './read.ts';
import { indexSelected, type Selected } from './selected.ts';
import { drainPartitions, eachPartition, objectsIn, ownedFromOutside, partitionOf, type Spooled } from './spool.ts';

/** A namespace that is judged as a whole, or the objects of another that hang together. */
export interface Section {
  readonly snapshot: Snapshot;
  /** For a whole namespace. */
  readonly claim?: Claim | undefined;
  /** What its objects own beyond it. */
  readonly outside: readonly ObjectMeta[];
  /** The removals under way in it. */
  readonly records: readonly UnitRecord[];
}

/** All that one tenant has on the clusters. It is judged without regard to any other. */
export interface Shard {
  readonly tenant: string;
  readonly sections: Section[];
  /** Those that are one object each, and need no owner graph. */
  readonly units: Unit[];
  /** The removals that must be asked about again. */
  readonly records: UnitRecord[];
}

/** A shard as it waits to be judged. */
export interface PackedShard extends Pick<Shard, 'tenant' | 'records'> {
  /** One for each partition in which the tenant has something. */
  readonly pieces: Packed<Pick<Shard, 'sections' | 'units'>>[];
  objects: number;
}

export function unpackShard({ tenant, records, pieces }: PackedShard): Shard {
  const unpacked = pieces.map((piece) => unpack(piece));
  return {
    tenant,
    records,
    sections: unpacked.flatMap(({ sections }) => sections),
    units: unpacked.flatMap(({ units }) => units),
  };
}

/** A copy whose source, if it is there, would show that its pool's servers belong together. */
export interface Candidate {
  readonly pool: string;
  readonly tenant: string;
  readonly chains: Chain[];
}

/** What planning needs to know of a survey, however its shards were shared out. */
export interface Inventory {
  readonly coverage: Coverage;
  readonly unattributed: Unit[];
  /** The tenants in scope that have records. */
  readonly recorded: readonly string[];
  /** By tenant: its namespaces that do not say themselves whose they are, with the names of their sources. */
  readonly origins: Record<string, TenantRecords['origins']>;
  /** The UIDs of the hub objects that a removal saved and that are not being deleted. */
  readonly standing: readonly string[];
  readonly selected: Selected;
  /** From among what is out of scope. */
  readonly candidates: Candidate[];
  readonly totals: { projects: number; namespaces: number; objects: number };
}

export interface Survey {
  readonly inventory: Inventory;
  /** In the order to judge them. */
  readonly shards: PackedShard[];
}

/** What the store held before any cluster was read, and what there is to read. */
export interface Outline extends Reading {
  readonly cursor: string | undefined;
  readonly kinds: Observations['kinds'];
  readonly documents: readonly TenantRecords[];
}

export function candidatesOf(attributed: Attributed | undefined, object: ObjectMeta): Candidate[] {
  return claimsOf(attributed).flatMap((claim) => {
    const { tenant, witness, needsLivePeer } = claim;
    return [
      ...(witness ? [{ pool: poolOf(claim), tenant, chains: witness === true ? claim.chains : witness }] : []),
      ...(needsLivePeer ? [{ pool: peerPoolOf(claim, object), tenant, chains: claim.chains }] : []),
    ];
  });
}

/** Sorts what was read by tenant, and leaves out what is not this run's. */
class Sorter {
  readonly shards = new Map<string, PackedShard>();
  readonly #unpacked = new Map<string, Pick<Shard, 'sections' | 'units'>>();
  readonly kinds = new SeenKinds();
  readonly found: Pick<Inventory, 'unattributed' | 'origins' | 'candidates' | 'totals'> = {
    unattributed: [],
    origins: {},
    candidates: [],
    totals: { projects: 0, namespaces: 0, objects: 0 },
  };
  readonly #context: Run & UnitContext & { readonly coverage: Omit<Coverage, 'kinds'> };
  readonly #isIncluded: (tenant: string) => boolean;

  constructor(context: Run & UnitContext & { readonly coverage: Omit<Coverage, 'kinds'> }) {
    this.#context = context;
    this.#isIncluded = matcher(context.policy.projects.include);
  }

  add(snapshot: Snapshot, records: readonly UnitRecord[]): void {
    const { namespaces, objects, works, origin } = snapshot;
    if (namespaces.length + objects.length === 0 && works.every(isTerminating) && !origin) return;
    let attributed = attributeSnapshot(this.#context.conventions, snapshot);
    // Emptying a namespace may take away all that said whose it is.
    const begun = records.find((record) => record.key === snapshot.name && isRemoving(record));
    if (!attributed && begun?.sources && !isSuperseded(begun, snapshot))
      attributed = { ...begun.sources, convention: begun.convention };
    if (attributed && !isRefused(attributed)) {
      if (this.#addNamespace(snapshot, attributed, records) || attributed.encloses) return;
    } else if (attributed && this.#addUnattributed(namespaceUnit(snapshot, attributed, this.#context))) {
      this.found.totals.namespaces++;
      this.found.totals.objects += objects.length;
    }
    this.#addTrees(snapshot, records, attributed !== undefined);
  }

  /** Moves what was added into the shards. */
  pack(): void {
    for (const [tenant, piece] of this.#unpacked) {
      const shard = this.shardOf(tenant);
      shard.pieces.push(pack(piece));
      shard.objects += sum([
        ...piece.sections.map(
          ({ snapshot }) => snapshot.namespaces.length + snapshot.objects.length + snapshot.works.length,
        ),
        ...piece.units.map(({ objects }) => objects.length),
      ]);
    }
    this.#unpacked.clear();
  }

  shardOf(tenant: string): PackedShard {
    return cached(this.shards, tenant, () => ({ tenant, pieces: [], objects: 0, records: [] }));
  }

  #pieceOf(tenant: string) {
    return cached(this.#unpacked, tenant, () => ({ sections: [], units: [] }));
  }

  isInScope(tenant: string, namespace: string, parts: readonly string[] | undefined): boolean {
    return this.#isIncluded(tenant) && inScope(this.#context.request, tenant, namespace, parts);
  }

  #addNamespace(snapshot: Snapshot, claim: Claim, records: readonly UnitRecord[]): boolean {
    const { name, namespaces, objects } = snapshot;
    const { tenant, inferred, names = [] } = claim;
    const isNamed = this.#isIncluded(tenant) && namespacesIn(this.#context.request).includes(name);
    if (!isNamed && !this.isInScope(tenant, name, undefined)) return this.#passOver(claim, namespaceOf(snapshot));
    this.#addSection(claim, { snapshot, claim, records }, [...namespaces, ...objects]);
    if (inferred) this.found.origins[tenant] = { ...this.found.origins[tenant], [name]: names };
    this.found.totals.namespaces++;
    return true;
  }

  #addTrees(snapshot: Snapshot, records: readonly UnitRecord[], isClaimed: boolean): void {
    const graph = new OwnerGraph(snapshot, records, this.#context);
    const claimed = new Set<ObjectMeta>(
      isClaimed ? [...snapshot.namespaces, ...snapshot.objects, ...snapshot.works] : [],
    );
    for (const nodes of graph.split(graph.nodes)) {
      const judged = nodes.filter((node) => graph.isRoot(node) || graph.isKeptMirror(node));
      if (judged.length === 0) continue;
      const objects = unique(nodes.flatMap((node) => node.objects));
      for (const object of objects) claimed.add(object);
      const isOurs = (node: Node) => {
        const [claim] = claimsOf(claimOn(node));
        return (
          claim && (this.isInScope(claim.tenant, snapshot.name, claim.parts) || this.#passOver(claim, node.objects[0]))
        );
      };
      const [claim] = judged.filter(isOurs).flatMap((node) => claimsOf(claimOn(node)));
      if (claim) {
        const { works = [], rest = [] } = Object.groupBy(objects, (object) => (isWork(object) ? 'works' : 'rest'));
        const own = unique(nodes.flatMap(({ record }) => record ?? []));
        this.#addSection(claim, { snapshot: { ...snapshot, objects: rest, works }, records: own }, rest);
        continue;
      }
      for (const node of judged.filter(({ attributed }) => attributed && isRefused(attributed))) {
        this.#addUnattributed(treeUnit(graph, graph.treeOf([node], [node]), false, this.#context));
      }
    }
    if (this.#context.conventions.some(({ isFallback }) => isFallback)) this.#addAlone(snapshot, claimed);
  }

  #addAlone(snapshot: Snapshot, claimed: ReadonlySet<ObjectMeta>): void {
    const { conventions, clusters } = this.#context;
    const namespaces = isSystemNamespace(snapshot.name) ? [] : snapshot.namespaces;
    for (const object of [...namespaces, ...snapshot.objects, ...snapshot.works]) {
      const isPropagated = onHub(object)
        ? isWork(object) || clusters.propagation.isBinding(object.resource)
        : object.managed;
      const attributed = isPropagated && !claimed.has(object) && attributeAlone(conventions, object, snapshot);
      if (!attributed) continue;
      const unit = () => loneUnit(object, attributed, snapshot, this.#context);
      if (isRefused(attributed)) this.#addUnattributed(unit());
      else if (!this.isInScope(attributed.tenant, snapshot.name, undefined)) this.#passOver(attributed, object);
      else {
        const made = unit();
        this.#pieceOf(attributed.tenant).units.push(made);
        this.found.candidates.push(...candidatesOf(attributed, object));
        this.found.totals[isNamespace(object) ? 'namespaces' : 'objects']++;
        this.#see(attributed, [...made.objects, ...made.dependents]);
      }
    }
  }

  #addSection(claim: Claim, section: Omit<Section, 'outside'>, objects: readonly ObjectMeta[]): void {
    const outside = collectedWith(objects, this.#context);
    this.#pieceOf(claim.tenant).sections.push({ ...section, outside });
    this.#see(claim, [...section.snapshot.objects, ...outside]);
    this.found.totals.objects += section.snapshot.objects.length;
  }

  #see({ convention: name }: Claim, objects: readonly ObjectMeta[]): void {
    const convention = conventionNamed(this.#context, name);
    if (convention) this.kinds.add(convention, objects);
  }

  #passOver(claim: Claim, object: ObjectMeta | undefined): false {
    if (object && this.#isIncluded(claim.tenant)) this.found.candidates.push(...candidatesOf(claim, object));
    return false;
  }

  #addUnattributed(unit: Unit): boolean {
    const { request } = this.#context;
    const tenantOf = conventionNamed(this.#context, unit.convention)?.locate?.tenantOf;
    const isNamed = [unit.tenant, ...unit.objects.map((object) => tenantOf?.(object))].some((tenant) =>
      request.projects?.includes(tenant ?? ''),
    );
    const isOurs = (isFull(request) || isNamed) && (unit.tenant === null || this.#isIncluded(unit.tenant));
    if (isOurs) this.found.unattributed.push(unit);
    return isOurs;
  }
}

/** By name, but starting where the last run's time ran out. */
function fromCursor(shards: Iterable<PackedShard>, cursor = ''): PackedShard[] {
  const sorted = [...shards].sort((a, b) => (a.tenant < b.tenant ? -1 : 1));
  return [...sorted.filter(({ tenant }) => tenant >= cursor), ...sorted.filter(({ tenant }) => tenant < cursor)];
}

/** Whose namespaces are, by the records of those that are stranded and the origins of those that do not say. */
function originsIn(documents: readonly TenantRecords[]) {
  return documents.flatMap(({ tenant, origins, records }) => {
    const stranded = records
      .filter((each) => each.state !== 'removed' || hasRoots(each))
      .flatMap(({ namespace, sources }) => (sources?.names ? [[namespace, sources.names] as const] : []));
    return [...Object.entries(origins), ...stranded].map(([name, names]) => [name, { tenant, names }] as const);
  });
}

/** Reads the store and what the hub serves, and writes nothing. Rejects if the hub cannot be read. */
export async function outlineSurvey(run: Run): Promise<Outline> {
  run.onProgress?.({ step: 'survey' });
  const { store, request } = run;
  const [ledger, { kinds }] = await Promise.all([readLedger(store), readObservations(store)]);
  const documents = await loadRecords(store, isFull(request) ? undefined : (request.projects ?? []));
  const remembered = documents.flatMap(({ origins, records }) => [
    ...Object.keys(origins),
    ...records.map(({ namespace }) => namespace),
  ]);
  return { cursor: ledger.cursor, kinds, documents, ...(await beginReading(run, remembered)) };
}

/** A scope may name a namespace without saying whose it is. */
async function recordsOfNamed(snapshotNamed: (name: string) => Snapshot | undefined, run: Run) {
  const { store, request, conventions } = run;
  const owners = namespacesIn(request).flatMap((name) => {
    const snapshot = snapshotNamed(name);
    return (snapshot && attributeSnapshot(conventions, snapshot)?.tenant) || [];
  });
  const tenants = unique(owners).filter((tenant) => !request.projects?.includes(tenant));
  return loadRecords(store, tenants);
}

/** The objects of all partitions that something in another snapshot may own, by their owners' UIDs. */
async function indexAcross(spools: readonly Spooled[], signal: AbortSignal) {
  const owned: ObjectMeta[][] = [];
  await eachPartition(spools, signal, (objects) =>
    owned.push([...snapshotsOf(objects).values()].flatMap(ownedFromOutside)),
  );
  return indexByOwner(owned.flat());
}

/** Sorts all that was read by tenant, a partition at a time. It asks no cluster, and writes nothing. */
export async function sortSurvey(outline: Outline, read: readonly Part[], run: Run): Promise<Survey> {
  const { conventions, clusters, signal } = run;
  const parts = outline.read ? [outline.read] : read;
  const spools = parts.map(({ objects }) => objects);
  const gaps = uniqueBy([...parts.flatMap((part) => part.gaps), ...outline.gaps]);
  const coverage = {
    members: outline.members,
    hubKinds: storedKinds(outline.hub),
    gaps,
    isNarrow: outline.read !== undefined,
  };
  const isOurs = mattersTo(conventions);
  const matters = (object: ObjectMeta) =>
    isNamespace(object) || isWork(object) || clusters.propagation.isBinding(object.resource) || isOurs(object);
  const snapshotNamed = (name: string) => snapshotsOf(objectsIn(spools, partitionOf(name)).filter(matters)).get(name);
  const documents = [...outline.documents, ...(await recordsOfNamed(snapshotNamed, run))];

  const origins = new Map(originsIn(documents));
  const removals = Map.groupBy(
    documents.flatMap(({ records }) => records.filter(({ removal }) => removal)),
    ({ namespace }) => namespace,
  );
  const across = await indexAcross(spools, signal);
  let within = indexByOwner([]);
  const dependentsOf = (uid: string) => [...across(uid), ...within(uid)];
  const sorter = new Sorter({ ...run, coverage, dependentsOf });
  const open = documents.flatMap(({ tenant, records }) =>
    records
      .filter((each) => needsRecheck(each, run) && sorter.isInScope(tenant, each.namespace, each.sources?.parts))
      .map((record) => ({ tenant, record })),
  );
  const saved = new Set(open.flatMap(({ record }) => record.removal?.uids ?? []));
  const standing: string[] = [];
  const selected: Selected[] = [];
  await drainPartitions(spools, signal, (all) => {
    const objects = all.filter(matters);
    const snapshots = snapshotsOf(objects);
    within = indexByOwner(objects);
    for (const snapshot of snapshots.values()) {
      snapshot.origin = origins.get(snapshot.name);
      sorter.add(snapshot, removals.get(snapshot.name) ?? []);
    }
    sorter.pack();
    selected.push(indexSelected(snapshots.values(), conventions));
    for (const object of objects)
      if (saved.has(object.uid) && onHub(object) && !isTerminating(object)) standing.push(object.uid);
  });
  sorter.found.totals.projects = sorter.shards.size;
  for (const { tenant, record } of open) sorter.shardOf(tenant).records.push(record);
  const served = new Set(parts.flatMap((part) => part.served));
  const inventory: Inventory = {
    ...sorter.found,
    coverage: { ...coverage, kinds: sorter.kinds.with(outline.kinds, served, gaps) },
    recorded: documents.map(({ tenant }) => tenant),
    standing,
    selected: selected.flat(),
  };
  return { inventory, shards: fromCursor(sorter.shards.values(), outline.cursor) };
}
