import { expect, test } from 'vitest';
import { HOSTNAME_KINDS } from '../../../core/conventions/datum/hostnames.ts';
import { coversHostname, hostnameKindOf, hostnamesOf } from '../../../core/model/hostnames.ts';

const kindOf = (id) =>
  hostnameKindOf([{ hostnames: { kinds: HOSTNAME_KINDS } }], { group: id.split('/')[0], kind: id.split('/')[1] });

test.for([
  ['gateway.networking.k8s.io/Gateway', { listeners: [{ hostname: 'A.example' }, {}, { hostname: 'a.example' }] }],
  ['gateway.networking.k8s.io/HTTPRoute', { hostnames: ['a.example', 7, ''] }],
  ['networking.k8s.io/Ingress', { rules: [{ host: 'a.example' }, null] }],
  ['externaldns.k8s.io/DNSEndpoint', { endpoints: [{ dnsName: 'a.example.' }] }],
  ['dns.networking.miloapis.com/DNSZone', { domainName: 'a.example' }],
])('%s gives each hostname once, and none without a spec', ([id, spec]) => {
  expect(hostnamesOf(kindOf(id), { spec })).toEqual(['a.example']);
  expect(hostnamesOf(kindOf(id), { spec: null })).toEqual([]);
});

test("a record's names are relative to its zone, unless they end in a dot", () => {
  const kind = kindOf('dns.networking.miloapis.com/DNSRecordSet');
  const records = [{ name: '@' }, { name: 'www' }, { name: 'mail.a.example.' }];
  const object = { spec: { dnsZoneRef: { name: 'zone' }, records } };

  expect(kind.zone.nameIn(object)).toBe('zone');
  expect(hostnamesOf(kind, object, 'a.example')).toEqual(['a.example', 'www.a.example', 'mail.a.example']);
  expect(hostnamesOf(kind, object)).toEqual(['mail.a.example']);
});

test('a namesake in another group has none', () => {
  expect(kindOf('networking.istio.io/Gateway')).toBeUndefined();
});

test('a wildcard covers the names below it, and not its own domain', () => {
  const covered = ['x.a.example', 'y.x.a.example', 'a.example', 'xa.example'].filter((name) =>
    coversHostname('*.a.example', name),
  );
  expect(covered).toEqual(['x.a.example', 'y.x.a.example']);
});
