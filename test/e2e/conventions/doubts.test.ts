import { expect } from 'vitest';
import { application, configMap, deployment, manifest, mounting } from '../../../sandbox/workloads.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { fluxOn, KUSTOMIZE } from './flux.ts';
import { approving, CLAIM, doubtsOf, ownedBy, put } from './planting.ts';

const AUTO = { upstream: null, conventions: [{ use: 'flux', remove: 'auto' }], limits: { maxPercent: 100 } };
const APPROVED = { upstream: null, conventions: ['flux'] };
const KEPT = { labels: { 'edge-sweeper.io/keep': 'true' } };

/** Flux with one healthy Kustomization, which is the witness. */
async function witnessedFlux({ hub }) {
  const flux = await fluxOn(hub);
  await flux.kustomization('live', await flux.apply('live', configMap('apps/live')));
  return flux;
}

const binding = (path, role, account) =>
  manifest(`RoleBinding ${path}`, {
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: role },
    subjects: [{ kind: 'ServiceAccount', ...account }],
  });

test('each doubt keeps its unit even under remove: auto, and only --unit answers it', async ({ world }) => {
  const { hub } = world;
  const flux = await witnessedFlux(world);
  const service = (path) => manifest(`Service ${path}`, { spec: { ports: [{ port: 80 }] } });
  const doubted = await flux.apply(
    'gone',
    ...[configMap('apps/mounted'), manifest('Secret apps/in-env'), service('apps/routed'), manifest('Role apps/bound')],
    ...[configMap('apps/edited'), configMap('kube-system/tuned')],
    manifest('HelmRelease apps/database', {}, { finalizers: ['finalizers.fluxcd.io'] }),
    ...[manifest('Namespace team'), manifest('Namespace robots'), manifest('ServiceAccount robots/ci')],
  );
  const plain = await flux.apply(
    'gone',
    configMap('apps/annotated'),
    configMap('apps/of-a-dying-pod'),
    deployment('apps/restarted'),
  );
  const web = await hub.create(deployment('apps/web', mounting('mounted')));
  const pod = (path, spec, metadata?) =>
    manifest(`Pod ${path}`, { spec: { ...web.spec.template.spec, volumes: [], ...spec } }, metadata);
  const fromSecret = { containers: [{ name: 'a', image: 'a', envFrom: [{ secretRef: { name: 'in-env' } }] }] };
  const [dying] = await hub.createAll([
    pod('apps/dying', mounting('of-a-dying-pod'), { finalizers: ['example.com/slow'] }),
    pod('apps/web-1', mounting('mounted'), ownedBy(web)),
    pod('apps/debug', fromSecret),
    manifest('Ingress apps/front', { spec: { defaultBackend: { service: { name: 'routed', port: { number: 80 } } } } }),
    binding('apps/deploy', 'bound', { name: 'ci', namespace: 'robots' }),
    ...[configMap('team/notes'), configMap('team/kube-root-ca.crt'), configMap('team/istio-ca-root-cert')],
    ...[manifest('ServiceAccount team/default'), { kind: 'Lease', metadata: { name: 'leader', namespace: 'team' } }],
  ]);
  await hub.delete(dying);
  const restart = { template: { metadata: { annotations: { restartedAt: 'now' } } } };
  await Promise.all([
    flux.write('kubectl-edit', manifest('ConfigMap apps/edited', { data: { size: 'large' } }), 'PATCH'),
    flux.write('kubectl-annotate', manifest('ConfigMap apps/annotated', {}, { annotations: { a: 'b' } }), 'PATCH'),
    flux.write('kubectl-rollout', manifest('Deployment apps/restarted', { spec: restart }), 'PATCH'),
    hub.patch(plain[2], { spec: { replicas: 3 } }, 'scale'),
  ]);
  const sweeper = sweeperOf(world, AUTO);

  const report = await sweeper.apply();

  const waits = (doubt) => `source-gone waiting: ${doubt}`;
  expect(doubtsOf(report)).toEqual({
    'apps/ConfigMap/mounted': waits('Deployment apps/web mounts it.'),
    'apps/Secret/in-env': waits('Pod apps/debug takes its environment from it.'),
    'apps/Service/routed': waits('Ingress apps/front routes to it.'),
    'apps/Role/bound': waits('RoleBinding apps/deploy binds it.'),
    robots: waits('RoleBinding apps/deploy grants a role to ServiceAccount robots/ci.'),
    'apps/ConfigMap/edited': waits('The field manager kubectl-edit also wrote it.'),
    'kube-system/ConfigMap/tuned': waits("It is in kube-system, one of Kubernetes' own namespaces."),
    'apps/HelmRelease/database': expect.stringMatching(
      /waiting: Deleting it sets off finalizers.fluxcd.io, .* uninstall/,
    ),
    team: waits('It holds ConfigMap team/notes, which the convention flux does not account for.'),
    'apps/ConfigMap/annotated': 'source-gone removed',
    'apps/ConfigMap/of-a-dying-pod': 'source-gone removed',
    'apps/Deployment/restarted': 'source-gone removed',
  });
  expect(report.findings.find(({ key }) => key === 'apps/ConfigMap/mounted')?.doubts).toMatchObject([
    {
      cause: 'in-use',
      object: { cluster: 'hub', apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'apps', name: 'web' },
    },
  ]);

  for (const selection of [{ conventions: ['flux'] }, { projects: ['flux-system.gone'] }]) {
    const { keys, doubted: passedOver } = await approving(sweeper, report, selection);
    expect([keys, passedOver.length]).toEqual([[], 9]);
  }
  await approving(sweeper, report, { units: ['apps/ConfigMap/mounted'] });
  await sweeper.apply();
  expect(await standing(hub, [...doubted, ...plain])).toEqual(namesOf(doubted.slice(1)));
});

test('an object is also in use if its user names it by a rule, by default, or from a custom resource', async ({
  world,
}) => {
  const { hub } = world;
  const flux = await witnessedFlux(world);
  const claim = (path) => manifest(`PersistentVolumeClaim ${path}`, CLAIM);
  const statefulSet = (path) => {
    const { spec, ...rest } = deployment(path, { serviceAccountName: 'own' });
    return { ...rest, kind: 'StatefulSet', spec: { ...spec, replicas: 0, volumeClaimTemplates: [claim('data')] } };
  };
  const token = (name, account) =>
    manifest(
      `Secret apps/${name}`,
      { type: 'kubernetes.io/service-account-token' },
      { annotations: { 'kubernetes.io/service-account.name': account } },
    );
  await flux.apply(
    'gone',
    ...[claim('apps/data-db-0'), configMap('apps/params'), configMap('apps/values'), manifest('Secret apps/csi')],
    ...['default', 'ci', 'old'].map((name) => manifest(`ServiceAccount apps/${name}`)),
    ...[manifest('Namespace plain'), statefulSet('plain/db'), manifest('Namespace borrowed')],
  );
  const volume = { capacity: { storage: '1Gi' }, accessModes: ['ReadWriteOnce'] };
  const csi = { driver: 'example.com', volumeHandle: 'a', nodeStageSecretRef: { namespace: 'apps', name: 'csi' } };
  const paramRef = { namespace: 'apps', name: 'params', parameterNotFoundAction: 'Deny' };
  const clusterScoped = await hub.createAll([
    manifest('PersistentVolume disk', { spec: { ...volume, csi } }),
    {
      ...manifest('ValidatingAdmissionPolicyBinding limits', {
        spec: { policyName: 'none', validationActions: ['Deny'], paramRef },
      }),
      apiVersion: 'admissionregistration.k8s.io/v1',
    },
  ]);
  await hub.createAll([
    ...[statefulSet('apps/db'), deployment('apps/web'), token('deploy', 'ci'), token('old-token-x7k2p', 'old')],
  ]);
  await put(hub, 'HelmRelease apps/chart', {}, { spec: { valuesFrom: [{ kind: 'ConfigMap', name: 'values' }] } });
  for (const path of ['plain/data-db-0', 'borrowed/data-mine-0'])
    await flux.write('kube-controller-manager', claim(path));

  const report = await sweeperOf(world, APPROVED).plan();
  for (const object of clusterScoped)
    await hub.patch(object, { metadata: { finalizers: null } }).then(() => hub.delete(object));

  const waits = (doubt) => `source-gone waiting: ${doubt}`;
  expect(doubtsOf(report)).toEqual({
    'apps/PersistentVolumeClaim/data-db-0': waits('StatefulSet apps/db keeps its data in it.'),
    'apps/ConfigMap/params': waits('ValidatingAdmissionPolicyBinding limits takes its parameters from it.'),
    'apps/ConfigMap/values': waits('HelmRelease apps/chart takes its values from it.'),
    'apps/Secret/csi': waits('PersistentVolume disk is mounted with it.'),
    'apps/ServiceAccount/default': waits('Deployment apps/web runs as it.'),
    'apps/ServiceAccount/ci': waits('Secret apps/deploy holds a token of it.'),
    'apps/ServiceAccount/old': 'source-gone waiting',
    plain: 'source-gone waiting',
    borrowed: expect.stringContaining('It holds PersistentVolumeClaim borrowed/data-mine-0'),
  });
});

test('things that only use each other have no doubt, and each goes after its users', async ({ world }) => {
  const { hub } = world;
  const flux = await witnessedFlux(world);
  const orphans = await flux.apply(
    'gone',
    ...[manifest('Secret apps/pull'), manifest('ServiceAccount apps/web', { imagePullSecrets: [{ name: 'pull' }] })],
    ...application('apps/web').filter(({ kind }) => kind !== 'ServiceAccount'),
    ...[manifest('Namespace blog'), ...application('blog/blog')],
  );
  const chained = await flux.apply(
    'other',
    ...[manifest('Secret apps/far'), manifest('ServiceAccount apps/near', { imagePullSecrets: [{ name: 'far' }] })],
    {
      ...deployment('apps/held', { serviceAccountName: 'near' }),
      metadata: { name: 'held', namespace: 'apps', ...KEPT },
    },
    ...[configMap('apps/of-excepted'), deployment('apps/excepted', mounting('of-excepted'))],
    configMap('apps/of-unapproved'),
  );
  const unapproved = await flux.apply('third', deployment('apps/unapproved', mounting('of-unapproved')));
  const sweeper = sweeperOf(world, APPROVED);
  const plan = await sweeper.plan();
  expect(
    Object.entries(doubtsOf(plan))
      .filter(([, said]) => said.includes(':'))
      .sort(),
  ).toEqual([
    ['apps/Secret/far', 'source-gone waiting: ServiceAccount apps/near pulls images with it.'],
    ['apps/ServiceAccount/near', 'source-gone waiting: Deployment apps/held runs as it.'],
  ]);

  const projects = ['flux-system.gone', 'flux-system.other'];
  await approving(sweeper, plan, { projects, except: ['apps/Deployment/excepted'] });
  const report = await sweeper.apply();

  expect(await standing(hub, [...orphans, ...chained, ...unapproved])).toEqual(namesOf([...chained, ...unapproved]));
  expect(doubtsOf(report)).toMatchObject({
    'apps/ConfigMap/of-excepted': 'source-gone waiting: Deployment apps/excepted mounts it.',
    'apps/ConfigMap/of-unapproved': 'source-gone waiting',
  });
  const deleted = world.karmada.requests.filter(({ method }) => method === 'DELETE').map(({ path }) => path);
  const order = ['deployments/web', 'serviceaccounts/web', 'secrets/pull'].map((end) =>
    deleted.findIndex((path) => path.endsWith(end)),
  );
  expect(order).toEqual(order.toSorted((a, b) => a - b));
});

test('a doubt that appears after the approval voids it, even in the look before the delete', async ({ world }) => {
  const { hub } = world;
  const flux = await witnessedFlux(world);
  const names = ['early', 'late', 'adopted', 'of-refused'];
  const planted = await flux.apply(
    'gone',
    ...names.map((name) => configMap(`apps/${name}`)),
    deployment('apps/refused', mounting('of-refused')),
  );
  const proxy = await world.proxy('hub');
  proxy.intercept({ method: 'DELETE', path: '/deployments/refused' }, () => failure(403));
  const sweeper = sweeperOf(world, { ...APPROVED, hub: { kubeconfig: proxy.kubeconfig } });
  await approving(sweeper, await sweeper.plan(), { conventions: ['flux'] });
  const early = await hub.create(deployment('apps/early', mounting('early')));
  await sweeper.plan();
  await hub.delete(early);

  let changes: Promise<unknown> | undefined;
  let isRemoving = false;
  proxy.intercept(
    ({ method }) => isRemoving && method === 'GET',
    async () => {
      changes ??= Promise.all([
        hub.create(deployment('apps/late', mounting('late'))),
        flux.kustomization('new', [planted[2]]),
      ]);
      await changes;
    },
  );
  const report = await sweeper.apply({}, () => ({
    onProgress({ step }) {
      isRemoving = step === 'remove';
    },
  }));

  expect(await standing(hub, planted)).toEqual(namesOf(planted));
  expect(doubtsOf(report)).toMatchObject({
    'apps/ConfigMap/early': 'source-gone waiting',
    'apps/ConfigMap/late': 'source-gone waiting: Deployment apps/late mounts it.',
    'apps/ConfigMap/of-refused': 'source-gone waiting',
  });

  await hub.delete(deployment('apps/late'));
  expect(doubtsOf(await sweeper.plan())['apps/ConfigMap/late']).toBe('source-gone waiting');
});

test('no witness is a doubt that --project answers, and so is a kind that cannot be read', async ({ world }) => {
  const { hub } = world;
  const flux = await fluxOn(hub);
  const planted = await flux.apply('gone', ...application('apps/web'));
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { ...AUTO, hub: { kubeconfig: proxy.kubeconfig } });
  const causesIn = ({ findings }) => findings.map(({ doubts }) => doubts.map(({ cause }) => cause).join()).sort();

  const refusal = proxy.intercept({ path: '/namespaces/apps/ingresses' }, () => failure(403));
  expect(causesIn(await sweeper.apply())).toEqual([...Array(3).fill('no-witness'), 'unreadable,no-witness']);
  refusal.remove();
  const report = await sweeper.apply();
  expect(causesIn(report)).toEqual(Array(4).fill('no-witness'));

  expect((await approving(sweeper, report, { conventions: ['flux'] })).keys).toEqual([]);
  await approving(sweeper, report, { projects: ['flux-system.gone'] });
  await sweeper.apply();
  expect(await standing(hub, planted)).toEqual([]);
});

test("a leftover namespace on a member is in doubt while it holds that member's own objects", async ({ world }) => {
  const { hub, karmada } = world;
  const { m1, m2 } = world.members;
  await karmada.propagate([await put(hub, 'Namespace shop'), await put(hub, 'ConfigMap shop/live')]);
  const leftover = await put(hub, 'Namespace left');
  await karmada.propagate([leftover], { work: false });
  await hub.forceFinalize('left');
  const own = await m1.createAll([deployment('left/own'), manifest('Secret left/own')]);
  const config = {
    conventions: [{ use: 'karmada', remove: 'auto' }],
    members: { via: 'karmada' },
    limits: { maxPercent: 100 },
  };

  const report = await sweeperOf(world, config).apply();

  expect(doubtsOf(report)['left@m1']).toMatch(
    /waiting: It holds Deployment left\/own on m1, .* It holds Secret left\/own on m1/,
  );
  expect([await standing(m1, [leftover, ...own]), await standing(m2, [leftover])]).toEqual([
    namesOf([leftover, ...own]),
    [],
  ]);
});

test('a YAML convention has doubts too, but for the finalizers and contents of a kind that it names', async ({
  world,
}) => {
  const { hub } = world;
  const flux = await witnessedFlux(world);
  const of = (source, more = {}) => ({ labels: { 'example.com/source': source }, ...more });
  await hub.createAll([
    manifest('Namespace sources'),
    manifest('Namespace meant', {}, of('gone')),
    manifest('Namespace busy', {}, of('gone')),
  ]);
  const [listed] = await hub.createAll([
    ...[
      configMap('apps/listed', of('gone')),
      configMap('apps/mounted', of('gone')),
      configMap('apps/witness', of('here')),
    ],
    configMap('apps/finalized', of('gone', { finalizers: ['example.com/cleanup'] })),
    ...[configMap('sources/here'), configMap('meant/anything'), deployment('apps/web', mounting('mounted'))],
  ]);
  await flux.apply('live', configMap('busy/live', { annotations: { [`${KUSTOMIZE}/ssa`]: 'Merge' } }));
  await flux.kustomization('live', [listed, configMap('busy/live')]);
  const mine = {
    name: 'mine',
    match: { kind: ['Namespace', 'ConfigMap'], labels: 'example.com/source' },
    source: { on: 'hub', kind: 'ConfigMap', namespace: 'sources', name: '{label:example.com/source}' },
  };

  const report = await sweeperOf(world, { upstream: null, conventions: [mine] }).plan();

  expect(doubtsOf(report)).toEqual({
    meant: 'source-gone waiting',
    busy: 'source-gone held',
    'apps/ConfigMap/finalized': 'source-gone waiting',
    'apps/ConfigMap/mounted': 'source-gone waiting: Deployment apps/web mounts it.',
  });
});
