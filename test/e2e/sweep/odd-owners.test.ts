import { expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, standing, sweeperOf } from '../../support/sweeper.ts';

const own = ({ hub }, object, ...owners) =>
  hub.patch(object, { metadata: { ownerReferences: owners.map(referenceTo) } });

test('an anchor that its own Namespace owns is judged like any other', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);
  for (const { anchor, namespace } of [alive, gone]) await own(world, anchor, namespace);

  expect(findingsOf(await sweeperOf(world).apply())).toEqual(['shop stranded owner-gone removed']);
  expect(await standing(world.hub, [...alive.all, ...gone.tree])).toEqual(namesOf(alive.all));
});

test('a cycle of owners goes if it is stranded, unless part of it is live or something outside keeps it', async ({
  world,
}) => {
  const plant = (name) => world.factory.plant('shop', { name });
  const [alive, gone, mixed, partner, kept] = await Promise.all(
    ['alive', 'gone', 'mixed', 'partner', 'kept'].map(plant),
  );
  await own(world, gone.anchor, gone.object);
  await own(world, mixed.anchor, partner.object);
  await own(world, partner.anchor, mixed.object);
  await own(world, kept.anchor, kept.object, alive.anchor);
  for (const { owner } of [gone, mixed, kept]) await world.factory.deleteOwner(owner);

  await sweeperOf(world).apply();

  const staying = [alive, mixed, partner, kept].flatMap(({ tree }) => tree);
  expect(await standing(world.hub, [...staying, ...gone.tree])).toEqual(namesOf(staying));
});

test('a mirror that only an owner of an uninstalled kind keeps is reported, and goes once approved', async ({
  world,
}) => {
  const { alive, gone } = await plantOrphan(world);
  const stranger = {
    apiVersion: 'retired.example.com/v1',
    kind: 'Widget',
    metadata: { name: 'old', uid: crypto.randomUUID() },
  };
  for (const { object, anchor } of [alive, gone]) await own(world, object, anchor, stranger);
  const sweeper = sweeperOf(world);
  await sweeper.apply();

  const { runId, outcome, findings } = await sweeper.apply();

  expect(outcome).toBe('complete');
  expect(findings).toMatchObject([{ verdict: 'stranded', action: 'waiting', needsApproval: expect.any(String) }]);
  expect(await standing(world.hub, [gone.object, gone.dnsEndpoint])).toHaveLength(2);

  await sweeper.use((context) => approve({ runId, by: 'test', units: [findings[0].key] }, context));
  await sweeper.apply();
  expect(await standing(world.hub, [...alive.all, ...gone.tree])).toEqual(namesOf(alive.all));
});
