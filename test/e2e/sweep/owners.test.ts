import { expect } from 'vitest';
import { marksOf, referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, HOUR, namesOf, plantOrphan, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const child = (kind, name, mirror, owners, marks = {}) => ({
  kind,
  metadata: { name, namespace: mirror.edgeNamespace, ownerReferences: owners.map(referenceTo), ...marks },
});

test('a tree whose owner is gone goes, dependents first, each delete guarded', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);

  const report = await sweeperOf(world).apply();

  expect(findingsOf(report)).toEqual(['shop stranded owner-gone removed']);
  expect(await standing(world.hub, [...gone.tree, ...alive.all])).toEqual(namesOf(alive.all));
  expect(writesTo(world.karmada).map(({ body }) => JSON.parse(body))).toMatchObject(
    gone.tree.toReversed().map(({ metadata: { uid, resourceVersion } }) => ({
      propagationPolicy: 'Background',
      preconditions: { uid, resourceVersion },
    })),
  );
});

test('an owner of the core group, whose mark is the empty string, is judged too', async ({ world }) => {
  await world.factory.plant('shop', { kind: 'ConfigMap', name: 'kept' });
  await world.factory.deleteOwner((await world.factory.plant('shop', { kind: 'ConfigMap', name: 'dropped' })).owner);

  expect(findingsOf(await sweeperOf(world).apply())).toEqual(['shop stranded owner-gone removed']);
});

test('a re-created owner keeps the Gateway that it adopted under the first anchor', async ({ world }) => {
  await plantOrphan(world);
  await world.factory.plant('shop', { name: 'dropped' });

  expect(findingsOf(await sweeperOf(world).apply())).toEqual([]);
});

test('a terminating owner keeps its tree, and after an hour is reported with its finalizers', async ({ world }) => {
  const { owner } = await world.factory.plant('shop', { finalizers: ['example.com/cleanup'] });
  await world.factory.deleteOwner(owner);
  const sweeper = sweeperOf(world);

  expect(findingsOf(await sweeper.apply())).toEqual([]);
  sweeper.advance(1.1 * HOUR);
  const report = await sweeper.apply();

  expect(findingsOf(report)).toEqual(['shop live upstream-stuck none']);
  expect(report.findings[0].notes[0]).toContain('example.com/cleanup');
  expect(writesTo(world.karmada)).toEqual([]);
});

test('a dependent goes only when all its owners go', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);
  const shared = await world.hub.create(child('Secret', 'shared', gone, [gone.anchor, alive.anchor]));

  await sweeperOf(world).apply();

  expect(await standing(world.hub, [...gone.tree, shared])).toEqual(['Secret/shared']);
});

test('stranded trees that share an object are one unit', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const second = await world.factory.plant('shop', { name: 'second' });
  await world.factory.deleteOwner(second.owner);
  const shared = await world.hub.create(child('Secret', 'shared', gone, [gone.anchor, second.anchor]));

  const { findings } = await sweeperOf(world).apply();

  expect(findings).toMatchObject([{ action: 'removed', alsoKeys: [expect.any(String)] }]);
  expect(findings[0].objects).toHaveLength(7);
  expect(await standing(world.hub, [...gone.tree, ...second.tree, shared])).toEqual([]);
});

test('a child with stale marks, or a copy of its parent’s, follows its owners', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);
  const stale = await world.hub.create(child('Secret', 'stale', alive, [alive.object], marksOf(gone.owner)));
  const copy = await world.hub.create(child('Secret', 'copy', gone, [gone.object], marksOf(gone.owner)));

  expect(findingsOf(await sweeperOf(world).apply())).toEqual(['shop stranded owner-gone removed']);
  expect(await standing(world.hub, [stale, copy])).toEqual(['Secret/stale']);
});

test('a whole tree stays if one of its objects names a live owner', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);
  await world.hub.create(child('Secret', 'repointed', gone, [gone.anchor], marksOf(alive.owner)));

  expect(findingsOf(await sweeperOf(world).apply())).toEqual([]);
  expect(writesTo(world.karmada)).toEqual([]);
});

test('a tree stays if it owns an anchor that is live or nobody’s, which the garbage collector would take', async ({
  world,
}) => {
  const { alive, gone } = await plantOrphan(world);
  const sweeper = sweeperOf(world);
  await world.hub.patch(alive.anchor, { metadata: { ownerReferences: [referenceTo(gone.object)] } });

  expect(findingsOf(await sweeper.apply())).toEqual([]);
  await world.hub.patch(alive.anchor, { metadata: marksOf({ ...gone.owner, project: 'other' }) });
  await world.factory.deleteOwner(alive.owner);
  expect(findingsOf(await sweeper.apply())).toEqual(['shop unattributed marks-disagree none']);
  expect(writesTo(world.karmada)).toEqual([]);
});

test('an ownerless object is judged alone with all five marks, and never with fewer', async ({ world }) => {
  const mirror = await world.factory.plant('shop');
  const absent = { ...mirror.owner, name: 'absent' };
  const objects = await world.hub.createAll([
    child('Secret', 'five', mirror, [], marksOf(absent)),
    child('Secret', 'five-live', mirror, [], marksOf(mirror.owner)),
    child('Secret', 'no-group', mirror, [], marksOf({ ...absent, group: undefined })),
    child('Secret', 'no-namespace', mirror, [], marksOf({ ...absent, namespace: undefined })),
    child('Secret', 'written-back', mirror, [], marksOf({ project: 'shop', namespace: 'default' })),
    child('Secret', 'unmarked', mirror, []),
  ]);

  await sweeperOf(world).apply();

  expect(await standing(world.hub, objects)).toEqual(namesOf(objects.slice(1)));
});

test('an object whose marks name another project than its namespace’s is left', async ({ world }) => {
  const mirror = await world.factory.plant('shop');
  await world.hub.create(child('Secret', 'odd', mirror, [], marksOf({ ...mirror.owner, project: 'b', name: 'x' })));

  expect(findingsOf(await sweeperOf(world).apply())).toEqual(['shop unattributed marks-disagree none']);
});

test('an object with an owner outside its namespace stays, with the marks of one that is gone', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const owners = [await world.hub.get({ kind: 'Cluster', name: 'm1' })];
  const objects = await world.hub.createAll([
    child('Secret', 'alone', gone, owners, marksOf(gone.owner)),
    child('Secret', 'both', gone, [...owners, gone.anchor]),
  ]);

  await sweeperOf(world).apply();

  expect(await standing(world.hub, [...gone.tree, ...objects])).toEqual(namesOf(objects));
});
