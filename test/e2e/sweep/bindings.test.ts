import { expect } from 'vitest';
import { bindingOf, workOf } from '../../../sandbox/karmada/shapes.ts';
import { before, proxied } from '../../support/faults.ts';
import { test } from '../../support/sandbox.ts';
import { plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const VIA_KARMADA = { members: { via: 'karmada' } };

test('a ResourceBinding that outlives its object goes, and with it the copy that it kept serving', async ({
  world,
}) => {
  const { alive, gone } = await plantOrphan(world);
  const ownerless = async ({ object }) => {
    const { metadata, ...binding } = bindingOf(object, ['m1']);
    return world.hub.create({ ...binding, metadata: { ...metadata, ownerReferences: [] } });
  };
  const bindings = [await ownerless(alive), await ownerless(gone)];
  await world.karmada.propagate([gone.namespace, alive.object, gone.object], { members: ['m1'] });
  const sweeper = sweeperOf(world, VIA_KARMADA);

  for (const _ of [1, 2]) await sweeper.apply().then(world.karmada.reconcile);

  expect(await standing(world.hub, bindings)).toEqual(['ResourceBinding/kept-gateway']);
  expect(await standing(world.members.m1, [alive.object, gone.object])).toEqual(['Gateway/kept']);
  expect((await sweeper.apply()).totals.removing).toBe(0);
});

test('the binding of an object that was made again after the last look stays', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.karmada.propagate([gone.namespace, gone.object], { members: ['m1'], binding: false });
  for (const object of gone.tree.toReversed()) await world.hub.delete(object);
  const { hub, sweeper } = await proxied(world, VIA_KARMADA);
  const { name, namespace } = gone.object.metadata;
  const remade = before(hub, { method: 'GET', path: `/resourcebindings/${name}-gateway` }, async () => {
    const object = await world.hub.create({ ...gone.object, metadata: { name, namespace } });
    await world.hub.create(bindingOf(object, ['m1']));
  });

  const { findings } = await sweeper.apply();

  expect([remade.hits, ...writesTo(hub)]).toEqual([1]);
  expect(findings.map(({ action }) => action)).toEqual(['waiting']);
});

test('a stranded namespace’s Work goes if its ClusterResourceBinding is gone, and a live one’s stays', async ({
  world,
}) => {
  const { alive, gone } = await plantPurged(world);
  const works = [];
  for (const { namespace, edgeNamespace } of [alive, gone]) {
    const { metadata, ...work } = workOf(namespace, 'm1');
    const annotations = { 'clusterresourcebinding.karmada.io/name': `${edgeNamespace}-namespace` };
    works.push(await world.hub.create({ ...work, metadata: { ...metadata, annotations, ownerReferences: [] } }));
  }
  await world.karmada.reconcile();
  const sweeper = sweeperOf(world, VIA_KARMADA);

  await sweeper.apply();
  await world.hub.waitUntilGone(gone.namespace);
  await sweeper.apply().then(world.karmada.reconcile);

  expect(await Promise.all(works.map((work) => world.hub.exists(work)))).toEqual([true, false]);
  expect(await standing(world.members.m1, [alive.namespace, gone.namespace])).toEqual([
    `Namespace/${alive.edgeNamespace}`,
  ]);
});
