import { describe, expect } from 'vitest';
import { inspect } from '../../../core/engine/sweep.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import {
  findingsOf,
  namesOf,
  plantOrphan,
  plantPurged,
  removalRead,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

/** A sweeper whose first hub request that matches waits for `act`. */
async function racing(world, match, act, config = {}) {
  const proxy = await world.proxy('hub');
  proxy.intercept(match, async (...given) => void (await act(...given)), { times: 1 });
  return sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, ...config });
}

describe('between the verdict and the first delete', () => {
  test('a project that is created again keeps the edge namespace that it inherits', async ({ world }) => {
    await plantPurged(world);
    const sweeper = await racing(world, removalRead(), () => world.factory.createProject('gone'));

    expect(findingsOf(await sweeper.apply())).toEqual(['gone live exists none']);
    expect(writesTo(world.karmada)).toEqual([]);
    expect(await sweeper.ledger()).toMatchObject({ reservations: [] });
  });

  test('an owner that is created again keeps its tree', async ({ world }) => {
    await plantOrphan(world);
    const sweeper = await racing(world, removalRead(), () => world.factory.createOwner('shop', { name: 'dropped' }));

    expect(findingsOf(await sweeper.apply())).toEqual(['shop live exists none']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('an upstream that fails stops the unit', async ({ world }) => {
    await plantPurged(world);
    const upstream = await world.proxy('upstream');
    const config = { upstream: { kubeconfig: upstream.kubeconfig } };
    const sweeper = await racing(world, removalRead(), () => upstream.intercept({}, () => failure(403)), config);

    expect(findingsOf(await sweeper.apply())).toEqual(['gone unknown no-proof none']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('a hold that is added is honoured', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const metadata = { labels: { 'edge-sweeper.io/keep': 'true' } };
    const sweeper = await racing(world, removalRead(), () => world.hub.patch(gone.object, { metadata }));

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone held']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('an object stays that an anchor adopts which is newer than the list of anchors', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const proxy = await world.proxy('hub');
    const adopted = Promise.withResolvers();
    const adoptAfterListing = async (_, forward) => {
      await forward();
      const { anchor } = await world.factory.plant('shop', { name: 'heir' });
      const ownerReferences = [gone.anchor, anchor].map(referenceTo);
      adopted.resolve(await world.hub.patch(gone.object, { metadata: { ownerReferences } }));
    };
    proxy.intercept({ method: 'GET', path: /namespaces\/ns-[^/]+\/configmaps$/ }, adoptAfterListing, { times: 1 });
    proxy.intercept(removalRead(), async () => void (await adopted.promise), { times: 1 });

    const report = await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

    expect(findingsOf(report)).toEqual(['shop stranded owner-gone waiting']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('a backup that cannot be saved deletes nothing', async ({ world }) => {
    await plantPurged(world);
    const failing = ({ store }) => {
      const put = (key, body) =>
        key.startsWith('backups/') ? Promise.reject(new Error('full')) : store.put(key, body);
      return {
        store: new Proxy(store, { get: (_, key) => (key === 'put' ? put : (store[key].bind?.(store) ?? store[key])) }),
      };
    };

    const report = await sweeperOf(world).apply({}, failing);

    expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'gone stranded project-gone failed']);
    expect(writesTo(world.karmada)).toEqual([]);
  });
});

describe('while a delete is in flight', () => {
  test('an object that is replaced under its name stays, and so do its owners', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const replacement = { kind: 'DNSEndpoint', metadata: { name: 'web', namespace: gone.edgeNamespace } };
    const sweeper = await racing(world, { method: 'DELETE' }, async () => {
      await world.hub.delete(gone.dnsEndpoint);
      await world.hub.create(replacement);
    });

    const report = await sweeper.apply();

    expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'gone stranded project-gone failed']);
    expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  });

  test('an object that a live owner adopts in place stays, then and in the next run', async ({ world }) => {
    const { alive, gone } = await plantOrphan(world);
    const ownerReferences = [gone.anchor, alive.anchor].map(referenceTo);
    const adopt = () => world.hub.patch(gone.object, { metadata: { ownerReferences } });
    const sweeper = await racing(world, { method: 'DELETE', path: '/gateways/' }, adopt);

    expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone failed']);
    expect(await standing(world.hub, [gone.anchor, gone.object])).toEqual(namesOf([gone.anchor, gone.object]));
    await sweeper.apply();
    expect(await standing(world.hub, [gone.anchor, gone.object])).toEqual(['Gateway/dropped']);
  });

  test('an owner whose controller rewrites its status still goes, unless more than that changed', async ({ world }) => {
    const { alive, gone } = await plantOrphan(world);
    const metadata = { name: 'app', namespace: gone.edgeNamespace, ownerReferences: [referenceTo(gone.anchor)] };
    const service = await world.hub.create({ kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } });
    const condition = { type: 'Ready', status: 'False', reason: 'Gone', lastTransitionTime: '2026-01-01T00:00:00Z' };
    const report = (message) =>
      world.hub.patch(service, { status: { conditions: [{ ...condition, message }] } }, 'status');
    const own = (...owners) => world.hub.patch(service, { metadata: { ownerReferences: owners.map(referenceTo) } });
    const sweepDuring = async (act) => (await racing(world, { method: 'DELETE', path: '/services/' }, act)).apply();

    const adopted = await sweepDuring(() => report('one').then(() => own(gone.anchor, alive.anchor)));
    expect(findingsOf(adopted)).toEqual(['shop stranded owner-gone failed']);
    await own(gone.anchor);
    expect(findingsOf(await sweepDuring(() => report('two')))).toEqual(['shop stranded owner-gone removed']);
    expect(await standing(world.hub, [...gone.tree, service])).toEqual([]);
  });

  test('an owner that reappears has its tree put back, linked as before and with no hold', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const recreate = () => world.factory.createOwner('shop', { name: 'dropped' });
    const sweeper = await racing(world, { method: 'DELETE', path: '/configmaps/' }, recreate);

    const report = await sweeper.apply();

    const [anchor, gateway, dns] = await Promise.all(gone.tree.map((object) => world.hub.get(object)));
    expect(findingsOf(report)).toEqual(['shop live exists none']);
    expect(gateway.metadata.uid).not.toBe(gone.object.metadata.uid);
    expect(gateway).toMatchObject({ spec: gone.object.spec, metadata: { ownerReferences: [referenceTo(anchor)] } });
    expect(dns.metadata.ownerReferences).toEqual([referenceTo(gateway)]);
    expect(gateway.metadata.labels).toEqual(gone.object.metadata.labels);
  });

  test('a project that is created again keeps its namespace', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const sweeper = await racing(world, { method: 'DELETE', path: '/configmaps/' }, () => world.factory.plant('gone'));

    expect(findingsOf(await sweeper.apply())).toEqual(['gone live exists none']);
    expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  });

  test('an upstream that fails leaves the namespace', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const upstream = await world.proxy('upstream');
    const config = { upstream: { kubeconfig: upstream.kubeconfig } };
    const sweeper = await racing(world, { method: 'DELETE' }, () => upstream.intercept({}, () => failure(403)), config);

    expect((await sweeper.apply()).outcome).toBe('incomplete');
    expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));
  });
});

test('a namespace deletion that we began is finished, although its project is back', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const late = {
    kind: 'Secret',
    metadata: { name: 'late', namespace: gone.edgeNamespace, finalizers: ['example.com/slow'] },
  };
  await (await racing(world, { method: 'DELETE', path: /namespaces\/[^/]+$/ }, () => world.hub.create(late))).apply();
  await world.factory.createProject('gone');

  const report = await sweeperOf(world, { finalizers: { strip: ['*'], after: '0s' } }).apply();

  expect(findingsOf(report)).toEqual(['gone live deletion-begun none']);
  // The project inherits `default`, so the namespace has a source again, and comes back empty.
  expect(report.findings[0].recovery).toBe('recovered');
  expect((await world.hub.get(gone.namespace)).metadata.uid).not.toBe(gone.namespace.metadata.uid);
  expect(await standing(world.hub, [late, ...gone.tree])).toEqual([]);
});

test('a namespace that another run deletes first is no failure', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const sweeper = await racing(world, { method: 'DELETE', path: /namespaces\/[^/]+$/ }, () =>
    world.hub.delete(gone.namespace),
  );

  expect(await sweeper.apply()).toMatchObject({ outcome: 'complete', errors: [] });
});

test('a namespace that someone else is deleting is not helped along while its project lives', async ({ world }) => {
  const { namespace, object } = await world.factory.plant('shop');
  await world.hub.patch(object, { metadata: { finalizers: ['example.com/slow'] } });
  await world.hub.delete(namespace);

  const sweeper = sweeperOf(world, { finalizers: { strip: ['*'], after: '0s' } });

  expect(findingsOf(await sweeper.apply())).toEqual([]);
  expect(writesTo(world.karmada)).toEqual([]);
  const { findings } = (await sweeper.use((context) => inspect({ projects: ['shop'] }, context))).report;
  expect(findings.filter(({ unit }) => unit === 'namespace')).toMatchObject([{ verdict: 'live', reason: 'exists' }]);
});
