// Lists every kind on the clusters: for a sweep's survey, and again for each look before a delete.
// What it lists is kept compressed. `eachSnapshots` in observed.ts gives it back as one snapshot for each namespace, and
// units/build.ts makes units of those.
import { unique } from '../../model/collections.ts';
import type { Place } from '../../model/convention.ts';
import { type GroupKind, isKind, NAMESPACES, namesGroupKind, type Resource } from '../../model/kubernetes.ts';
import { HUB, isWork, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { gapOf } from '../coverage.ts';
import { type ClusterReader, type Listing, listingsOf } from './cluster.ts';
import type { Fleet } from './fleet.ts';
import { type Handle, type Observed, objectSpool } from './observed.ts';

/** How many bytes of JSON stay uncompressed. A survey has few spools for the hub, and may have hundreds for members. */
const UNCOMPRESSED = { withHub: 2 * 2 ** 20, membersOnly: 32_768 };

/** What to list. With no field, it is every swept kind and every Namespace. */
export interface ObserveScope {
  /** Only these kinds. Namespaces are listed only if they are among them. */
  readonly kinds?: readonly Resource[] | undefined;
  /** Only what is in these namespaces, and their Namespace objects. */
  readonly namespaces?: readonly string[];
  /** With `namespaces`: kinds that are listed in every namespace all the same. */
  readonly everywhere?: readonly GroupKind[];
  /** With `namespaces`: of a namespace that some of these places name, only those places are listed. */
  readonly places?: readonly Place[];
  /** With `namespaces`: also reads the Works that the copies name, since no label can select those. */
  readonly followsWorks?: boolean;
  /** With `namespaces`: a Namespace that cannot be read is a gap, and not the failure of its cluster. */
  readonly namespaceMayFail?: boolean;
}

/** Lists the metadata of everything in scope, on each cluster of the fleet. What it cannot list is among the `gaps`. */
export async function observe(scope: ObserveScope, fleet: Fleet): Promise<Observed> {
  const { signal, clusters } = fleet.context;
  const spool = objectSpool(fleet.names.includes(HUB) ? UNCOMPRESSED.withHub : UNCOMPRESSED.membersOnly);
  const works: NonNullable<ObjectMeta['work']>[] = [];
  const held = new Map<Handle, ObjectMeta>();
  const keep = (object: ObjectMeta) => {
    // A Work that does not say what it carries belongs to no snapshot.
    if (!isWork(object) && clusters.propagation.isWork(object.resource)) return undefined;
    if (scope.followsWorks && object.work) works.push(object.work);
    const handle = spool.add(object);
    if (object.hold) held.set(handle, object);
    return handle;
  };

  // Namespaces come last, or the objects of one that was created meanwhile would seem to have no namespace.
  const listed = await fleet.each(async (cluster) => [
    await cluster.list(listingsIn(scope, cluster), keep),
    await readNamespaces(scope, cluster, keep),
  ]);
  // A hold that a member showed before it failed still counts.
  const heldOnFailed = [...held].flatMap(([handle, { cluster }]) => (fleet.isDown(cluster) ? handle : []));
  const carriers = works.length > 0 ? (await readWorks(works, fleet)).flatMap((work) => keep(work) ?? []) : [];
  // A run that was stopped ends here, so that its cancelled lists are not reported as gaps.
  signal.throwIfAborted();

  const answering = [...fleet.readers.values()].filter(({ name }) => !fleet.isDown(name));
  const served = unique(answering.flatMap((cluster) => cluster.served.map(kindIdOf)));
  return { ...spool.seal([...listed, heldOnFailed, carriers]), gaps: fleet.gaps, served };
}

/** The list requests for one namespace, kind or selector. They use the server's cache, so their results may be stale. */
export function listingsAt({ namespace, kind, selector }: Place, { swept }: ClusterReader): Listing[] {
  const kinds = swept.filter((resource) => resource.namespaced && (!kind || namesGroupKind(kind, resource)));
  return listingsOf(kinds, { namespace, labelSelector: selector, cached: true });
}

function listingsIn(scope: ObserveScope, cluster: ClusterReader): Listing[] {
  const { kinds = cluster.swept, namespaces, everywhere = [], places = [] } = scope;
  if (!namespaces) return listingsOf(kinds.filter((resource) => !isKind(resource, NAMESPACES)));
  const namespaced = kinds.filter((resource) => resource.namespaced);
  const { wide = [], narrow = [] } = Object.groupBy(namespaced, (resource) =>
    everywhere.some((kind) => isKind(kind, resource)) ? 'wide' : 'narrow',
  );
  const inNamespace = (namespace: string) => {
    const own = places.filter((place) => place.namespace === namespace);
    return own.length > 0 ? own.flatMap((place) => listingsAt(place, cluster)) : listingsOf(narrow, { namespace });
  };
  return [...listingsOf(wide), ...namespaces.flatMap(inNamespace)];
}

async function readNamespaces(
  { kinds = [NAMESPACES], namespaces, namespaceMayFail }: ObserveScope,
  cluster: ClusterReader,
  keep: (object: ObjectMeta) => Handle | undefined,
): Promise<Handle[]> {
  if (!kinds.some((kind) => isKind(kind, NAMESPACES))) return [];
  if (!namespaces) return cluster.listNamespaces({}, keep);
  const refs = namespaces.map((name) => ({ resource: NAMESPACES, name }));
  const found = await (namespaceMayFail ? cluster.eachKind(refs, (ref) => cluster.get([ref])) : cluster.get(refs));
  return found.flatMap((object) => keep(object) ?? []);
}

async function readWorks(works: readonly NonNullable<ObjectMeta['work']>[], fleet: Fleet): Promise<ObjectMeta[]> {
  const hub = await fleet.open(HUB);
  const resource = hub.served.find(fleet.context.clusters.propagation.isWork);
  if (!resource) return [];
  return hub.get(works.map((work) => ({ resource, ...work }))).catch((error: unknown) => {
    hub.gaps.push({ ...gapOf(HUB, resource, error), forbidden: false });
    return [];
  });
}
