// What the garbage collector deletes along with an object, in any namespace and on any cluster.
import { reach, uniqueBy } from '../../model/collections.ts';
import { isCarrier, type ObjectMeta, objectsOf, onHub, type Snapshot, snapshotNameOf } from '../../model/object.ts';

/** Gives the objects that name the object with this UID as an owner. */
export type DependentsOf = (uid: string) => readonly ObjectMeta[];

export function indexByOwner(objects: Iterable<ObjectMeta>): DependentsOf {
  const index = new Map<string, ObjectMeta[]>();
  for (const object of objects) {
    for (const { uid } of object.owners ?? []) index.get(uid)?.push(object) ?? index.set(uid, [object]);
  }
  return (uid) => index.get(uid) ?? [];
}

/**
 * What the garbage collector would take with these, beyond their owner graph. One that has another owner too is among
 * them, since that owner may be in a unit of its own.
 */
export function collectedWith(objects: readonly ObjectMeta[], dependentsOf: DependentsOf): ObjectMeta[] {
  const home = objects[0] && snapshotNameOf(objects[0]);
  const isBeyond = (object: ObjectMeta) => !isCarrier(object) && !(onHub(object) && snapshotNameOf(object) === home);
  const reached = reach(objects, ({ uid }) => dependentsOf(uid).filter(isBeyond));
  const own = new Set(objects.map(({ uid }) => uid));
  return uniqueBy([...reached], ({ uid }) => uid).filter(({ uid }) => !own.has(uid));
}

/**
 * Those of a snapshot's objects that name an owner which is not in it, and all that they own there. The garbage
 * collector can reach no other from outside, so these are all that other snapshots need to know of it.
 */
export function ownedFromOutside(snapshot: Snapshot): ObjectMeta[] {
  const all = objectsOf(snapshot);
  const uids = new Set(all.map(({ uid }) => uid));
  const entries = all.filter(({ owners }) => owners?.some(({ uid }) => !uids.has(uid)));
  const dependentsOf = indexByOwner(entries.length > 0 ? all : []);
  return [...reach(entries, ({ uid }) => dependentsOf(uid))];
}
