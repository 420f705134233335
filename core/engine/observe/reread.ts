// Reads more of some objects than a survey keeps. It does so by lists, since the roles of a plan allow no get.
import pLimit from 'p-limit';
import type { ListOptions } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject, Ref } from '../../model/kubernetes.ts';
import { addressOf, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { clusterNamed } from '../members.ts';
import type { Run } from '../run.ts';

/**
 * A kind is listed namespace by namespace in up to this many. For more, one list over the cluster is less work. Whole
 * objects are larger than their metadata, so for them that point comes later.
 */
export const MOST_NAMESPACES = { metadata: 20, whole: 200 };

const LISTS_AT_ONCE = 16;

export type ClusterRef = Ref & { readonly cluster: string };

/** Gives what was picked of an object, or undefined if its list lacks it. Rejects if that list fails. */
export type Reread<T> = (ref: ClusterRef) => Promise<T | undefined>;

const kindOn = ({ cluster, resource }: ClusterRef) => `${cluster} ${kindIdOf(resource)}`;

/** `pick` gets every listed object, with the one of `objects` that has its name, if any does. No list is made twice. */
export function rereader<T>(
  objects: readonly ObjectMeta[],
  options: Pick<ListOptions, 'whole' | 'managedFields'>,
  { clusters, signal }: Pick<Run, 'clusters' | 'signal'>,
  pick: (object: KubeObject, ref: ClusterRef, known: ObjectMeta | undefined) => T | undefined,
): Reread<T> {
  const known = new Map(objects.map((object) => [`${object.cluster} ${addressOf(object)}`, object]));
  const namespaces = new Map<string, Set<string | undefined>>();
  for (const object of objects) cached(namespaces, kindOn(object), () => new Set()).add(object.namespace);
  const lists = new Map<string, Promise<Map<string, T | undefined>>>();
  const limit = pLimit(LISTS_AT_ONCE);

  async function list({ cluster, resource }: ClusterRef, namespace: string | undefined) {
    const entryOf = (object: KubeObject) => {
      const ref = { cluster, resource, namespace: object.metadata.namespace, name: object.metadata.name };
      const picked = pick(object, ref, known.get(`${cluster} ${addressOf(ref)}`));
      return picked === undefined ? undefined : ([addressOf(ref), picked] as const);
    };
    return new Map(await clusterNamed(clusters, cluster, signal).list(resource, { ...options, namespace }, entryOf));
  }

  return async (ref) => {
    const isWide = (namespaces.get(kindOn(ref))?.size ?? 0) > MOST_NAMESPACES[options.whole ? 'whole' : 'metadata'];
    const namespace = isWide ? undefined : ref.namespace;
    return (await cached(lists, `${kindOn(ref)} ${namespace}`, () => limit(list, ref, namespace))).get(addressOf(ref));
  };
}
