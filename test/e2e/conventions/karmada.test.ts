import { expect } from 'vitest';
import { restore } from '../../../core/operations/restore/restore.ts';
import { crdOf } from '../../../sandbox/crds.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, put } from './planting.ts';

const CONFIG = {
  conventions: [{ use: 'karmada', remove: 'auto' }],
  members: { via: 'karmada' },
  limits: { maxPercent: 100 },
};

/** Hub objects, each propagated as `options` say. */
async function propagated({ hub, karmada }, addresses, options = {}) {
  const objects = [];
  for (const address of addresses) objects.push(await put(hub, address));
  return { objects, ...(await karmada.propagate(objects, options)) };
}

const deleteAll = (hub, { objects }, policy?) => Promise.all(objects.map((object) => hub.delete(object, policy)));

test('copies without a Work go, and those that are wanted, preserved or of another hub stay', async ({ world }) => {
  const { hub, members } = world;
  const { m1 } = members;
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const untracked = await propagated(world, ['ConfigMap shop/gone', 'ClusterRole gone'], { work: false });
  const wanted = await propagated(world, ['ConfigMap shop/wanted'], { work: false, members: ['m1'] });
  const quota = await propagated(world, ['ConfigMap shop/without-object'], { binding: false });
  await Promise.all([deleteAll(hub, untracked), deleteAll(hub, quota)]);
  await Promise.all(quota.works.map((work) => hub.patch(work, { metadata: { annotations: null } })));
  const labels = { 'karmada.io/managed': 'true' };
  const annotations = { 'work.karmada.io/namespace': 'karmada-es-other', 'work.karmada.io/name': 'x' };
  const others = await Promise.all([
    put(m1, 'ConfigMap shop/preserved'),
    put(m1, 'ConfigMap shop/inherited', { labels }),
    put(m1, 'ConfigMap shop/of-another-hub', { labels, annotations }),
  ]);
  const staying = [...live.objects, ...quota.objects, ...others];
  const sweeper = sweeperOf(world, CONFIG);

  const report = await sweeper.apply();

  expect(await standing(m1, [...untracked.objects, ...wanted.objects, ...staying])).toEqual(
    namesOf([...wanted.objects, ...staying]),
  );
  expect(await standing(members.m2, untracked.objects)).toEqual([]);
  expect(await standing(hub, quota.works)).toEqual(namesOf(quota.works));
  expect(report.findings.filter(({ needsApproval }) => needsApproval)).toMatchObject([
    { convention: 'karmada', project: 'shop', action: 'waiting', objects: [{ cluster: 'm1', name: 'wanted' }] },
  ]);

  await approving(sweeper, report, { conventions: ['karmada'] });
  await sweeper.apply();
  expect([await standing(m1, wanted.objects), await standing(hub, wanted.objects)]).toEqual([[], ['ConfigMap/wanted']]);

  await sweeper.use((context) => restore({ apply: true, runId: report.runId }, context));
  expect(await standing(m1, untracked.objects)).toEqual(namesOf(untracked.objects));
  expect(world.milo.requests).toEqual([]);
});

test('a Work without its binding goes, as does a binding without its object, and their copies follow', async ({
  world,
}) => {
  const { hub, karmada, members } = world;
  await hub.ensure(
    crdOf({ group: 'work.karmada.io', version: 'v1alpha2', kind: 'ClusterResourceBinding', scope: 'Cluster' }),
  );
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const unbound = await propagated(world, ['ConfigMap shop/unbound', 'ClusterRole unbound'], { binding: false });
  const bound = await propagated(world, ['ClusterRole bound'], { binding: false });
  const wanted = await propagated(world, ['ConfigMap shop/wanted'], { binding: false, members: ['m1'] });
  const outlived = await propagated(world, ['ConfigMap shop/outlived']);
  const resource = { apiVersion: 'rbac.authorization.k8s.io/v1', kind: 'ClusterRole', name: 'bound' };
  const binding = await put(hub, 'ClusterResourceBinding bound-clusterrole', {}, { spec: { resource } });
  for (const work of [...unbound.works.slice(2), ...bound.works]) {
    const annotations = {
      'clusterresourcebinding.karmada.io/name': work.metadata.annotations['resourcebinding.karmada.io/name'],
      'resourcebinding.karmada.io/name': null,
      'resourcebinding.karmada.io/namespace': null,
    };
    await hub.patch(work, { metadata: { annotations } });
  }
  await hub.patch(outlived.bindings[0], { metadata: { ownerReferences: null } });
  await Promise.all([deleteAll(hub, unbound), deleteAll(hub, outlived)]);
  karmada.reconcileInBackground();

  const report = await sweeperOf(world, CONFIG).apply();

  expect(report.errors).toEqual([]);
  expect(report.findings.filter(({ needsApproval }) => needsApproval).map(({ key }) => key)).toEqual([
    `karmada-es-m1/Work/${wanted.works[0].metadata.name}`,
  ]);
  await members.m1.waitUntilGone(...unbound.objects, ...outlived.objects);
  await hub.waitUntilGone(...unbound.works, ...outlived.bindings, ...outlived.works);
  const staying = [binding, ...wanted.works, ...bound.works, ...live.works, ...live.bindings];
  expect(await standing(hub, staying)).toEqual(namesOf(staying));
  expect(await standing(members.m1, [...live.objects, ...bound.objects])).toEqual(
    namesOf([...live.objects, ...bound.objects]),
  );
});

test('a member whose copies came from another hub has no witness, though its Works have the same names', async ({
  world,
}) => {
  const { hub, members } = world;
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const gone = await propagated(world, ['ConfigMap shop/gone'], { work: false });
  await deleteAll(hub, gone);
  const annotations = { 'resourcetemplate.karmada.io/uid': crypto.randomUUID() };
  await Promise.all(live.objects.map((copy) => members.m2.patch(copy, { metadata: { annotations } })));

  const report = await sweeperOf(world, CONFIG).apply();

  expect(report).toMatchObject({
    outcome: 'halted',
    halts: [{ limit: 'witness', message: expect.stringContaining('m2') }],
  });
  expect([await standing(members.m1, gone.objects), await standing(members.m2, gone.objects)]).toEqual([
    [],
    ['ConfigMap/gone'],
  ]);
});

test('a namespace that only a member still has goes, unless something in it is live', async ({ world }) => {
  const { hub, members } = world;
  await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const gone = await propagated(world, ['Namespace gone', 'ConfigMap gone/a'], { work: false, members: ['m1'] });
  const busy = await propagated(world, ['Namespace busy'], { work: false, members: ['m1'] });
  const inside = await propagated(world, ['ConfigMap busy/live'], { members: ['m1'] });
  const shared = await propagated(world, ['Namespace shared'], { work: false, members: ['m1'] });
  const foreign = await put(members.m1, 'ConfigMap shared/of-another-hub', {
    labels: { 'karmada.io/managed': 'true' },
    annotations: { 'work.karmada.io/namespace': 'karmada-es-other', 'work.karmada.io/name': 'x' },
  });
  await Promise.all([deleteAll(hub, gone), deleteAll(hub, shared)]);
  await Promise.all([hub.forceFinalize('gone'), hub.forceFinalize('shared')]);
  const sweeper = sweeperOf(world, CONFIG);

  await sweeper.apply();

  expect(await standing(members.m1, [...gone.objects, ...busy.objects, ...inside.objects])).toEqual([
    'Namespace/busy',
    'ConfigMap/live',
  ]);
  expect(await standing(members.m1, [foreign])).toEqual(namesOf([foreign]));
});

test('maxPercent holds for each member, however much is live on the others', async ({ world }) => {
  const maps = (name, length) => Array.from({ length }, (_, index) => `ConfigMap shop/${name}-${index}`);
  await propagated(world, ['Namespace shop']);
  await propagated(world, maps('live', 6), { members: ['m2'] });
  const untracked = await propagated(world, maps('gone', 5), { work: false, members: ['m1'] });
  await deleteAll(world.hub, untracked);

  const { halts } = await sweeperOf(world, { ...CONFIG, limits: { maxPercent: 50 } }).apply();

  expect(halts).toMatchObject([{ limit: 'maxPercent', message: expect.stringContaining('m1') }]);
  expect(await standing(world.members.m1, untracked.objects)).toEqual(namesOf(untracked.objects));
});
