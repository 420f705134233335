import { expect } from 'vitest';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { plantPurged, sweeperOf } from '../../support/sweeper.ts';

test('findings tell what stops serving, and no live namespace is read for that', async ({ world }) => {
  const { factory, hub, karmada } = world;
  const plant = (project, kind, name, spec) => factory.plant(project, { kind, name, content: { spec } });
  const [alive, gone, edge] = await factory.plantAll(['alive', 'gone', 'edge']);
  await plant('gone', 'HTTPRoute', 'api', { hostnames: ['*.api.example.com'] });
  const rules = [{ host: 'shop.example.com' }];
  await hub.create({ kind: 'Ingress', metadata: { name: 'shop', namespace: gone.edgeNamespace }, spec: { rules } });
  await plant('dns', 'DNSZone', 'zone', { domainName: 'example.org' });
  const record = await plant('dns', 'DNSRecordSet', 'www', {
    dnsZoneRef: { name: 'zone' },
    records: [{ name: 'www' }],
  });
  await factory.deleteOwner(record.owner);
  await karmada.propagate(edge.all, { members: ['m1'], work: false });
  for (const object of edge.tree.toReversed()) await hub.delete(object);
  await Promise.all(['gone', 'edge'].map((project) => factory.purgeProject(project)));

  const { findings } = await sweeperOf(world, { members: { via: 'karmada' } }).plan();

  expect(Object.fromEntries(findings.map(({ project, hostnames }) => [project, hostnames]))).toEqual({
    gone: ['*.api.example.com', 'shop.example.com', 'web.gone.example.com'],
    dns: ['www.example.org'],
    edge: ['web.edge.example.com'],
  });
  expect(karmada.requests.filter(({ path }) => path.includes(`/${alive.edgeNamespace}/`))).toEqual([]);
});

test('hostnames that cannot be read are said to be missing, and stop no removal', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const proxy = await world.proxy('hub');
  proxy.intercept({ path: `${gone.edgeNamespace}/dnsendpoints` }, () => failure(403), { times: 1 });

  const report = await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

  expect(report).toMatchObject({
    outcome: 'complete',
    findings: [{ action: 'removed', hostnames: ['web.gone.example.com'], hostnamesUnread: ['DNSEndpoint'] }],
  });
});
