import { expect } from 'vitest';
import { summarizeLeaks } from '../../../core/operations/leaks.ts';
import { KEEP, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { DAY, HOUR } from '../../support/sweeper.ts';

const rowsOf = (groups) =>
  groups.map(({ name, found, removed, cleared, left }) => [name, found, removed, cleared, left]);

test('a leftover counts once, however many runs see it or miss it, and outlasts their reports', async ({ world }) => {
  const { factory } = world;
  const [, , orphan, byHand, kept] = await factory.plantAll(['alive', 'gone', 'orphan', 'by-hand', 'kept']);
  await world.hub.patch(kept.object, { metadata: KEEP });
  await factory.purgeProject('gone');
  for (const { owner } of [orphan, byHand, kept]) await factory.deleteOwner(owner);
  const { sweeper, upstream } = await proxied(world, { backup: { retention: '1s' } });
  const leaks = () =>
    sweeper.use(({ store, clock }) => {
      const now = clock.now() + 1;
      return summarizeLeaks(store, { since: now - 30 * DAY, until: now }, now);
    });
  // The hub's clock must agree before anything expires, so these runs are dated before today.
  sweeper.advance(-DAY);

  const first = await sweeper.plan();
  await sweeper.plan({ projects: ['orphan'] });
  const outage = upstream.intercept({ path: '/control-plane/' }, () => failure(403));
  expect((await sweeper.plan()).totals.unknown).toBeGreaterThan(0);
  outage.remove();
  expect((await leaks()).totals).toMatchObject({ found: 4, cleared: 0, left: 4, staySeconds: null });

  for (const object of byHand.tree.toReversed()) await world.hub.delete(object);
  sweeper.advance(2 * HOUR);
  await sweeper.apply();
  await sweeper.plan();
  await sweeper.apply();

  expect(await sweeper.use(({ store }) => store.get(`runs/${first.runId}.json`))).toBeUndefined();
  const { totals, runs, conventions, kinds, reasons, oldest, totalsOnly } = await leaks();
  expect(totals).toMatchObject({ found: 4, removed: 2, cleared: 1, left: 1, projects: 4 });
  expect(Math.floor(totals.staySeconds.median / 3600)).toBe(2);
  expect([runs.complete, runs.incomplete, totalsOnly.runs]).toEqual([5, 1, 0]);
  expect(rowsOf(conventions)).toEqual([['datum', 4, 2, 1, 1]]);
  expect(rowsOf(reasons)).toEqual([
    ['owner-gone', 3, 1, 1, 1],
    ['project-gone', 1, 1, 0, 0],
  ]);
  expect(rowsOf(kinds)).toEqual([
    ['DNSEndpoint', 4, 2, 1, 1],
    ['Gateway', 4, 2, 1, 1],
    ['Namespace', 1, 1, 0, 0],
  ]);
  expect(oldest).toMatchObject([{ project: 'kept', reason: 'owner-gone' }]);

  await sweeper.use(({ store }) => store.put('leaks/open.json', '{'));
  expect((await sweeper.plan()).errors).toMatchObject([
    { cause: 'store', message: expect.stringMatching(/history of leaks.*leaks\/open\.json is not valid JSON/) },
  ]);
});
