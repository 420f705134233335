import { isNamespaceName, type Ref, type Resource } from '../model/kubernetes.ts';

/** `gateways.gateway.networking.k8s.io`, or `configmaps` in the core group. */
export function describeResource({ plural, group }: Pick<Resource, 'plural' | 'group'>): string {
  return group ? `${plural}.${group}` : plural;
}

/** `configmaps ns-1/anchor-2` */
export function describeRef({ resource, namespace, name }: Ref): string {
  return `${describeResource(resource)} ${resource.namespaced && namespace ? `${namespace}/` : ''}${name}`;
}

export function apiVersionOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return group ? `${group}/${version}` : version;
}

export function versionPathOf({ group, version }: Pick<Resource, 'group' | 'version'>): string {
  return `${group ? `/apis/${encodeURIComponent(group)}` : '/api'}/${encodeURIComponent(version)}`;
}

export function collectionPathOf(resource: Resource, namespace?: string): string {
  const within = resource.namespaced && namespace !== undefined ? `/namespaces/${encodeURIComponent(namespace)}` : '';
  return `${versionPathOf(resource)}${within}/${encodeURIComponent(resource.plural)}`;
}

export function pathOf({ resource, namespace, name }: Ref): string {
  return `${collectionPathOf(resource, namespace)}/${encodeURIComponent(name)}`;
}

/** Whether the path of `ref` leads to one object. With an empty name, a DELETE would take the whole collection. */
export function isAddressable({ resource, namespace, name }: Ref): boolean {
  return (
    !/^\.{0,2}$|[/%]/.test(name) && name.isWellFormed() && (!resource.namespaced || isNamespaceName(namespace ?? ''))
  );
}
