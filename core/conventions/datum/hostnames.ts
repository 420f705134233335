import { type HostnameKind, namesAt } from '../../model/hostnames.ts';
import { listOf, textAt, valueAt } from '../../model/json.ts';
import { DNS_RECORD_SET, DNS_ZONE, DOMAIN_FIELD, NETWORK } from './kinds.ts';

export const HOSTNAME_KINDS: readonly HostnameKind[] = [
  { group: NETWORK.group, kind: 'HTTPProxy', namesIn: namesAt('spec.hostnames') },
  { ...DNS_ZONE, namesIn: namesAt(DOMAIN_FIELD) },
  {
    ...DNS_RECORD_SET,
    // As in a zone file: "@" is the zone itself, and a name without a final dot is relative to it.
    namesIn: (object, domain) =>
      listOf(valueAt(object, 'spec.records')).map((record) => {
        const name = textAt(record, 'name') ?? '@';
        if (name.endsWith('.')) return name;
        return domain && (name === '@' ? domain : `${name}.${domain}`);
      }),
    zone: { ...DNS_ZONE, plural: 'dnszones', nameIn: (object) => textAt(object, 'spec.dnsZoneRef.name') },
  },
];
