import type { Ref, Resource } from '../model/kubernetes.ts';
import type { ObjectMeta } from '../model/object.ts';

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
export const CLUSTER_BINDINGS: Resource = {
  ...BINDINGS,
  plural: 'clusterresourcebindings',
  kind: 'ClusterResourceBinding',
  namespaced: false,
};

/** With a member's name, the hub namespace that holds its Works. */
export const EXECUTION_PREFIX = 'karmada-es-';

export const bindingName = (kind: string, name: string): string => `${name.replaceAll(':', '.')}-${kind}`.toLowerCase();

export function bindingOf({ target }: ObjectMeta): Ref | undefined {
  const name = target?.binding ?? target?.namespaceBinding;
  if (!target || target.maker || name === undefined) return undefined;
  const { namespace, binding } = target;
  return binding && namespace ? { resource: BINDINGS, namespace, name } : { resource: CLUSTER_BINDINGS, name };
}
