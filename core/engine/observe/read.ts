import pLimit from 'p-limit';
import type { Discovery } from '../../kube/types.ts';
import { chunk, sum, unique, uniqueBy } from '../../model/collections.ts';
import type { Convention, Place } from '../../model/convention.ts';
import { isKind, NAMESPACES, namesGroupKind, type Resource } from '../../model/kubernetes.ts';
import { addressOf, HUB, isNamespace, kindIdOf, type ObjectMeta, snapshotNameOf } from '../../model/object.ts';
import { isFull, namespacesIn } from '../../model/request.ts';
import { readObservations } from '../../store/observations.ts';
import type { Context } from '../context.ts';
import { type Gap, gapOf, isOffLimits } from '../coverage.ts';
import { listMembers } from '../members.ts';
import type { Run } from '../run.ts';
import { type Listing, MEMBERS_AT_ONCE, Scan, Scans } from './cluster.ts';
import { type Handle, LOOSE, Spool, type Spooled } from './spool.ts';

/** Past this many tenants or namespaces, a list per kind is less work than a list per kind in each. */
const FEW = 3;

/** With fewer roots than this at its last full run, a hub is read whole sooner than it is searched. */
const LARGE = 2000;

/** How much one part of a survey reads. A part that is cut short is read again from its start. */
const PART = { kinds: 8, members: 4 };

const HUB_PARTS_AT_ONCE = 2;

export const isSelectable = (conventions: readonly Convention[], { resource }: Pick<ObjectMeta, 'resource'>): boolean =>
  conventions.some(({ selects }) => selects?.kinds.some((kind) => isKind(kind, resource)));

/** Whatever has an owner may go with a unit, and so may a copy, which has lost its owners. */
export function mattersTo(conventions: readonly Convention[]): (object: ObjectMeta) => boolean {
  return (object) =>
    conventions.some((each) => each.concernsNamespace(object.namespace ?? '') || each.concerns(object)) ||
    Boolean(object.owners ?? object.managed) ||
    isSelectable(conventions, object);
}

const everywhere = (kinds: readonly Resource[]): Listing[] => kinds.map((resource) => ({ resource }));

/** Namespaces come last: one created meanwhile would otherwise look like objects without their namespace. */
export async function keepEverything<T>(scan: Scan, keep: (object: ObjectMeta) => T | undefined): Promise<T[]> {
  return (await scan.keep(everywhere(scan.allKinds), keep)).concat(await scan.keepNamespaces(keep));
}

export async function readEverything(scan: Scan, conventions: readonly Convention[]): Promise<ObjectMeta[]> {
  const matters = mattersTo(conventions);
  const kept = await keepEverything(scan, (object) => (isNamespace(object) || matters(object) ? object : undefined));
  return uniqueBy(kept, (object) => object.uid || addressOf(object));
}

function listingsOf(scan: Scan, { namespace, kind, selector }: Place): Listing[] {
  const kinds = scan.kinds.filter((resource) => kind === undefined || namesGroupKind(kind, resource));
  return kinds.map((resource) => ({ resource, namespace, labelSelector: selector, cached: true }));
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
async function followWorks(hub: Scan, copies: readonly ObjectMeta[], context: Context): Promise<ObjectMeta[]> {
  const resource = hub.served.find(context.clusters.propagation.isWork);
  if (!resource) return [];
  try {
    return (await hub.get(copies.flatMap(({ work }) => (work ? { resource, ...work } : [])))).filter(
      ({ target }) => target,
    );
  } catch (error) {
    hub.gaps.push({ ...gapOf(HUB, resource, error), forbidden: false });
    return [];
  }
}

function listWorks(hub: Scan, spool: Spool, { clusters: { propagation }, conventions }: Context): Promise<Handle[]> {
  const works = hub.served.find(propagation.isWork);
  const judgesBindings = conventions.some(({ isFallback }) => isFallback);
  const kinds = works ? [works, ...(judgesBindings ? hub.served.filter(propagation.isBinding) : [])] : [];
  return hub.keep(everywhere(kinds), (object) =>
    object.target || object.resource !== works ? spool.add(object) : undefined,
  );
}

/** What one part of a survey read. */
export interface Part {
  readonly objects: Spooled;
  readonly gaps: readonly Gap[];
  /** The kinds that its clusters serve. */
  readonly served: readonly string[];
}

/** What there is to read. */
export interface Reading {
  /** Null when members are off. */
  readonly members: readonly string[] | null;
  /** The members that are not worth asking. */
  readonly gaps: readonly Gap[];
  readonly hub: Discovery;
  /** Each is some of the hub's kinds, or some members. They may be read in any order, but all before `readLast`. */
  readonly parts: readonly { readonly kinds?: readonly Resource[]; readonly members?: readonly string[] }[];
  /** A small scope is read at once, and has no parts. */
  readonly read?: Part;
}

async function partOf(objects: Spooled, scans: Scans): Promise<Part> {
  const served = unique(await scans.each((scan) => scan.served.map(kindIdOf)));
  return { objects, served, gaps: await scans.gaps() };
}

/** `remembered` are the namespaces that the store knows to be in scope. */
export async function beginReading(run: Run, remembered: readonly string[]): Promise<Reading> {
  const { clusters, signal } = run;
  const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
  const scans = new Scans(members, gaps, run, signal);
  const names = await namespacesToRead(scans, run, remembered);
  const hub = await scans.of(HUB);
  if (names) {
    const objects = await scans.gather(
      (scan) => readNamespaces(scan, names, run),
      (held) => held,
    );
    const works = members ? await followWorks(hub, objects, run) : [];
    return { members, gaps, hub: hub.discovery, parts: [], read: await partOf(Spool.of(objects.concat(works)), scans) };
  }
  const groupsOf = <T>(all: readonly T[], entries: number) => chunk(all, { entries, objects: 0 }, () => 0);
  const asked = (members ?? []).filter((name) => !isOffLimits(gaps, name));
  const parts = [
    ...groupsOf(hub.allKinds, PART.kinds).map((kinds) => ({ kinds })),
    ...groupsOf(asked, PART.members).map((members) => ({ members })),
  ];
  return { members, gaps, hub: hub.discovery, parts };
}

async function readHub(
  reading: Reading,
  run: Run,
  read: (hub: Scan, spool: Spool) => Promise<Handle[]>,
): Promise<Part> {
  const hub = new Scan(HUB, run.clusters.hub.until(run.signal), run, reading.hub);
  const spool = new Spool();
  const handles = await read(hub, spool);
  // Reads that were given up say nothing about the hub.
  run.signal.throwIfAborted();
  return { objects: spool.seal(handles), gaps: hub.gaps, served: hub.served.map(kindIdOf) };
}

/** Gives the way to read one of the parts. However many are asked for at once, only a few hold pages in memory. */
export function readPart(reading: Reading, run: Run): (part: number) => Promise<Part> {
  const inTurn = { hub: pLimit(HUB_PARTS_AT_ONCE), members: pLimit(MEMBERS_AT_ONCE.read) };
  return async (part) => {
    const { kinds, members = [] } = reading.parts[part] ?? {};
    if (kinds) return inTurn.hub(() => readHub(reading, run, (hub, { add }) => hub.keep(everywhere(kinds), add)));
    const scans = new Scans(members, [], run, run.signal, inTurn.members);
    const spool = new Spool(LOOSE.among);
    return partOf(spool.seal(await scans.gather((scan) => keepEverything(scan, spool.add), spool.add)), scans);
  };
}

/** The hub's namespaces and Works, so that no object or copy seems to lack one that was created meanwhile. */
export function readLast(reading: Reading, run: Run): Promise<Part> {
  return readHub(reading, run, async (hub, spool) =>
    (await Promise.all([hub.keepNamespaces(spool.add), reading.members ? listWorks(hub, spool, run) : []])).flat(),
  );
}
