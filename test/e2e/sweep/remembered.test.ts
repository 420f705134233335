// What one run saw, or could not be sure of, binds the runs after it.
import { expect } from 'vitest';
import { KEEP, proxied } from '../../support/faults.ts';
import { marksOf, referenceTo, test } from '../../support/sandbox.ts';
import {
  DAY,
  findingsOf,
  namesOf,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

const RELEASE = { metadata: { labels: { 'edge-sweeper.io/keep': null } } };

test('a hold that was seen on a member, even on a live copy, stands while that member is down', async ({ world }) => {
  const { alive, gone: orphan } = await plantOrphan(world);
  // Two, since the verdicts on tenants that are wholly live are joined.
  const projects = ['purged', 'purged-too'];
  const purged = await world.factory.plantAll(projects);
  const mirrored = [...orphan.all, ...alive.tree, ...purged.flatMap(({ all }) => all)];
  await world.karmada.propagate(mirrored, { members: ['m1'] });
  await world.members.m1.patch(orphan.dnsEndpoint, { metadata: KEEP });
  const local = await world.members.m1.createAll(
    purged.map(({ edgeNamespace: namespace }) => ({
      kind: 'ConfigMap',
      metadata: { name: 'local', namespace, ...KEEP },
    })),
  );
  const sweeper = sweeperOf(world, { members: { via: 'karmada' } });
  await sweeper.plan();
  for (const project of projects) await world.factory.purgeProject(project);
  await world.factory.deleteOwner(alive.owner);
  world.karmada.setReachable('m1', false);

  const { findings } = await sweeper.apply();

  const held = findings.filter(({ action }) => action === 'held');
  expect(held.map(({ notes }) => notes.join())).toEqual([
    expect.stringMatching(/ConfigMap local on m1 .*last seen/),
    expect.stringMatching(/ConfigMap local on m1 .*last seen/),
    expect.stringMatching(/DNSEndpoint \S+ on m1 .*last seen/),
  ]);
  const kept = [...orphan.tree, ...purged.flatMap(({ tree }) => tree)];
  expect(await standing(world.hub, [...kept, ...alive.tree])).toEqual(namesOf(kept));

  world.karmada.setReachable('m1', true);
  for (const object of [...local, orphan.dnsEndpoint]) await world.members.m1.patch(object, RELEASE);
  await sweeper.plan();
  world.karmada.setReachable('m1', false);
  await sweeper.apply();
  expect(await standing(world.hub, kept)).toEqual([]);
});

test.for([
  ['a full plan', (sweeper) => sweeper.plan()],
  ['the last look of a scoped run', (sweeper) => sweeper.apply({ projects: ['gone'] })],
])('a hold elsewhere that %s saw keeps a signal’s run from emptying the namespace', async ([, see], { world }) => {
  const { gone } = await plantPurged(world);
  const metadata = { name: 'tenant', ownerReferences: [referenceTo(gone.namespace)], ...KEEP };
  const role = await world.hub.create({ kind: 'ClusterRole', metadata });
  const sweeper = sweeperOf(world, { graceAfterSignal: '0s' });
  const signal = { trigger: 'signal', projects: ['gone'] };
  await see(sweeper);

  expect(findingsOf(await sweeper.apply(signal))).toEqual(['gone stranded project-gone held']);
  expect(writesTo(world.karmada)).toEqual([]);

  await world.hub.patch(role, RELEASE);
  await sweeper.plan();
  expect(findingsOf(await sweeper.apply(signal))).toEqual(['gone stranded project-gone removed']);
});

test('what went because upstream’s lists left its source out is asked about for a day, and comes back', async ({
  world,
}) => {
  const { factory, hub } = world;
  const { edgeNamespace: namespace } = await factory.plant('shop');
  await factory.createProject('quiet');
  for (const project of ['shop', 'quiet']) await factory.createNamespace(project, 'far');
  await factory.createEdgeNamespace('quiet', 'far', 'unmarked');
  const network = await factory.createOwner('shop', { kind: 'Network', name: 'net', namespace: 'far' });
  const contextOf = (name, uid) => {
    const { labels } = marksOf({ project: 'shop', namespace: 'default' });
    const named = { 'networking.datumapis.com/network': name, 'networking.datumapis.com/network-uid': uid };
    return { kind: 'NetworkContext', metadata: { name, namespace, labels: { ...labels, ...named } } };
  };
  await hub.ensure({ kind: 'Namespace', metadata: { name: 'tenant-dns' } });
  const objects = await hub.createAll([
    contextOf('net', network.object.metadata.uid),
    { kind: 'ConfigMap', metadata: { name: 'quiet', namespace: 'tenant-dns', ...marksOf({ project: 'quiet' }) } },
    contextOf('absent', crypto.randomUUID()),
  ]);
  const rules = [{ name: 'tenant-dns', match: { namespace: 'tenant-dns' }, until: 'last-edge-namespace' }];
  const { upstream, sweeper } = await proxied(world, { rules });
  const short = upstream.intercept({ path: /control-plane\/.*\/(namespaces|networks)$/ }, async (_, forward) => {
    const { json } = await forward();
    return { json: { ...json, items: json.items.filter(({ metadata }) => metadata.name === 'default') } };
  });
  expect((await sweeper.apply()).totals.removed).toBe(3);
  expect((await sweeper.apply()).totals.stranded).toBe(0);
  short.remove();

  const { findings } = await sweeper.apply();

  expect(findings.flatMap(({ project, recovery }) => (recovery ? `${project} ${recovery}` : []))).toEqual([
    'quiet recovered',
    'shop recovered',
  ]);
  expect(await standing(hub, objects)).toEqual(namesOf(objects.slice(0, 2)));
  sweeper.advance(DAY);
  await sweeper.apply();
  upstream.requests.length = 0;
  await sweeper.apply();
  expect(upstream.requests.filter(({ path }) => path.endsWith('/absent'))).toEqual([]);
});
