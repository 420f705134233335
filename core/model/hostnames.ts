// The hostnames that an object serves or publishes. Metadata does not tell them, so it must be read whole.
import { unique } from './collections.ts';
import { listOf, valueAt } from './json.ts';
import { type GroupKind, isKind, type KubeObject } from './kubernetes.ts';

/** A kind whose objects have hostnames. */
export interface HostnameKind extends GroupKind {
  /** `domain` is that of the object's zone, if it has one and the domain is known. */
  namesIn(object: KubeObject, domain: string | undefined): unknown[];
  /** For a kind whose names are relative to a zone in the same namespace. A zone's first hostname is its domain. */
  readonly zone?: GroupKind & { readonly plural: string; nameIn(object: KubeObject): string | undefined };
}

/** How a convention adds to what is known about hostnames. */
export interface ConventionHostnames {
  /** Its platform's own kinds that have hostnames. */
  readonly kinds: readonly HostnameKind[];
  /** Where an object that is named after a hostname claims it. */
  readonly claims: readonly { readonly kind: GroupKind; readonly namespace: string }[];
}

const inList = (path: string, field: string) => (object: KubeObject) =>
  listOf(valueAt(object, path)).map((entry) => entry[field]);

export const namesAt = (path: string) => (object: KubeObject) => [valueAt(object, path)].flat();

const GATEWAY_API = 'gateway.networking.k8s.io';

const WELL_KNOWN: readonly HostnameKind[] = [
  { group: GATEWAY_API, kind: 'Gateway', namesIn: inList('spec.listeners', 'hostname') },
  { group: GATEWAY_API, kind: 'ListenerSet', namesIn: inList('spec.listeners', 'hostname') },
  { group: GATEWAY_API, kind: 'HTTPRoute', namesIn: namesAt('spec.hostnames') },
  { group: GATEWAY_API, kind: 'GRPCRoute', namesIn: namesAt('spec.hostnames') },
  { group: GATEWAY_API, kind: 'TLSRoute', namesIn: namesAt('spec.hostnames') },
  { group: 'networking.k8s.io', kind: 'Ingress', namesIn: inList('spec.rules', 'host') },
  { group: 'route.openshift.io', kind: 'Route', namesIn: namesAt('spec.host') },
  { group: 'externaldns.k8s.io', kind: 'DNSEndpoint', namesIn: inList('spec.endpoints', 'dnsName') },
];

type Conventions = readonly { readonly hostnames?: ConventionHostnames }[];

export const hostnameKindsOf = (conventions: Conventions): HostnameKind[] =>
  WELL_KNOWN.concat(...conventions.map(({ hostnames }) => hostnames?.kinds ?? []));

/** Undefined if objects of this kind have no hostnames. */
export const hostnameKindOf = (conventions: Conventions, kind: GroupKind): HostnameKind | undefined =>
  hostnameKindsOf(conventions).find((each) => isKind(each, kind));

/** DNS ignores case and the final dot. */
const normalHostname = (name: string): string => name.toLowerCase().replace(/\.$/, '');

/** Wildcards stay as they are. Names that are relative to a zone are left out unless its `domain` is given. */
export function hostnamesOf(kind: HostnameKind | undefined, object: KubeObject, domain?: string): string[] {
  const names = kind?.namesIn(object, domain) ?? [];
  return unique(names.flatMap((name) => (typeof name === 'string' && name !== '' ? normalHostname(name) : [])));
}

/** Whether a name from `hostnamesOf` is this hostname, or a wildcard over it. */
export const coversHostname = (name: string, hostname: string): boolean =>
  name === hostname || (name.startsWith('*.') && hostname.endsWith(name.slice(1)));
