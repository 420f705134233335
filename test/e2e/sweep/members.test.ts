import { describe, expect } from 'vitest';
import { loadBackups } from '../../../core/store/backups.ts';
import { after, applyWithTimeout, before, KEEP } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test, waitFor } from '../../support/sandbox.ts';
import {
  findingsOf,
  HOUR,
  namesOf,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

const VIA_KARMADA = { members: { via: 'karmada' } };
const memberWrites = (world) => writesTo(world.karmada).filter(({ path }) => path.includes('/proxy/'));
const servers = ({ findings: [finding] }) => [finding.action, ...(finding.servedBy ?? []).map(({ member }) => member)];

async function dropFromHub(world, objects) {
  for (const object of objects.toReversed()) await world.hub.delete(object);
}

describe('what Karmada tracks', () => {
  test('it is Karmada’s to clean, and the unit is gone only when no member holds it', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.karmada.propagate(gone.all);
    const sweeper = sweeperOf(world, VIA_KARMADA);

    const first = await sweeper.apply();
    expect(servers(first)).toEqual(['removing', 'm1', 'm2']);
    expect(first.findings[0].servedBy[0].since).toBe(first.findings[0].firstSeen);

    world.karmada.setReachable('m2', false);
    await world.karmada.reconcile();
    world.karmada.setReachable('m2', true);
    const second = await sweeper.apply();
    expect(servers(second)).toEqual(['removing', 'm2']);
    expect(second.findings[0].key).toBe(first.findings[0].key);

    await world.karmada.reconcile();
    expect(servers(await sweeper.apply())).toEqual(['removed']);
    expect(findingsOf(await sweeper.apply())).toEqual([]);
    expect(memberWrites(world)).toEqual([]);
  });

  test('Karmada’s bindings and Works keep their finalizers, even with --force', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const { bindings, works } = await world.karmada.propagate(gone.all);
    const sweeper = sweeperOf(world, VIA_KARMADA);

    await sweeper.apply({ projects: ['gone'], force: true });
    // Until then a binding has outlived its object, and a sweep would delete it.
    await waitFor(
      'the collector to delete the bindings',
      async () => (await standing(world.hub, bindings)).length === 0,
    );
    await sweeper.apply({ projects: ['gone'], force: true });

    expect(writesTo(world.karmada).filter(({ path }) => path.includes('karmada.io'))).toEqual([]);
    for (const work of works) expect((await world.hub.get(work)).metadata.finalizers).toEqual(work.metadata.finalizers);
  });

  test('a live Work whose binding is gone is deleted on the hub', async ({ world }) => {
    const { alive, gone } = await plantOrphan(world);
    const lost = await world.karmada.propagate(gone.all, { members: ['m1'], binding: false });
    const kept = await world.karmada.propagate(alive.tree, { members: ['m1'], binding: false });
    await dropFromHub(world, gone.tree);

    await sweeperOf(world, VIA_KARMADA).apply();

    const [namespaceWork] = lost.works;
    expect(await standing(world.hub, [...lost.works, ...kept.works])).toEqual(
      namesOf([namespaceWork, lost.works.at(-1), ...kept.works]),
    );
    expect(memberWrites(world)).toEqual([]);
  });

  test('such a Work stays if its owner returns while the tree is being deleted', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const { works } = await world.karmada.propagate(gone.all, { binding: false });
    const proxy = await world.proxy('hub');
    proxy.intercept(
      { method: 'DELETE' },
      async () => void (await world.factory.createOwner('shop', { name: 'dropped' })),
    );

    await sweeperOf(world, { ...VIA_KARMADA, hub: { kubeconfig: proxy.kubeconfig } }).apply();

    expect(await standing(world.hub, works)).toEqual(namesOf(works));
  });

  test('a copy follows its hub object, whatever its own marks say', async ({ world }) => {
    const { alive, gone } = await plantOrphan(world);
    await dropFromHub(world, gone.tree);
    const { copies } = await world.karmada.propagate(alive.all, { work: false });
    await world.members.m1.patch(copies.m1[2], { metadata: marksOf(gone.owner) });

    expect(findingsOf(await sweeperOf(world, VIA_KARMADA).apply())).toEqual([]);
  });
});

describe('what nothing tracks', () => {
  test.for(['karmada', 'kubeconfigs'])(
    'a stranded namespace goes from each member through %s, after its grace, saved, and counted once',
    async (way, { world }) => {
      const { alive, gone } = await plantPurged(world);
      await world.karmada.propagate([...gone.all, ...alive.all], { work: false });
      await dropFromHub(world, gone.tree);
      await world.hub.forceFinalize(gone.edgeNamespace);
      const { m1, m2 } = world.kubeconfigs.members;
      const members =
        way === 'karmada' ? { via: way } : { clusters: { m1: { kubeconfig: m1 }, m2: { kubeconfig: m2 } } };
      const sweeper = sweeperOf(world, { members, grace: '30m', limits: { maxNamespaces: 1, maxObjects: 3 } });

      expect(servers(await sweeper.apply())).toEqual(['waiting', 'm1', 'm2']);
      sweeper.advance(HOUR);
      const report = await sweeper.apply({ projects: ['gone'] });

      expect([report.outcome, ...servers(report)]).toEqual(['complete', 'removed']);
      for (const member of Object.values(world.members)) {
        expect(await standing(member, [...gone.all, ...alive.all])).toEqual(namesOf(alive.all));
      }
      const [saved] = await sweeper.use(({ store }) => loadBackups(store, report.runId, () => true));
      expect(
        saved.objects
          .map(({ cluster }) => cluster)
          .sort()
          .join(''),
      ).toBe('m1'.repeat(4) + 'm2'.repeat(4));
    },
  );

  test('the copies of a tree go after their hub objects, the unmarked ones too', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.karmada.propagate(gone.all, { work: false });

    expect(servers(await sweeperOf(world, VIA_KARMADA).apply())).toEqual(['removed']);
    expect(await standing(world.members.m1, gone.all)).toEqual(namesOf([gone.namespace]));
  });

  test('they are put back too if the owner returns meanwhile', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.karmada.propagate(gone.all, { work: false });
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'DELETE', path: '/proxy/' }, async () => {
      await world.factory.createOwner('shop', { name: 'dropped' });
    });

    await sweeperOf(world, { ...VIA_KARMADA, hub: { kubeconfig: proxy.kubeconfig } }).apply();

    for (const cluster of [world.hub, world.members.m1])
      expect(await standing(cluster, gone.all)).toEqual(namesOf(gone.all));
  });

  test('a hold that a copy gains as it is being deleted stops the unit on the hub too', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await world.karmada.propagate(gone.all, { members: ['m1'], work: false });
    await dropFromHub(world, [gone.dnsEndpoint]);
    const [hub, m1] = await Promise.all([world.proxy('hub'), world.proxy('m1')]);
    const holdSeen = Promise.withResolvers();
    before(m1, { method: 'DELETE', path: '/dnsendpoints/' }, async () => {
      await world.members.m1.patch(gone.dnsEndpoint, { metadata: KEEP });
      after(m1, { method: 'GET', path: '/dnsendpoints/' }, holdSeen.resolve);
    });
    before(hub, { method: 'DELETE', path: '/gateways/' }, () => holdSeen.promise);

    const members = { clusters: { m1: { kubeconfig: m1.kubeconfig } }, ignore: ['m2'] };
    const report = await sweeperOf(world, { members, hub: { kubeconfig: hub.kubeconfig } }).apply();

    expect(findingsOf(report)).toEqual(['gone stranded project-gone held']);
    expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace, gone.anchor]));
  });

  test('a member that lost its copy while another showed a hold is not said to serve it', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.karmada.propagate([gone.namespace, gone.object], { work: false });
    await dropFromHub(world, gone.tree);
    const [m1, m2] = await Promise.all([world.proxy('m1'), world.proxy('m2')]);
    const [sent, holdSeen] = [Promise.withResolvers(), Promise.withResolvers()];
    before(m1, { method: 'DELETE' }, async () => {
      await sent.promise;
      await world.members.m1.patch(gone.object, { metadata: KEEP });
      after(m1, { method: 'GET', path: '/gateways/' }, holdSeen.resolve);
    });
    before(m2, { method: 'DELETE' }, () => {
      sent.resolve();
      return holdSeen.promise;
    });

    const clusters = { m1: { kubeconfig: m1.kubeconfig }, m2: { kubeconfig: m2.kubeconfig } };

    expect(servers(await sweeperOf(world, { members: { clusters } }).apply())).toEqual(['held', 'm1']);
  });

  test('in a live namespace, only what Karmada labelled as managed may go', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const { copies } = await world.karmada.propagate([gone.namespace, gone.object], { work: false });
    await dropFromHub(world, gone.tree);
    await world.members.m2.patch(copies.m2[1], { metadata: { labels: { 'karmada.io/managed': null } } });

    await sweeperOf(world, VIA_KARMADA).apply();

    expect(await standing(world.members.m1, [gone.object])).toEqual([]);
    expect(await standing(world.members.m2, [gone.object])).toEqual(namesOf([gone.object]));
  });
});

describe('what a member alone keeps in a stranded namespace', () => {
  async function plantLocal(world, labels = {}) {
    const { gone } = await plantPurged(world);
    await world.karmada.propagate(gone.all);
    await world.members.m1.create({
      kind: 'ConfigMap',
      metadata: { name: 'local', namespace: gone.edgeNamespace, labels },
    });
    return gone;
  }

  test('it is in the backup', async ({ world }) => {
    await plantLocal(world);
    const sweeper = sweeperOf(world, VIA_KARMADA);
    const { runId } = await sweeper.apply();

    const [saved] = await sweeper.use(({ store }) => loadBackups(store, runId, () => true));
    expect(saved.objects.filter(({ object }) => object.metadata.name === 'local')).toMatchObject([{ cluster: 'm1' }]);
  });

  test('its hold keeps the unit on every cluster', async ({ world }) => {
    await plantLocal(world, { 'edge-sweeper.io/keep': 'true' });

    expect(servers(await sweeperOf(world, VIA_KARMADA).apply())).toEqual(['held', 'm1', 'm2']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('with members off, the report says that none was checked', async ({ world }) => {
    await plantLocal(world);
    expect((await sweeperOf(world).plan()).members).toBeNull();
    expect((await sweeperOf(world, VIA_KARMADA).plan()).members).toEqual(['m1', 'm2']);
  });
});

describe('a member that is down', () => {
  test.for(['setReachable', 'setReady'])(
    'after %s(false) it is named, and the others are swept',
    async (how, { world }) => {
      const { gone } = await plantPurged(world);
      await world.karmada.propagate(gone.all);
      await world.members.m1.create({ kind: 'Secret', metadata: { name: 'local', namespace: gone.edgeNamespace } });
      await world.karmada[how]('m2', false);
      const sweeper = sweeperOf(world, VIA_KARMADA);

      await sweeper.apply();
      await world.karmada.reconcile();
      const report = await sweeper.apply();

      expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'member', cluster: 'm2' }] });
      expect(servers(report)).toContain('m2');
      expect(await world.members.m1.list('Secret', { namespace: gone.edgeNamespace })).toEqual([]);
      expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));
    },
  );

  test('a hold that it showed before it failed stands', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.karmada.propagate(gone.all, { members: ['m1'] });
    await world.members.m1.patch(gone.object, { metadata: { labels: { 'edge-sweeper.io/keep': 'true' } } });
    const proxy = await world.proxy('m1');
    proxy.intercept({ path: /\/namespaces$/ }, () => failure(500));

    const report = await sweeperOf(world, {
      members: { clusters: { m1: { kubeconfig: proxy.kubeconfig } }, ignore: ['m2'] },
    }).apply();

    expect(report).toMatchObject({ errors: [{ cause: 'member' }], findings: [{ action: 'held' }] });
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('one that never answers fails alone', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const silent = await world.proxy('m2');
    silent.intercept({}, () => 'hang');
    const clusters = { m1: { kubeconfig: world.kubeconfigs.members.m1 }, m2: { kubeconfig: silent.kubeconfig } };

    const report = await applyWithTimeout(world, { members: { clusters } }, '1s', (server) => server === 'm2');

    expect(report.errors).toMatchObject([{ cause: 'member', cluster: 'm2' }]);
    expect(await standing(world.hub, gone.tree)).toEqual([]);
  });

  test('one that forbids us a kind loses nothing', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await world.karmada.propagate(gone.all, { work: false });
    await dropFromHub(world, gone.tree);
    const proxy = await world.proxy('m1');
    proxy.intercept({ path: /\/secrets$/ }, () => failure(403));

    await sweeperOf(world, { members: { clusters: { m1: { kubeconfig: proxy.kubeconfig } }, ignore: ['m2'] } }).apply();

    expect(writesTo(proxy)).toEqual([]);
  });
});
