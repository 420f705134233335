import { expect } from 'vitest';
import { bindingOf, workOf } from '../../../sandbox/karmada/shapes.ts';
import { before, KEEP, proxied, savedBy } from '../../support/faults.ts';
import { test } from '../../support/sandbox.ts';
import { HOUR, namesOf, plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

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

test('a binding stays if its object is made again after the backup, although it names no owner', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { metadata, ...manifest } = bindingOf(gone.object, ['m1']);
  const binding = await world.hub.create({ ...manifest, metadata: { ...metadata, ownerReferences: [] } });
  await world.karmada.propagate([gone.namespace, gone.object], { members: ['m1'] });
  for (const object of [gone.dnsEndpoint, gone.object]) await world.hub.delete(object);
  const { hub, sweeper } = await proxied(world, VIA_KARMADA);
  const { name, namespace } = gone.object.metadata;
  const remake = () => world.hub.create({ ...gone.object, metadata: { name, namespace } });
  // The anchor is a unit of its own now, and its hold leaves only the Gateway's copy to go.
  await world.hub.patch(gone.anchor, { metadata: KEEP });

  await sweeper.apply({}, ({ store }) => ({
    store: {
      ...store,
      put: (key, body) => store.put(key, body).then(async () => void (key.startsWith('backups/') && (await remake()))),
    },
  }));

  expect(await savedBy(sweeper)).toContain('ResourceBinding/dropped-gateway');
  expect([await standing(world.hub, [binding]), writesTo(hub)]).toEqual([namesOf([binding]), []]);
});

test('a unit is not removed while its Work is left, and a Work that is stuck is named', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { works } = await world.karmada.propagate([gone.namespace, gone.object], { members: ['m1'], binding: false });
  await world.members.m1.delete(gone.object);
  const sweeper = sweeperOf(world, VIA_KARMADA);
  const work = works.at(-1).metadata.name;

  const [first] = (await sweeper.apply()).findings;
  sweeper.advance(2 * HOUR);
  const [later] = (await sweeper.apply()).findings;
  await world.karmada.reconcile();
  const [last] = (await sweeper.apply()).findings;

  expect([first, later, last].map((finding) => finding?.action)).toEqual(['removing', 'blocked', 'removed']);
  expect(later.notes).toContain(`Work ${work} is terminating, kept by karmada.io/execution-controller.`);
});
