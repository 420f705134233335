import { sum, unique } from '../../model/collections.ts';
import type { Convention, Place } from '../../model/convention.ts';
import { isKind, NAMESPACES, namesGroupKind } from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta, snapshotNameOf } from '../../model/object.ts';
import { isFull, namespacesIn } from '../../model/request.ts';
import { readObservations } from '../../store/observations.ts';
import type { Context } from '../context.ts';
import { type Coverage, gapOf } from '../coverage.ts';
import { listMembers } from '../members.ts';
import type { Run } from '../run.ts';
import { type Listing, type Scan, Scans } from './scan.ts';

/** Past this many tenants or namespaces, a list per kind is less work than a list per kind in each. */
const FEW = 3;

/** With fewer roots than this at its last full run, a hub is read whole sooner than it is searched. */
const LARGE = 2000;

export const isSelectable = (conventions: readonly Convention[], { resource }: Pick<ObjectMeta, 'resource'>): boolean =>
  conventions.some(({ selects }) => selects?.kinds.some((kind) => isKind(kind, resource)));

/** Whatever has an owner may go with a unit, and so may a copy, which has lost its owners. */
function mattersTo(conventions: readonly Convention[]): (object: ObjectMeta) => boolean {
  return (object) =>
    conventions.some((each) => each.concernsNamespace(object.namespace ?? '') || each.concerns(object)) ||
    Boolean(object.owners ?? object.managed) ||
    isSelectable(conventions, object);
}

export async function readEverything(scan: Scan, conventions: readonly Convention[]): Promise<ObjectMeta[]> {
  const listings = scan.allKinds.map((resource) => ({ resource }));
  const objects = await scan.list(listings, mattersTo(conventions));
  // Namespaces come last: one created meanwhile would otherwise look like objects without their namespace.
  return objects.concat(await scan.namespaces({}));
}

function listingsOf(scan: Scan, { namespace, kind, labels = {} }: Place): Listing[] {
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  const kinds = scan.kinds.filter((resource) => kind === undefined || namesGroupKind(kind, resource));
  return kinds.map((resource) => ({ resource, namespace, labelSelector: terms.join(',') || undefined, cached: true }));
}

/**
 * The namespaces in which these tenants have something on one cluster, by the `Namespace` objects or by the others. A
 * label selector makes a server walk the whole kind, which is quick only in its cache; what is found there is read
 * again from storage.
 */
async function nominate(scan: Scan, tenants: readonly string[], convention: Convention, by: 'namespaces' | 'objects') {
  const { locate, concerns, concernsNamespace } = convention;
  if (!locate || tenants.length === 0) return [];
  const selector = locate.selector(tenants);
  const labelled = selector === undefined ? [] : [{ labelSelector: selector, cached: true }];
  const isTheirs = (object: ObjectMeta) => tenants.includes(locate.tenantOf(object) ?? '');
  if (by === 'namespaces') {
    const lists = [...labelled, { labelSelector: locate.unlabelled, cached: true }];
    const namespaces = await Promise.all(lists.map((options) => scan.namespaces(options)));
    return namespaces.flat().filter((each) => concerns(each) && isTheirs(each));
  }
  const listings = [
    ...labelled.flatMap((options) => scan.kinds.map((resource) => ({ resource, ...options }))),
    ...locate.places.flatMap((place) => listingsOf(scan, place)),
  ];
  return (await scan.list(listings, isTheirs)).filter(
    (each) => concernsNamespace(each.namespace ?? '') || concerns(each),
  );
}

/** The namespaces to read for a scope, or undefined to read them all. */
async function namespacesToRead(scans: Scans, { request, conventions, store }: Run, remembered: readonly string[]) {
  const { projects: tenants = [], trigger, apply } = request;
  if (isFull(request) || tenants.length > FEW || conventions.some(({ locate }) => !locate)) return undefined;
  // Such a plan lists every kind anyway, for what its Namespaces own.
  const isWidened = !apply && trigger !== 'signal';
  if (isWidened && sum(Object.values((await readObservations(store)).totals)) < LARGE) return undefined;
  const isShared = (name: string) =>
    conventions.some(({ locate }) => locate?.places.some(({ flat, namespace }) => flat && namespace === name));
  let names = unique([...namespacesIn(request), ...remembered]);
  const isFew = () => names.filter((name) => !isShared(name)).length <= FEW;
  for (const by of ['namespaces', 'objects'] as const) {
    if (!isFew()) break;
    const found = await Promise.all(conventions.map((each) => scans.each((scan) => nominate(scan, tenants, each, by))));
    names = unique([...found.flat().map(snapshotNameOf), ...names]);
  }
  return isFew() ? names : undefined;
}

/** Everything in these namespaces, but of one that all tenants share, only what may be the scope's. */
async function readNamespaces(scan: Scan, names: readonly string[], { request, conventions }: Run) {
  const listingsIn = (namespace: string): Listing[] => {
    for (const { locate } of conventions) {
      const place = locate?.places.find((each) => each.flat && each.namespace === namespace);
      if (!locate || !place) continue;
      const selectors = [locate.selector(request.projects ?? []) ?? [], locate.unlabelled].flat();
      return listingsOf(scan, place).flatMap((listing) =>
        selectors.map((labelSelector) => ({ ...listing, labelSelector })),
      );
    }
    return scan.kinds.map((resource) => ({ resource, namespace }));
  };
  const objects = await scan.list(names.flatMap(listingsIn), mattersTo(conventions));
  return objects.concat(await scan.get(names.map((name) => ({ resource: NAMESPACES, name }))));
}

/** No label ties a Work to a tenant, so a scoped survey follows the annotations of the copies that it found. */
async function readWorks(
  hub: Scan,
  copies: readonly ObjectMeta[] | undefined,
  context: Context,
): Promise<ObjectMeta[]> {
  const { propagation } = context.clusters;
  const resource = hub.served.find(propagation.isWork);
  if (!resource) return [];
  const judgesBindings = context.conventions.some(({ isFallback }) => isFallback);
  const listings = [resource, ...(judgesBindings ? hub.served.filter(propagation.isBinding) : [])].map((each) => ({
    resource: each,
  }));
  if (!copies) return hub.list(listings, (object) => object.target !== undefined || object.resource !== resource);
  try {
    return (await hub.get(copies.flatMap(({ work }) => (work ? { resource, ...work } : [])))).filter(
      ({ target }) => target,
    );
  } catch (error) {
    hub.gaps.push({ ...gapOf(HUB, resource, error), forbidden: false });
    return [];
  }
}

export interface Read {
  readonly objects: ObjectMeta[];
  readonly coverage: Omit<Coverage, 'kinds'>;
  /** The kinds that any cluster serves. */
  readonly served: ReadonlySet<string>;
}

/** `remembered` are the namespaces that the store knows to be in scope. */
export async function readClusters(run: Run, remembered: readonly string[]): Promise<Read> {
  const { clusters, conventions, signal } = run;
  const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
  const scans = new Scans(members, gaps, run, signal);
  const names = await namespacesToRead(scans, run, remembered);
  const objects = await scans.objects((scan) =>
    names ? readNamespaces(scan, names, run) : readEverything(scan, conventions),
  );
  const hub = await scans.of(HUB);
  const works = members ? await readWorks(hub, names && objects, run) : [];
  return {
    objects: objects.concat(works),
    coverage: {
      members,
      hubKinds: hub.served,
      gaps: [...(await scans.gaps()), ...gaps],
      isNarrow: names !== undefined,
    },
    served: new Set(await scans.each((scan) => scan.served.map(kindIdOf))),
  };
}
