import { describe, expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { after, before, KEEP, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import {
  findingsOf,
  MINUTE,
  namesOf,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';
import { ownedBy } from '../conventions/planting.ts';

const STRIP_AT_ONCE = { finalizers: { strip: ['*'], after: '0s' } };
const hold = (world, object, ...finalizers) => world.hub.patch(object, { metadata: { finalizers } });
const finalizersOf = async (world, object) => (await world.hub.get(object)).metadata.finalizers;
const finalizeCalls = ({ requests }) => requests.filter(({ path }) => path.endsWith('/finalize'));

describe('stuck objects', () => {
  test('by default nothing is stripped: the finalizer is named, and the namespace stays', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await hold(world, gone.object, 'lb.example.com/release');
    const sweeper = sweeperOf(world);

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removing']);
    sweeper.advance(16 * MINUTE);
    const report = await sweeper.apply();

    expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'gone stranded project-gone blocked']);
    expect(report.errors[0].message).toContain('Gateway web is terminating, kept by lb.example.com/release');
    expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));
  });

  test('of two finalizers, the one that matches goes once it is overdue, and the other is named', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await hold(world, gone.object, 'lb.example.com/release', 'dns.example.com/release');
    const sweeper = sweeperOf(world, { finalizers: { strip: ['lb.example.com/*'] } });

    await sweeper.apply();
    expect(await finalizersOf(world, gone.object)).toHaveLength(2);
    sweeper.advance(16 * MINUTE);
    const [finding] = (await sweeper.apply()).findings;

    expect(await finalizersOf(world, gone.object)).toEqual(['dns.example.com/release']);
    expect(finding).toMatchObject({ action: 'blocked', key: expect.stringContaining('anchor-') });
    expect(finding.notes[0]).toContain('dns.example.com/release');
  });

  test('one that a live owner adopts after its delete keeps its finalizers', async ({ world }) => {
    const { alive, gone } = await plantOrphan(world);
    await hold(world, gone.object, 'lb.example.com/release');
    const { hub, sweeper } = await proxied(world, STRIP_AT_ONCE);
    const adopt = () => world.hub.patch(gone.object, { metadata: ownedBy(alive.anchor) });
    after(hub, { method: 'DELETE', path: '/gateways/dropped' }, adopt);

    await sweeper.apply();
    await sweeper.apply();

    expect(await finalizersOf(world, gone.object)).toEqual(['lb.example.com/release']);
  });

  test('a Service, a volume claim and a custom resource are all freed, and nothing stays behind', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const namespace = gone.edgeNamespace;
    await hold(world, gone.object, 'example.com/cleanup');
    const objects = await world.hub.createAll([
      {
        kind: 'Service',
        metadata: { name: 'lb', namespace, finalizers: ['service.kubernetes.io/load-balancer-cleanup'] },
        spec: { type: 'LoadBalancer', ports: [{ port: 443 }] },
      },
      {
        kind: 'PersistentVolumeClaim',
        metadata: { name: 'disk', namespace },
        spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } },
      },
    ]);
    expect(objects[1].metadata.finalizers).toEqual(['kubernetes.io/pvc-protection']);
    const sweeper = sweeperOf(world);
    // A volume claim holds data, so its unit needs approval.
    const { runId } = await sweeper.plan();
    await sweeper.use((context) => approve({ runId, projects: ['gone'], by: 'test' }, context));

    const report = await sweeper.apply({ projects: ['gone'], force: true });

    expect([report.outcome, ...findingsOf(report)]).toEqual(['complete', 'gone stranded project-gone removed']);
    for (const object of [...objects, ...gone.all]) expect(await world.hub.exists(object)).toBe(false);
  });

  test('Karmada’s finalizers stay, whatever strip or --force says', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await hold(world, gone.object, 'karmada.io/binding-controller', 'example.com/cleanup');

    const report = await sweeperOf(world, STRIP_AT_ONCE).apply({ projects: ['gone'], force: true });

    expect(findingsOf(report)).toEqual(['gone stranded project-gone blocked']);
    expect(await finalizersOf(world, gone.object)).toEqual(['karmada.io/binding-controller']);
  });

  test('a patch that crosses another writer’s does not undo it', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await hold(world, gone.object, 'a.example.com/x', 'b.example.com/x');
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'PATCH' }, async () => void (await hold(world, gone.object, 'a.example.com/x')), {
      times: 1,
    });
    const config = { hub: { kubeconfig: proxy.kubeconfig }, finalizers: { strip: ['a.example.com/*'], after: '0s' } };

    expect(findingsOf(await sweeperOf(world, config).apply())).toEqual(['gone stranded project-gone removed']);
  });

  test('a hold that one of them gains keeps the finalizers of the others too', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    for (const object of [gone.object, gone.anchor]) await hold(world, object, 'example.com/cleanup');
    const { hub, sweeper } = await proxied(world, STRIP_AT_ONCE);
    const holdSeen = Promise.withResolvers();
    after(hub, { method: 'DELETE', path: '/configmaps/' }, async () => {
      await world.hub.patch(gone.anchor, { metadata: KEEP });
      after(hub, { method: 'GET', path: '/configmaps/' }, holdSeen.resolve);
      before(hub, { method: 'GET', path: '/gateways/' }, () => holdSeen.promise);
    });

    const report = await sweeper.apply();

    expect(writesTo(hub).filter(({ method }) => method === 'PATCH')).toEqual([]);
    expect(findingsOf(report)).toEqual(['shop stranded owner-gone held']);
  });

  test('a Pod in its grace period is not blocked, even with --force', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const spec = { nodeName: 'node', containers: [{ name: 'app', image: 'app' }] };
    const pod = await world.hub.create({ kind: 'Pod', metadata: { name: 'app', namespace: gone.edgeNamespace }, spec });

    const report = await sweeperOf(world).apply({ projects: ['gone'], force: true });
    await world.hub.request('DELETE', `/api/v1/namespaces/${pod.metadata.namespace}/pods/app?gracePeriodSeconds=0`);

    expect([report.outcome, ...findingsOf(report)]).toEqual(['complete', 'gone stranded project-gone removing']);
  });

  test('every error is gathered', async ({ world }) => {
    const { gone } = await plantPurged(world);
    for (const object of [gone.object, gone.anchor]) await hold(world, object, 'example.com/cleanup');
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'PATCH' }, () => failure(403));

    const [{ notes }] = (await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...STRIP_AT_ONCE }).apply())
      .findings;

    expect(notes.filter((note) => note.includes('(403)'))).toHaveLength(2);
  });
});

describe('finalizing a namespace', () => {
  /** Slips an object in just before the namespace is deleted, where no backup or delete has seen it. */
  async function withLatecomer(world, options) {
    const { gone } = await plantPurged(world);
    const metadata = { name: 'late', namespace: gone.edgeNamespace, finalizers: ['karmada.io/slow'] };
    const late = { kind: 'Secret', metadata };
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'DELETE', path: /namespaces\/[^/]+$/ }, async () => {
      await world.hub.delete(await world.hub.create(late));
    });
    return {
      gone,
      late,
      proxy,
      sweeper: sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...STRIP_AT_ONCE }, options),
    };
  }

  test('it waits for a deletion that finishes late', async ({ world }) => {
    const { gone, late, proxy, sweeper } = await withLatecomer(world, { haste: 1 });
    let looks = 0;
    proxy.intercept({ path: /ns-[^/]+\/secrets$/ }, async () => {
      if (++looks === 3) await hold(world, late);
    });
    proxy.intercept({ path: /finalize$/ }, async () => void expect(await world.hub.exists(late)).toBe(false));

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removed']);
    expect([looks >= 3, await world.hub.exists(gone.namespace)]).toEqual([true, false]);
  });

  test('one that holds a stuck object is not finalized, so its name later reveals nothing', async ({ world }) => {
    const { gone, late, proxy, sweeper } = await withLatecomer(world);

    const [finding] = (await sweeper.apply()).findings;

    expect([finding.action, ...finalizeCalls(proxy)]).toEqual(['removing']);
    expect(finding.notes.join()).toContain('it still holds secrets');
    await hold(world, late);
    await sweeper.apply();
    await world.hub.waitUntilGone(gone.namespace);
    await world.hub.create({ kind: 'Namespace', metadata: { name: gone.edgeNamespace } });
    expect(await world.hub.list('Secret', { namespace: gone.edgeNamespace })).toEqual([]);
  });

  test('one with a kind that cannot be listed is not finalized', async ({ world }) => {
    await plantPurged(world);
    const proxy = await world.proxy('hub');
    proxy.intercept({ path: /ns-[^/]+\/pods$/ }, () => failure(403));

    await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...STRIP_AT_ONCE }).apply();

    expect(finalizeCalls(proxy)).toEqual([]);
  });

  test('it is left to Kubernetes unless strip allows its finalizer', async ({ world }) => {
    await plantPurged(world);
    await sweeperOf(world, { finalizers: { strip: ['example.com/*'], after: '0s' } }).apply();
    expect(finalizeCalls(world.karmada)).toEqual([]);
  });
});

describe('objects in a namespace that no longer exists', () => {
  async function plantLeftovers(world) {
    const { gone } = await plantPurged(world);
    await hold(world, gone.object, 'example.com/cleanup');
    await world.hub.forceFinalize(gone.edgeNamespace);
    return gone;
  }

  test('they are found by their marks and cleared through a namespace of our own', async ({ world }) => {
    const gone = await plantLeftovers(world);

    const report = await sweeperOf(world, STRIP_AT_ONCE).apply({ projects: ['gone'] });

    expect(findingsOf(report)).toEqual(['gone stranded project-gone removed']);
    for (const object of gone.all) expect(await world.hub.exists(object)).toBe(false);
    const created = writesTo(world.karmada).find(({ method }) => method === 'POST');
    expect(JSON.parse(created.body).metadata.labels).toEqual({
      'edge-sweeper.io/scaffold': 'true',
      'namespace.karmada.io/skip-auto-propagation': 'true',
    });
  });

  test('a hold on what our namespace has come to own elsewhere keeps that namespace', async ({ world }) => {
    const gone = await plantLeftovers(world);
    const { hub, sweeper } = await proxied(world, STRIP_AT_ONCE);
    const owned = [];
    after(hub, { method: 'POST' }, async () => {
      const ownerReferences = [referenceTo(await world.hub.get(gone.namespace))];
      const metadata = { name: 'owned', namespace: 'default', ownerReferences, ...KEEP };
      owned.push(await world.hub.create({ kind: 'ConfigMap', metadata }));
    });

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone held']);
    expect((await world.hub.get(gone.namespace)).metadata.deletionTimestamp).toBeUndefined();
    expect(await standing(world.hub, owned)).toEqual(['ConfigMap/owned']);
  });

  test.for(['PATCH', 'DELETE'])(
    'a run that dies at its %s there is finished by the next',
    async (method, { world }) => {
      const gone = await plantLeftovers(world);
      const proxy = await world.proxy('hub');
      const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...STRIP_AT_ONCE });
      const stop = new AbortController();
      const isAfterScaffold = (call) =>
        call.method === method && writesTo(proxy).some((write) => write.method === 'POST');
      proxy.intercept(isAfterScaffold, () => stop.abort() ?? 'hang', { times: 1 });
      await sweeper.apply({}, () => ({ signal: stop.signal }));
      expect(await world.hub.exists(gone.namespace)).toBe(true);

      expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removed']);
      for (const object of gone.all) expect(await world.hub.exists(object)).toBe(false);
    },
  );

  test('our namespace goes although a member is down, since it was never propagated', async ({ world }) => {
    const gone = await plantLeftovers(world);
    await world.karmada.setReady('m1', false);

    await sweeperOf(world, { ...STRIP_AT_ONCE, members: { via: 'karmada' } }).apply();

    for (const object of gone.all) expect(await world.hub.exists(object)).toBe(false);
  });

  test('if the project returns and inherits our namespace, every run says which labels to remove', async ({
    world,
  }) => {
    await plantLeftovers(world);
    const proxy = await world.proxy('hub');
    proxy.intercept({ method: 'POST' }, () => world.factory.createProject('gone'), { times: 1 });
    const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...STRIP_AT_ONCE });
    await sweeper.apply();

    const report = await sweeper.apply();

    expect(findingsOf(report)).toContain('gone live scaffold-left none');
    expect(report.findings[0].notes[0]).toContain('skip-auto-propagation');
  });

  test('those of a live namespace stay', async ({ world }) => {
    await world.hub.forceFinalize((await world.factory.plant('shop')).edgeNamespace);
    expect(findingsOf(await sweeperOf(world, STRIP_AT_ONCE).apply())).toEqual([]);
  });
});
