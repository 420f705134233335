import { cached, unique } from '../../model/collections.ts';
import type { Selector } from '../../model/convention.ts';
import { type GroupKind, isKind } from '../../model/kubernetes.ts';
import {
  emptySnapshot,
  idOf,
  isNamespace,
  kindIdOf,
  type ObjectMeta,
  objectsOf,
  onHub,
  type Snapshot,
  snapshotsOf,
} from '../../model/object.ts';
import type { Coverage, Gap } from '../coverage.ts';
import type { Run } from '../run.ts';
import { heldWhile, type Unit } from '../unit.ts';
import { type DependentsOf, indexByOwner, ownedFromOutside } from '../units/dependents.ts';
import { Fleet } from './fleet.ts';
import { FEW_NAMESPACES } from './narrow.ts';
import { eachSnapshots, observe } from './observe.ts';
import { indexSelected, preload, type Selected, selectedBy } from './selected.ts';

/** A look that ended this long ago is repeated. */
const MAX_AGE = 30_000;

const namespacesOf = (units: readonly Unit[]) => unique(units.map(({ namespace }) => namespace));

/**
 * Whether a look at these units lists the whole of every cluster. A cluster-scoped object can own something in any
 * namespace. Without `beyond`, what a Namespace owns is left to a later look.
 */
export function needsWideLook(units: readonly Unit[], beyond: boolean): boolean {
  const ownsAnywhere = (object: ObjectMeta) => !object.resource.namespaced && (beyond || !isNamespace(object));
  return (
    namespacesOf(units).length > FEW_NAMESPACES ||
    units.some((unit) => unit.namespace === '' || unit.objects.some(ownsAnywhere))
  );
}

/** The metadata of every kind in and around some units, on every cluster, read after they were judged. */
export class Look {
  readonly dependentsOf: DependentsOf;
  readonly #snapshots: Map<string, Snapshot>;
  readonly #selected: Selected;
  readonly #selectable: readonly GroupKind[] | undefined;
  readonly #indexes = new Map<string, { byId: Map<string, ObjectMeta[]>; byUid: Map<string, ObjectMeta> }>();
  readonly #endedAt: number;
  readonly #counts: ReadonlyMap<string, number>;

  /** `selectable` are the kinds that were listed in every namespace, unless all were. `counts` are the hub's, by kind. */
  constructor(
    objects: readonly ObjectMeta[],
    selected: Selected,
    selectable: readonly GroupKind[] | undefined,
    counts: ReadonlyMap<string, number>,
    run: Run,
  ) {
    this.#counts = counts;
    this.dependentsOf = indexByOwner(objects);
    this.#snapshots = snapshotsOf(objects);
    this.#selected = selected;
    this.#selectable = selectable;
    this.#endedAt = run.clock.now();
  }

  isStale(now: number): boolean {
    return now - this.#endedAt >= MAX_AGE;
  }

  /** Undefined unless all kinds were listed everywhere. */
  countOnHub(kind: GroupKind): number | undefined {
    return this.#selectable ? undefined : this.#counts.get(kindIdOf(kind));
  }

  /** Undefined if its kind was not listed everywhere. */
  selectedBy(selector: Selector): readonly string[] | undefined {
    const isListed = this.#selectable?.some((kind) => isKind(kind, selector.kind)) ?? true;
    return isListed ? selectedBy(this.#selected, selector) : undefined;
  }

  /** A unit's namespace, with only the objects that hang together with the unit's own, unless it is the whole. */
  around({ unit, namespace, objects, dependents }: Unit): Snapshot {
    const snapshot = this.#snapshots.get(namespace) ?? emptySnapshot(namespace);
    if (unit === 'namespace') return snapshot;
    const { byId, byUid } = cached(this.#indexes, namespace, () => ({
      byId: Map.groupBy(snapshot.objects, idOf),
      byUid: new Map(snapshot.objects.filter(onHub).map((object) => [object.uid, object])),
    }));
    const ids = new Set([...objects, ...dependents].map(idOf));
    for (const id of ids) {
      const { uid = '', owners = [] } = byId.get(id)?.find(onHub) ?? {};
      const related = [...owners, ...this.dependentsOf(uid)].flatMap((other) => byUid.get(other.uid) ?? []);
      for (const other of related) ids.add(idOf(other));
    }
    return { ...snapshot, objects: [...ids].flatMap((id) => byId.get(id) ?? []) };
  }
}

/** Takes the looks that some units share. What it cannot see is added to the coverage's gaps. */
export class Looks {
  readonly #run: Run;
  readonly #coverage: Coverage & { readonly gaps: Gap[] };
  readonly #signal: AbortSignal;
  readonly #units: readonly Unit[];
  readonly #isWide: boolean;
  #latest: Promise<Look> | undefined;

  /** With `beyond`, it also finds what their Namespaces own elsewhere. */
  constructor(
    units: readonly Unit[],
    beyond: boolean,
    coverage: Coverage & { readonly gaps: Gap[] },
    run: Run,
    signal: AbortSignal,
  ) {
    this.#units = units;
    this.#run = run;
    this.#coverage = coverage;
    this.#signal = signal;
    this.#isWide = needsWideLook(units, beyond);
  }

  async current(): Promise<Look> {
    const latest = this.#latest;
    const look = await latest?.catch(() => undefined);
    if (look && !look.isStale(this.#run.clock.now())) return look;
    if (!this.#latest || this.#latest === latest) this.#latest = this.#take();
    return this.#latest;
  }

  async #take(): Promise<Look> {
    const run = this.#run;
    const { gaps } = this.#coverage;
    const namespaces = namespacesOf(this.#units);
    const selectors = this.#units.flatMap((unit) => [...(unit.sources?.goesAfter ?? []), ...heldWhile(unit, run)]);
    const selectable = this.#isWide ? undefined : selectors.map(({ kind }) => kind);
    const fleet = Fleet.of(this.#coverage, { ...run, signal: this.#signal });
    const observed = await observe(selectable ? { namespaces, everywhere: selectable } : {}, fleet);
    const keyOf = ({ cluster, group, kind }: Gap) => [cluster, group, kind].join();
    const known = new Set(gaps.map(keyOf));
    gaps.push(...observed.gaps.filter((gap) => !known.has(keyOf(gap))));

    const isOurs = new Set(namespaces);
    const objects: ObjectMeta[][] = [];
    const indexes: Selected[] = [];
    const counts = new Map<string, number>();
    for await (const snapshots of eachSnapshots([observed], this.#signal, true)) {
      for (const [resource, own] of Map.groupBy(
        snapshots.flatMap(objectsOf).filter(onHub),
        (object) => object.resource,
      ))
        counts.set(kindIdOf(resource), (counts.get(kindIdOf(resource)) ?? 0) + own.length);
      objects.push(snapshots.flatMap((each) => (isOurs.has(each.name) ? objectsOf(each) : ownedFromOutside(each))));
      indexes.push(indexSelected(snapshots, run.conventions));
    }
    const selected = indexes.flat();
    preload(selected, selectors);
    return new Look(objects.flat(), selected, selectable, counts, run);
  }
}
