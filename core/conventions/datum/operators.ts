import type { GroupKind } from '../../model/kubernetes.ts';

export const GATEWAY: GroupKind = { group: 'gateway.networking.k8s.io', kind: 'Gateway' };
export const NETWORK: GroupKind = { group: 'networking.datumapis.com', kind: 'Network' };
export const NETWORK_CONTEXT: GroupKind = { group: NETWORK.group, kind: 'NetworkContext' };

export const NETWORK_LABEL = 'networking.datumapis.com/network';
export const NETWORK_UID_LABEL = 'networking.datumapis.com/network-uid';

/** Holds a ConfigMap per hostname in use, named by that hostname. */
export const CLAIMS_NAMESPACE = 'datum-downstream-gateway-hostnames';

/** The project mark of an operator that runs without Milo. */
export const NO_MILO_PROJECT = 'single';
