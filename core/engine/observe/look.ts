import { cached } from '../../model/collections.ts';
import type { Selector } from '../../model/convention.ts';
import { type GroupKind, isKind, NAMESPACES } from '../../model/kubernetes.ts';
import {
  emptySnapshot,
  idOf,
  isNamespace,
  kindIdOf,
  type ObjectMeta,
  onHub,
  type Snapshot,
  snapshotsOf,
} from '../../model/object.ts';
import type { Coverage, Gap } from '../coverage.ts';
import type { Run } from '../run.ts';
import { heldWhile, type Unit } from '../unit.ts';
import { indexByOwner } from '../units/units.ts';
import { type Scan, Scans } from './cluster.ts';
import { isSelectable } from './read.ts';
import { indexSelected, preload, type Selected, selectedBy } from './selected.ts';
import { eachPartition, ownedFromOutside, Spool } from './spool.ts';

/** A look that ended this long ago is repeated. */
const MAX_AGE = 30_000;

/** Up to this many namespaces are listed one by one. For more, a list of each kind over the whole cluster is less work. */
const FEW = 3;

/** The metadata of every kind in and around some units, on every cluster, read after they were judged. */
export class Look {
  readonly dependentsOf: (uid: string) => readonly ObjectMeta[];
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
    const ownsAnywhere = (object: ObjectMeta) => !object.resource.namespaced && (beyond || !isNamespace(object));
    this.#isWide =
      new Set(units.map(({ namespace }) => namespace)).size > FEW ||
      units.some((unit) => unit.namespace === '' || unit.objects.some(ownsAnywhere));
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
    const { members, gaps } = this.#coverage;
    const names = new Set(this.#units.map(({ namespace }) => namespace));
    const selectors = this.#units.flatMap((unit) => [...(unit.sources?.goesAfter ?? []), ...heldWhile(unit, run)]);
    const selectable = this.#isWide ? undefined : selectors.map(({ kind }) => kind);
    const matters = (object: ObjectMeta) =>
      names.has(object.namespace ?? '') || object.owners !== undefined || isSelectable(run.conventions, object);

    const spool = new Spool();
    const read = async (scan: Scan) => {
      const listings = (selectable ? scan.kinds : scan.allKinds).flatMap((resource) =>
        !selectable || selectable.some((kind) => isKind(kind, resource))
          ? [{ resource }]
          : [...names].map((namespace) => ({ resource, namespace })),
      );
      const handles = await scan.keep(listings, spool.add);
      // Namespaces come last, so that their holds are the freshest that can be had.
      const refs = [...names].map((name) => ({ resource: NAMESPACES, name }));
      return handles.concat(selectable ? (await scan.get(refs)).map(spool.add) : await scan.keepNamespaces(spool.add));
    };
    const scans = new Scans(members, gaps, run, this.#signal);
    const spooled = spool.seal(await scans.gather(read, spool.add));
    const known = new Set(gaps.map(({ cluster, group, kind }) => [cluster, group, kind].join()));
    gaps.push(...(await scans.gaps()).filter(({ cluster, group, kind }) => !known.has([cluster, group, kind].join())));

    const objects: ObjectMeta[][] = [];
    const indexes: Selected[] = [];
    const counts = new Map<string, number>();
    await eachPartition([spooled], this.#signal, (all) => {
      for (const [resource, own] of Map.groupBy(all.filter(onHub), (object) => object.resource))
        counts.set(kindIdOf(resource), (counts.get(kindIdOf(resource)) ?? 0) + own.length);
      for (const snapshot of snapshotsOf(all).values()) {
        objects.push(
          names.has(snapshot.name) ? [...snapshot.namespaces, ...snapshot.objects] : ownedFromOutside(snapshot),
        );
      }
      indexes.push(
        indexSelected(snapshotsOf(all.filter((each) => matters(each) || isNamespace(each))).values(), run.conventions),
      );
    });
    const selected = indexes.flat();
    preload(selected, selectors);
    return new Look(objects.flat(), selected, selectable, counts, run);
  }
}
