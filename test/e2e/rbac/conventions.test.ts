import { expect } from 'vitest';
import { restore } from '../../../core/operations/restore/restore.ts';
import { runCli } from '../../support/cli.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { outcomesOf, ownedBy, put } from '../conventions/planting.ts';
import { attempt, SLOW, test, USER } from './sweeper-account.ts';

const limits = { maxPercent: 100 };
const ELSEWHERE = 'may write only to';

const ns = (name: string) => `/api/v1/namespaces/${name}`;
const CLUSTER_ROLES = '/apis/rbac.authorization.k8s.io/v1/clusterroles';

const granting = (account, config) => (server: string, access: string) =>
  account.grant('rbac', server, '--config', config, '--user', USER, '--access', access);

async function restored(sweeper, { runId }) {
  const { objects } = await sweeper.use((context) => restore({ runId, apply: true }, context));
  return objects.map(({ kind, name, result, why }) => `${kind}/${name} ${result === 'created' ? result : why}`).sort();
}

async function expectAnswers(cluster, requests) {
  const answers = await Promise.all(requests.map(([, ...request]) => attempt(cluster, ...request)));
  for (const [index, [answer, method, path]] of requests.entries()) {
    expect.soft(answers[index], `${method} ${path}`).toContain(answer);
  }
}

test(
  'the roles of a YAML convention sweep and restore its copies, and nothing else',
  SLOW,
  async ({ world, account }) => {
    const { hub, upstream } = world;
    const of = (name) => ({ labels: { 'acme.io/name': name } });
    await Promise.all([put(hub, 'Namespace edge'), put(upstream, 'Namespace edge')]);
    await Promise.all([put(upstream, 'ConfigMap edge/live'), put(upstream, 'ClusterRole live')]);
    const [gone, goneRole, , , other] = await Promise.all([
      put(hub, 'ConfigMap edge/gone', of('gone')),
      put(hub, 'ClusterRole gone', of('gone')),
      put(hub, 'ConfigMap edge/live', of('live')),
      put(hub, 'ClusterRole live', of('live')),
      put(hub, 'ConfigMap edge/unmarked'),
      put(hub, 'ConfigMap edge/opted-out', { labels: { 'acme.io/name': 'gone', tier: 'core' } }),
      put(hub, 'ServiceAccount edge/unowned'),
      put(hub, 'Secret edge/secret'),
      put(hub, 'ClusterRole unmarked'),
      put(hub, 'ValidatingWebhookConfiguration hook', of('hook')),
    ]);
    const child = await put(hub, 'ServiceAccount edge/child', ownedBy(gone));
    const conventions = [
      {
        name: 'acme',
        match: { labels: 'acme.io/name, tier!=core' },
        source: { name: '{label:acme.io/name}' },
        remove: 'auto',
      },
    ];
    const plain = { kubeconfig: world.kubeconfigs.plainUpstream };
    const grant = granting(account, world.writeConfig({ conventions, upstream: plain }));
    const own = { kubeconfig: world.writeKubeconfig(upstream.endpoint, await upstream.tokenFor('sweeper')) };
    const settings = { conventions, limits, hub: account.servers.hub, upstream: own };
    const sweeper = sweeperOf(world, settings);
    await Promise.all([grant('hub', 'apply'), grant('upstream', 'read')]);

    const doctor = await runCli(['doctor', '-c', world.writeConfig(settings), '--access', 'apply', '-o', 'json']);
    expect(doctor.json.checks.filter(({ status, topic }) => status !== 'ok' && topic !== 'config')).toEqual([]);
    const report = await sweeper.apply();

    expect(report.errors).toEqual([]);
    expect(outcomesOf(report)).toEqual({
      'edge/ConfigMap/gone': 'stranded removed',
      '/ClusterRole/gone': 'stranded removed',
      '/ValidatingWebhookConfiguration/hook': 'stranded waiting',
    });
    expect(await standing(hub, [gone, child, goneRole])).toEqual([]);
    await expectAnswers(hub, [
      ['allowed', 'DELETE', `${ns('edge')}/configmaps/live`],
      [ELSEWHERE, 'DELETE', `${ns('edge')}/configmaps/unmarked`],
      [ELSEWHERE, 'DELETE', `${ns('edge')}/configmaps/opted-out`],
      [ELSEWHERE, 'DELETE', `${ns('edge')}/serviceaccounts/unowned`],
      [ELSEWHERE, 'DELETE', `${CLUSTER_ROLES}/unmarked`],
      [ELSEWHERE, 'POST', `${ns('kube-system')}/serviceaccounts`, { metadata: { name: 'a', ...ownedBy(other) } }],
      ['cannot delete', 'DELETE', `${ns('edge')}/secrets/secret`],
      ['cannot delete', 'DELETE', ns('edge')],
      ['cannot delete', 'DELETE', '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/hook'],
    ]);
    expect(await attempt(upstream, 'GET', '/api/v1/secrets')).toContain('403');

    // No ServiceAccount of the convention is left to see, so only the store knows that kind.
    await hub.delete((await hub.list('ClusterRole')).find(({ metadata }) => metadata.name.includes('hub-apply')));
    await grant('hub', 'restore');
    expect(await restored(sweeper, report)).toEqual(
      ['ClusterRole/gone', 'ConfigMap/gone', 'ServiceAccount/child'].map((each) => `${each} created`),
    );
  },
);

test(
  'a namespace whose source is on the hub goes and returns with its contents, with no upstream',
  SLOW,
  async ({ world, account }) => {
    const { hub } = world;
    const of = (name) => ({ labels: { 'acme.io/tenant': name } });
    const [gone] = await Promise.all([
      put(hub, 'Namespace gone', of('gone')),
      put(hub, 'Namespace live', of('live')),
      put(hub, 'Namespace unmarked'),
      put(hub, 'ConfigMap default/live'),
    ]);
    const [content] = await Promise.all([put(hub, 'ConfigMap gone/a'), put(hub, 'ConfigMap unmarked/a')]);
    const source = { on: 'hub', kind: 'ConfigMap', group: '', namespace: 'default', name: '{label:acme.io/tenant}' };
    const conventions = [
      { name: 'acme', match: { kind: 'Namespace', labels: 'acme.io/tenant' }, source, remove: 'auto' },
    ];
    const settings = { conventions, limits, upstream: null, finalizers: { strip: ['kubernetes'], after: '0s' } };
    const config = world.writeConfig(settings);
    const sweeper = sweeperOf(world, { ...settings, hub: account.servers.hub });
    await granting(account, config)('hub', 'apply');

    const report = await sweeper.apply();

    expect([report.errors, outcomesOf(report)]).toEqual([[], { gone: 'stranded removed' }]);
    await hub.waitUntilGone(gone, content);
    expect(await restored(sweeper, report)).toEqual(['ConfigMap/a created', 'Namespace/gone created']);
    await expectAnswers(hub, [
      [ELSEWHERE, 'DELETE', ns('unmarked')],
      [ELSEWHERE, 'DELETE', `${ns('unmarked')}/configmaps/a`],
      [ELSEWHERE, 'DELETE', `${ns('default')}/configmaps/live`],
      ["Kubernetes' own Namespaces", 'POST', '/api/v1/namespaces', { metadata: { name: 'kube-mine', ...of('a') } }],
    ]);
    expect(await runCli(['rbac', 'upstream', '-c', config])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('needs no role there'),
    });
  },
);

test(
  'the roles of karmada clear the members and the hub’s bindings, and create nothing on the hub',
  SLOW,
  async ({ world, account }) => {
    const { hub, karmada, members } = world;
    const propagated = async (addresses, options = {}) => {
      const objects = [];
      for (const address of addresses) objects.push(await put(hub, address));
      return { objects, ...(await karmada.propagate(objects, options)) };
    };
    const live = await propagated(['Namespace shop', 'ConfigMap shop/live']);
    const untracked = await propagated(['ConfigMap shop/gone', 'ClusterRole gone'], { work: false, members: ['m1'] });
    const outlived = await propagated(['ServiceAccount shop/outlived']);
    await hub.patch(outlived.bindings[0], { metadata: { ownerReferences: null } });
    await Promise.all([...untracked.objects, ...outlived.objects].map((object) => hub.delete(object)));
    await Promise.all([put(members.m1, 'ConfigMap default/own'), put(members.m1, 'ClusterRole own')]);
    const settings = {
      conventions: [{ use: 'karmada', remove: 'auto' }],
      members: { via: 'karmada' },
      limits,
      upstream: null,
    };
    const grant = granting(account, world.writeConfig(settings));
    await Promise.all([grant('hub', 'apply'), grant('member', 'apply')]);
    const sweeper = sweeperOf(world, { ...settings, hub: account.servers.hub });
    const config = world.writeConfig({ ...settings, hub: account.servers.hub });

    const doctor = await runCli(['doctor', '-c', config, '--access', 'apply', '-o', 'json']);
    expect(doctor.json.checks.filter(({ status, topic }) => status !== 'ok' && topic !== 'config')).toEqual([]);
    expect(doctor.json.checks.filter(({ topic }) => ['witness', 'upstream'].includes(topic))).toMatchObject([
      { message: expect.stringMatching(/^karmada: hub and m\d belong together: .* So it is with m\d\.$/) },
    ]);
    const { stdout } = await runCli(['explain', '/ClusterRole/gone@m1', '-c', config]);
    expect(stdout).toMatch(/^due .*Conventions, for ClusterRole\/gone on m1\n +karmada matches\n +Its source is Work/s);

    karmada.reconcileInBackground();
    const report = await sweeper.apply();

    expect(report.errors).toEqual([]);
    expect(await standing(members.m1, [...untracked.objects, ...live.objects])).toEqual(namesOf(live.objects));
    await hub.waitUntilGone(...outlived.bindings, ...outlived.works);
    await restored(sweeper, report);
    expect(await standing(members.m1, untracked.objects)).toEqual(namesOf(untracked.objects));
    const managed = { metadata: { name: 'a', labels: { 'karmada.io/managed': 'true' } } };
    await expectAnswers(members.m1, [
      [ELSEWHERE, 'DELETE', `${ns('default')}/configmaps/own`],
      [ELSEWHERE, 'DELETE', `${CLUSTER_ROLES}/own`],
    ]);
    await expectAnswers(hub, [
      ['cannot delete', 'DELETE', `${ns('shop')}/configmaps/live`],
      ['cannot create', 'POST', `${ns('shop')}/configmaps`, managed],
      ['cannot create', 'POST', '/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-m1/works', managed],
    ]);
  },
);

test(
  'Datum’s roles follow renamed claims, and put back what a Namespace owned only where it was seen',
  SLOW,
  async ({ world, account }) => {
    const { hub, factory } = world;
    const [alive, gone] = await factory.plantAll(['alive', 'gone']);
    await Promise.all(['hostnames', 'domains', 'audit'].map((name) => put(hub, `Namespace ${name}`)));
    const [domain] = await Promise.all([
      put(hub, 'ConfigMap domains/example.com', {}, { data: { owner: 'alive/default/dropped' } }),
      put(hub, 'ClusterRole of-gone', ownedBy(gone.namespace)),
      put(hub, 'ConfigMap audit/of-alive', ownedBy(alive.namespace)),
      put(hub, 'ConfigMap kube-system/of-alive', ownedBy(alive.namespace)),
    ]);
    await factory.purgeProject('gone');
    const conventions = [{ use: 'datum', with: { claimsNamespace: 'hostnames', domainsNamespace: 'domains' } }];
    const settings = { conventions, limits, finalizers: { strip: ['kubernetes'], after: '0s' } };
    const grant = granting(account, world.writeConfig(settings));
    await Promise.all([grant('hub', 'apply'), grant('upstream', 'read')]);
    const sweeper = sweeperOf(world, { ...settings, ...account.servers });

    const report = await sweeper.apply();

    expect([report.errors, await standing(hub, [domain])]).toEqual([[], []]);
    await hub.waitUntilGone(gone.namespace, { kind: 'ClusterRole', name: 'of-gone' });
    expect(await restored(sweeper, report)).toEqual(
      expect.arrayContaining(['ClusterRole/of-gone created', 'ConfigMap/example.com created']),
    );
    const owned = { metadata: { name: 'new', ...ownedBy(alive.namespace) } };
    await expectAnswers(hub, [
      ['allowed', 'POST', `${ns('hostnames')}/configmaps`, { metadata: { name: 'new' } }],
      ['allowed', 'POST', `${ns('audit')}/configmaps`, owned],
      [ELSEWHERE, 'POST', `${ns('audit')}/configmaps`, { metadata: { name: 'new' } }],
      [ELSEWHERE, 'POST', `${ns('audit')}/secrets`, owned],
      [ELSEWHERE, 'POST', `${ns('kube-system')}/configmaps`, owned],
      [ELSEWHERE, 'DELETE', `${ns('audit')}/configmaps/of-alive`],
      ['cannot delete', 'DELETE', `${CLUSTER_ROLES}/of-gone`],
    ]);
  },
);

test(
  'the role for an Argo CD on the upstream reads argocd-cm, and no other ConfigMap',
  SLOW,
  async ({ world, account }) => {
    const { hub, upstream } = world;
    await upstream.installKinds({ group: 'argoproj.io', version: 'v1alpha1', kind: 'Application' });
    await put(upstream, 'Namespace gitops');
    await put(upstream, 'ConfigMap gitops/argocd-cm', {}, { data: { installationID: 'east' } });
    await put(upstream, 'Application gitops/live');
    for (const name of ['live', 'gone']) {
      const annotations = {
        'argocd.argoproj.io/tracking-id': `${name}:/ConfigMap:default/${name}`,
        'argocd.argoproj.io/installation-id': 'east',
      };
      await put(hub, `ConfigMap default/${name}`, { annotations });
    }
    const conventions = [{ use: 'argocd', with: { on: 'upstream' } }];
    const plain = { kubeconfig: world.kubeconfigs.plainUpstream };
    await granting(account, world.writeConfig({ conventions, upstream: plain }))('upstream', 'read');
    const own = { kubeconfig: world.writeKubeconfig(upstream.endpoint, await upstream.tokenFor('sweeper')) };

    const report = await sweeperOf(world, { conventions, upstream: own }).plan();

    expect(outcomesOf(report)).toEqual({ 'default/ConfigMap/gone': 'stranded waiting' });
    expect(await attempt(upstream, 'GET', '/api/v1/configmaps')).toContain('403');
  },
);
