// A run for a few tenants need not list the whole hub. It first finds their namespaces, and then observes only those.
import { sum, unique } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { isNamespace, type ObjectMeta, snapshotNameOf, snapshotsOf } from '../../model/object.ts';
import { isFull, namespacesIn } from '../../model/request.ts';
import type { Observations } from '../../store/observations.ts';
import type { Run } from '../run.ts';
import { namespaceOf } from '../units/attribution.ts';
import type { ClusterReader } from './cluster.ts';
import type { Fleet } from './fleet.ts';
import { listingsAt, type ObserveScope } from './observe.ts';

/** Past this many tenants or namespaces, one list of each kind is less work than a list of each kind in each of them. */
export const FEW_NAMESPACES = 3;

/** With fewer roots than this at its last full run, a hub is listed whole sooner than it is searched. */
const LARGE = 2000;

export const isLargeHub = ({ totals }: Observations): boolean => sum(Object.values(totals)) >= LARGE;

/**
 * The namespaces in which these tenants have something on one cluster, as told by the `Namespace` objects and by the
 * other objects. A label selector makes a server walk the whole kind, which is quick only in its cache. What is found
 * there is read again from storage.
 */
async function findNamespaces(
  cluster: ClusterReader,
  tenants: readonly string[],
  convention: Convention,
): Promise<string[]> {
  const { locate } = convention;
  if (!locate || tenants.length === 0) return [];
  const selector = locate.selector(tenants);
  const labelled = selector === undefined ? [] : [selector];
  const isJudged = (object: ObjectMeta) =>
    [...snapshotsOf([object]).values()].some(
      (around) =>
        convention.attribute(object, around) ??
        (!isNamespace(object) && convention.attribute(namespaceOf(around), around)),
    );
  const keep = (object: ObjectMeta) =>
    tenants.includes(locate.tenantOf(object) ?? '') && isJudged(object) ? snapshotNameOf(object) : undefined;
  const places = [...labelled.map((each) => ({ selector: each })), ...locate.places];
  const listings = places.flatMap((place) => listingsAt(place, cluster));
  const listNamespaces = (labelSelector: string) => cluster.listNamespaces({ labelSelector, cached: true }, keep);
  const lists = [...[...labelled, locate.unlabelled].map(listNamespaces), cluster.list(listings, keep)];
  return (await Promise.all(lists)).flat();
}

/** What a scoped run must observe, or undefined if that is everything. `remembered` are namespaces known to be in scope. */
export async function narrowScope(
  fleet: Fleet,
  { request, conventions }: Run,
  remembered: readonly string[],
): Promise<ObserveScope | undefined> {
  const { projects: tenants = [] } = request;
  if (isFull(request) || tenants.length > FEW_NAMESPACES || conventions.some(({ locate }) => !locate)) return undefined;
  // Of a namespace that all tenants share, only what may be these tenants' is listed.
  const places = conventions
    .flatMap(({ locate }) => locate ?? [])
    .flatMap((locate) => {
      const selectors = [locate.selector(tenants) ?? [], locate.unlabelled].flat();
      return locate.places.flatMap((place) =>
        place.flat ? selectors.map((selector) => ({ ...place, selector })) : [],
      );
    });
  const isFew = (names: readonly string[]) =>
    names.filter((name) => !places.some(({ namespace }) => namespace === name)).length <= FEW_NAMESPACES;
  const known = unique([...namespacesIn(request), ...remembered]);
  if (!isFew(known)) return undefined;
  const found = conventions.map((each) => fleet.each((cluster) => findNamespaces(cluster, tenants, each)));
  const namespaces = unique([...(await Promise.all(found)).flat(), ...known]);
  return isFew(namespaces) ? { namespaces, places } : undefined;
}
