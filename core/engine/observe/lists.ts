import type { Resource } from '../../model/kubernetes.ts';
import { kindIdOf, type ObjectMeta } from '../../model/object.ts';

/** A kind is listed namespace by namespace in up to this many. For more, one list over the cluster is less work. */
const FEW_NAMESPACES = 20;

/** One list request, and the items whose objects it should show. */
export interface ObjectList<T> {
  readonly cluster: string;
  readonly resource: Resource;
  readonly namespace: string | undefined;
  readonly items: readonly T[];
}

/** The lists by which to read some known objects again. The roles of a plan allow no get. */
export function listsCovering<T>(all: readonly T[], objectOf: (item: T) => ObjectMeta): ObjectList<T>[] {
  const byKind = Map.groupBy(all, (item) => `${objectOf(item).cluster} ${kindIdOf(objectOf(item).resource)}`);
  return [...byKind.values()].flatMap((ofKind) => {
    const { cluster, resource } = objectOf(ofKind[0] as T);
    const places = Map.groupBy(ofKind, (item) => objectOf(item).namespace);
    if (places.size > FEW_NAMESPACES) return { cluster, resource, namespace: undefined, items: ofKind };
    return [...places].map(([namespace, items]) => ({ cluster, resource, namespace, items }));
  });
}
