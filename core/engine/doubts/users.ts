// Finds what names the objects of some units. It reads only the kinds that could, and only where they could be.

import pMap from 'p-map';
import { cached, unique, uniqueBy } from '../../model/collections.ts';
import type { KubeObject, Resource } from '../../model/kubernetes.ts';
import { isTerminating, isWork, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { mayName, namesOf, referencesOf, USER_KINDS, type UserKind } from '../../model/references.ts';
import type { Doubt } from '../../model/report.ts';
import type { ListKind } from '../../model/sharing.ts';
import { type ClusterRef, MOST_NAMESPACES } from '../observe/reread.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { describeOn, doubtOf, subjectOf, unreadable } from './doubt.ts';

/** Whole Pods are large, so few pages of them are in memory at once. */
const LISTS_AT_ONCE = 4;

/** An object that is not being deleted, and that names an object of a unit which it is no part of. */
export interface User extends ClusterRef {
  readonly uid: string;
  readonly ownerUids: readonly string[];
  readonly verb: string;
  readonly used: ObjectMeta;
}

export interface Users {
  readonly users: User[];
  /** One for each kind that could name the unit, and could not be listed. */
  readonly unread: Doubt[];
}

export const partsOf = (unit: Unit): ObjectMeta[] => allObjectsOf(unit).filter((object) => !isWork(object));

/** A Deployment speaks for its ReplicaSets and Pods, whose names come and go. */
export function doubtsOfUsers(users: readonly User[], unit: Unit): Doubt[] {
  const uids = new Set(users.map(({ uid }) => uid));
  const topmost = users.filter(({ ownerUids }) => !ownerUids.some((uid) => uids.has(uid)));
  return (topmost.length > 0 ? topmost : users).map((user) =>
    doubtOf('in-use', user, `${describeOn(user)} ${user.verb} ${subjectOf(user.used, unit)}.`),
  );
}

export async function findUsers(
  units: readonly Unit[],
  listOn: (cluster: string) => ListKind,
): Promise<Map<Unit, Users>> {
  const found = new Map(units.map((unit): [Unit, Users] => [unit, { users: [], unread: [] }]));
  const parts = units.flatMap((unit) => partsOf(unit).map((object) => ({ object, unit })));
  const unitWith = new Map(parts.map(({ object, unit }) => [object.uid, unit]));

  async function listUsers(cluster: string, kind: UserKind, namespace: string | undefined, targets: typeof parts) {
    const named = targets.flatMap((target) => namesOf(target.object).map((address) => ({ ...target, address })));
    const byAddress = Map.groupBy(named, ({ address }) => address);
    const pick = (object: KubeObject, resource: Resource) => {
      const { namespace, name, uid, deletionTimestamp, ownerReferences = [] } = object.metadata;
      const ownerUids = ownerReferences.map((owner) => owner.uid);
      // What was made since the unit was read goes with its namespace or its owner.
      const isOutside = (unit: Unit) =>
        !(unit.unit === 'namespace' && unit.namespace === namespace) &&
        ![uid, ...ownerUids].some((each) => unitWith.get(each) === unit);
      const uses = (deletionTimestamp ? [] : referencesOf(kind, object)).flatMap(({ address, verb }) =>
        (byAddress.get(address) ?? [])
          .filter(({ unit }) => isOutside(unit))
          .map(({ object: used, unit }) => ({
            unit,
            user: { cluster, resource, namespace, name, uid, ownerUids, verb, used },
          })),
      );
      return uses.length > 0 ? uses : undefined;
    };
    try {
      const uses = await listOn(cluster)({ kind, namespace, whole: !kind.isMetadataEnough }, pick);
      for (const { unit, user } of uses.flat()) found.get(unit)?.users.push(user);
    } catch (error) {
      const doubt = unreadable(`Whether a ${kind.kind} uses it`, error);
      for (const unit of unique(targets.map(({ unit }) => unit))) found.get(unit)?.unread.push(doubt);
    }
  }

  const lists: Parameters<typeof listUsers>[] = [];
  const standing = parts.filter(({ object }) => !isTerminating(object));
  for (const [cluster, own] of Map.groupBy(standing, ({ object }) => object.cluster)) {
    for (const kind of USER_KINDS) {
      const isNamed = new Map<string, boolean>();
      // Inside a namespace that goes whole, only a kind that reaches across namespaces can be an outside user.
      const targets = own.filter(
        ({ object: { resource, namespace }, unit }) =>
          cached(isNamed, kindIdOf(resource), () => mayName(kind, resource)) &&
          (kind.reachesAcross || unit.unit !== 'namespace' || namespace !== unit.namespace),
      );
      const byNamespace = Map.groupBy(targets, ({ object }) => object.namespace);
      const isWide = kind.reachesAcross || byNamespace.has(undefined) || byNamespace.size > MOST_NAMESPACES.metadata;
      if (!isWide) for (const [namespace, some] of byNamespace) lists.push([cluster, kind, namespace, some]);
      else if (targets.length > 0) lists.push([cluster, kind, undefined, targets]);
    }
  }
  await pMap(lists, (list) => listUsers(...list), { concurrency: LISTS_AT_ONCE });
  for (const [unit, { users, unread }] of found) found.set(unit, { users: uniqueBy(users, ({ uid }) => uid), unread });
  return found;
}
