import type { Manifest } from './objects.ts';

export interface CustomKind {
  readonly group: string;
  readonly kind: string;
  /** @default v1 */
  readonly version?: string;
  /** @default the kind in lower case, plus "s" */
  readonly plural?: string;
  /** @default Namespaced */
  readonly scope?: 'Namespaced' | 'Cluster';
  /** Whether its status is a subresource. @default true */
  readonly hasStatus?: boolean;
}

/** What customers write upstream and operators mirror to the edge. */
export const EDGE_KINDS: readonly CustomKind[] = [
  { group: 'gateway.networking.k8s.io', kind: 'Gateway' },
  { group: 'gateway.networking.k8s.io', kind: 'HTTPRoute' },
  { group: 'externaldns.k8s.io', version: 'v1alpha1', kind: 'DNSEndpoint' },
  { group: 'networking.datumapis.com', version: 'v1alpha', kind: 'Network' },
  { group: 'networking.datumapis.com', version: 'v1alpha', kind: 'NetworkContext' },
  { group: 'networking.datumapis.com', version: 'v1alpha', kind: 'Subnet' },
];

/** dns-operator's, which are mirrored too. */
export const DNS_KINDS: readonly CustomKind[] = [
  { group: 'dns.networking.miloapis.com', version: 'v1alpha1', kind: 'DNSZone' },
  { group: 'dns.networking.miloapis.com', version: 'v1alpha1', kind: 'DNSRecordSet' },
];

export const MILO_KINDS: readonly CustomKind[] = [
  { group: 'resourcemanager.miloapis.com', version: 'v1alpha1', kind: 'Project', scope: 'Cluster' },
];

export const KARMADA_KINDS: readonly CustomKind[] = [
  { group: 'cluster.karmada.io', version: 'v1alpha1', kind: 'Cluster', scope: 'Cluster' },
  { group: 'work.karmada.io', version: 'v1alpha1', kind: 'Work' },
  { group: 'work.karmada.io', version: 'v1alpha2', kind: 'ResourceBinding' },
];

/** A definition that keeps any field. */
export function crdOf({
  group,
  kind,
  version = 'v1',
  scope = 'Namespaced',
  hasStatus = true,
  ...names
}: CustomKind): Manifest {
  const plural = names.plural ?? `${kind.toLowerCase()}s`;
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: {
      name: `${plural}.${group}`,
      // Groups under k8s.io are refused without it.
      annotations: { 'api-approved.kubernetes.io': 'unapproved, sandbox only' },
    },
    spec: {
      group,
      scope,
      names: { kind, plural },
      versions: [
        { name: version, served: true, storage: true, schema, subresources: hasStatus ? { status: {} } : undefined },
      ],
    },
  };
}
