import { expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { pause, resume } from '../../../core/operations/controls/pause.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { listRuns } from '../../../core/store/reports.ts';
import { proxied, skewClock } from '../../support/faults.ts';
import { test } from '../../support/sandbox.ts';
import { DAY, findingsOf, HOUR, MINUTE, namesOf, plantOrphan, standing } from '../../support/sweeper.ts';

/** A sweeper for which `pass` lets time go by. With `skewed`, its clock is wrong, and the hub's replies show that. */
async function withHubClock(world, config = {}) {
  const { hub, sweeper } = await proxied(world, config);
  /** As a release without the clock check would act. */
  const misdated = (skew, act) => {
    sweeper.advance(skew);
    return act().finally(() => sweeper.advance(-skew));
  };
  return {
    ...sweeper,
    pass: sweeper.advance,
    misdated,
    skewed: (skew, act) => {
      const { remove } = skewClock(hub, skew);
      return misdated(skew, act).finally(remove);
    },
    saved: () => sweeper.use(async ({ store }) => (await store.list('backups/')).map((key) => key.split('/')[1])),
    runs: () => sweeper.use(async ({ store }) => (await listRuns(store, 99)).map(({ runId }) => runId)),
  };
}

test('backups expire only in a run that applies and is not paused, and only by the hub’s clock too', async ({
  world,
}) => {
  await plantOrphan(world);
  const sweeper = await withHubClock(world);
  const { runId } = await sweeper.apply();
  const planned = await sweeper.plan();
  await sweeper.skewed(31 * DAY, sweeper.apply);
  sweeper.pass(29 * DAY);
  await sweeper.apply();
  expect(await sweeper.saved()).toEqual([runId]);

  sweeper.pass(2 * DAY);
  await sweeper.use((context) => pause({ reason: 'incident', by: 'test' }, context));
  await sweeper.apply();
  expect(await sweeper.runs()).toContain(planned.runId);
  await sweeper.use(resume);
  await sweeper.plan();
  expect(await sweeper.saved()).toEqual([runId]);
  expect((await sweeper.runs()).filter((each) => [runId, planned.runId].includes(each))).toEqual([runId]);

  await sweeper.apply();
  await expect(sweeper.use((context) => restore({ runId, apply: false }, context))).rejects.toThrow('expired');
});

test('a removal that stays blocked keeps its first backup for the whole retention after it ends', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.hub.patch(gone.dnsEndpoint, { metadata: { finalizers: ['example.com/slow'] } });
  const sweeper = await withHubClock(world);
  const first = await sweeper.apply();
  sweeper.pass(40 * DAY);
  expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone blocked']);
  await world.hub.patch(gone.dnsEndpoint, { metadata: { finalizers: null } });
  sweeper.pass(40 * DAY);
  expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone removed']);
  sweeper.pass(29 * DAY);
  await sweeper.apply();

  await sweeper.use((context) => restore({ units: [first.findings[0].key], apply: true }, context));
  expect(await standing(world.hub, gone.tree)).toEqual(namesOf(gone.tree));

  sweeper.pass(2 * DAY);
  await sweeper.apply();
  expect(await sweeper.saved()).toEqual([]);
  expect(await sweeper.use(({ store }) => store.get('retention.json'))).toMatchObject({
    body: expect.stringContaining('{}'),
  });
});

test('a sighting, an approval or a charge from the future is not trusted', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const sweeper = await withHubClock(world, { grace: '30m', limits: { maxObjects: 3 } });
  const orphan = async (name) => world.factory.deleteOwner((await world.factory.plant('shop', { name })).owner);
  const actionsOf = ({ outcome, findings }) => [outcome, ...findings.map(({ action }) => action)].join(' ');
  await sweeper.misdated(31 * DAY, sweeper.plan);
  expect(actionsOf(await sweeper.apply())).toBe('complete waiting');
  sweeper.pass(31 * MINUTE);
  expect(actionsOf(await sweeper.plan())).toBe('complete due');

  await sweeper.misdated(31 * DAY, sweeper.apply);
  expect(await standing(world.hub, gone.tree)).toEqual([]);
  await orphan('second');
  await sweeper.plan();
  sweeper.pass(31 * MINUTE);
  const { runId } = await sweeper.misdated(31 * DAY, sweeper.plan);
  await sweeper.misdated(31 * DAY, () => sweeper.use((context) => approve({ runId, by: 'test' }, context)));
  expect(actionsOf(await sweeper.apply())).toBe('halted due');

  sweeper.pass(HOUR / 2);
  expect(actionsOf(await sweeper.apply())).toBe('complete removed');
});
