import { expect } from 'vitest';
import { countSweep, startMeter } from '../../../bench/cost/count.ts';
import { manyNamespaces, manyTrees, scopedPlan, strandedContexts } from '../../../bench/cost/scenes.ts';
import { range } from '../../../bench/measure.ts';
import { plantLive, plantStranded } from '../../../bench/plant.ts';
import { SMALL_PAGE } from '../../../core/kube/list.ts';
import { loadBackups } from '../../../core/store/backups.ts';
import { updateObservations } from '../../../core/store/observations.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, plantPurged, sweeperOf } from '../../support/sweeper.ts';

const listsOf = ({ calls }, ending) => calls.filter(({ method, path }) => method === 'GET' && path.endsWith(ending));

test("a project's stranded namespaces share their upstream lists", async ({ world }) => {
  const [few, many] = [await manyNamespaces(world, 10), await manyNamespaces(world, 100)];

  // To judge, and before and after each of the two rounds of deletes.
  const lists = [few, many].map(({ upstream }) => listsOf(upstream, '/control-plane/api/v1/namespaces').length);
  expect(lists).toEqual([5, 5]);
  expect(listsOf(many.upstream, '/namespaces/team-90')).toHaveLength(5);
  expect(many.upstream.bytes / few.upstream.bytes).toBeLessThan(12);
});

test('each tree of a namespace costs the hub the same, however many there are', async ({ world }) => {
  const [few, many] = [await manyTrees(world, 4), await manyTrees(world, 40)];

  // Its Namespace is read, and its three objects are read and deleted.
  expect(many.hub.calls.length - few.hub.calls.length).toBe(36 * 7);
  expect(many.hub.bytes / few.hub.bytes).toBeLessThan(12);
});

test('the contexts of one Network share the search for it, and its evidence is one entry', async ({ world }) => {
  const sweepAway = await strandedContexts(world, 20);
  await sweepAway(1);
  const [one, ten] = [await sweepAway(1), await sweepAway(10)];

  // Each asks for itself in its own namespace, before and after its deletes.
  expect(ten.gets - one.gets).toBe(9 * 2);
  expect(one.gets).toBeLessThan(3 * 25);
  expect(ten.evidence).toBeLessThan(8);
});

test('no proof rests on a list that began before its backup, or before its deletes', async ({ world }) => {
  const { factory } = world;
  await factory.plant('shop');
  const names = range(0, 6).map((index) => `team-${index}`);
  for (const namespace of names) await factory.plant('shop', { namespace });
  for (const namespace of names) await factory.forceFinalize('shop', namespace);
  const events: string[] = [];
  const noting = (say) => async (call, forward) => {
    const event = say(call);
    if (event) events.push(event);
    return forward();
  };
  await using hub = await startMeter(
    world,
    world.servers.hub,
    noting(({ method }) => method === 'DELETE' && 'delete'),
  );
  const isList = ({ path }) => path.endsWith('/control-plane/api/v1/namespaces');
  await using upstream = await startMeter(
    world,
    world.milo,
    noting((call) => isList(call) && 'list'),
  );

  await sweeperOf(world, { hub: hub.config, upstream: upstream.config, limits: { maxPercent: 100 } }).apply(
    {},
    ({ store }) => ({
      store: {
        ...store,
        put: (key, body) => store.put(key, body).then(() => void (key.startsWith('backups/') && events.push('backup'))),
      },
    }),
  );

  const order = events.filter((event, index) => event !== 'delete' || events[index - 1] !== 'delete');
  expect(order.join(' ')).toBe('list backup list delete list list delete list');
});

test('namespaces that go together share the lists for their backups, but not for Secrets', async ({ world }) => {
  await plantLive(world, ['alive']);
  const planted = await plantStranded(
    world,
    range(0, 12).map((index) => `purged-${index}`),
  );
  await world.hub.createAll(
    planted.map(({ namespace }) => ({ kind: 'Secret', metadata: { name: 'tls', namespace: namespace.metadata.name } })),
  );

  const { report, hub, store } = await countSweep(world);

  const own = { calls: hub.calls.filter(({ query }) => query.get('limit') === String(SMALL_PAGE)) };
  expect(report.totals.removed).toBe(12);
  expect([listsOf(own, '/gateways').length, listsOf(own, '/secrets').length]).toEqual([0, 12]);
  const wide = listsOf(hub, '/v1/gateways').filter(({ query }) => query.get('limit') === '500');
  expect(wide).toHaveLength(1);
  const saved = await loadBackups(store.store, report.runId, () => true);
  expect(saved.map(({ objects }) => objects.length)).toEqual(Array(12).fill(11));
  expect(saved.flatMap(({ objects }) => objects).filter(({ object }) => object.spec?.listeners)).toHaveLength(36);
});

test('a scoped plan asks the hub no more than a full one', async ({ world }) => {
  for (const count of [1, 10]) {
    const { scoped, full } = await scopedPlan(world, count);
    expect(scoped).toBeLessThanOrEqual(full);
  }
});

test('on a large hub a scope of few namespaces is searched for, and its plan still sees what they own', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const labels = { 'edge-sweeper.io/keep': 'true' };
  await world.hub.create({
    kind: 'ClusterRole',
    metadata: { name: 'owned', labels, ownerReferences: [referenceTo(gone.namespace)] },
  });
  await sweeperOf(world).use(({ store }) =>
    updateObservations(store, ({ totals }) => Object.assign(totals, { 'namespaces of datum': 10_000 })),
  );

  const { report, hub } = await countSweep(world, { request: { apply: false, projects: ['gone'] } });

  // For the survey, and then whole, for their hostnames.
  expect(listsOf(hub, `/namespaces/${gone.edgeNamespace}/dnsendpoints`)).toHaveLength(2);
  expect(findingsOf(report)).toEqual(['gone stranded project-gone held']);
});

test('a signal finds its witness among the projects that the last full run saw live', async ({ world }) => {
  await plantPurged(world);
  // These sort first, and fill the sample in which a run looks first.
  await world.hub.createAll(range(0, 100).map((index) => ({ kind: 'Namespace', metadata: { name: `a-${index}` } })));
  await sweeperOf(world).plan();
  const request = { apply: false, trigger: 'signal', projects: ['gone'] };

  const { report, hub } = await countSweep(world, { request });

  const unselected = listsOf(hub, '/api/v1/namespaces').filter(({ query }) => !query.has('labelSelector'));
  expect(unselected.map(({ query }) => query.get('limit'))).toEqual(['100']);
  expect([report.halts, findingsOf(report)]).toEqual([[], ['gone stranded project-gone due']]);
});
