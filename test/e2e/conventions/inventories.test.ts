import { expect } from 'vitest';
import { configMap, manifest } from '../../../sandbox/workloads.ts';
import { helmOn } from '../../support/argocd.ts';
import { lacks } from '../../support/moto.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { fluxOn, KUSTOMIZE } from './flux.ts';
import { approving, doubtsOf, put } from './planting.ts';

const auto = (...names) => ({
  upstream: null,
  conventions: names.map((use) => ({ use, remove: 'auto' })),
  limits: { maxPercent: 100 },
});

test('flux keeps what a live Kustomization lists, and finds what a ready one has dropped', async ({ world }) => {
  const { hub } = world;
  const flux = await fluxOn(hub);
  const once = manifest('Secret apps/once', {}, { annotations: { [`${KUSTOMIZE}/ssa`]: 'IfNotPresent' } });
  const [secret, role, namespace, remote, inside] = await flux.apply(
    'gone',
    ...[
      once,
      manifest('ClusterRole a:b'),
      manifest('Namespace adopted'),
      configMap('apps/remote'),
      configMap('adopted/orphan'),
    ],
  );
  const [wanted, dropped, returning] = await flux.apply(
    'live',
    ...['wanted', 'dropped', 'returning'].map((name) => configMap(`apps/${name}`)),
  );
  const listed = [wanted, secret, role, namespace];
  await flux.kustomization('live', listed);
  const unsure = {
    failing: { status: { conditions: [{ type: 'Ready', status: 'False' }] } },
    behind: { status: { observedGeneration: 0 } },
    suspended: { spec: { suspend: true } },
    'no-inventory': { status: { inventory: null } },
    elsewhere: { spec: { kubeConfig: { secretRef: { name: 'east' } } } },
  };
  for (const [name, options] of Object.entries(unsure)) {
    await flux.apply(name, configMap(`apps/${name}`));
    await flux.kustomization(name, name === 'elsewhere' ? [remote] : [], options);
  }
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { ...auto('flux'), hub: { kubeconfig: proxy.kubeconfig } });

  const report = await sweeper.apply();

  expect(doubtsOf(report)).toEqual({
    'adopted/ConfigMap/orphan': 'source-gone removed',
    'apps/ConfigMap/dropped': 'dropped waiting',
    'apps/ConfigMap/returning': 'dropped waiting',
    'apps/ConfigMap/remote':
      'source-gone waiting: Kustomization flux-system/elsewhere lists it, perhaps for another cluster.',
  });
  expect((await approving(sweeper, report, { conventions: ['flux'] })).keys).toEqual([]);
  await approving(sweeper, report, { projects: ['flux-system.live'] });
  // The source lists it again just as the delete arrives, so only the proof after the delete can see that.
  proxy.intercept(
    { method: 'DELETE', path: '/returning' },
    async () => void (await flux.kustomization('live', [...listed, returning])),
  );
  const applied = await sweeper.apply();

  expect(await standing(hub, [...listed, remote, returning, dropped, inside])).toEqual(
    namesOf([...listed, remote, returning]),
  );
  expect(applied.findings.filter(({ recovery }) => recovery)).toMatchObject([{ key: 'apps/ConfigMap/returning' }]);

  await flux.kustomization('live', [...listed, returning, dropped]);
  expect((await sweeper.apply()).findings.map(({ key }) => key)).toEqual(['apps/ConfigMap/remote']);
});

test("flux-system is no witness for another server, and the cluster's own Flux is asked too", async ({ world }) => {
  const [local, central] = await Promise.all([fluxOn(world.hub), fluxOn(world.upstream)]);
  await central.kustomization('flux-system', []);
  await local.apply('flux-system', configMap('apps/bootstrap'));
  await local.kustomization('own', await local.apply('own', configMap('apps/own')));
  await local.apply('gone', configMap('apps/gone'));
  const sweeper = sweeperOf(world, {
    upstream: { kubeconfig: world.kubeconfigs.plainUpstream, kind: 'kubernetes', clusterName: 'central' },
    conventions: [{ use: 'flux', remove: 'auto', with: { on: 'upstream' } }],
    limits: { maxPercent: 100 },
  });

  expect((await sweeper.apply()).halts).toMatchObject([{ limit: 'witness' }]);

  const remote = { spec: { kubeConfig: { secretRef: { name: 'edge' } } } };
  await central.kustomization('edge', await local.apply('edge', configMap('apps/edge')), remote);
  expect(doubtsOf(await sweeper.apply())).toEqual({ 'apps/ConfigMap/gone': 'source-gone removed' });
});

test.skipIf(lacks('helm'))(
  'with real Helm, a record of either kind keeps a release, and a lost one goes',
  async ({ world }) => {
    const { hub } = world;
    const flux = await fluxOn(hub);
    const helm = helmOn(world);
    const stored = (name) =>
      manifest(`Secret flux-system/sh.helm.release.v1.${name}.v1`, {}, { labels: { owner: 'helm', name } });
    const installed = (name, group = {}) => {
      const annotations = { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'apps' };
      return configMap(`apps/${name}`, { annotations, ...group });
    };
    await Promise.all([
      helm.install('apps', 'live', [configMap('apps/live')]),
      helmOn(world, 'configmap').install('apps', 'in-config-maps', [configMap('apps/in-config-maps')]),
      helm.install('apps', 'lost', [configMap('apps/lost')]),
      helm.install('apps', 'uninstalled', [
        configMap('apps/uninstalled', { annotations: { 'helm.sh/resource-policy': 'keep' } }),
      ]),
      hub.createAll([installed('namesake'), ...['namesake', 'released', 'abandoned'].map(stored)]),
      ...['released', 'abandoned', 'forgotten'].map((name) =>
        flux.write('helm-controller', flux.rendered(name, installed(name))),
      ),
      put(hub, 'HelmRelease flux-system/released'),
    ]);
    await Promise.all([helm.lose('apps', 'lost'), helm.run('uninstall', 'uninstalled', '--namespace=apps')]);
    const proxy = await world.proxy('hub');
    const sweeper = sweeperOf(world, { ...auto('flux', 'helm'), hub: { kubeconfig: proxy.kubeconfig } });
    const isListOfLost = ({ path, query }) =>
      path.endsWith('/configmaps') && query.get('labelSelector')?.endsWith('=lost');
    const refusal = proxy.intercept(isListOfLost, () => failure(403));
    expect(doubtsOf(await sweeper.plan())['apps/ConfigMap/lost']).toBe('no-proof none');
    refusal.remove();

    const report = await sweeper.apply();

    expect(doubtsOf(report)).toEqual({
      'apps/ConfigMap/lost': 'source-gone removed',
      'apps/ConfigMap/forgotten': 'source-gone removed',
      'apps/ConfigMap/uninstalled': 'source-gone held',
      'apps/ConfigMap/abandoned': 'source-gone held',
      'apps/ConfigMap/namesake':
        'source-gone waiting: Helm has a release of the same name, flux-system/namesake, which may have installed it.',
    });
    const findingOf = (name) => report.findings.find(({ key }) => key === `apps/ConfigMap/${name}`);
    expect(findingOf('uninstalled')).toMatchObject({
      leftOnPurpose: true,
      source: { kind: 'release', name: 'uninstalled' },
    });
    expect(findingOf('abandoned')).toMatchObject({
      source: { kind: 'HelmRelease' },
      notes: [expect.stringContaining('"helm uninstall abandoned --namespace flux-system"')],
    });
  },
);

test('argocd finds every instance, and trusts neither a cut label nor an Application that cannot compare', async ({
  world,
}) => {
  const { hub } = world;
  const { write } = await fluxOn(hub);
  await hub.installKinds({ group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' });
  await hub.createAll(['argocd', 'second'].map((name) => manifest(`Namespace ${name}`)));
  const application = (path, status = {}, spec = {}) => put(hub, `Application ${path}`, {}, { spec, status });
  const pruning = (name, more = {}) => ({ kind: 'ConfigMap', namespace: 'apps', name, requiresPruning: true, ...more });
  const tracked = (name, id) =>
    hub.create(configMap(`apps/${name}`, { annotations: { 'argocd.argoproj.io/tracking-id': id } }));
  const of = (name, app) => tracked(name, `${app}:/ConfigMap:apps/${name}`);
  const labelled = (name, app, manager = 'argocd-controller') =>
    write(manager, configMap(`apps/${name}`, { labels: { 'app.kubernetes.io/instance': app } }));
  const long = 'a'.repeat(62);
  await Promise.all([
    application('second/elsewhere'),
    application(`argocd/${long}-eu`),
    application('argocd/broken', { sync: { status: 'Unknown' }, resources: [pruning('of-broken')] }),
    application('argocd/hooked', { sync: { status: 'Synced' }, resources: [pruning('hook', { hook: true })] }),
    application(
      'argocd/east',
      { resources: [pruning('remote', { requiresPruning: false })] },
      { destination: { name: 'east' } },
    ),
    ...[of('of-second', 'elsewhere'), of('of-broken', 'broken'), of('hook', 'hooked'), of('remote', 'gone')],
    tracked('generated-x7k2p', 'gone:/ConfigMap:apps/'),
    ...[
      labelled('by-label', 'gone'),
      labelled('of-a-chart', 'gone', 'helm'),
      labelled('cut', long),
      labelled('unclear', 'b'.repeat(63)),
    ],
  ]);

  expect(doubtsOf(await sweeperOf(world, auto('argocd')).plan())).toEqual({
    'apps/ConfigMap/by-label': 'source-gone due',
    'apps/ConfigMap/generated-x7k2p': 'source-gone due',
    'apps/ConfigMap/unclear': 'invalid-mark none',
    'apps/ConfigMap/remote': 'source-gone waiting: Application argocd/east lists it, perhaps for another cluster.',
  });
});

test('an Application that cannot say what it deploys is a doubt for the leftovers where it deploys', async ({
  world,
}) => {
  const { hub } = world;
  await hub.installKinds({ group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' });
  await hub.createAll(['argocd', 'pay', 'other'].map((name) => manifest(`Namespace ${name}`)));
  const application = (name, namespace, status) =>
    put(hub, `Application argocd/${name}`, {}, { spec: { destination: { name: 'in-cluster', namespace } }, status });
  const tracked = (path, app) =>
    hub.create(configMap(path, { annotations: { 'argocd.argoproj.io/tracking-id': `${app}:/ConfigMap:${path}` } }));
  await Promise.all([
    // It was renamed from "pay", with a typo in its path.
    application('payments', 'pay', { sync: { status: 'Unknown' }, conditions: [{ type: 'ComparisonError' }] }),
    application('healthy', 'other', {
      sync: { status: 'Synced' },
      resources: [{ kind: 'ConfigMap', namespace: 'other', name: 'live' }],
    }),
    ...[tracked('pay/settings', 'pay'), tracked('other/live', 'healthy'), tracked('other/left', 'gone')],
  ]);

  expect(doubtsOf(await sweeperOf(world, auto('argocd')).plan())).toEqual({
    'pay/ConfigMap/settings':
      'source-gone waiting: Application argocd/payments deploys to pay, and cannot yet tell whether it wants it.',
    'other/ConfigMap/left': 'source-gone due',
  });
});
