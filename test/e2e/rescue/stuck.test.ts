import { describe, expect } from 'vitest';
import { pause, resume } from '../../../core/operations/controls/pause.ts';
import { rescuedIn } from '../../../core/operations/rescue/backups.ts';
import { listRescuable } from '../../../core/operations/rescue/list.ts';
import { rescue } from '../../../core/operations/rescue/rescue.ts';
import { loadBackups } from '../../../core/store/backups.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test, waitFor } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';
import { configMap, onServer, plantStuck, upstreamOf } from './support.ts';

const BALANCER = 'service.kubernetes.io/load-balancer-cleanup';
const KEEP = { 'edge-sweeper.io/keep': 'true' };
const finalizeCalls = ({ requests }) => requests.filter(({ path }) => path.endsWith('/finalize'));
const savedBy = async (world, { runId }) =>
  (await sweeperOf(world).use(({ store }) => loadBackups(rescuedIn(store), runId, () => true))).flatMap(({ objects }) =>
    objects.map(({ object }) => object),
  );

test('the list has what is stuck and what has vanished, and nothing that is in use', async ({ world }) => {
  const { upstream } = world;
  const { namespace } = await plantStuck(upstream, 'stuck', [configMap('a'), configMap('b')]);
  await plantStuck(upstream, 'forced', [configMap('a')]);
  await plantStuck(upstream, 'clean', []);
  for (const name of ['forced', 'clean']) await upstream.forceFinalize(name);
  const { proxy } = await upstreamOf(world);
  proxy.intercept({ path: /\/pods$/ }, () => failure(403, 'User "ann" cannot list resource "pods"'));

  const list = await onServer(world, proxy.kubeconfig, ({ writer }, { propagation }) =>
    listRescuable(writer, propagation),
  );

  const terminatingSince = new Date((await upstream.get(namespace)).metadata.deletionTimestamp).toISOString();
  expect(list).toEqual({
    namespaces: [
      { name: 'stuck', state: 'stuck', terminatingSince, objects: 2 },
      { name: 'forced', state: 'vanished', objects: 1 },
    ],
    errors: [expect.stringMatching(/pods.* \(403\)\. These credentials lack a role\. Use an administrator's/)],
  });
});

describe('finalizers', () => {
  test('each is named with what may leak, and goes only when --strip names it', async ({ world }) => {
    const { upstream } = world;
    const { namespace, objects } = await plantStuck(
      upstream,
      'shop',
      [
        {
          kind: 'Service',
          metadata: { name: 'lb', finalizers: [BALANCER] },
          spec: { type: 'LoadBalancer', ports: [{ port: 443 }] },
          status: { loadBalancer: { ingress: [{ ip: '203.0.113.7' }] } },
        },
        {
          kind: 'PersistentVolumeClaim',
          metadata: { name: 'disk' },
          spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } }, volumeName: 'pv-7' },
        },
        { kind: 'Gateway', metadata: { name: 'web', finalizers: ['example.com/dns'] }, spec: {} },
        configMap('plain'),
      ],
      { metadata: { finalizers: ['tenancy.example.com/meta'] }, spec: { finalizers: ['tenancy.example.com/spec'] } },
    );
    const [service, claim, gateway] = objects;
    const { proxy, plan, apply } = await upstreamOf(world, world.servers.upstream, { deleteVolumes: true });

    const planned = await plan('shop', ['example.com/*', 'typo/*']);
    expect(planned).toMatchObject({ state: 'stuck', errors: [], notes: ['--strip typo/* matches no finalizer here.'] });
    expect(planned.finalizers).toMatchObject([
      { name: 'example.com/dns', objects: ['Gateway/web'], strip: 'yes' },
      { name: 'kubernetes.io/pvc-protection', strip: 'no', risks: [expect.stringMatching(/disk .*pv-7/)] },
      { name: BALANCER, strip: 'no', risks: [expect.stringMatching(/load balancer .*203\.0\.113\.7/)] },
      { name: 'tenancy.example.com/meta', objects: ['Namespace/shop'] },
      { name: 'tenancy.example.com/spec', objects: ['Namespace/shop'] },
    ]);
    expect(writesTo(proxy)).toEqual([]);

    const bare = await apply('shop');
    expect([bare.outcome, bare.errors.length]).toEqual(['incomplete', 3]);
    expect(writesTo(proxy).map(({ method }) => method)).toEqual(Array(4).fill('DELETE'));
    expect(namesOf(await savedBy(world, bare)).sort()).toEqual(namesOf([namespace, ...objects]).sort());

    await apply('shop', ['example.com/*', 'tenancy.*']);
    expect(await Promise.all([service, claim, gateway].map((each) => upstream.exists(each)))).toEqual([
      true,
      true,
      false,
    ]);
    expect((await upstream.get(namespace)).metadata.finalizers).toEqual(['tenancy.example.com/meta']);
    expect(finalizeCalls(proxy)).toEqual([]);

    expect((await apply('shop', ['*kubernetes.io/*'])).errors).toEqual([
      'Namespace shop is terminating, kept by tenancy.example.com/meta, tenancy.example.com/spec.',
    ]);
    expect(await apply('shop', ['tenancy.*'])).toMatchObject({ outcome: 'complete', errors: [] });
    for (const object of [namespace, ...objects]) expect(await upstream.exists(object)).toBe(false);
  });

  test('Karmada’s stay, and a Work is saved without the Secret that it carries', async ({ world }) => {
    const manifests = [{ apiVersion: 'v1', kind: 'Secret', metadata: { name: 'tls' }, data: { key: btoa('private') } }];
    const metadata = { name: 'tls', finalizers: ['karmada.io/execution-controller'] };
    const work = { kind: 'Work', metadata, spec: { workload: { manifests } } };
    const { objects } = await plantStuck(world.hub, 'karmada-es-old', [work]);

    const result = await (await upstreamOf(world, world.servers.hub)).apply('karmada-es-old', ['*']);

    expect(result).toMatchObject({ outcome: 'incomplete', finalizers: [{ strip: 'never' }] });
    expect(await world.hub.exists(objects[0])).toBe(true);
    const saved = JSON.stringify(await savedBy(world, result));
    expect([saved.includes(objects[0].metadata.uid), saved.includes(btoa('private'))]).toEqual([true, false]);
  });

  test('a Pod is waited for, and its network policy stays as long as it does', async ({ world }) => {
    const { objects } = await plantStuck(world.upstream, 'shop', [
      { kind: 'Pod', metadata: { name: 'app' }, spec: { nodeName: 'n', containers: [{ name: 'app', image: 'app' }] } },
      { kind: 'NetworkPolicy', metadata: { name: 'deny' }, spec: { podSelector: {} } },
    ]);
    const { proxy, apply } = await upstreamOf(world);
    let looks = 0;
    proxy.intercept({ method: 'GET', path: /pods\/app$/ }, async () => {
      if (++looks !== 15) return;
      expect(await standing(world.upstream, objects)).toEqual(['NetworkPolicy/deny']);
      await world.upstream.request('DELETE', '/api/v1/namespaces/shop/pods/app?gracePeriodSeconds=0');
    });

    expect(await apply('shop')).toMatchObject({ outcome: 'complete', errors: [] });
    expect(await world.upstream.exists({ kind: 'Namespace', name: 'shop' })).toBe(false);
  });
});

test('a dead APIService is named, and nothing is finalized until it is gone', async ({ world }) => {
  const { upstream } = world;
  const { namespace, objects } = await plantStuck(upstream, 'shop', [configMap('a', 'example.com/x')]);
  const service = { namespace: 'default', name: 'absent' };
  const dead = await upstream.create({
    kind: 'APIService',
    metadata: { name: 'v1.dead.example.com' },
    spec: { group: 'dead.example.com', version: 'v1', service, groupPriorityMinimum: 1, versionPriority: 1 },
  });
  const { proxy, plan, apply } = await upstreamOf(world);
  await waitFor('it to be found dead', async () => (await upstream.get(dead)).status?.conditions?.length > 0);

  const result = await apply('shop', ['*']);

  expect(result.apiServices).toEqual([{ name: dead.metadata.name, why: expect.stringContaining('ServiceNotFound') }]);
  expect(result.errors.at(-1)).toContain('cannot be seen to be empty');
  expect([await upstream.exists(objects[0]), ...finalizeCalls(proxy)]).toEqual([false]);

  await upstream.delete(dead);
  await waitFor('its group to go', async () => (await plan('shop')).errors.length === 0);
  expect(await apply('shop')).toMatchObject({ outcome: 'complete' });
  expect(await upstream.exists(namespace)).toBe(false);
});

describe('webhooks', () => {
  const webhook = (name, resource, more = {}) => ({
    name: `${name}.example.com`,
    admissionReviewVersions: ['v1'],
    sideEffects: 'None',
    clientConfig: { service: { namespace: 'default', name } },
    rules: [{ operations: ['DELETE'], apiGroups: [''], apiVersions: ['*'], resources: [resource] }],
    ...more,
  });
  const install = (admin, ...webhooks) =>
    admin.create({ kind: 'ValidatingWebhookConfiguration', metadata: { name: 'policy' }, webhooks });

  test('a dead one is named beside what the namespace controller says, and is not got around', async ({ world }) => {
    const { hub } = world;
    const configuration = await install(hub, webhook('absent', 'configmaps'));
    const { namespace, objects } = await plantStuck(hub, 'shop', [configMap('a', 'example.com/x')]);
    await waitFor('the controller to try', async () => (await hub.get(namespace)).status.conditions?.length > 0);
    const { apply } = await upstreamOf(world, world.servers.hub);

    const result = await apply('shop', ['*']);

    expect(result.webhooks).toEqual([
      {
        name: 'absent.example.com',
        configuration: 'ValidatingWebhookConfiguration/policy',
        state: 'dead',
        why: 'Its Service default/absent does not exist.',
      },
    ]);
    const blame = expect.stringContaining('absent.example.com');
    expect(result.conditions).toContainEqual({ type: 'NamespaceDeletionContentFailure', message: blame });
    expect(result.errors).toContainEqual(blame);
    expect(await standing(hub, objects)).toEqual(['ConfigMap/a']);

    await hub.delete(configuration);
    await waitFor('the rescue to succeed', async () => (await apply('shop', ['*'])).outcome === 'complete');
    expect(await hub.exists(namespace)).toBe(false);
  });

  test('only those in the way are named', async ({ world }) => {
    const { upstream } = world;
    await plantStuck(upstream, 'shop', [{ kind: 'Secret', metadata: { name: 'a', labels: { app: 'web' } } }]);
    for (const [name, ready] of Object.entries({ up: true, unready: false })) {
      const metadata = { name, namespace: 'default', labels: { 'kubernetes.io/service-name': name } };
      await upstream.create({ kind: 'Service', metadata, spec: { clusterIP: 'None', ports: [{ port: 443 }] } });
      const endpoints = [{ addresses: ['203.0.113.7'], conditions: { ready } }];
      await upstream.create({ kind: 'EndpointSlice', metadata, addressType: 'IPv4', endpoints });
    }
    const selector = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
    // Nothing deletes a Secret here, so none of them is ever called.
    await install(
      upstream,
      webhook('up', 'secrets'),
      webhook('unready', 'secrets', { objectSelector: selector('app', 'Exists') }),
      webhook('url', 'secrets', { clientConfig: { url: world.milo.url } }),
      webhook('ignored', 'secrets', { failurePolicy: 'Ignore' }),
      webhook('other-kind', 'pods'),
      webhook('other-object', 'secrets', { objectSelector: { matchLabels: { app: 'db' } } }),
      webhook('elsewhere', 'secrets', { namespaceSelector: selector('kubernetes.io/metadata.name', 'NotIn', 'shop') }),
    );

    const { webhooks } = await (await upstreamOf(world)).plan('shop');

    expect(webhooks.map(({ name, state }) => `${name} ${state}`)).toEqual([
      'unready.example.com dead',
      'url.example.com unknown',
    ]);
  });
});

describe('what stops it', () => {
  test('a hold on an object, on the Namespace, or on what that owns', async ({ world }) => {
    const { upstream } = world;
    await plantStuck(upstream, 'one', [{ kind: 'ConfigMap', metadata: { name: 'a', labels: KEEP } }, configMap('b')]);
    await plantStuck(upstream, 'two', [configMap('b')], { metadata: { annotations: KEEP } });
    const { namespace } = await plantStuck(upstream, 'three', [configMap('b')]);
    const metadata = { name: 'owned', labels: KEEP, ownerReferences: [referenceTo(namespace)] };
    const role = await upstream.create({ kind: 'ClusterRole', metadata });
    const { proxy, apply } = await upstreamOf(world);

    for (const [name, held] of Object.entries({
      one: 'ConfigMap a',
      two: 'Namespace two',
      three: 'ClusterRole owned',
    })) {
      expect((await apply(name, ['*'])).errors).toEqual([`${held} is held by edge-sweeper.io/keep.`]);
    }
    expect(writesTo(proxy)).toEqual([]);

    await upstream.patch(role, { metadata: { labels: null } });
    const result = await apply('three');
    expect(result).toMatchObject({ outcome: 'complete', dependents: ['ClusterRole/owned'] });
    expect(namesOf(await savedBy(world, result))).toContain('ClusterRole/owned');
  });

  test('a hold that is set while the namespace is seen to be empty', async ({ world }) => {
    const { namespace } = await plantStuck(world.upstream, 'shop', []);
    const { proxy, apply } = await upstreamOf(world);
    proxy.intercept(
      ({ path, query }) => path.endsWith('/shop/pods') && query.get('limit') === '1',
      async () => void (await world.upstream.patch(namespace, { metadata: { labels: KEEP } })),
    );

    expect((await apply('shop')).errors).toEqual(['Namespace shop is held by edge-sweeper.io/keep.']);
    expect(writesTo(proxy)).toEqual([]);
  });

  test('a kind that cannot be listed, and an object that the first list missed', async ({ world }) => {
    await plantStuck(world.upstream, 'shop', [{ kind: 'Secret', metadata: { name: 'unseen' } }]);
    const { proxy, apply } = await upstreamOf(world);
    const secrets = { path: /shop\/secrets$/ };

    proxy.intercept(secrets, () => failure(403), { times: 1 });
    expect((await apply('shop', ['*'])).errors.at(-1)).toContain('cannot be seen to be empty');
    proxy.intercept(secrets, async (_, forward) => ({ json: { ...(await forward()).json, items: [] } }), { times: 1 });
    const result = await apply('shop', ['*']);

    expect([result.outcome, result.notes.at(-1)]).toEqual(['incomplete', expect.stringContaining('holds secrets')]);
    expect(writesTo(proxy)).toEqual([]);
  });

  test('a namespace that takes the name while the old one is read', async ({ world }) => {
    const { upstream } = world;
    await plantStuck(upstream, 'shop', []);
    const { proxy, apply } = await upstreamOf(world);
    const replace = async () => {
      await upstream.forceFinalize('shop');
      await upstream.create({ kind: 'Namespace', metadata: { name: 'shop' } });
      await upstream.create({ kind: 'ConfigMap', metadata: { name: 'theirs', namespace: 'shop' } });
    };
    proxy.intercept({ path: /shop\/configmaps$/ }, replace, { times: 1 });

    await expect(apply('shop', ['*'])).rejects.toThrow('Namespace shop exists');
    expect(writesTo(proxy)).toEqual([]);
  });

  test('a backup that cannot be written', async ({ world }) => {
    await plantStuck(world.upstream, 'shop', [configMap('a')]);
    await sweeperOf(world).use(({ store }) => store.put('rescued', 'a file, where a folder is needed'));
    const { proxy, apply } = await upstreamOf(world);

    expect(await apply('shop')).toMatchObject({ backup: undefined, errors: [expect.stringContaining('cannot write')] });
    expect(writesTo(proxy)).toEqual([]);
  });

  test('a pause between two writes, and a ledger that becomes unreadable', async ({ world }) => {
    await plantStuck(world.upstream, 'shop', [configMap('a', 'example.com/x'), configMap('b', 'example.com/y')]);
    const { proxy, apply } = await upstreamOf(world);
    const { use } = sweeperOf(world);
    const pausing = async () => void (await use((context) => pause({ reason: 'wait', by: 'ann' }, context)));

    proxy.intercept({ method: 'DELETE' }, pausing, { times: 1 });
    expect(await apply('shop', ['*'])).toMatchObject({ outcome: 'paused', paused: { by: 'ann' }, errors: [] });
    expect(writesTo(proxy).filter(({ method }) => method !== 'DELETE')).toEqual([]);

    await use(resume);
    proxy.intercept({ method: 'PATCH' }, () => use(({ store }) => store.put('ledger.json', '{')), { times: 1 });
    expect(await apply('shop', ['*'])).toMatchObject({
      outcome: 'incomplete',
      errors: [expect.stringContaining('the ledger cannot be read')],
    });
    expect(finalizeCalls(proxy)).toEqual([]);
  });
});

test('a Pod that no node will ever confirm has its node named, by the plan and by the failure', async ({ world }) => {
  const { upstream } = world;
  const node = (name, status) => ({
    kind: 'Node',
    metadata: { name },
    status: { conditions: [{ type: 'Ready', status }] },
  });
  await upstream.createAll([node('up', 'True'), node('down', 'Unknown')]);
  const pod = (nodeName) => ({
    kind: 'Pod',
    metadata: { name: `on-${nodeName}` },
    spec: { nodeName, containers: [{ name: 'a', image: 'a' }], terminationGracePeriodSeconds: 1 },
  });
  await plantStuck(upstream, 'shop', ['up', 'down', 'lost'].map(pod));
  const { plan, apply } = await upstreamOf(world);

  expect((await plan('shop')).nodes).toEqual([
    { name: 'down', state: 'not-ready', pods: ['on-down'] },
    { name: 'lost', state: 'gone', pods: ['on-lost'] },
  ]);
  expect((await apply('shop')).errors.slice(0, 3)).toEqual([
    'Pod on-down waits for the node down, which is not ready.',
    'Pod on-lost waits for the node lost, which no longer exists.',
    'Pod on-up waits for the node up, which is ready.',
  ]);
});

test('the data of a Secret goes only on an answer, and nothing goes under a wrong clock', async ({ world }) => {
  const data = { key: btoa('hunter2') };
  const annotations = { 'kubernetes.io/service-account.name': 'a' };
  const { objects } = await plantStuck(world.upstream, 'shop', [
    { kind: 'Secret', metadata: { name: 'db' }, data },
    { kind: 'Secret', metadata: { name: 'token', annotations }, type: 'kubernetes.io/service-account-token', data },
  ]);
  const { proxy, apply } = await upstreamOf(world);
  const discard = () =>
    onServer(world, proxy.kubeconfig, (server, context) =>
      rescue(server, { namespace: 'shop', apply: true, by: 'test' }, { ...context, secrets: false }),
    );

  expect(await apply('shop')).toMatchObject({ outcome: 'incomplete', secrets: { names: ['db'], data: 'unanswered' } });
  const date = new Date(Date.now() + 3_600_000).toUTCString();
  proxy.intercept({ path: /^\/api$/ }, () => ({ json: {}, headers: { date } }), { times: 1 });
  await expect(discard()).rejects.toThrow(/clock is 1h behind.*Nothing was changed/);
  expect(writesTo(proxy)).toEqual([]);

  const discarded = await discard();
  expect([discarded.outcome, await standing(world.upstream, objects)]).toEqual(['complete', []]);
  expect(JSON.stringify(await savedBy(world, discarded))).not.toContain(data.key);
});
