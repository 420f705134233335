import { unique } from '../../model/collections.ts';
import type { Convention, Place } from '../../model/convention.ts';
import { isKind, NAMESPACES, namesGroupKind } from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta, snapshotNameOf } from '../../model/object.ts';
import { isFull, namespacesIn } from '../../model/request.ts';
import type { Context } from '../context.ts';
import { type Coverage, gapOf } from '../coverage.ts';
import { listMembers } from '../members.ts';
import type { Run } from '../run.ts';
import { type Listing, type Scan, Scans } from './scan.ts';

/** Past this many tenants or namespaces, a list per kind is less work than a list per kind in each. */
const MANY = 50;

type Locate = NonNullable<Convention['locate']>;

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
 * The namespaces in which these tenants have something on one cluster. A label selector makes a server walk the whole
 * kind, which is quick only in its cache; what is found there is read again from storage.
 */
async function nominate(scan: Scan, tenants: readonly string[], { concerns }: Convention, locate: Locate) {
  const selector = locate.selector(tenants);
  const labelled = selector === undefined ? [] : [{ labelSelector: selector, cached: true }];
  const isTheirs = (object: ObjectMeta) => tenants.includes(locate.tenantOf(object) ?? '');
  const listings = [
    ...labelled.flatMap((options) => scan.kinds.map((resource) => ({ resource, ...options }))),
    ...locate.places.flatMap((place) => listingsOf(scan, place)),
  ];
  const [objects, ...namespaces] = await Promise.all([
    scan.list(listings, isTheirs),
    ...[...labelled, { labelSelector: locate.unlabelled, cached: true }].map((options) => scan.namespaces(options)),
  ]);
  return { objects, namespaces: namespaces.flat().filter((each) => concerns(each) && isTheirs(each)) };
}

/** The namespaces to read for a scope, or undefined to read them all. */
async function namespacesToRead(scans: Scans, { request, conventions }: Run, remembered: readonly string[]) {
  const { projects: tenants = [] } = request;
  if (isFull(request) || tenants.length > MANY || conventions.some(({ locate }) => !locate)) return undefined;
  const nominateBy = (convention: Convention) =>
    scans.each(async (scan) => {
      if (!convention.locate || tenants.length === 0) return [];
      const { objects, namespaces } = await nominate(scan, tenants, convention, convention.locate);
      const matters = (object: ObjectMeta) =>
        convention.concernsNamespace(object.namespace ?? '') || convention.concerns(object);
      return [...objects.filter(matters), ...namespaces].map(snapshotNameOf);
    });
  const nominated = (await Promise.all(conventions.map(nominateBy))).flat();
  const names = unique([...nominated, ...namespacesIn(request), ...remembered]);
  return names.length > MANY ? undefined : names;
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
    coverage: { members, hubKinds: hub.served, gaps: [...(await scans.gaps()), ...gaps] },
    served: new Set(await scans.each((scan) => scan.served.map(kindIdOf))),
  };
}
