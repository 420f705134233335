import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { nextSteps } from '../../../cli/render/next.ts';
import { loadConfig } from '../../../core/config/file.ts';
import { setupOf } from '../../../core/config/setup.ts';
import { examine } from '../../../core/operations/doctor/examine.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { runCli } from '../../support/cli.ts';
import { marksOf } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, plantPurged, standing, sweeperOf } from '../../support/sweeper.ts';
import { complaints } from '../../unit/schemas/published.ts';
import { attempt, grantAll, SLOW, test, USER } from './sweeper-account.ts';

const HELD = { metadata: { finalizers: ['lb.example.com/cleanup'] } };
const members = { via: 'karmada' };

const configMap = (namespace: string, metadata = {}) => ({
  kind: 'ConfigMap',
  metadata: { name: 'a', namespace, ...metadata },
});

/** The config as an administrator has it, for `rbac`, and the sweeper with the account's credentials. */
function setUp(world, account, settings) {
  const config = { members, ...settings };
  return { asAdmin: world.writeConfig(config), sweeper: sweeperOf(world, { ...config, ...account.servers }) };
}

test(
  'the reading roles are enough to plan, for the hub and for one project, and delete nothing',
  SLOW,
  async ({ world, account }) => {
    const { gone } = await plantOrphan(world);
    await world.factory.plant('shop', { kind: 'HTTPRoute' });
    await world.karmada.propagate(gone.all);
    const { asAdmin, sweeper } = setUp(world, account, {});
    await grantAll(account, asAdmin);

    for (const report of [await sweeper.plan(), await sweeper.plan({ projects: ['shop'] })]) {
      expect(report.errors).toEqual([]);
      expect(findingsOf(report)).toEqual(['shop stranded owner-gone due']);
      expect(complaints('report', report)).toEqual([]);
    }

    const refused = await sweeper.apply();
    expect(refused).toMatchObject({
      outcome: 'incomplete',
      findings: [{ action: 'blocked', notes: [expect.stringMatching(/^hub: cannot .*rbac hub --access apply"/)] }],
    });
    const advice = nextSteps(refused, { source: {}, verb: 'sweep', now: Date.now() });
    expect(advice.flatMap(([, ...commands]) => commands)).toEqual(['edge-sweeper doctor --access apply']);
    const setup = setupOf(loadConfig(world.writeConfig({ members, ...account.servers })));
    const checks = await examine(setup, { access: 'apply' }, new AbortController().signal);
    // The members are out of reach until the hub's role lets more than reads through its proxy.
    expect(checks.filter(({ status }) => status === 'failed')).toMatchObject(
      ['hub', 'm1, m2'].map((topic) => ({ topic, command: ['rbac', 'hub', '--access', 'apply', '--user', USER] })),
    );
    expect(await standing(world.hub, gone.tree)).toEqual(namesOf(gone.tree));
    expect(await attempt(world.upstream, 'GET', '/api/v1/secrets')).toContain('403');
    expect(await attempt(world.hub, 'GET', '/api/v1/namespaces/default/pods/a/exec')).toContain('403');
  },
);

test(
  'the applying roles sweep under their policy: finalizers, a vanished namespace, rules, Works and members',
  SLOW,
  async ({ world, account }) => {
    const { hub, factory, karmada } = world;
    const [alive, stuck, vanished] = await factory.plantAll(['alive', 'stuck', 'vanished']);
    await hub.patch(stuck.object, HELD);
    await hub.patch(vanished.object, HELD);
    const { works } = await karmada.propagate(stuck.all, { members: ['m1'], binding: false });
    const { copies } = await karmada.propagate(stuck.all, { members: ['m2'], work: false });
    await hub.create({ kind: 'Namespace', metadata: { name: 'tenant-dns' } });
    const shared = [
      await factory.claimHostname(vanished.owner, 'www.example.com'),
      await hub.create(configMap('tenant-dns', marksOf({ project: 'stuck' }))),
    ];
    await hub.forceFinalize(vanished.edgeNamespace);
    await Promise.all(['stuck', 'vanished'].map((project) => factory.purgeProject(project)));
    const { asAdmin, sweeper } = setUp(world, account, {
      finalizers: { strip: ['lb.example.com/*', 'kubernetes'], after: '0s' },
      rules: [{ name: 'tenant-dns', match: { namespace: 'tenant-dns' }, until: 'owner' }],
    });
    await grantAll(account, asAdmin, '--access', 'apply');

    const first = await sweeper.apply();
    await karmada.reconcile();
    // Only now are the Works and the untracked copies without a hub object.
    const second = await sweeper.apply();
    await karmada.reconcile();

    expect([...first.errors, ...second.errors]).toEqual([]);
    const gone = [...stuck.all, ...vanished.all, ...shared, ...works];
    expect(namesOf(await Promise.all(gone.map((object) => hub.find(object))))).toEqual([]);
    expect(await standing(world.members.m2, copies.m2)).toEqual([]);
    expect(await standing(hub, alive.all)).toEqual(namesOf(alive.all));
  },
);

test('the restoring roles put a project back, and cannot delete it', async ({ world, account }) => {
  const { gone } = await plantPurged(world);
  const { runId } = await sweeperOf(world, { finalizers: { strip: ['kubernetes'], after: '0s' } }).apply();
  const config = world.writeConfig();
  await account.grant('rbac', 'hub', '--config', config, '--user', USER, '--access', 'restore');
  await world.hub.waitUntilGone(gone.namespace);

  const { objects } = await sweeperOf(world, account.servers).use((context) =>
    restore({ runId, apply: true }, context),
  );

  expect(objects.map(({ result, why }) => why ?? result)).toEqual(gone.all.map(() => 'created'));
  expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  expect(await attempt(world.hub, 'DELETE', `/api/v1/namespaces/${gone.edgeNamespace}`)).toContain('cannot delete');
  const anchor = `/api/v1/namespaces/${gone.edgeNamespace}/configmaps/${gone.anchor.metadata.name}`;
  expect(await attempt(world.hub, 'PATCH', anchor, { metadata: { managedFields: [{}] } })).toContain('allowed');
  for (const change of [{ data: { a: 'b' } }, { metadata: { labels: { 'edge-sweeper.io/keep': null } } }]) {
    expect(await attempt(world.hub, 'PATCH', anchor, change)).toContain('may change only what is terminating');
  }
});

test('the policy refuses a write anywhere else, and the roles cannot lift it', async ({ world, account }) => {
  const { hub } = world;
  const alive = await world.factory.plant('alive');
  const { works } = await world.karmada.propagate(alive.all, { members: ['m1'] });
  const marked = marksOf({ project: 'alive' });
  await hub.createAll([
    { kind: 'Namespace', metadata: { name: 'ns-payments' } },
    configMap('default'),
    configMap('karmada-es-m1'),
    configMap('default', { name: 'matched', labels: { ...marked.labels, app: 'dns' } }),
    configMap('default', { name: 'unmarked', labels: { app: 'dns' } }),
    configMap('default', { name: 'unlabelled', ...marked }),
  ]);
  const rules = [{ name: 'dns', match: { kind: 'ConfigMap', labels: { app: 'dns' } }, until: 'owner' }];
  const config = world.writeConfig({ members, rules });
  await account.grant('rbac', 'hub', '--config', config, '--user', USER, '--access', 'apply', '--force');
  const [{ metadata: policy }] = await hub.list('ValidatingAdmissionPolicyBinding');
  const ns = (name: string) => `/api/v1/namespaces/${name}`;
  const anchor = `${ns(alive.edgeNamespace)}/configmaps/${alive.anchor.metadata.name}`;
  const work = `/apis/work.karmada.io/v1alpha1/namespaces/karmada-es-m1/works/${works[0].metadata.name}`;
  const payments = await hub.get({ kind: 'Namespace', name: 'ns-payments' });
  const ELSEWHERE = 'may write only to what its conventions match';

  for (const [answer, ...request] of [
    ['allowed', 'DELETE', anchor],
    ['allowed', 'DELETE', ns(alive.edgeNamespace)],
    ['allowed', 'DELETE', work],
    ['allowed', 'DELETE', `${ns('default')}/configmaps/matched`],
    [ELSEWHERE, 'DELETE', `${ns('default')}/configmaps/unmarked`],
    [ELSEWHERE, 'DELETE', `${ns('default')}/configmaps/unlabelled`],
    [ELSEWHERE, 'DELETE', `${ns('default')}/configmaps/a`],
    [ELSEWHERE, 'DELETE', `${ns('karmada-es-m1')}/configmaps/a`],
    [ELSEWHERE, 'DELETE', ns('ns-payments')],
    [ELSEWHERE, 'PUT', `${ns('ns-payments')}/finalize`, payments],
    [ELSEWHERE, 'POST', '/api/v1/namespaces', { metadata: { name: 'mine' } }],
    [ELSEWHERE, 'POST', `${ns('kube-system')}/secrets`, { metadata: { name: 'mine' } }],
    ['may change only what is terminating', 'PATCH', anchor, { data: { a: 'b' } }],
    ['cannot patch resource', 'PATCH', work],
    [
      'cannot delete resource',
      'DELETE',
      `/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/${policy.name}`,
    ],
  ]) {
    expect(await attempt(hub, ...request), request.slice(0, 2).join(' ')).toContain(answer);
  }
});

test('a config that strips nothing, has no members and stops at projects gets no right for any of that', async ({
  world,
}) => {
  await world.factory.plant('alive');

  const { json } = await runCli([
    'rbac',
    '-c',
    world.writeConfig({ depth: 'project' }),
    '--access',
    'apply',
    '-o',
    'json',
  ]);

  const roles = json.items.filter(({ kind }) => kind === 'ClusterRole');
  const [, applying, upstream] = roles;
  const all = (role, field) => [...new Set(role.rules.flatMap((rule) => rule[field]))].sort();
  expect(roles.map(({ metadata }) => metadata.name)).toEqual([
    'edge-sweeper-hub-read',
    'edge-sweeper-hub-apply',
    'edge-sweeper-upstream-read',
  ]);
  expect(all(applying, 'verbs')).toEqual(['create', 'delete', 'get']);
  expect(all(applying, 'resources').filter((name) => /[*/]|works$|^events|^nodes/.test(name))).toEqual(['networks']);
  expect(all(upstream, 'resources')).toEqual(['namespaces', 'projects']);
});

test('while the marks cannot be read, the roles are printed with a warning and exit 1', async ({ world, account }) => {
  const { status, stdout, stderr } = await runCli(['rbac', '--config', world.writeConfig(account.servers)]);

  expect(parseAllDocuments(stdout).map((document) => document.get('kind'))).toContain('ClusterRole');
  expect(stderr).toContain('The roles may lack kinds that could not be seen.');
  expect(status).toBe(1);
});
