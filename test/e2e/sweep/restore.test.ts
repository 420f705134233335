import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { tolerate } from '../../../sandbox/admin.ts';
import { Link } from '../../../sandbox/http.ts';
import { after, before, proxied, savedBy } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const FINALIZING = { finalizers: { strip: ['kubernetes'] } };
const PASSWORD = btoa('correct horse');

const restoring = (sweeper, request) => sweeper.use((context) => restore({ apply: true, ...request }, context));
const resultsOf = ({ objects }) => objects.map(({ kind, result }) => `${kind} ${result}`).sort();

function secretIn({ edgeNamespace: namespace, anchor }) {
  const applied = JSON.stringify({ kind: 'Secret', data: { password: PASSWORD } });
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': applied };
  const metadata = { name: 'tls', namespace, annotations, ownerReferences: [referenceTo(anchor)] };
  return { kind: 'Secret', metadata, data: { password: PASSWORD } };
}

test('a round trip gives the same specs, data and owner graph, held from the next sweep', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const metadata = {
    name: 'backend',
    namespace: gone.edgeNamespace,
    ownerReferences: [gone.anchor, gone.object].map(referenceTo),
  };
  const service = await world.hub.create({ kind: 'Service', metadata, spec: { ports: [{ port: 80 }] } });
  const planted = [...gone.all, service, await world.hub.create(secretIn(gone))];
  const sweeper = sweeperOf(world, { ...FINALIZING, backup: { secrets: true } });
  const { runId } = await sweeper.apply();
  world.karmada.requests.length = 0;

  const plan = await restoring(sweeper, { runId, apply: false });
  expect(writesTo(world.karmada)).toEqual([]);
  expect((await restoring(sweeper, { runId })).objects).toEqual(plan.objects);

  const restored = await Promise.all(planted.map((object) => world.hub.get(object)));
  const shapeOf = (all) => {
    const nameOf = ({ uid }) => namesOf(all.filter((object) => object.metadata.uid === uid))[0];
    return all.map(({ spec, data, metadata }) => ({ spec, data, owners: metadata.ownerReferences?.map(nameOf) }));
  };
  expect(shapeOf(restored)).toEqual(shapeOf(planted));
  expect(new Set((await restoring(sweeper, { runId })).objects.map(({ result }) => result))).toEqual(
    new Set(['present']),
  );
  expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone held']);
});

test('by default no Secret data is stored, not from annotations or Works either, and no Secret comes back empty', async ({
  world,
}) => {
  const { gone } = await plantOrphan(world);
  const secret = await world.hub.create(secretIn(gone));
  const { works } = await world.karmada.propagate([gone.namespace, secret]);
  const plaintext = [{ path: '/data/password', operator: 'replace', value: PASSWORD }];
  const overrides = JSON.stringify({ appliedItems: [{ policyName: 'regional', overriders: { plaintext } }] });
  const annotations = { 'policy.karmada.io/applied-cluster-overrides': overrides };
  for (const work of works.filter(({ spec }) => spec.workload.manifests[0].kind === 'Secret')) {
    await world.hub.patch(work, { metadata: { annotations } });
  }
  const sweeper = sweeperOf(world, { members: { via: 'karmada' } });
  const { runId } = await sweeper.apply();

  const files = readdirSync(join(world.directory, 'state'), { recursive: true, withFileTypes: true });
  const stored = files
    .filter((file) => file.isFile())
    .map((file) => readFileSync(join(file.parentPath, file.name), 'utf8'));
  expect(stored.join()).toContain('"workload"');
  expect(stored.join()).not.toContain(PASSWORD);

  const { objects } = await restoring(sweeper, { runId });
  expect(objects.filter(({ result }) => result !== 'created')).toMatchObject([
    { kind: 'Secret', result: 'skipped', why: expect.stringContaining('backup.secrets') },
  ]);
  expect(await standing(world.hub, [...gone.tree, secret])).toEqual(namesOf(gone.tree));
});

test('a project’s backups are merged across runs', async ({ world }) => {
  await world.factory.plant('other');
  const { alive, gone } = await plantOrphan(world);
  const sweeper = sweeperOf(world, FINALIZING);
  await sweeper.apply();
  await world.factory.purgeProject('shop');
  await sweeper.apply();

  expect((await restoring(sweeper, { projects: ['shop'] })).runs).toHaveLength(2);
  expect(await standing(world.hub, [...alive.all, ...gone.tree])).toEqual(namesOf([...alive.all, ...gone.tree]));
});

test('straight after a sweep, it waits for Kubernetes to finish with the namespace', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const sweeper = sweeperOf(world, {}, { haste: 1 });
  const { runId } = await sweeper.apply();
  const plan = await restoring(sweeper, { runId, apply: false });

  expect(await restoring(sweeper, { runId })).toEqual({
    ...plan,
    mode: 'apply',
    kept: [expect.objectContaining({ cluster: 'hub' })],
  });
  expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
});

test('the run that finished a removal restores all of it, or says that the first backup is gone', async ({ world }) => {
  const { gone } = await plantPurged(world);
  await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/slow'] } });
  const sweeper = sweeperOf(world);
  const first = await sweeper.apply();
  const { runId } = await sweeper.apply({ projects: ['gone'], force: true });

  expect((await restoring(sweeper, { runId })).damaged).toEqual([]);

  expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  writeFileSync(join(world.directory, 'state/backups', runId, 'other_1.json'), '{');
  expect((await restoring(sweeper, { units: [gone.edgeNamespace] })).damaged).toEqual([]);
  rmSync(join(world.directory, 'state/backups', runId, 'other_1.json'));
  rmSync(join(world.directory, 'state/backups', first.runId), { recursive: true });
  for (const request of [{ runId }, { projects: ['gone'] }, { units: [gone.edgeNamespace] }]) {
    expect((await restoring(sweeper, request)).damaged).toEqual([expect.stringContaining(first.runId)]);
  }
});

test('what a controller made anew during the removal does not come back in place of the original', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const state = { kind: 'ConfigMap', metadata: { name: 'state', namespace: gone.edgeNamespace } };
  await world.hub.create({ ...state, data: { age: 'original' } });
  const { hub, sweeper } = await proxied(world, FINALIZING);
  after(hub, { method: 'DELETE', path: '/configmaps/state' }, () =>
    world.hub.create({ ...state, data: { age: 'new' } }),
  );
  const { runId } = await sweeper.apply();
  expect((await savedBy(sweeper)).filter((name) => name === 'ConfigMap/state')).toHaveLength(2);

  await restoring(sweeper, { runId });

  expect((await world.hub.get(state)).data).toEqual({ age: 'original' });
});

test('it overwrites nothing', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const sweeper = sweeperOf(world);
  const { runId } = await sweeper.apply();
  const metadata = { name: 'dropped', namespace: gone.edgeNamespace };
  const newer = await world.hub.create({ kind: 'Gateway', metadata, spec: { gatewayClassName: 'new' } });

  expect(resultsOf(await restoring(sweeper, { runId }))).toContain('Gateway skipped');
  expect(await world.hub.get(newer)).toEqual(newer);
});

test('a Pod follows its ServiceAccount, and one that a controller creates first counts as present', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const account = { kind: 'ServiceAccount', metadata: { name: 'default', namespace: gone.edgeNamespace } };
  const spec = { serviceAccountName: 'default', containers: [{ name: 'app', image: 'app' }] };
  await world.hub.createAll([account, { kind: 'Pod', metadata: account.metadata, spec }]);
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const { runId } = await sweeper.apply();
  // As the namespace controller would, since a sweep leaves this account to it.
  await world.hub.delete(account);
  await world.hub.forceFinalize(gone.edgeNamespace);
  const rival = before(proxy, { method: 'POST', path: '/serviceaccounts' }, () => world.hub.create(account));

  const { objects } = await restoring(sweeper, { runId });

  const results = objects.map(({ kind, result }) => `${kind} ${result}`);
  expect(results.filter((result) => /Pod|Account/.test(result))).toEqual(['ServiceAccount present', 'Pod created']);
  expect(rival.hits).toBe(1);
});

test('it writes no ownerReference that does not resolve', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const secret = await world.hub.create(secretIn(gone));
  const metadata = { name: 'derived', namespace: gone.edgeNamespace, ownerReferences: [referenceTo(secret)] };
  const derived = await world.hub.create({ kind: 'ConfigMap', metadata });
  const sweeper = sweeperOf(world);

  const { objects } = await restoring(sweeper, { runId: (await sweeper.apply()).runId });

  expect(objects.find(({ name }) => name === 'derived').why).toContain('Secret tls');
  expect((await world.hub.get(derived)).metadata.ownerReferences).toBeUndefined();
});

test('what only a member had goes back to that member', async ({ world }) => {
  const { gone } = await plantPurged(world);
  await world.karmada.propagate(gone.all, { members: ['m1'], work: false });
  for (const object of gone.tree) await world.hub.delete(object);
  await world.hub.forceFinalize(gone.edgeNamespace);
  const sweeper = sweeperOf(world, { ...FINALIZING, members: { via: 'karmada' } });

  await restoring(sweeper, { runId: (await sweeper.apply()).runId });

  expect(await standing(world.members.m1, gone.all)).toEqual(namesOf(gone.all));
  expect(await standing(world.hub, gone.all)).toEqual([]);
});

test('what was applied server-side goes back to its manager, who can drop a key and an owner again', async ({
  world,
}) => {
  const { gone } = await plantOrphan(world);
  const metadata = { name: 'applied', namespace: gone.edgeNamespace };
  const link = new Link(world.servers.hub);
  onTestFinished(() => link.close());
  const apply = (data, more = {}) =>
    link.read({
      method: 'PATCH',
      path: `/api/v1/namespaces/${metadata.namespace}/configmaps/applied`,
      query: new URLSearchParams({ fieldManager: 'gitops' }),
      headers: { authorization: `Bearer ${world.servers.hub.token}`, 'content-type': 'application/apply-patch+yaml' },
      body: Buffer.from(
        JSON.stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { ...metadata, ...more }, data }),
      ),
    });
  await apply({ changed: '1', dropped: '1' }, { ownerReferences: [referenceTo(gone.anchor)] });
  const { hub, sweeper } = await proxied(world);
  const { runId } = await sweeper.apply();
  const whyApplied = async () =>
    (await restoring(sweeper, { runId })).objects.find(({ name }) => name === 'applied').why;

  hub.intercept({ method: 'PATCH' }, () => failure(403, 'User "a" cannot patch resource "configmaps"'), { times: 1 });
  expect(await whyApplied()).toMatch(/no longer belong to gitops.*rbac hub --access restore/);
  await world.hub.delete({ kind: 'ConfigMap', ...metadata });
  expect(await whyApplied()).toBeUndefined();
  await apply({ changed: '2' });

  const after = await world.hub.get({ kind: 'ConfigMap', ...metadata });
  expect([after.data, after.metadata.ownerReferences]).toEqual([{ changed: '2' }, undefined]);
  expect(after.metadata.labels).toMatchObject({ 'edge-sweeper.io/keep': 'true' });
});

test('a member’s own object under the name of a hub object is named, and one that was saved comes back', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const { m1, m2 } = world.members;
  const own = (name) => ({
    kind: 'ConfigMap',
    metadata: { name, namespace: gone.edgeNamespace },
    data: { of: 'member' },
  });
  const [earlier, later] = await world.hub.createAll(
    ['earlier', 'later'].map((name) => ({ ...own(name), data: { of: 'hub' } })),
  );
  await world.karmada.propagate([gone.namespace, later]);
  await m1.create(own('earlier'));
  const sweeper = sweeperOf(world, { ...FINALIZING, members: { via: 'karmada' } });
  const { runId: planned, findings } = await sweeper.plan();
  await sweeper.use((context) =>
    approve({ runId: planned, by: 'test', units: findings.map(({ key }) => key) }, context),
  );
  const { runId } = await sweeper.apply();
  await world.karmada.reconcile();
  for (const cluster of [world.hub, m1, m2]) {
    for (const object of [earlier, later, gone.namespace]) await cluster.delete(object).catch(tolerate(404));
    await cluster.forceFinalize(gone.edgeNamespace);
  }
  await m2.create({ kind: 'Namespace', metadata: { name: gone.edgeNamespace } });
  await m2.create(own('later'));

  const { objects } = await restoring(sweeper, { runId });

  expect(objects.filter(({ cluster, kind }) => cluster !== 'hub' && kind === 'ConfigMap')).toMatchObject([
    { cluster: 'm1', name: 'earlier', result: 'created' },
    { cluster: 'm2', name: 'later', result: 'skipped', why: expect.stringContaining('m2 has its own ConfigMap') },
  ]);
  expect([(await m1.get(earlier)).data, (await world.hub.get(earlier)).data]).toEqual([
    { of: 'member' },
    { of: 'hub' },
  ]);
});
