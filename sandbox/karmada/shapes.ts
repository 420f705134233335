import { randomUUID } from 'node:crypto';
import type { CustomKind } from '../crds.ts';
import { type Manifest, referenceTo, type Stored } from '../objects.ts';
import { executionSpace } from './members.ts';
import { workNameOf } from './work-name.ts';

export const WORK_FINALIZER = 'karmada.io/execution-controller';
const WORK_ID = 'work.karmada.io/permanent-id';
const TEMPLATE = 'resourcetemplate.karmada.io';

/** Few tests need it, so the hub gets it only when one does. */
export const CLUSTER_BINDINGS: CustomKind = {
  group: 'work.karmada.io',
  version: 'v1alpha2',
  kind: 'ClusterResourceBinding',
  scope: 'Cluster',
};

/** What a ClusterPropagationPolicy writes on each object that it claims. */
export const POLICY_MARKS = {
  labels: { 'clusterpropagationpolicy.karmada.io/permanent-id': randomUUID() },
  annotations: { 'clusterpropagationpolicy.karmada.io/name': 'edge' },
};

export interface WorkSpec {
  readonly preserveResourcesOnDeletion?: boolean;
  readonly workload: { readonly manifests: readonly Manifest[] };
}

const NAMESPACED = { kind: 'ResourceBinding', finalizer: 'karmada.io/binding-controller' };
const CLUSTER_SCOPED = { kind: 'ClusterResourceBinding', finalizer: 'karmada.io/cluster-resource-binding-controller' };

/** The kind, the finalizer and the marks of the binding of an object in this namespace, or in none. */
export function bindingTypeIn(namespace: string | undefined) {
  const type = namespace ? NAMESPACED : CLUSTER_SCOPED;
  const prefix = `${type.kind.toLowerCase()}.karmada.io`;
  return { ...type, prefix, idLabel: `${prefix}/permanent-id` };
}

export function bindingOf(object: Stored, members: readonly string[]): Manifest {
  const { namespace, resourceVersion } = object.metadata;
  const { kind, finalizer, idLabel } = bindingTypeIn(namespace);
  return {
    apiVersion: 'work.karmada.io/v1alpha2',
    kind,
    metadata: {
      name: `${object.metadata.name}-${object.kind}`.toLowerCase().replaceAll(':', '.'),
      namespace,
      labels: { ...POLICY_MARKS.labels, [idLabel]: randomUUID() },
      annotations: POLICY_MARKS.annotations,
      finalizers: [finalizer],
      ownerReferences: [controlledBy(object)],
    },
    spec: {
      clusters: members.map((name) => ({ name })),
      conflictResolution: 'Overwrite',
      resource: { ...referenceTo(object), namespace, resourceVersion },
    },
  };
}

/** A namespace's Work is owned by it. Any other is tied to its binding only by marks. */
export function workOf(
  object: Stored,
  member: string,
  binding?: Manifest,
  preserves = false,
): Manifest & { spec: WorkSpec } {
  const { name, namespace } = object.metadata;
  const { idLabel } = bindingTypeIn(binding?.metadata.namespace);
  const metadata = {
    name: workNameOf(object.kind, namespace, name),
    namespace: executionSpace(member),
    finalizers: [WORK_FINALIZER],
    labels: { [WORK_ID]: randomUUID(), ...(binding && { [idLabel]: binding.metadata.labels?.[idLabel] ?? '' }) },
    ...(binding ? { annotations: tiesTo(binding) } : { ownerReferences: [controlledBy(object)] }),
  };
  return {
    apiVersion: 'work.karmada.io/v1alpha1',
    kind: 'Work',
    metadata,
    spec: {
      ...(binding && { preserveResourcesOnDeletion: preserves }),
      workload: { manifests: [copyOf(object, metadata)] },
    },
  };
}

/** Whether a label or annotation key is one that Karmada takes off a preserved copy. */
export function isKarmadaMark(key: string): boolean {
  return /(^|\.)karmada\.io\//.test(key);
}

function tiesTo({ metadata: { namespace, name } }: Manifest): Record<string, string> {
  const { prefix } = bindingTypeIn(namespace);
  return {
    [`${prefix}/name`]: name,
    ...(namespace && { [`${prefix}/namespace`]: namespace }),
    'work.karmada.io/conflict-resolution': 'overwrite',
  };
}

function controlledBy(object: Stored) {
  return { ...referenceTo(object), controller: true, blockOwnerDeletion: true };
}

/** The copy keeps labels and annotations, and loses owners, finalizers and status. */
function copyOf({ metadata, status: _, ...content }: Stored, work: Manifest['metadata']): Manifest {
  const labels = { ...metadata.labels, ...work.labels, 'karmada.io/managed': 'true' };
  const annotations: Record<string, string> = {
    ...metadata.annotations,
    ...work.annotations,
    'work.karmada.io/name': work.name,
    'work.karmada.io/namespace': work.namespace ?? '',
    [`${TEMPLATE}/uid`]: metadata.uid,
    [`${TEMPLATE}/managed-labels`]: Object.keys(labels).sort().join(','),
  };
  const managed = `${TEMPLATE}/managed-annotations`;
  annotations[managed] = [...Object.keys(annotations), managed].sort().join(',');
  return { ...content, metadata: { name: metadata.name, namespace: metadata.namespace, labels, annotations } };
}
