import { describe, expect } from 'vitest';
import { applyWithTimeout } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { projectPath, test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

async function throughProxy(world) {
  const proxy = await world.proxy('upstream');
  return { proxy, sweeper: sweeperOf(world, { upstream: { kubeconfig: proxy.kubeconfig } }) };
}

const without = (name) => async (_, forward) => {
  const { json } = await forward();
  return { json: { ...json, items: json.items?.filter(({ metadata }) => metadata.name !== name) ?? null } };
};

test('what a list omits and a GET still finds stays', async ({ world }) => {
  const names = Array.from({ length: 11 }, (_, index) => `p${index}`);
  await world.factory.plantAll(names);
  await world.factory.plant('p0', { namespace: 'prod' });
  const { proxy, sweeper } = await throughProxy(world);
  const omissions = [
    proxy.intercept({ path: /\/projects$/ }, without('p0')),
    proxy.intercept({ path: /\/namespaces$/ }, without('prod')),
    proxy.intercept({ path: /\/gateways$/ }, without('web')),
  ];

  const report = await sweeper.apply();

  expect([report.outcome, ...findingsOf(report)]).toEqual(['complete']);
  for (const { hits } of omissions) expect(hits).toBeGreaterThan(0);
});

test.for([
  ['is down', 'reset'],
  ['answers 401', failure(401)],
  ['answers 403', failure(403)],
  ['answers 503', failure(503)],
  ['answers an HTML 404', { status: 404, body: '<html>Not Found</html>' }],
  ['answers a 404 that names nothing', failure(404)],
])('an upstream that %s gives no proof', async ([, answer], { world }) => {
  await plantPurged(world);
  const { proxy, sweeper } = await throughProxy(world);
  const sweepWithFault = async (path) => {
    const fault = proxy.intercept({ path }, () => answer);
    const report = await sweeper.apply();
    fault.remove();
    return [report.outcome, ...findingsOf(report)];
  };

  expect(await sweepWithFault(/./)).toEqual([
    'incomplete',
    'alive unknown no-proof none',
    'gone unknown no-proof none',
  ]);
  expect(await sweepWithFault(/projects\/gone$/)).toEqual(['incomplete', 'gone unknown no-proof none']);
  expect(writesTo(world.karmada)).toEqual([]);
});

test('a failed read of a namespace or of an owner gives no proof', async ({ world }) => {
  await plantOrphan(world);
  await world.factory.plant('shop', { namespace: 'old' });
  await world.factory.forceFinalize('shop', 'old');
  const { proxy, sweeper } = await throughProxy(world);
  proxy.intercept({ path: /\/(namespaces\/old|gateways\/dropped)$/ }, () => ({ status: 404, body: 'not found' }));

  expect(findingsOf(await sweeper.apply())).toEqual(Array(2).fill('shop unknown no-proof none'));
  expect(writesTo(world.karmada)).toEqual([]);
});

test('an owner whose CRD version is not served is unknown', async ({ world }) => {
  const kind = { group: 'unserved.example.com', kind: 'Widget' };
  await Promise.all([world.hub.installKinds(kind), world.upstream.installKinds(kind)]);
  await world.factory.plant('shop', { kind: 'Widget' });
  const crd = await world.upstream.get({ kind: 'CustomResourceDefinition', name: 'widgets.unserved.example.com' });
  await world.upstream.patch(crd, { spec: { versions: [{ ...crd.spec.versions[0], served: false }] } });
  await waitFor('the kind to go', async () => (await world.upstream.discover()).every(({ kind }) => kind !== 'Widget'));

  const report = await sweeperOf(world).apply();

  expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'shop unknown no-proof none']);
  expect(report.errors[0].message).toContain('Widget');
});

test('no proof rests on a read that a cache may answer', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.factory.claimHostname(gone.owner, 'dropped.example.com');

  await sweeperOf(world).apply();
  await sweeperOf(world).apply({ projects: ['shop'] });

  expect(await standing(world.hub, gone.tree)).toEqual([]);
  expect(world.milo.requests.filter(({ query }) => query.has('resourceVersion'))).toEqual([]);
});

test('a stalled body ends at the deadline, and the report is still written', async ({ world }) => {
  await plantPurged(world);
  const { proxy, sweeper } = await throughProxy(world);
  proxy.intercept({ path: /projects\/gone$/ }, () => ({ status: 404, body: '{"kind":"Status",', stall: true }));
  const config = { upstream: { kubeconfig: proxy.kubeconfig } };

  const report = await applyWithTimeout(world, config, '1s', (_, target) => target?.name === 'gone');

  expect(findingsOf(report)).toEqual(['gone unknown no-proof none']);
  expect(report.errors).toMatchObject([{ message: expect.stringContaining('within 1s') }]);
  expect(await sweeper.use(({ store }) => store.list('reports/'))).toEqual([`reports/${report.runId}.json`]);
});

describe('the witness', () => {
  const expectHalt = (report) => {
    expect(report).toMatchObject({ outcome: 'halted', halts: [{ limit: 'witness' }] });
  };

  test('a healthy but different upstream halts the run, also a scoped one on a hub of two', async ({ world }) => {
    await world.factory.plantAll(['a', 'b']);
    for (const project of ['a', 'b']) await world.factory.purgeProject(project);
    await world.factory.createProject('stranger');
    const sweeper = sweeperOf(world);

    expectHalt(await sweeper.apply());
    expectHalt(await sweeper.apply({ projects: ['a'], now: true, force: true }));
    expect(await sweeper.plan()).toMatchObject({ outcome: 'complete', halts: [{ limit: 'witness' }] });
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('an upstream restored with new UIDs halts the run, at any depth', async ({ world }) => {
    await world.factory.plantAll(['a', 'b', 'gone']);
    await world.factory.purgeProject('gone');
    for (const project of ['a', 'b']) {
      await world.factory.forceFinalize(project, 'default');
      await world.factory.createNamespace(project, 'default');
    }

    expectHalt(await sweeperOf(world).apply());
    expectHalt(await sweeperOf(world, { depth: 'project' }).apply());
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('at depth project, it is looked for although no rule reads a namespace', async ({ world }) => {
    const { alive, gone } = await plantPurged(world);
    await sweeperOf(world, { depth: 'project' }).apply();
    expect(await standing(world.hub, [...gone.all, ...alive.all])).toEqual(namesOf(alive.all));
  });
});

describe('what a sweep costs', () => {
  test('a live project costs two upstream requests, and the hub’s do not grow with its namespaces', async ({
    world,
  }) => {
    const count = async (projects) => {
      await world.factory.plantAll(Array.from({ length: projects }, (_, index) => `p${index}`));
      world.milo.requests.length = 0;
      world.karmada.requests.length = 0;
      await sweeperOf(world, { upstream: { qps: 0 } }).apply();
      return { upstream: world.milo.requests.length, hub: world.karmada.requests.length };
    };
    const [few, many] = [await count(12), await count(32)];

    expect(many).toEqual({ upstream: few.upstream + 2 * 20, hub: few.hub });
    expect(world.milo.requestsTo('p7').map(({ path }) => path.replace(projectPath('p7'), ''))).toEqual([
      '/api/v1/namespaces',
      '/apis/gateway.networking.k8s.io/v1/gateways',
    ]);
    // A zone's domain is in its spec, and so is the hub's time in a Lease.
    const lists = world.karmada.requests.filter(
      ({ path, query }) => query.has('limit') && !/\/(dnszones|kube-system\/leases)$/.test(path),
    );
    expect(lists.filter(({ headers }) => !headers.accept.includes('PartialObjectMetadataList'))).toEqual([]);
  });

  test('a scoped run reads and removes nothing of another project', async ({ world }) => {
    const { alive } = await plantPurged(world);
    const other = await world.factory.plant('other');
    await world.factory.purgeProject('other');

    const report = await sweeperOf(world).apply({ projects: ['gone'] });

    expect(findingsOf(report)).toEqual(['gone stranded project-gone removed']);
    expect(await standing(world.hub, other.all)).toEqual(namesOf(other.all));
    const isBroad = ({ path, query }) =>
      query.has('limit') && !query.has('labelSelector') && !path.includes('/namespaces');
    const isOthers = ({ path }) => [alive, other].some(({ edgeNamespace }) => path.includes(edgeNamespace));
    expect(world.karmada.requests.filter(isOthers)).toEqual([]);
    // Only the two looks at what the Namespace owns elsewhere, and the one at the claim's Gateways, cross namespaces.
    const broad = Map.groupBy(world.karmada.requests.filter(isBroad), ({ path }) => path.split('/').at(-1));
    expect(
      [...broad].filter(([kind, { length }]) => length > (kind === 'gateways' ? 3 : 2)).map(([kind]) => kind),
    ).toEqual([]);
  });
});
