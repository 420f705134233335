import { expect } from 'vitest';
import { loadConfig } from '../../../core/config/file.ts';
import { setupOf } from '../../../core/config/setup.ts';
import { examine } from '../../../core/operations/doctor/examine.ts';
import { grantsFor } from '../../../core/operations/roles/grants.ts';
import { runCli } from '../../support/cli.ts';
import { skewClock } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { HOUR, plantPurged, standing } from '../../support/sweeper.ts';
import { put } from '../conventions/planting.ts';

const setupFor = (world, config) => setupOf(loadConfig(world.writeConfig(config)));

/** Each check as `status topic: message fix`. */
async function doctor(world, config, access = 'read') {
  const checks = await examine(setupFor(world, config), { access }, new AbortController().signal);
  return checks.map(({ status, topic, message, fix = '' }) => `${status} ${topic}: ${message} ${fix}`);
}

const having = (checks, start) => checks.filter((check) => check.startsWith(start));

test('a new user is asked each question once, by doctor and by a sweep, and the answers end them', async ({
  world,
}) => {
  const [, ...gone] = await world.factory.plantAll(['alive', 'shop', 'blog']);
  for (const { edgeNamespace, owner } of gone) {
    await put(world.hub, `Secret ${edgeNamespace}/tls`, {}, { stringData: { key: 'private' } });
    await world.factory.purgeProject(owner.project);
  }
  const bare = { answers: false };
  const answered = { ...bare, projects: { include: ['*'] }, backup: { secrets: true } };
  const sweep = (config) => runCli(['sweep', '--apply', '--config', world.writeConfig(config)]);

  expect(having(await doctor(world, bare), 'note questions')).toEqual([
    expect.stringContaining('projects: { include:'),
    expect.stringContaining('backup: { secrets: true }'),
  ]);
  const first = await sweep(bare);
  expect(first.status).toBe(0);
  expect(first.stdout.replace(/\s+/g, ' ').match(/"(projects|backup): \{/g)).toEqual(['"projects: {', '"backup: {']);

  expect(having(await doctor(world, answered), 'note questions')).toEqual([]);
  expect((await sweep(answered)).stdout).not.toContain('approv');
  expect(
    await standing(
      world.hub,
      gone.flatMap(({ all }) => all),
    ),
  ).toEqual([]);
});

test('doctor asks whether karmada may remove unasked, until the config says either', async ({ world }) => {
  const asked = async (remove?) => {
    const config = { conventions: [{ use: 'karmada', remove }], members: { via: 'karmada' }, upstream: null };
    return having(await doctor(world, config), 'note questions');
  };

  expect([await asked(), await asked('approved')]).toEqual([[expect.stringContaining('remove: auto')], []]);
});

test('doctor names why a member cannot be read, and says nothing of applying after a 403', async ({ world }) => {
  const { hub, members, karmada } = world;
  await plantPurged(world);
  const rules = [{ apiGroups: [''], resources: ['users'], verbs: ['impersonate'] }];
  const subjects = [{ kind: 'ServiceAccount', namespace: 'default', name: 'karmada-impersonator' }];
  await put(members.m1, 'ClusterRole impersonator', {}, { rules });
  await put(
    members.m1,
    'ClusterRoleBinding impersonator',
    {},
    { subjects, roleRef: { kind: 'ClusterRole', name: 'impersonator' } },
  );
  karmada.setImpersonator('m1', await members.m1.tokenFor('karmada-impersonator'));
  await hub.patch({ kind: 'Cluster', name: 'm2' }, { spec: { syncMode: 'Pull', apiEndpoint: null } });
  const clusters = { m2: { kubeconfig: world.kubeconfigs.members.m2 } };
  const upstream = await world.proxy('upstream');
  upstream.intercept({ path: /gateways\/.+/ }, () => failure(403));

  const proxied = await doctor(world, { members: { via: 'karmada' } }, 'apply');
  const byDefault = await doctor(world, { answers: false, members: { ignore: ['m2'] } });
  const direct = await doctor(world, { members: { clusters }, upstream: { kubeconfig: upstream.kubeconfig } });

  expect(having(proxied, 'failed')).toEqual([
    expect.stringMatching(
      /^failed m1: .*cannot impersonate resource "groups".*let the ServiceAccount karmada-impersonator/,
    ),
    expect.stringMatching(/^failed m2: It is in pull mode.*members\.clusters/),
  ]);
  expect(having(byDefault, 'failed')).toEqual([]);
  expect(having(byDefault, 'note m1')).toEqual([
    expect.stringContaining('let the ServiceAccount karmada-impersonator'),
  ]);
  expect(having(byDefault, 'note questions')).toContainEqual(expect.stringContaining('members: false'));
  expect(having(direct, 'failed m')).toEqual([expect.stringMatching(/^failed m1: .*members\.clusters leaves it out/)]);
  expect([...proxied, ...byDefault, ...direct].filter((check) => /can apply/i.test(check))).toEqual([]);
});

test('doctor warns of a convention that looks for its sources in the wrong place, and of a wrong clock', async ({
  world,
}) => {
  const hub = await world.proxy('hub');
  skewClock(hub, HOUR);
  await Promise.all(['databases', 'apps'].map((name) => put(world.hub, `Namespace ${name}`)));
  await put(world.hub, 'ConfigMap databases/orders');
  await put(world.hub, 'Secret apps/orders', { labels: { 'acme.io/database': 'orders' } });
  const lookingIn = (namespace) => ({
    name: namespace,
    match: { labels: 'acme.io/database' },
    source: { on: 'hub', kind: 'ConfigMap', namespace, name: '{label:acme.io/database}' },
  });
  const conventions = ['databases', 'database'].map(lookingIn);

  const checks = await doctor(world, { conventions, upstream: null, hub: { kubeconfig: hub.kubeconfig } });

  expect(checks.filter((check) => /^\w+ (clock|witness|conventions)/.test(check) && !check.startsWith('ok'))).toEqual([
    expect.stringContaining("note clock: This machine's clock is 1h ahead of"),
    expect.stringMatching(/^note witness: database: no source was found .* no witness/),
    expect.stringMatching(/^note conventions: database: .* in database, where the hub has no ConfigMap at all/),
  ]);
});

test('rbac prints no Karmada clause without Karmada, and no unconfined writes unless told to', async ({ world }) => {
  const old = await world.proxy(world.servers.members.m1);
  old.intercept({ path: /^\/apis$/ }, async (_, forward) => {
    const { json } = await forward();
    const items = json.items.filter(({ metadata }) => metadata.name !== 'admissionregistration.k8s.io');
    return { json: { ...json, items } };
  });
  const printed = async (kubeconfig, access) => {
    const setup = setupFor(world, { answers: false, hub: { kubeconfig } });
    return JSON.stringify((await grantsFor(setup, { user: 'sweeper', access })).parts);
  };
  const rbac = ['rbac', 'hub', '--access', 'apply', '-c', world.writeConfig({ hub: { kubeconfig: old.kubeconfig } })];

  for (const access of ['read', 'apply']) {
    expect(await printed(world.kubeconfigs.hub, access)).toMatch(/clusters\/proxy.*"member"/);
    expect(await printed(world.kubeconfigs.members.m1, access)).not.toMatch(/karmada|"member"/);
  }
  const [refused, told] = await Promise.all([runCli(rbac), runCli([...rbac, '--unconfined'])]);
  expect(refused).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringMatching(/not\s+served.*--unconfined/s),
  });
  expect(told.stdout).toContain('edge-sweeper-hub-apply');
  expect(told.stdout).not.toContain('ValidatingAdmissionPolicy');
});
