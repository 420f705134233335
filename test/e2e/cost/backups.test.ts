import { expect } from 'vitest';
import { countSweep } from '../../../bench/cost/count.ts';
import { sweepLarge } from '../../../bench/cost/large.ts';
import { blockedUnits, refuseDeletes } from '../../../bench/cost/scenes.ts';
import { range } from '../../../bench/measure.ts';
import { MOST_OBJECTS } from '../../../core/engine/unit.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { expire } from '../../../core/store/retention.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { DAY, findingsOf, plantOrphan, plantPurged, sweeperOf } from '../../support/sweeper.ts';

const backupsOf = ({ store }) => store.writes.filter((key) => key.startsWith('backups/'));

test('units whose deletes are refused are saved once', async ({ world }) => {
  expect([await blockedUnits(world, 1), await blockedUnits(world, 10)]).toEqual([
    [1, 0, 0],
    [10, 0, 0],
  ]);
});

test('a blocked unit is saved again once it or its backup differs, and the run that removes it restores it', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const sweeper = sweeperOf(world);
  const refused = async () => backupsOf(await countSweep(world, { editHub: refuseDeletes }));
  const [first] = await refused();

  await sweeper.use(({ store }) => store.delete([first]));
  expect(await refused()).toHaveLength(1);
  await world.hub.patch(gone.anchor, { data: { changed: 'yes' } });
  expect(await refused()).toHaveLength(1);
  await world.hub.delete(gone.dnsEndpoint);
  expect(await refused()).toHaveLength(1);
  expect(await refused()).toHaveLength(0);

  const report = await sweeper.apply();
  const { objects } = await sweeper.use((context) => restore({ runId: report.runId, apply: false }, context));
  expect(findingsOf(report)).toEqual(['gone stranded project-gone removed']);
  expect(objects.map(({ kind }) => kind)).toEqual(expect.arrayContaining(['Namespace', 'ConfigMap', 'Gateway']));
});

test("the retention of an earlier run's backup counts from the removal that relied on it", async ({ world }) => {
  await plantOrphan(world);
  const sweeper = sweeperOf(world);
  await countSweep(world, { editHub: refuseDeletes });
  const { runId, startedAt } = await sweeper.apply();

  const { damaged, objects } = await sweeper.use(async (context) => {
    await expire(context.store, Date.parse(startedAt) + DAY, DAY, { backups: true });
    return restore({ runId, apply: false }, context);
  });

  expect([damaged, objects.map(({ kind }) => kind)]).toEqual([[], expect.arrayContaining(['Gateway'])]);
});

test('a unit that a finalizer holds is saved once', async ({ world }) => {
  const { gone } = await plantPurged(world);
  await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/x'] } });

  const runs = [await countSweep(world), await countSweep(world), await countSweep(world)];

  expect(runs.map((run) => backupsOf(run).length)).toEqual([1, 0, 0]);
  expect(runs[2].report.findings[0].notes.join()).toContain('kept by example.com/x');
});

test('a unit that is too large for memory is saved in parts, and comes back whole from them', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const metadata = { namespace: gone.edgeNamespace, ownerReferences: [referenceTo(gone.object)] };
  const large = await world.hub.createAll(
    range(0, 36).map((index) => ({
      kind: 'ConfigMap',
      metadata: { ...metadata, name: `large-${index}` },
      data: { padding: `${index}`.padEnd(1e6, 'x') },
    })),
  );
  const hub = await world.proxy('hub');
  const returns = async () => void (await world.factory.createOwner('shop', { name: 'dropped' }));
  hub.intercept({ method: 'DELETE' }, returns, { times: 1 });

  const report = await sweeperOf(world, { hub: { kubeconfig: hub.kubeconfig } }).apply();

  expect(report.findings.map(({ recovery }) => recovery)).toEqual(['recovered']);
  const back = await Promise.all(large.map((object) => world.hub.get(object)));
  const isNewAndWhole = ({ metadata: { uid }, data }, index) =>
    uid !== large[index].metadata.uid && data.padding === large[index].data.padding;
  expect(back.filter(isNewAndWhole).length).toBe(36);
});

test.for([
  ['Secrets', { count: 110, kind: 'Secret', invent: 'data' }, 'over 100 MB of Secrets'],
  ['objects', { count: MOST_OBJECTS, invent: 'objects' }, 'the most for one unit is 50000'],
])('a unit with too many %s is held alone, under a cap on memory', async ([, size, note], { world }) => {
  const { large, neighbour, megabytes } = await sweepLarge(world, size);

  expect(large).toMatchObject({ action: 'held', notes: [expect.stringContaining(note)] });
  expect(neighbour.action).toBe('removed');
  expect(megabytes).toBeLessThan(512);
});
