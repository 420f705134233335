import { describe, expect } from 'vitest';
import { KEEP, savedBy } from '../../support/faults.ts';
import { marksOf, referenceTo, test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, namesOf, standing, sweeperOf } from '../../support/sweeper.ts';

const CLAIMS = 'datum-downstream-dnszone-accounting';

/** dns-operator writes its marks as annotations. */
const plantZone = ({ factory }, project, name, domainName) =>
  factory.plant(project, { kind: 'DNSZone', name, content: { spec: { domainName } }, form: 'annotations' });

async function plantRecord(world, zone, name) {
  const record = await world.factory.plant(zone.owner.project, { kind: 'DNSRecordSet', name, form: 'annotations' });
  await world.hub.patch(record.object, {
    metadata: { ownerReferences: [record.anchor, zone.object].map(referenceTo) },
  });
  return record;
}

async function claim({ hub }, domain, owner) {
  await hub.ensure({ kind: 'Namespace', metadata: { name: CLAIMS } });
  return hub.create({ kind: 'ConfigMap', metadata: { name: domain, namespace: CLAIMS }, data: { owner } });
}

test('a record goes with its source although its zone lives, also if its anchor is gone already', async ({ world }) => {
  const zone = await plantZone(world, 'shop', 'zone', 'example.com');
  const [live, stale, bare] = await Promise.all(
    ['live', 'stale', 'bare'].map((name) => plantRecord(world, zone, name)),
  );
  for (const { owner } of [stale, bare]) await world.factory.deleteOwner(owner);
  await world.hub.delete(bare.anchor);
  await waitFor(
    'the collector to drop that owner',
    async () => (await world.hub.get(bare.object)).metadata.ownerReferences.length === 1,
  );
  const sweeper = sweeperOf(world);

  const report = await sweeper.apply();

  const kept = [...zone.all, ...live.tree];
  expect(await standing(world.hub, [...kept, ...stale.tree, bare.object])).toEqual(namesOf(kept));
  expect(findingsOf(report)).toEqual(Array(2).fill('shop stranded owner-gone removed'));
  expect(await savedBy(sweeper)).toEqual(expect.arrayContaining(['DNSRecordSet/stale', 'DNSRecordSet/bare']));
});

test('a stranded zone is held while one that stays has its domain, since its finalizer would delete that one', async ({
  world,
}) => {
  const [successor, renamed, purged, alone] = await Promise.all([
    plantZone(world, 'shop', 'successor', 'example.com'),
    plantZone(world, 'shop', 'renamed', 'example.com'),
    plantZone(world, 'purged', 'zone', 'example.com'),
    plantZone(world, 'shop', 'alone', 'example.org'),
  ]);
  for (const { owner } of [renamed, alone]) await world.factory.deleteOwner(owner);
  await world.factory.purgeProject('purged');
  const sweeper = sweeperOf(world);

  expect(findingsOf(await sweeper.apply({ projects: ['purged'] }))).toEqual(['purged stranded project-gone held']);
  const { findings } = await sweeper.apply();

  const held = findings.filter(({ action }) => action === 'held');
  expect(held.map(({ notes }) => notes.join())).toEqual(Array(2).fill(expect.stringContaining('successor')));
  const kept = [...successor.all, ...renamed.tree, ...purged.all];
  expect(await standing(world.hub, [...kept, ...alone.tree])).toEqual(namesOf(kept));

  await world.factory.deleteOwner(successor.owner);
  await sweeper.apply();
  expect(await world.hub.list('DNSZone')).toEqual([]);
});

describe('a domain claim', () => {
  test('goes with its project, its namespace or its zone; a live or unreadable one stays', async ({ world }) => {
    await plantZone(world, 'shop', 'zone', 'live.example');
    const kept = [
      await claim(world, 'live.example', '/shop/default/zone'),
      await claim(world, 'odd.example', 'shop'),
      await claim(world, 'path.example', 'shop/../zone'),
    ];
    const leaked = [
      await claim(world, 'project.example', '/gone/default/zone'),
      await claim(world, 'namespace.example', 'shop/gone/zone'),
      await claim(world, 'zone.example', 'shop/default/gone'),
    ];

    const report = await sweeperOf(world).apply();

    expect(await standing(world.hub, [...kept, ...leaked])).toEqual(namesOf(kept));
    expect(findingsOf(report).filter((line) => line.includes('stranded'))).toEqual([
      'gone stranded project-gone removed',
      'shop stranded namespace-gone removed',
      'shop stranded owner-gone removed',
    ]);
  });

  test('stays for as long as any zone has its domain, also in a run for its project', async ({ world }) => {
    const zone = await plantZone(world, 'shop', 'zone', 'example.com');
    const leaked = await claim(world, 'example.com', 'gone/default/zone');
    await world.hub.patch(zone.object, { metadata: KEEP });
    await world.factory.deleteOwner(zone.owner);
    const sweeper = sweeperOf(world);

    for (const scope of [{}, { projects: ['gone'] }]) {
      expect(findingsOf(await sweeper.apply(scope))).toContain('gone stranded project-gone waiting');
      expect(await world.hub.exists(leaked)).toBe(true);
    }

    await world.hub.patch(zone.object, { metadata: { labels: null } });
    await sweeper.apply();
    await sweeper.apply();
    expect(await standing(world.hub, [leaked, zone.object])).toEqual([]);
  });
});

test('claims of both sorts are found in namespaces that their operators renamed', async ({ world }) => {
  const { owner } = await world.factory.plant('shop');
  await world.hub.createAll(['hostnames', 'domains'].map((name) => ({ kind: 'Namespace', metadata: { name } })));
  const hostname = (project) => ({
    kind: 'ConfigMap',
    metadata: {
      name: project,
      namespace: 'hostnames',
      ...marksOf({ project, namespace: 'default', name: owner.name }),
    },
  });
  const domain = {
    kind: 'ConfigMap',
    metadata: { name: 'example.com', namespace: 'domains' },
    data: { owner: 'gone/default/zone' },
  };
  const claims = await world.hub.createAll([hostname('shop'), hostname('gone'), domain]);
  const conventions = [{ use: 'datum', with: { claimsNamespace: 'hostnames', domainsNamespace: 'domains' } }];

  await sweeperOf(world, { conventions }).apply();

  expect(await standing(world.hub, claims)).toEqual(['ConfigMap/shop']);
});

test("an iroh connector's record goes with its Connector or its project, although the shared zone owns it", async ({
  world,
}) => {
  const { hub, factory } = world;
  await world.upstream.installKinds({ group: 'networking.datumapis.com', version: 'v1alpha1', kind: 'Connector' });
  await Promise.all([factory.plant('shop'), hub.create({ kind: 'Namespace', metadata: { name: 'iroh' } })]);
  await factory.createOwner('shop', { kind: 'Connector', name: 'live' });
  const zone = await hub.create({ kind: 'DNSZone', metadata: { name: 'shared', namespace: 'iroh' } });
  const publish = (name, cluster, connector) => {
    const marks = Object.entries({ cluster, namespace: 'default', name: connector });
    const labels = Object.fromEntries(
      marks.map(([key, value]) => [`networking.datumapis.com/iroh-dns-connector-${key}`, value]),
    );
    const metadata = { name, namespace: 'iroh', labels, ownerReferences: [referenceTo(zone)] };
    return hub.create({ kind: 'DNSRecordSet', metadata });
  };
  const [live, deleted, purged] = await Promise.all([
    publish('iroh-live', 'cluster-_shop', 'live'),
    publish('iroh-deleted', 'cluster-shop', 'deleted'),
    publish('iroh-purged', 'cluster-purged', 'live'),
  ]);
  const sweeper = sweeperOf(world);

  expect(findingsOf(await sweeper.apply({ projects: ['purged'] }))).toEqual(['purged stranded project-gone removed']);
  expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone removed']);
  expect(await standing(hub, [zone, live, deleted, purged])).toEqual(namesOf([zone, live]));
});
