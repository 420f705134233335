import { unique } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { valueAt } from '../../model/json.ts';
import { isKind, type KubeObject, type Resource } from '../../model/kubernetes.ts';
import { KEEP, TEMPORARY } from '../../model/labels.ts';
import { isNamespace, type ObjectMeta } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';

export type ToMeta = (cluster: string, resource: Resource, object: KubeObject) => ObjectMeta;

function pick(keys: readonly string[], from: Record<string, string> | undefined): Record<string, string> | undefined {
  let picked: Record<string, string> | undefined;
  for (const key of from ? keys : []) {
    const value = from?.[key];
    if (typeof value !== 'string') continue;
    picked ??= {};
    picked[key] = value;
  }
  return picked;
}

/** Reduces objects to what a sweep with these conventions needs of them. */
export function metaReader(conventions: readonly Convention[], propagation: Propagation): ToMeta {
  const keys = unique(conventions.flatMap(({ reads, sharing }) => [...reads.keys, ...(sharing?.keys ?? [])]));
  const fields = conventions.flatMap(({ reads }) => reads.fields ?? []);
  const readsManagers = conventions.some(({ reads }) => reads.managers);

  return (cluster, resource, object) => {
    const { metadata } = object;
    const { namespace, name, uid, resourceVersion, labels, annotations } = metadata;
    const createdAt = Date.parse(metadata.creationTimestamp ?? '') || 0;
    const meta: ObjectMeta = { cluster, resource, namespace, name, uid, resourceVersion, createdAt };
    const [keptLabels, keptAnnotations] = [pick(keys, labels), pick(keys, annotations)];
    if (keptLabels) meta.labels = keptLabels;
    if (keptAnnotations) meta.annotations = keptAnnotations;
    for (const { kind, namespace: within = namespace, path } of fields) {
      const value = isKind(resource, kind) && within === namespace && valueAt(object, path);
      if (typeof value === 'string') meta.fields = { ...meta.fields, [path]: value };
    }
    if (readsManagers) meta.managers = unique(metadata.managedFields?.flatMap(({ manager }) => manager ?? []) ?? []);
    if (metadata.ownerReferences?.length) meta.owners = metadata.ownerReferences;
    if (propagation.isBinding(resource)) meta.isBinding = true;
    if (metadata.deletionTimestamp) {
      meta.deletedAt = Date.parse(metadata.deletionTimestamp);
      meta.finalizers = metadata.finalizers ?? [];
    } else if (metadata.finalizers) {
      const isWorkOrBinding = propagation.isWork(resource) || meta.isBinding;
      const foreign = metadata.finalizers.filter(
        (finalizer) => !(isWorkOrBinding && propagation.ownsFinalizer(finalizer)),
      );
      if (foreign.length > 0) meta.finalizersAhead = foreign;
    }
    Object.assign(meta, propagation.describe(cluster, resource, object));
    if (isNamespace(meta) && labels?.[TEMPORARY] === 'true') meta.temporary = true;
    const isKept = [labels?.[KEEP], annotations?.[KEEP]].some((value) => value?.toLowerCase() === 'true');
    const hold = isKept ? KEEP : conventions.map((each) => each.holdOf?.(meta)).find(Boolean);
    if (hold) meta.hold = hold;
    return meta;
  };
}
