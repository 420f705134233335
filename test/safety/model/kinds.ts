import type { Resource } from '../../../core/model/kubernetes.ts';

const served = (group: string, version: string, kind: string, namespaced = true): Resource => ({
  group,
  version,
  kind,
  plural: `${kind.toLowerCase()}s`,
  namespaced,
});

export const KINDS = {
  Namespace: served('', 'v1', 'Namespace', false),
  ConfigMap: served('', 'v1', 'ConfigMap'),
  Secret: served('', 'v1', 'Secret'),
  ServiceAccount: served('', 'v1', 'ServiceAccount'),
  Deployment: served('apps', 'v1', 'Deployment'),
  Kustomization: served('kustomize.toolkit.fluxcd.io', 'v1', 'Kustomization'),
  Application: served('argoproj.io', 'v1alpha1', 'Application'),
  EndpointSlice: served('discovery.k8s.io', 'v1', 'EndpointSlice'),
  ClusterRole: served('rbac.authorization.k8s.io', 'v1', 'ClusterRole', false),
  Gateway: served('gateway.networking.k8s.io', 'v1', 'Gateway'),
  HTTPRoute: served('gateway.networking.k8s.io', 'v1', 'HTTPRoute'),
  DNSEndpoint: served('externaldns.k8s.io', 'v1alpha1', 'DNSEndpoint'),
  Network: served('networking.datumapis.com', 'v1alpha', 'Network'),
  NetworkContext: served('networking.datumapis.com', 'v1alpha', 'NetworkContext'),
  Project: served('resourcemanager.miloapis.com', 'v1alpha1', 'Project', false),
  Cluster: served('cluster.karmada.io', 'v1alpha1', 'Cluster', false),
  Work: served('work.karmada.io', 'v1alpha1', 'Work'),
  ResourceBinding: served('work.karmada.io', 'v1alpha2', 'ResourceBinding'),
};

export type Kind = keyof typeof KINDS;

export const MEMBER_KINDS: readonly Kind[] = [
  'Namespace',
  'ConfigMap',
  'Secret',
  'EndpointSlice',
  'Gateway',
  'HTTPRoute',
  'DNSEndpoint',
  'NetworkContext',
];
export const HUB_KINDS: readonly Kind[] = [...MEMBER_KINDS, 'ClusterRole', 'Cluster', 'Work', 'ResourceBinding'];
export const UPSTREAM_KINDS: readonly Kind[] = ['Namespace', 'Project', 'Secret', 'Gateway', 'HTTPRoute', 'Network'];

export function apiVersionOf(kind: Kind): string {
  const { group, version } = KINDS[kind];
  return group ? `${group}/${version}` : version;
}
