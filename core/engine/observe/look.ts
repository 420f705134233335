// A look lists the clusters again just before a delete, since the survey may be minutes old by then.
import { cached, reach, unique } from '../../model/collections.ts';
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
import { observe } from './observe.ts';
import { eachSnapshots } from './observed.ts';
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
export interface Look {
  readonly dependentsOf: DependentsOf;
  isStale(now: number): boolean;
  /** Undefined unless all kinds were listed everywhere. */
  countOnHub(kind: GroupKind): number | undefined;
  /** Undefined if its kind was not listed everywhere. */
  selectedBy(selector: Selector): readonly string[] | undefined;
  /** A unit's namespace, with only the objects that hang together with the unit's own, unless it is the whole. */
  around(unit: Unit): Snapshot;
}

/** The look adds to these gaps what it cannot see. */
type OpenCoverage = Coverage & { readonly gaps: Gap[] };

/** Gives a snapshot with only the objects that are related by ownership to some others, with their copies. */
function indexRelatives(snapshot: Snapshot, dependentsOf: DependentsOf) {
  const byId = Map.groupBy(snapshot.objects, idOf);
  const byUid = new Map(snapshot.objects.filter(onHub).map((object) => [object.uid, object]));
  const relatives = (id: string) => {
    const { uid = '', owners = [] } = byId.get(id)?.find(onHub) ?? {};
    return [...owners, ...dependentsOf(uid)].flatMap((other) => byUid.get(other.uid) ?? []).map(idOf);
  };
  return (objects: readonly ObjectMeta[]): Snapshot => ({
    ...snapshot,
    objects: [...reach(objects.map(idOf), relatives)].flatMap((id) => byId.get(id) ?? []),
  });
}

async function takeLook(units: readonly Unit[], beyond: boolean, coverage: OpenCoverage, run: Run): Promise<Look> {
  const namespaces = namespacesOf(units);
  const selectors = units.flatMap((unit) => [...(unit.sources?.goesAfter ?? []), ...heldWhile(unit, run)]);
  const everywhere = needsWideLook(units, beyond) ? undefined : selectors.map(({ kind }) => kind);
  const observed = await observe(everywhere ? { namespaces, everywhere } : {}, Fleet.of(coverage, run));
  const keyOf = ({ cluster, group, kind }: Gap) => [cluster, group, kind].join();
  const known = new Set(coverage.gaps.map(keyOf));
  coverage.gaps.push(...observed.gaps.filter((gap) => !known.has(keyOf(gap))));

  const isOurs = new Set(namespaces);
  const kept: ObjectMeta[][] = [];
  const selected: Selected[number][] = [];
  const counts = new Map<string, number>();
  for await (const some of eachSnapshots([observed], run.signal, true)) {
    for (const kind of some
      .flatMap(objectsOf)
      .filter(onHub)
      .map(({ resource }) => kindIdOf(resource)))
      counts.set(kind, (counts.get(kind) ?? 0) + 1);
    kept.push(some.flatMap((each) => (isOurs.has(each.name) ? objectsOf(each) : ownedFromOutside(each))));
    selected.push(...indexSelected(some, run.conventions));
  }
  preload(selected, selectors);

  const [snapshots, dependentsOf, endedAt] = [snapshotsOf(kept.flat()), indexByOwner(kept.flat()), run.clock.now()];
  const indexes = new Map<string, ReturnType<typeof indexRelatives>>();
  return {
    dependentsOf,
    isStale: (now) => now - endedAt >= MAX_AGE,
    countOnHub: (kind) => (everywhere ? undefined : counts.get(kindIdOf(kind))),
    selectedBy: (selector) =>
      everywhere?.every((kind) => !isKind(kind, selector.kind)) ? undefined : selectedBy(selected, selector),
    around({ unit, namespace, objects, dependents }) {
      const snapshot = snapshots.get(namespace) ?? emptySnapshot(namespace);
      if (unit === 'namespace') return snapshot;
      return cached(indexes, namespace, () => indexRelatives(snapshot, dependentsOf))([...objects, ...dependents]);
    },
  };
}

/** The looks that some units share. */
export class Looks {
  readonly #take: () => Promise<Look>;
  readonly #clock: Run['clock'];
  #latest: Promise<Look> | undefined;

  /** With `beyond`, it also finds what their Namespaces own elsewhere. */
  constructor(units: readonly Unit[], beyond: boolean, coverage: OpenCoverage, run: Run, signal: AbortSignal) {
    this.#take = () => takeLook(units, beyond, coverage, { ...run, signal });
    this.#clock = run.clock;
  }

  /** The latest look or, if that failed or is stale, a new one. */
  async current(): Promise<Look> {
    const latest = this.#latest;
    const look = await latest?.catch(() => undefined);
    if (look && !look.isStale(this.#clock.now())) return look;
    if (!this.#latest || this.#latest === latest) this.#latest = this.#take();
    return this.#latest;
  }
}
