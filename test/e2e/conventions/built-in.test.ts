import { expect } from 'vitest';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, CLAIM, manifestOf, outcomesOf, put, SERVICE } from './planting.ts';

const UNLIMITED = { limits: { maxPercent: 100 } };

test('flux and argocd find what a deleted source left, and each removes it only once it is approved', async ({
  world,
}) => {
  const { hub } = world;
  const FLUX = 'kustomize.toolkit.fluxcd.io';
  await hub.installKinds(
    { group: FLUX, kind: 'Kustomization' },
    { group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' },
  );
  await Promise.all(['apps', 'argocd'].map((name) => put(hub, `Namespace ${name}`)));
  await Promise.all(
    ['Kustomization apps/live', 'Application argocd/live', 'Application apps/own'].map((each) => put(hub, each)),
  );
  const labelsOf = (source) => ({ [`${FLUX}/name`]: source, [`${FLUX}/namespace`]: 'apps' });
  const applied = (name, source, annotations = {}) =>
    hub.request('POST', '/api/v1/namespaces/apps/configmaps?fieldManager=kustomize-controller', {
      metadata: { name, labels: labelsOf(source), annotations },
    });
  const tracked = (id, more = {}) => ({ annotations: { 'argocd.argoproj.io/tracking-id': id, ...more } });
  const synced = (name, app, more) => put(hub, `Secret apps/${name}`, tracked(`${app}:/Secret:apps/${name}`, more));
  const [ofFlux, ...ofArgo] = await Promise.all([
    applied('gone', 'gone'),
    synced('gone', 'gone'),
    put(hub, 'ClusterRole a:b', tracked('gone:rbac.authorization.k8s.io/ClusterRole:apps/a:b')),
  ]);
  const staying = await Promise.all([
    applied('live', 'live'),
    applied('unpruned', 'gone', { [`${FLUX}/prune`]: 'Disabled' }),
    put(hub, 'ConfigMap apps/inherited', { labels: labelsOf('gone') }),
    synced('live', 'live'),
    put(hub, 'Application apps/child', tracked('gone:argoproj.io/Application:apps/child')),
    synced('in-any-namespace', 'apps_own'),
    synced('undeleted', 'gone', { 'argocd.argoproj.io/sync-options': 'Prune=false, Delete=false' }),
    synced('of-another-argo', 'gone', { 'argocd.argoproj.io/installation-id': 'west' }),
    put(hub, 'Secret apps/inherited', tracked('gone:/Secret:apps/gone')),
  ]);
  const sweeper = sweeperOf(world, { conventions: ['flux', 'argocd'] });

  const report = await sweeper.apply();
  expect(report.outcome).toBe('complete');
  expect(outcomesOf(report)).toEqual({
    'apps/ConfigMap/gone': 'stranded waiting',
    'apps/ConfigMap/unpruned': 'stranded held',
    'apps/Application/child': 'stranded held',
    'apps/Secret/gone': 'stranded waiting',
    'apps/Secret/undeleted': 'stranded held',
    '/ClusterRole/a:b': 'stranded waiting',
  });

  await approving(sweeper, report, { conventions: ['flux'] });
  const next = await sweeper.apply();
  expect(await standing(hub, [ofFlux, ...ofArgo])).toEqual(namesOf(ofArgo));
  await approving(sweeper, next, { projects: ['argocd.gone'] });
  await sweeper.apply();
  expect(await standing(hub, [...ofArgo, ...staying])).toEqual(namesOf(staying));
  expect(world.milo.requests).toEqual([]);
});

test("on a cluster that Argo CD manages from elsewhere, Applications' absence from the hub proves nothing", async ({
  world,
}) => {
  const annotations = { 'argocd.argoproj.io/tracking-id': 'shop:/Secret:default/a' };
  await put(world.hub, 'Secret default/a', { annotations });

  const report = await sweeperOf(world, { conventions: [{ use: 'argocd', remove: 'auto' }] }).apply();

  expect(outcomesOf(report)).toEqual({ 'default/Secret/a': 'unknown none' });
});

test('hypershift removes the control plane of a deleted HostedCluster, once it is approved', async ({ world }) => {
  const { hub } = world;
  await hub.installKinds(
    { group: 'hypershift.openshift.io', version: 'v1beta1', kind: 'HostedCluster' },
    { group: 'hypershift.openshift.io', version: 'v1beta1', kind: 'HostedControlPlane' },
    { group: 'cluster.x-k8s.io', version: 'v1beta1', kind: 'Machine' },
  );
  await put(hub, 'Namespace clusters');
  await put(hub, 'HostedCluster clusters/live.eu');
  const of = (cluster) => ({ annotations: { 'hypershift.openshift.io/cluster': cluster } });
  async function controlPlane(name, ...clusters) {
    const labels = { 'hypershift.openshift.io/hosted-control-plane': 'true' };
    const namespace = await put(hub, `Namespace ${name}`, { labels });
    await Promise.all(clusters.map((cluster, index) => put(hub, `Secret ${name}/s${index}`, of(cluster))));
    return namespace;
  }
  const [gone, ...staying] = await Promise.all([
    controlPlane('clusters-gone-eu', 'clusters/gone.eu', 'gone.eu'),
    controlPlane('clusters-live-eu', 'clusters/live.eu'),
    controlPlane('clusters-a-b', 'clusters/a-b', 'clusters-a/b'),
    controlPlane('clusters-new'),
    controlPlane('migrated', 'clusters/gone.eu'),
  ]);
  await put(hub, 'PersistentVolumeClaim clusters-gone-eu/etcd', {}, CLAIM);
  await Promise.all(['Machine', 'HostedControlPlane'].map((kind) => put(hub, `${kind} clusters-gone-eu/one`)));
  const sweeper = sweeperOf(world, { conventions: ['hypershift'] });

  const report = await sweeper.apply();
  expect(outcomesOf(report)).toEqual({
    'clusters-gone-eu': 'stranded waiting',
    'clusters-a-b': 'unattributed none',
    'clusters-new': 'unattributed none',
  });
  expect(report.findings.flatMap(({ irreversible = [] }) => irreversible)).toEqual(
    expect.arrayContaining([
      expect.stringMatching(/^Machine one: .*cloud instance/),
      expect.stringMatching(/^HostedControlPlane one: .*cloud resources/),
    ]),
  );
  await approving(sweeper, report, { conventions: ['hypershift'] });
  await sweeper.apply();

  // The claim's finalizer outlasts the Secrets, which alone said whose the namespace is.
  expect((await sweeper.apply()).findings.find(({ key }) => key === 'clusters-gone-eu')).toMatchObject({
    project: 'clusters.gone.eu',
    verdict: 'stranded',
  });
  await hub.patch(manifestOf('PersistentVolumeClaim clusters-gone-eu/etcd'), { metadata: { finalizers: [] } });
  await sweeper.apply();
  expect(await standing(hub, [gone, ...staying])).toEqual(namesOf(staying));
});

test("kcp removes a namespace, and then its workspace's DNS objects, but not on a 403", async ({ world }) => {
  const { hub, upstream } = world;
  const UID = 'root:org:ws';
  const kcp = await world.proxy(world.servers.upstream);
  kcp.intercept({ path: /^\/clusters\// }, async ({ path }, forward) => {
    if (path.startsWith('/clusters/deleted/')) return failure(403, 'workspace access not permitted');
    await forward({ path: path.replace(/^\/clusters\/[^/]+/, '') });
  });
  await Promise.all([put(upstream, 'Namespace shop'), put(hub, 'Namespace syncer')]);
  const located = (cluster, namespace, uid = UID) => {
    const locator = JSON.stringify({ syncTarget: { cluster: 'root', name: 'east', uid }, cluster, namespace });
    return { annotations: { 'kcp.io/namespace-locator': locator } };
  };
  const synced = (name, ...locator) => put(hub, `Namespace kcp-${name}`, located(...locator));
  await put(upstream, 'ClusterRole live');
  const [goneRole, ...roles] = await Promise.all([
    put(hub, 'ClusterRole gone', located('busy', '')),
    put(hub, 'ClusterRole live', located('busy', '')),
    put(hub, 'ClusterRole foreign', located('busy', '', 'another-syncer')),
  ]);
  const [emptied, dropped, ...namespaces] = await Promise.all([
    synced('emptied', 'root:org:ws', 'gone'),
    synced('dropped', 'busy', 'gone'),
    synced('live', 'busy', 'shop'),
    synced('forbidden', 'deleted', 'gone'),
    synced('foreign', 'busy', 'gone', 'another-syncer'),
    synced('odd', 'busy/..', 'gone'),
  ]);
  const dnsOf = (name) =>
    Promise.all([
      put(hub, `ConfigMap syncer/kcp-dns-${name}`),
      put(hub, `Service syncer/kcp-dns-${name}`, {}, SERVICE),
    ]);
  const unused = await dnsOf('east-2fcy2vpi-2fcy2vpi');
  const used = (
    await Promise.all(['east-2fcy2vpi-328zk0bc', 'east-2fcy2vpi-2oux6bk6', 'east-11111111-2fcy2vpi'].map(dnsOf))
  ).flat();
  const sweeper = sweeperOf(world, {
    ...UNLIMITED,
    upstream: { kubeconfig: kcp.kubeconfig },
    finalizers: { strip: ['kubernetes'] },
    conventions: [{ use: 'kcp', with: { syncTargetName: 'east', syncTargetUID: UID, dnsNamespace: 'syncer' } }],
  });
  await hub.patch(emptied, { metadata: { labels: { 'edge-sweeper.io/keep': 'true' } } });

  expect(outcomesOf(await sweeper.apply())).toMatchObject({
    'kcp-forbidden': 'unknown none',
    'kcp-odd': 'unattributed none',
  });
  expect(await standing(hub, [dropped, ...unused])).toEqual(namesOf(unused));
  expect(await standing(hub, [goneRole, ...roles])).toEqual(namesOf(roles));

  await hub.patch(emptied, { metadata: { labels: null } });
  await sweeper.apply();
  await sweeper.apply();
  expect(await standing(hub, [emptied, ...unused, ...namespaces, ...used])).toEqual(namesOf([...namespaces, ...used]));
});
