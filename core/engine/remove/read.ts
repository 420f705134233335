// Reads the objects of a unit whole, into its backup, and builds the unit again from what was read.
import type { LimitFunction } from 'p-limit';
import { SMALL_PAGE } from '../../kube/list.ts';
import { readObject } from '../../kube/read-object.ts';
import { describeFailure } from '../../kube/refusals.ts';
import { cached, uniqueBy } from '../../model/collections.ts';
import { isKind, type KubeObject, type Ref, type Resource, SECRET } from '../../model/kubernetes.ts';
import {
  HUB,
  idOf,
  isCarrier,
  isNamespace,
  isTerminating,
  isWork,
  kindIdOf,
  kindOfOwner,
  type ObjectMeta,
  onHub,
  type Snapshot,
} from '../../model/object.ts';
import { gapOf, hides, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import type { Look } from '../observe/look.ts';
import { allObjectsOf, holdsIn, type Unit } from '../unit.ts';
import { unitIn } from '../units/rebuild.ts';
import { holdsByInstances } from './instances.ts';
import type { Removal, RemovalContext } from './removal.ts';
import { Stop } from './stop.ts';

/** An object can be 1.5 MB, and its size is known only once it has arrived. */
export const OBJECTS_IN_FLIGHT = 50;

/** One list over the whole hub serves at least so many namespaces, and brings at most so many objects for each wanted. */
const WIDE_LIST = { namespaces: 10, perWanted: 4 };

const placeOf = (object: ObjectMeta) => `${object.cluster}/${object.namespace}/${idOf(object)}`;

/** The unit as the look and the reads after it show it. Throws a `Stop` if it has changed in a way that needs judging. */
export async function readUnit(removal: Removal, look: Look, round: readonly Removal[]): Promise<Unit> {
  const { unit, record, backup, context } = removal;
  const rebuild = (snapshot: Snapshot, dependentsOf: Look['dependentsOf']) => {
    const rebuilt = unitIn(snapshot, unit, record, { ...context, dependentsOf });
    if (!rebuilt) throw Stop.changed();
    return rebuilt;
  };
  const get = async (objects: readonly ObjectMeta[]) =>
    (await Promise.all(objects.map((each) => getInto(removal, each.cluster, each)))).flat();

  // A look lists neither Works nor bindings, so those that the unit had are read by name.
  const carriers = await get(allObjectsOf(unit).filter(isCarrier));
  const around = look.around(unit);
  const snapshot = {
    ...around,
    works: carriers.filter(isWork),
    objects: [...around.objects, ...carriers.filter((each) => !isWork(each))],
  };
  const seen = rebuild(snapshot, look.dependentsOf);
  if (seen.holds.length > 0) return seen;

  const own = new Set(allObjectsOf(seen).map(({ uid }) => uid));
  backup.belongs = (meta) => own.has(meta.uid) || (unit.unit === 'namespace' && onHub(meta));
  const namespaces = snapshot.namespaces.filter((each) => onHub(each) || own.has(each.uid));
  const asked = uniqueBy([...namespaces, ...seen.objects, ...seen.dependents], ({ uid }) => uid).filter(
    (each) => !isCarrier(each),
  );
  const readKind = async (objects: ObjectMeta[]) => {
    const { cluster, resource, namespace } = objects[0] as ObjectMeta;
    if (unit.unit !== 'namespace' || isOffLimits(context.coverage.gaps, cluster)) return get(objects);
    const isInside = namespace === unit.namespace;
    const shared = isInside && cluster === HUB ? await takeFromWideList(removal, resource, look, round) : undefined;
    if (shared || objects.every((object) => backup.has(object))) return shared ?? objects;
    return isInside ? listInto(removal, cluster, resource, objects.length) : get(objects);
  };
  const kinds = Map.groupBy(asked, (each) => `${each.cluster}/${each.namespace}/${kindIdOf(each.resource)}`);
  const read = (await Promise.all([...kinds.values()].map(readKind))).flat();

  // What was read takes the place of what the look showed under the same name.
  const readByUid = new Map(read.map((each) => [each.uid, each]));
  const replaced = new Set([...asked, ...read].map(placeOf));
  const overlay = (objects: readonly ObjectMeta[], isOfThem: (object: ObjectMeta) => boolean) => [
    ...objects.filter((each) => !replaced.has(placeOf(each))),
    ...read.filter(isOfThem),
  ];
  const current = {
    ...snapshot,
    namespaces: overlay(snapshot.namespaces, (each) => isNamespace(each) && each.name === snapshot.name),
    objects: overlay(snapshot.objects, (each) => !isNamespace(each) && (each.namespace ?? '') === snapshot.name),
  };
  const fresh = rebuild(current, (owner) =>
    look.dependentsOf(owner).flatMap((each) => (replaced.has(placeOf(each)) ? (readByUid.get(each.uid) ?? []) : each)),
  );
  if (!allObjectsOf(fresh).every(({ uid }) => backup.get(uid))) throw Stop.changed();
  if (await hasUnlistedOwner(fresh, current, context)) throw Stop.changed();

  removal.around = current.namespaces.filter(({ uid }) => readByUid.has(uid));
  const objects = [...fresh.objects, ...(await readOutlivedBindings(removal, fresh))];
  const holds = holdsIn({ ...fresh, objects }, current.namespaces, context);
  return { ...fresh, objects, holds: [...holds, ...(await holdsByInstances(fresh, backup, context))] };
}

/** The bindings that still propagate an object which the unit no longer has on the hub. */
async function readOutlivedBindings(removal: Removal, { objects, isAlone }: Unit): Promise<ObjectMeta[]> {
  const { clusters, coverage } = removal.context;
  const { bindingName, bindingOf } = clusters.propagation;
  if (isAlone || coverage.gaps.some(onHub)) return [];
  const own = objects.filter((object) => onHub(object) && !isWork(object));
  const bound = new Set(own.map(({ resource, name }) => bindingName(resource.kind, name)));
  const refs = objects.filter((object) => !isTerminating(object)).flatMap((work) => bindingOf(work) ?? []);
  const isServed = ({ resource }: Ref) => coverage.hubKinds.some((served) => isKind(served, resource));
  const outlived = uniqueBy(refs).filter((ref) => !bound.has(ref.name) && isServed(ref));
  const bindings = await Promise.all(outlived.map((ref) => getInto(removal, HUB, ref)));
  return bindings.flat().filter((each) => !isTerminating(each));
}

/** Kinds are listed side by side, so an object of a tree can name an owner that was created just after its kind's list. */
async function hasUnlistedOwner(unit: Unit, snapshot: Snapshot, { coverage, clusters, stop }: RemovalContext) {
  if (unit.unit === 'namespace' || unit.isKeptMirror) return false;
  const listed = new Set([...snapshot.namespaces, ...snapshot.objects].map(({ uid }) => uid));
  const owners = unit.objects.flatMap((object) => (onHub(object) && !isWork(object) && object.owners) || []);
  const mayExist = async (owner: (typeof owners)[number]) => {
    const resource = coverage.hubKinds.find((served) => isKind(served, kindOfOwner(owner)));
    if (!resource || coverage.gaps.some((gap) => hides(gap, HUB, resource))) return true;
    const ref = { resource, namespace: resource.namespaced ? unit.namespace : undefined, name: owner.name };
    return (await readObject(clusters.hub.until(stop), ref))?.metadata.uid === owner.uid;
  };
  return (await Promise.all(owners.filter(({ uid }) => !listed.has(uid)).map(mayExist))).includes(true);
}

function add({ backup, context }: Removal, cluster: string, resource: Resource, object: KubeObject): ObjectMeta {
  const meta = context.toMeta(cluster, resource, object);
  backup.add(meta, object);
  return meta;
}

function getInto(removal: Removal, cluster: string, ref: Ref): Promise<ObjectMeta[]> {
  const { clusters, stop } = removal.context;
  return readInTurn(removal, cluster, 1, async () => {
    const object = await readObject(clusterNamed(clusters, cluster, stop), ref, true);
    return object ? [add(removal, cluster, ref.resource, object)] : [];
  });
}

function listInto(removal: Removal, cluster: string, resource: Resource, expected: number): Promise<ObjectMeta[]> {
  const { clusters, stop, buffer } = removal.context;
  const options = { namespace: removal.unit.namespace, whole: true, smallPages: true, afterPage: buffer.drain };
  return readInTurn(removal, cluster, Math.min(expected, SMALL_PAGE), () =>
    clusterNamed(clusters, cluster, stop).list(resource, options, (object) => add(removal, cluster, resource, object)),
  );
}

/** A member that fails becomes a gap. While a read waited for its turn, its unit may have ended or its member failed. */
function readInTurn(removal: Removal, cluster: string, objects: number, read: () => Promise<ObjectMeta[]>) {
  const { limit, buffer, coverage, stop } = removal.context;
  return withSlots(limit.objects, objects, async () => {
    try {
      await buffer.drain();
      return removal.backup.isOpen && !isOffLimits(coverage.gaps, cluster) ? await read() : [];
    } catch (error) {
      if (cluster === HUB || stop.aborted || error instanceof Stop) throw error;
      if (!isOffLimits(coverage.gaps, cluster))
        coverage.gaps.push({ ...gapOf(cluster, undefined, error), message: describeFailure(error, 'apply') });
      return [];
    }
  });
}

/** Runs `work` while it holds so many of the limit's slots. */
async function withSlots<T>(limit: LimitFunction, slots: number, work: () => Promise<T>): Promise<T> {
  const done = Promise.withResolvers<void>();
  for (let slot = 1; slot < slots; slot++) void limit(() => done.promise);
  return limit(work).finally(done.resolve);
}

const wideLists = new WeakMap<Look, Map<string, Promise<Map<string | undefined, ObjectMeta[]> | undefined>>>();

/**
 * When many namespaces go, and hold much of what the hub has of a kind, one list after the look fills all their backups.
 * This gives one namespace's objects from it, once. With undefined, the caller lists them itself.
 */
async function takeFromWideList(removal: Removal, resource: Resource, look: Look, round: readonly Removal[]) {
  const { clusters, stop, limit, buffer } = removal.context;
  const list = async () => {
    const unsaved = round.filter(({ unit, recorded }) => unit.unit === 'namespace' && !unit.isAlone && !recorded);
    const wanted = unsaved.flatMap(({ unit }) =>
      look.around(unit).objects.filter((object) => onHub(object) && isKind(object.resource, resource)),
    );
    const namespaces = new Set(wanted.map(({ namespace }) => namespace)).size;
    const isCheaper = (look.countOnHub(resource) ?? Infinity) <= wanted.length * WIDE_LIST.perWanted;
    // The data of live tenants' Secrets is never fetched.
    if (namespaces < WIDE_LIST.namespaces || !isCheaper || isKind(resource, SECRET)) return undefined;
    const byNamespace = new Map(unsaved.map((each) => [each.unit.namespace, each]));
    const pick = (object: KubeObject) => {
      const owner = byNamespace.get(object.metadata.namespace ?? '');
      return owner?.backup.isOpen && (owner.look ?? look) === look ? add(owner, HUB, resource, object) : undefined;
    };
    // Its pages are as large as a reply may be, so nothing else is read beside it.
    const listed = await withSlots(limit.objects, OBJECTS_IN_FLIGHT, async () => {
      await buffer.drain();
      return clusters.hub.until(stop).list(resource, { whole: true, afterPage: buffer.drain }, pick);
    });
    return Map.groupBy(listed, ({ namespace }) => namespace);
  };
  const lists = wideLists.get(look) ?? new Map();
  wideLists.set(look, lists);
  const listed = await cached(lists, kindIdOf(resource), () => list().catch(() => undefined));
  const objects = listed?.get(removal.unit.namespace);
  listed?.delete(removal.unit.namespace);
  return objects as ObjectMeta[] | undefined;
}
