import { apiVersionOf } from '../../kube/paths.ts';
import { messageOf } from '../../model/errors.ts';
import { describeRef, idOf, isNamespace, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Doubt } from '../../model/report.ts';
import { type Context, conventionNamed } from '../context.ts';
import type { ClusterRef } from '../observe/reread.ts';
import { isUnderWay, rootIdOf, type Unit } from '../unit.ts';

export function doubtOf(cause: Doubt['cause'], behind: ClusterRef, message: string): Doubt {
  const { cluster, resource, namespace, name } = behind;
  return {
    cause,
    object: { cluster, apiVersion: apiVersionOf(resource), kind: resource.kind, namespace, name },
    message,
  };
}

export const unreadable = (what: string, error: unknown): Doubt => ({
  cause: 'unreadable',
  message: `${what} cannot be told: ${messageOf(error)}`,
});

/** A doubt can no longer save a unit whose deletion is under way. */
export const mayHaveDoubts = (unit: Unit, context: Pick<Context, 'conventions'>): boolean =>
  unit.verdict === 'stranded' &&
  conventionNamed(context, unit.convention)?.sharing !== undefined &&
  !unit.finishing &&
  !isUnderWay(unit);

/** What a sentence about a unit calls one of its objects. */
export function subjectOf(object: ObjectMeta, { unit, objects }: Unit): string {
  const isRoot = unit === 'namespace' ? isNamespace(object) : object === objects[0];
  return isRoot ? 'it' : describeRef(object);
}

/** The same for a member's object, but with the member. */
export const describeOn = (object: ClusterRef): string =>
  `${describeRef(object)}${onHub(object) ? '' : ` on ${object.cluster}`}`;

/** The objects that a unit is named after: the hub's or, where the hub has none, the members'. */
export function rootsOf({ unit, objects, roots, namespace, isAlone }: Unit): ObjectMeta[] {
  if (isAlone) return objects.slice(0, 1);
  const isRoot = (object: ObjectMeta) => roots.includes(rootIdOf(namespace, idOf(object)));
  const all = objects.filter(unit === 'namespace' ? isNamespace : isRoot);
  return all.some(onHub) ? all.filter(onHub) : all;
}
