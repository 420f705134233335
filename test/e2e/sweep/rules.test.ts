import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { marksOf, referenceTo, test } from '../../support/sandbox.ts';
import {
  findingsOf,
  namesOf,
  nextSecond,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

describe('hostname claims', () => {
  test('one goes with its project or its Gateway, after that Gateway’s mirror, and a live one stays', async ({
    world,
  }) => {
    const purged = await plantPurged(world);
    const orphan = await plantOrphan(world);
    const claims = [];
    for (const { owner } of [purged.gone, orphan.gone, purged.alive, orphan.alive]) {
      claims.push(await world.factory.claimHostname(owner, `${owner.name}.${owner.project}.example.com`));
    }

    await sweeperOf(world).apply();

    expect(await standing(world.hub, claims)).toEqual(namesOf(claims.slice(2)));
    expect(
      writesTo(world.karmada)
        .map(({ path }) => path.includes('hostnames'))
        .slice(-2),
    ).toEqual([true, true]);
  });

  test('one stays while a Gateway with its marks is held, stuck, or left on a member', async ({ world }) => {
    await world.factory.plant('alive');
    const [held, stuck, served] = await world.factory.plantAll(['held', 'stuck', 'served']);
    const claims = [];
    for (const { owner } of [held, stuck, served]) claims.push(await world.factory.claimHostname(owner, owner.project));
    await world.hub.patch(held.anchor, { metadata: { labels: { 'edge-sweeper.io/keep': 'true' } } });
    await world.hub.patch(stuck.object, { metadata: { finalizers: ['example.com/slow'] } });
    await world.karmada.propagate(served.all, { members: ['m1'] });
    for (const { owner } of [held, stuck, served]) await world.factory.purgeProject(owner.project);
    const sweeper = sweeperOf(world, { members: { via: 'karmada' } });

    const { findings } = await sweeper.apply();

    expect(findings.filter(({ unit }) => unit === 'shared').map(({ action }) => action)).toEqual(
      Array(3).fill('waiting'),
    );
    expect(await standing(world.hub, claims)).toEqual(namesOf(claims));
    await world.karmada.reconcile();
    await sweeper.apply();
    expect(await standing(world.hub, claims)).toEqual(namesOf(claims.slice(0, 2)));
  });

  test('one stays while a member cannot be checked', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const claim = await world.factory.claimHostname(gone.owner, 'www.example.com');
    await world.karmada.setReady('m2', false);

    await sweeperOf(world, { members: { via: 'karmada' } }).apply();

    expect(await standing(world.hub, [gone.object, claim])).toEqual(namesOf([claim]));
  });

  test('one that another tenant takes while the delete is in flight stays', async ({ world }) => {
    const { alive, gone } = await plantPurged(world);
    const claim = await world.factory.claimHostname(gone.owner, 'www.example.com');
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'DELETE', path: 'hostnames' }, async () => {
      await world.hub.patch(claim, { metadata: marksOf(alive.owner) });
    });
    const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });

    await sweeper.apply();
    await sweeper.apply();

    expect(await standing(world.hub, [claim])).toEqual(namesOf([claim]));
  });
});

test('a NetworkContext belongs to the Network of its name, or to any with its UID, unless that is being deleted', async ({
  world,
}) => {
  const { factory, hub } = world;
  const { edgeNamespace: namespace } = await factory.plant('shop');
  await factory.createNamespace('shop', 'shared');
  await factory.createOwner('shop', { kind: 'Network', name: 'here' });
  const far = await factory.createOwner('shop', { kind: 'Network', name: 'far', namespace: 'shared' });
  await factory.createOwner('shop', { kind: 'Network', name: 'namesake', namespace: 'shared' });
  const closing = await factory.createOwner('shop', {
    kind: 'Network',
    name: 'closing',
    finalizers: ['example.com/x'],
  });
  await factory.deleteOwner(closing);
  const uids = { far: far.object.metadata.uid, closing: closing.object.metadata.uid };
  const contexts = await hub.createAll(
    ['here', 'far', 'namesake', 'closing', 'absent'].map((name) => {
      const labels = {
        ...marksOf({ project: 'shop', namespace: 'default' }).labels,
        'networking.datumapis.com/network': name,
        'networking.datumapis.com/network-uid': uids[name] ?? randomUUID(),
      };
      return { kind: 'NetworkContext', metadata: { name, namespace, labels } };
    }),
  );
  const ownerReferences = [referenceTo(contexts[4])];
  const subnet = await hub.create({ kind: 'Subnet', metadata: { name: 'a', namespace, ownerReferences } });

  await sweeperOf(world).apply();

  expect(await standing(hub, [...contexts, subnet])).toEqual(['NetworkContext/here', 'NetworkContext/far']);
});

describe('configured rules', () => {
  const rulesOf = (until) => [{ name: 'tenant-dns', match: { namespace: 'tenant-dns' }, until }];
  const LAST = { rules: rulesOf('last-edge-namespace') };

  async function share(world, origin, kind = 'ConfigMap', data = { zone: btoa('example.com') }) {
    await world.hub.ensure({ kind: 'Namespace', metadata: { name: 'tenant-dns' } });
    const name = `${origin.project}-${origin.name ?? 'dns'}`;
    return world.hub.create({ kind, metadata: { name, namespace: 'tenant-dns', ...marksOf(origin) }, data });
  }

  test('a marked object outside the edge namespaces stays unless a rule matches it', async ({ world }) => {
    await plantPurged(world);
    const object = await share(world, { project: 'gone' });
    await sweeperOf(world).apply();
    await sweeperOf(world, { rules: [{ name: 'other', match: { namespace: 'elsewhere' }, until: 'owner' }] }).apply();
    expect(await standing(world.hub, [object])).toEqual(namesOf([object]));
  });

  test('until: owner follows the owner that the marks name, among what matches by kind and labels', async ({
    world,
  }) => {
    const { alive, gone } = await plantOrphan(world);
    const objects = [
      await share(world, gone.owner),
      await share(world, alive.owner),
      await share(world, gone.owner, 'Secret'),
      await share(world, { ...gone.owner, name: 'unlabelled' }),
    ];
    for (const object of objects.slice(0, 3)) await world.hub.patch(object, { metadata: { labels: { app: 'dns' } } });
    const rules = [{ name: 'dns', match: { kind: 'ConfigMap', labels: { app: 'dns' } }, until: 'owner' }];

    await sweeperOf(world, { rules }).apply({ projects: ['shop'] });

    expect(await standing(world.hub, objects)).toEqual(namesOf(objects.slice(1)));
  });

  test('until: last-edge-namespace waits for the last one to be really gone', async ({ world }) => {
    await plantPurged(world);
    const objects = [await share(world, { project: 'gone' }), await share(world, { project: 'alive' })];

    await sweeperOf(world, LAST).apply();
    expect(await standing(world.hub, objects)).toEqual(namesOf(objects));
    await sweeperOf(world, { ...LAST, finalizers: { strip: ['kubernetes'] } }).apply({
      projects: ['gone'],
      force: true,
    });
    expect(await standing(world.hub, objects)).toEqual(namesOf(objects.slice(1)));
  });

  test('an edge namespace that only upstream can attribute keeps them too', async ({ world }) => {
    await world.factory.plant('alive');
    await world.factory.createProject('quiet');
    await world.factory.createEdgeNamespace('quiet', 'default', 'unmarked');
    await share(world, { project: 'quiet' });

    await sweeperOf(world, LAST).apply();

    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('they are not put back for a new project that inherits such a namespace', async ({ world }) => {
    await world.factory.plant('alive');
    await world.factory.createProject('quiet');
    await world.factory.createEdgeNamespace('quiet', 'default', 'unmarked');
    const object = await share(world, { project: 'quiet' });
    await world.factory.purgeProject('quiet');
    const sweeper = sweeperOf(world, LAST);
    expect((await sweeper.apply()).totals.removed).toBe(1);
    await nextSecond();
    await world.factory.createProject('quiet');

    const { outcome, recoveries } = await sweeper.apply();

    expect([outcome, recoveries]).toEqual(['complete', undefined]);
    expect(await standing(world.hub, [object])).toEqual([]);
  });

  test.for([
    ['before the delete keeps them', { method: 'GET', path: 'tenant-dns/secrets' }, 0],
    ['during the delete has them put back', { method: 'DELETE' }, 2],
  ])('a namespace that appears %s', async ([, moment, writes], { world }) => {
    await world.factory.plant('alive');
    await world.factory.createProject('quiet');
    const secret = await share(world, { project: 'quiet' }, 'Secret');
    const proxy = await world.proxy('hub');
    proxy.intercept(moment, async () => void (await world.factory.createEdgeNamespace('quiet')), { times: 1 });
    const config = { ...LAST, hub: { kubeconfig: proxy.kubeconfig }, backup: { secrets: true } };

    expect(findingsOf(await sweeperOf(world, config).apply())).toEqual(['quiet live exists none']);
    expect(await world.hub.get(secret)).toMatchObject({ data: secret.data });
    expect(writesTo(proxy)).toHaveLength(writes);
  });

  test('a Secret goes by that rule only when its data is backed up', async ({ world }) => {
    await world.factory.plant('alive');
    await share(world, { project: 'quiet' }, 'Secret');

    expect(findingsOf(await sweeperOf(world, LAST).apply())).toEqual(['quiet stranded last-edge-namespace-gone held']);
    expect((await sweeperOf(world, { ...LAST, backup: { secrets: true } }).apply()).totals.removed).toBe(1);
  });
});
