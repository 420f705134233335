// A shard is all that one tenant has on the clusters. Each is judged without regard to any other.

import { cached, unique } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { isNamespace, isTerminating, isWork, type ObjectMeta, objectsOf, type Snapshot } from '../../model/object.ts';
import { inScope, isFull, namespacesIn } from '../../model/request.ts';
import type { TenantRecords, UnitRecord } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import type { Run } from '../run.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import {
  type Candidate,
  candidatesOf,
  isRefused,
  namespaceOf,
  type Provenance,
  provenancesOf,
} from '../units/attribution.ts';
import { buildUnits, type Units } from '../units/build.ts';
import { collectedWith, type DependentsOf, indexByOwner } from '../units/dependents.ts';
import { attributionOf, type GraphContext, type Node } from '../units/owner-graph.ts';
import type { SeenKinds } from './kinds.ts';
import { type Packed, unpack } from './packed.ts';
import { partitionOf, Spool } from './spool.ts';

/** A namespace that is judged as a whole, or some objects of another namespace that are related by ownership. */
export interface Section {
  readonly snapshot: Snapshot;
  /** For a whole namespace. */
  readonly provenance?: Provenance | undefined;
  /** What its objects own outside its owner graph. */
  readonly outside: readonly ObjectMeta[];
  /** The removals under way in it. */
  readonly records: readonly UnitRecord[];
}

/** One item to judge for a tenant. It has one of the three optional fields. */
export interface ShardEntry {
  readonly tenant: string;
  readonly section?: Section;
  /** A lone unit: one copy, Work or binding, which needs no owner graph. */
  readonly unit?: Unit;
  /** A removal that must be asked about again. */
  readonly record?: UnitRecord;
}

/** A shard as it waits to be judged. */
export interface PackedShard {
  readonly tenant: string;
  readonly objects: number;
  /** The chunks of the spool that have its entries. They may have other tenants' too. */
  readonly chunks: readonly Packed<ShardEntry[]>[];
}

/** Gives the entries of these shards, by tenant. */
export function unpackShards(shards: readonly PackedShard[]): Map<string, ShardEntry[]> {
  const tenants = new Set(shards.map(({ tenant }) => tenant));
  const chunks = unique(shards.flatMap(({ chunks }) => chunks));
  const entries = chunks.flatMap((chunk) => unpack(chunk).filter(({ tenant }) => tenants.has(tenant)));
  return Map.groupBy(entries, ({ tenant }) => tenant);
}

/** Tenants are judged partition by partition, so that those which share a chunk are mostly in one batch. */
const compare = (a: string, b: string) => partitionOf(a) - partitionOf(b) || Number(a > b) - Number(a < b);

/** What sorting finds that is in no shard. */
export interface Unsharded {
  readonly unattributed: Unit[];
  /** By tenant: its namespaces that do not say themselves whose they are, with the names of their sources. */
  readonly origins: Record<string, TenantRecords['origins']>;
  /** Possible witnesses from among what is out of scope. */
  readonly candidates: Candidate[];
  readonly totals: { projects: number; namespaces: number; objects: number };
}

/** Sorts snapshots into shards, and leaves out what is not in the run's scope. */
export class Sorter {
  readonly kinds: SeenKinds;
  readonly found: Unsharded = {
    unattributed: [],
    origins: {},
    candidates: [],
    totals: { projects: 0, namespaces: 0, objects: 0 },
  };
  /** By tenant: how many objects it has, and in which chunks of its partition. */
  readonly #tenants = new Map<string, { objects: number; readonly chunks: number[] }>();
  readonly #spool = new Spool<ShardEntry>(2 ** 18);
  readonly #context: Run & GraphContext;
  readonly #ownedElsewhere: DependentsOf;
  readonly #isIncluded: (tenant: string) => boolean;

  /** `ownedElsewhere` gives the dependents that are in another snapshot than their owner. */
  constructor(context: Run & GraphContext, ownedElsewhere: DependentsOf, kinds: SeenKinds) {
    this.kinds = kinds;
    this.#context = context;
    this.#ownedElsewhere = ownedElsewhere;
    this.#isIncluded = matcher(context.policy.projects.include);
  }

  add(snapshot: Snapshot, records: readonly UnitRecord[]): void {
    const { namespaces, objects, works, origin } = snapshot;
    const judgesLone = this.#context.conventions.some(({ isFallback }) => isFallback);
    const hasOnlyEndingWorks = namespaces.length + objects.length === 0 && works.every(isTerminating) && !origin;
    if (hasOnlyEndingWorks && !judgesLone) return;
    const ownedHere = indexByOwner(objectsOf(snapshot));
    const dependentsOf = (uid: string) => [...this.#ownedElsewhere(uid), ...ownedHere(uid)];
    const units = buildUnits(snapshot, records, this.#context, dependentsOf);
    const attributed = hasOnlyEndingWorks ? undefined : units.attributeNamespace();
    if (attributed && !isRefused(attributed)) {
      if (this.#addNamespace(units, attributed, records) || attributed.encloses) return;
    } else if (attributed && this.#addUnattributed(units.namespace(attributed))) {
      this.found.totals.namespaces++;
      this.found.totals.objects += objects.length;
    }
    const inTrees = this.#addTrees(units);
    if (!attributed && judgesLone) this.#addLone(units, inTrees);
  }

  /** Gives the shards in the order to judge them, starting with `cursor`, the tenant at which a run's time ran out. */
  seal(rechecks: readonly ShardEntry[], cursor: string | undefined): PackedShard[] {
    this.found.totals.projects = this.#tenants.size;
    for (const entry of rechecks) this.#addEntry(entry, 0);
    const partitions = this.#spool.seal();
    const shards = [...this.#tenants].map(([tenant, { objects, chunks }]) => {
      const partition = partitions[partitionOf(tenant)];
      return { tenant, objects, chunks: chunks.flatMap((index) => partition?.[index] ?? []) };
    });
    shards.sort((a, b) => compare(a.tenant, b.tenant));
    const start = cursor === undefined ? 0 : shards.findIndex(({ tenant }) => compare(tenant, cursor) >= 0);
    return start > 0 ? [...shards.slice(start), ...shards.slice(0, start)] : shards;
  }

  isInScope(tenant: string, namespace: string, parts: readonly string[] | undefined): boolean {
    return this.#isIncluded(tenant) && inScope(this.#context.request, tenant, namespace, parts);
  }

  #addEntry(entry: ShardEntry, objects: number): void {
    const chunk = this.#spool.add(entry.tenant, entry);
    const own = cached(this.#tenants, entry.tenant, () => ({ objects: 0, chunks: [chunk] }));
    own.objects += objects;
    if (own.chunks.at(-1) !== chunk) own.chunks.push(chunk);
  }

  /** Returns whether the namespace is in scope. */
  #addNamespace(units: Units, provenance: Provenance, records: readonly UnitRecord[]): boolean {
    const { snapshot } = units;
    const { name, namespaces, objects } = snapshot;
    const { tenant, inferred, names = [] } = provenance;
    const isNamed = this.#isIncluded(tenant) && namespacesIn(this.#context.request).includes(name);
    if (!isNamed && !this.isInScope(tenant, name, undefined)) return this.#passOver(provenance, namespaceOf(snapshot));
    const outside = collectedWith([...namespaces, ...objects], units.dependentsOf);
    this.#addSection(provenance, { snapshot, provenance, records, outside });
    if (inferred) this.found.origins[tenant] = { ...this.found.origins[tenant], [name]: names };
    this.found.totals.namespaces++;
    return true;
  }

  /** Returns the objects that are in a tree, whether or not that is in scope. */
  #addTrees(units: Units): Set<ObjectMeta> {
    const { snapshot } = units;
    const graph = units.graph();
    const isOurs = (node: Node) => {
      const [provenance] = provenancesOf(attributionOf(node));
      return (
        provenance &&
        (this.isInScope(provenance.tenant, snapshot.name, provenance.parts) ||
          this.#passOver(provenance, node.objects[0]))
      );
    };
    const inTrees = new Set<ObjectMeta>();
    for (const nodes of graph.split(graph.nodes)) {
      const judged = nodes.filter((node) => graph.isRoot(node) || graph.isKeptMirror(node));
      if (judged.length === 0) continue;
      const all = unique(nodes.flatMap((node) => node.objects));
      for (const object of all) inTrees.add(object);
      const [provenance] = judged.filter(isOurs).flatMap((node) => provenancesOf(attributionOf(node)));
      if (provenance) {
        const { works = [], objects = [] } = Object.groupBy(all, (object) => (isWork(object) ? 'works' : 'objects'));
        const records = unique(nodes.flatMap(({ record }) => record ?? []));
        const outside = collectedWith(objects, units.dependentsOf);
        this.#addSection(provenance, { snapshot: { ...snapshot, objects, works }, records, outside });
        continue;
      }
      for (const node of judged.filter(({ attributed }) => attributed && isRefused(attributed))) {
        this.#addUnattributed(units.tree(graph.treeOf([node], [node]), false));
      }
    }
    return inTrees;
  }

  #addLone(units: Units, inTrees: ReadonlySet<ObjectMeta>): void {
    const { snapshot } = units;
    for (const object of objectsOf(snapshot)) {
      const attributed = !inTrees.has(object) && units.attributeLone(object);
      if (!attributed) continue;
      if (isRefused(attributed)) this.#addUnattributed(units.lone(object, attributed));
      else if (!this.isInScope(attributed.tenant, snapshot.name, undefined)) this.#passOver(attributed, object);
      else {
        const unit = units.lone(object, attributed);
        this.#addEntry({ tenant: attributed.tenant, unit }, unit.objects.length);
        this.found.candidates.push(...candidatesOf(attributed, object));
        this.found.totals[isNamespace(object) ? 'namespaces' : 'objects']++;
        this.#noteKinds(attributed, allObjectsOf(unit));
      }
    }
  }

  #addSection(provenance: Provenance, section: Section): void {
    this.#addEntry({ tenant: provenance.tenant, section }, objectsOf(section.snapshot).length);
    this.#noteKinds(provenance, [...section.snapshot.objects, ...section.outside]);
    this.found.totals.objects += section.snapshot.objects.length;
  }

  #noteKinds({ convention: name }: Provenance, objects: readonly ObjectMeta[]): void {
    const convention = conventionNamed(this.#context, name);
    if (convention) this.kinds.add(convention, objects);
  }

  /** Notes an object that is out of scope, since it can still be a witness. Gives false, for "not in scope". */
  #passOver(provenance: Provenance, object: ObjectMeta | undefined): false {
    if (object && this.#isIncluded(provenance.tenant)) this.found.candidates.push(...candidatesOf(provenance, object));
    return false;
  }

  /** Returns whether the unit is in scope. */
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
