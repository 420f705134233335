import * as z from 'zod';
import type { KubeObject, Metadata, Resource } from '../model/kubernetes.ts';

export const CLUSTERS: Resource = {
  group: 'cluster.karmada.io',
  version: 'v1alpha1',
  plural: 'clusters',
  kind: 'Cluster',
  namespaced: false,
};
export const WORKS: Resource = {
  group: 'work.karmada.io',
  version: 'v1alpha1',
  plural: 'works',
  kind: 'Work',
  namespaced: true,
};
export const BINDINGS: Resource = {
  ...WORKS,
  version: 'v1alpha2',
  plural: 'resourcebindings',
  kind: 'ResourceBinding',
};

export const MANAGED_LABEL = 'karmada.io/managed';
export const PROTECTED_LABEL = 'resourcetemplate.karmada.io/deletion-protected';
export const SKIP_PROPAGATION_LABEL = 'namespace.karmada.io/skip-auto-propagation';

export const proxyPath = (member: string): string =>
  `/apis/${CLUSTERS.group}/${CLUSTERS.version}/clusters/${member}/proxy`;

export const EXECUTION_PREFIX = 'karmada-es-';

/** The hub namespace that holds a member's Works. */
export const executionNamespace = (member: string): string => `${EXECUTION_PREFIX}${member}`;

/** Stripping one of these strands a member's copies for good. */
export const isKarmadaFinalizer = (finalizer: string): boolean => /^([^/]+\.)?karmada\.io\//.test(finalizer);

export const bindingName = (kind: string, name: string): string => `${name.replaceAll(':', '.')}-${kind}`.toLowerCase();

/** What a Work carries: an object of `namespace` through its binding or, with no binding, that namespace itself. */
export interface Cargo {
  readonly namespace: string;
  readonly binding?: string | undefined;
}

export function cargoOf({ annotations, ownerReferences }: Metadata): Cargo | undefined {
  const namespace = annotations?.['resourcebinding.karmada.io/namespace'];
  const binding = annotations?.['resourcebinding.karmada.io/name'];
  if (namespace && binding) return { namespace, binding };
  const owner = ownerReferences?.find(({ kind }) => kind === 'Namespace');
  return owner && { namespace: owner.name };
}

/** The Work that put a copy on its member. */
export function workOf({ annotations }: Metadata): { namespace: string; name: string } | undefined {
  const namespace = annotations?.['work.karmada.io/namespace'];
  const name = annotations?.['work.karmada.io/name'];
  return namespace && name ? { namespace, name } : undefined;
}

const clusterStatus = z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })) });

export function isReady(cluster: KubeObject): boolean {
  const conditions = clusterStatus.safeParse(cluster.status).data?.conditions ?? [];
  return conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
}
