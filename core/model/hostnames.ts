// The hostnames that an object serves or publishes. Metadata does not tell them, so it must be read whole.
import { unique } from './collections.ts';
import { listOf, textAt, valueAt } from './json.ts';
import type { GroupKind, KubeObject } from './kubernetes.ts';
import { kindIdOf } from './object.ts';

type Names = (object: KubeObject, domain: string | undefined) => unknown[];

const inList =
  (path: string, field: string) =>
  (object: KubeObject): unknown[] =>
    listOf(valueAt(object, path)).map((entry) => entry[field]);

const at =
  (path: string): Names =>
  (object) =>
    [valueAt(object, path)].flat();

/** As in a zone file: "@" is the zone itself, and a name without a final dot is relative to it. */
const ofRecords: Names = (object, domain) =>
  listOf(valueAt(object, 'spec.records')).map((record) => {
    const name = textAt(record, 'name') ?? '@';
    if (name.endsWith('.')) return name;
    return domain && (name === '@' ? domain : `${name}.${domain}`);
  });

const GATEWAY_API = 'gateway.networking.k8s.io';
const DATUM_DNS = 'dns.networking.miloapis.com';
const RECORD_SET = `${DATUM_DNS}/DNSRecordSet`;

const NAMES: Readonly<Record<string, Names>> = {
  [`${GATEWAY_API}/Gateway`]: inList('spec.listeners', 'hostname'),
  [`${GATEWAY_API}/ListenerSet`]: inList('spec.listeners', 'hostname'),
  [`${GATEWAY_API}/HTTPRoute`]: at('spec.hostnames'),
  [`${GATEWAY_API}/GRPCRoute`]: at('spec.hostnames'),
  [`${GATEWAY_API}/TLSRoute`]: at('spec.hostnames'),
  'networking.k8s.io/Ingress': inList('spec.rules', 'host'),
  'route.openshift.io/Route': at('spec.host'),
  'networking.datumapis.com/HTTPProxy': at('spec.hostnames'),
  'externaldns.k8s.io/DNSEndpoint': inList('spec.endpoints', 'dnsName'),
  [`${DATUM_DNS}/DNSZone`]: at('spec.domainName'),
  [RECORD_SET]: ofRecords,
};

export const ZONE: GroupKind = { group: DATUM_DNS, kind: 'DNSZone' };

export const carriesHostnames = (kind: GroupKind): boolean => kindIdOf(kind) in NAMES;

export const mayCarryHostnames = (group: string): boolean =>
  Object.keys(NAMES).some((id) => id.startsWith(`${group}/`));

/** The name of the `ZONE`, in the object's own namespace, whose domain its names are relative to. */
export const zoneOf = (kind: GroupKind, object: KubeObject): string | undefined =>
  kindIdOf(kind) === RECORD_SET ? textAt(object, 'spec.dnsZoneRef.name') : undefined;

/** DNS ignores case and the final dot. */
export const normalHostname = (name: string): string => name.toLowerCase().replace(/\.$/, '');

/** Wildcards stay as they are. Names that are relative to a zone are left out unless its `domain` is given. */
export function hostnamesOf(kind: GroupKind, object: KubeObject, domain?: string): string[] {
  const names = NAMES[kindIdOf(kind)]?.(object, domain) ?? [];
  return unique(names.flatMap((name) => (typeof name === 'string' && name !== '' ? normalHostname(name) : [])));
}

/** Whether a name from `hostnamesOf` is this hostname, or a wildcard over it. */
export const coversHostname = (name: string, hostname: string): boolean =>
  name === hostname || (name.startsWith('*.') && hostname.endsWith(name.slice(1)));
