import type { GroupKind, Resource } from '../../model/kubernetes.ts';

export const PROJECTS: Resource = {
  group: 'resourcemanager.miloapis.com',
  version: 'v1alpha1',
  plural: 'projects',
  kind: 'Project',
  namespaced: false,
};

export const GATEWAY: GroupKind = { group: 'gateway.networking.k8s.io', kind: 'Gateway' };
export const NETWORK: GroupKind = { group: 'networking.datumapis.com', kind: 'Network' };
export const NETWORK_CONTEXT: GroupKind = { group: NETWORK.group, kind: 'NetworkContext' };
export const CONNECTOR: GroupKind = { group: NETWORK.group, kind: 'Connector' };
export const DNS_ZONE: GroupKind = { group: 'dns.networking.miloapis.com', kind: 'DNSZone' };
export const DNS_RECORD_SET: GroupKind = { group: DNS_ZONE.group, kind: 'DNSRecordSet' };

export const NETWORK_LABEL = 'networking.datumapis.com/network';
export const NETWORK_UID_LABEL = 'networking.datumapis.com/network-uid';
export const DOMAIN_FIELD = 'spec.domainName';
export const DOMAIN_OWNER_FIELD = 'data.owner';

/** Holds a ConfigMap for each hostname in use, named by that hostname. */
export const CLAIMS_NAMESPACE = 'datum-downstream-gateway-hostnames';

/** The same for each domain. */
export const DOMAINS_NAMESPACE = 'datum-downstream-dnszone-accounting';
