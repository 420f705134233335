import { expect, onTestFinished, vi } from 'vitest';
import { MEMBER_TIMEOUT } from '../../../core/engine/members.ts';
import { obstaclesToFinalizing } from '../../../core/engine/remove/finalizers.ts';
import { inspect } from '../../../core/engine/sweep.ts';
import { updateObservations } from '../../../core/store/observations.ts';
import { referenceTo, test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, plantOrphan, plantPurged, sweeperOf } from '../../support/sweeper.ts';
import { CONFIG_MAPS, clientOf, configMap, nameOf } from '../kube/clients.ts';

const pretendLarge = (sweeper) =>
  sweeper.use(({ store }) =>
    updateObservations(store, ({ totals }) => Object.assign(totals, { 'namespaces of datum': 10_000 })),
  );

/** Puts an empty page with a `continue` token before each list, as a server does that filters after it pages. */
function beginWithEmptyPage(proxy, path) {
  proxy.intercept({ method: 'GET', path }, async ({ query }, forward) => {
    if (query.get('continue') === 'first') return void query.delete('continue');
    if (query.has('continue')) return undefined;
    const { json } = await forward();
    return { json: { ...json, items: [], metadata: { ...json.metadata, continue: 'first' } } };
  });
}

test('an empty page with a continue token is not an empty kind', async ({ world }) => {
  await plantPurged(world);
  await world.hub.createAll(['a', 'b', 'c'].map((name) => configMap(name)));
  const [hub, upstream] = [await world.proxy('hub'), await world.proxy('upstream')];
  beginWithEmptyPage(hub, /\/(configmaps|namespaces)$/);
  beginWithEmptyPage(upstream, /\/projects$/);
  const client = await clientOf(hub.kubeconfig);
  const clock = { now: Date.now, sleep: async () => {} };

  const sample = await client.list(CONFIG_MAPS, { namespace: 'default', sample: 2 }, nameOf);
  const discovery = { resources: [{ ...CONFIG_MAPS, verbs: ['list', 'delete'] }], broken: [] };
  const obstacles = await obstaclesToFinalizing('default', client, discovery, clock);
  const config = { hub: { kubeconfig: hub.kubeconfig }, upstream: { kubeconfig: upstream.kubeconfig } };
  const report = await sweeperOf(world, config).plan();

  expect.soft(sample).toEqual(['a', 'b']);
  expect.soft(obstacles).toEqual(['it still holds configmaps']);
  expect([report.errors, findingsOf(report)]).toEqual([[], ['gone stranded project-gone due']]);
});

test('a scoped plan on a large hub shows what a full plan shows', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const ownerReferences = [referenceTo(gone.namespace)];
  const elsewhere = (name) => ({ name, namespace: 'default', ownerReferences });
  await world.hub.createAll([
    { kind: 'Secret', metadata: elsewhere('token') },
    { kind: 'HTTPRoute', metadata: elsewhere('route'), spec: { hostnames: ['elsewhere.example.com'] } },
    {
      kind: 'PersistentVolume',
      metadata: { name: 'data', ownerReferences },
      spec: { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'], hostPath: { path: '/data' } },
    },
  ]);
  const sweeper = sweeperOf(world);
  const shown = ({ findings: [{ action, objects, needsApproval, irreversible, hostnames }] }) => ({
    ...{ action, needsApproval, irreversible, hostnames },
    objects: objects.map(({ uid }) => uid).sort(),
  });

  const full = shown(await sweeper.plan());
  await pretendLarge(sweeper);
  const scoped = shown(await sweeper.plan({ projects: ['gone'] }));

  expect(full).toMatchObject({
    needsApproval: expect.stringContaining('PersistentVolume'),
    irreversible: [expect.stringContaining('Secret token')],
    hostnames: expect.arrayContaining(['elsewhere.example.com']),
  });
  expect(scoped).toEqual(full);

  // Where nothing can reach beyond its namespace, the hub is still not listed whole.
  world.karmada.requests.length = 0;
  expect(findingsOf(await sweeper.plan({ projects: ['alive'] }))).toEqual([]);
  const secrets = world.karmada.requests.filter(({ path }) => path === '/api/v1/secrets');
  expect(secrets.map(({ query }) => query.has('labelSelector'))).toEqual([true]);
});

test('a member that never answers is said not to have answered', async ({ world }) => {
  await plantOrphan(world);
  const silent = await world.proxy('m2');
  const hanging = silent.intercept({}, () => 'hang');
  const timers = vi.spyOn(globalThis, 'setTimeout').mock;
  onTestFinished(() => void vi.restoreAllMocks());

  const planned = sweeperOf(world, { members: { clusters: { m2: { kubeconfig: silent.kubeconfig } } } }).plan();
  await waitFor('a request to the member', async () => hanging.hits > 0);
  const later = performance.now() + MEMBER_TIMEOUT;
  vi.spyOn(performance, 'now').mockReturnValue(later);
  for (const [giveUp] of timers.calls.filter(([, delay]) => delay === MEMBER_TIMEOUT)) giveUp();

  const ofMember = (await planned).errors.filter(({ cluster }) => cluster === 'm2');
  expect(ofMember).toMatchObject([
    { cause: 'member', message: expect.stringMatching(/: no whole answer within 10s\.$/) },
  ]);
});

test('a user who may read one namespace has it judged, and is told each kind that is forbidden', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.factory.plant('other');
  const namespace = gone.edgeNamespace;
  const metadata = { name: 'reader', namespace };
  await world.hub.createAll([
    { kind: 'ServiceAccount', metadata },
    {
      kind: 'Role',
      metadata,
      rules: [
        { apiGroups: [''], resources: ['configmaps'], verbs: ['list'] },
        { apiGroups: ['gateway.networking.k8s.io', 'externaldns.k8s.io'], resources: ['*'], verbs: ['list'] },
      ],
    },
    {
      kind: 'RoleBinding',
      metadata,
      roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
      subjects: [{ kind: 'ServiceAccount', ...metadata }],
    },
  ]);
  const kubeconfig = world.writeKubeconfig(world.servers.hub, await world.hub.tokenFor('reader', namespace));

  const { report } = await sweeperOf(world, { hub: { kubeconfig } }).use((context) =>
    inspect({}, { ...context, within: namespace }),
  );

  expect(report.findings.filter(({ verdict }) => verdict === 'stranded')).toMatchObject([
    { key: `${namespace}/ConfigMap/${gone.anchor.metadata.name}` },
  ]);
  const said = report.errors.map(({ message }) => message).join('\n');
  expect(said).toContain(`cannot list secrets in ${namespace} (403)`);
  expect(said).toContain(`cannot get namespaces ${namespace} (403)`);
  expect(said).not.toMatch(/cannot list \S+ \(403\)/);
});
