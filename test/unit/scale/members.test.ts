import { expect, test } from 'vitest';
import { MAX_MEMBERS } from '../../../core/engine/members.ts';
import { MEMBERS_AT_ONCE } from '../../../core/engine/observe/fleet.ts';
import { sweep } from '../../../core/engine/sweep.ts';
import { CONNECTIONS } from '../../../core/kube/client.ts';
import { requestTo, smallFleet, syntheticFleet } from '../../support/synthetic.ts';

test.each([false, true])(
  'ten times the members take ten times the requests, and a bounded number of sockets (direct: %s)',
  async (direct) => {
    const sweepOf = async (members) => {
      const fleet = await syntheticFleet({ projects: 1, members }, { direct });
      const report = await fleet.sweep();
      expect(report).toMatchObject({ outcome: 'complete', errors: [], totals: { objects: 10 * (members + 1) } });
      return fleet.counts;
    };
    const [few, many] = [await sweepOf(15), await sweepOf(150)];

    expect(many.requests).toBeLessThanOrEqual(10 * few.requests);
    expect(many.bytes).toBeLessThanOrEqual(10.1 * few.bytes);
    expect(many.mostSockets).toBeLessThanOrEqual(CONNECTIONS.allMembers + CONNECTIONS.main);
  },
);

test('the last look reads the hub with the last members, so that it is fresh however long they take', async () => {
  const lists: string[] = [];
  const stop = new AbortController();
  const onRequest = ({ server, path }) => {
    if (!path.includes('/api/v1/secrets')) return undefined;
    if (server === 'hub' && lists.includes('hub')) stop.abort();
    lists.push(server);
  };
  const edit = (objects, { server, kind }) => (server.startsWith('edge-') || kind === 'Work' ? [] : objects);
  const members = MEMBERS_AT_ONCE.asked + 4;
  const fleet = await syntheticFleet({ ...smallFleet(members, edit), projects: 2 }, { onRequest });
  await fleet.use((context) => sweep(requestTo(true), { ...context, signal: stop.signal }));

  const afterSurvey = lists.slice(members + 1);
  expect(afterSurvey.indexOf('hub')).toBeGreaterThanOrEqual(4);
});

test('past the limit no member is asked, and the hub is still judged', async () => {
  const asked = new Set();
  const fleet = await syntheticFleet(
    { projects: 1, members: MAX_MEMBERS + 1, edit: (objects, { kind }) => (kind === 'Work' ? [] : objects) },
    { onRequest: ({ server }) => void asked.add(server) },
  );

  expect(await fleet.sweep()).toMatchObject({
    outcome: 'incomplete',
    errors: [{ cause: 'member', message: expect.stringContaining('there are 2001, and a sweep reads at most 2000') }],
    totals: { objects: 10, live: 4 },
  });
  expect([...asked].sort()).toEqual(['hub', 'milo']);
});

test('members behind the proxy share the rate of the hub', async () => {
  const times: number[] = [];
  const onRequest = ({ server, at }) => void (server !== 'milo' && times.push(at));
  const fleet = await syntheticFleet({ projects: 1, members: 18 }, { onRequest, hubQps: 150 });

  expect((await fleet.sweep()).outcome).toBe('complete');

  // One second's requests may go at once. A slow machine only makes the rest take longer.
  const beyondBurst = times.length - 150;
  expect(beyondBurst).toBeGreaterThan(50);
  expect(times.at(-1) - times[0]).toBeGreaterThan((0.8 * beyondBurst * 1000) / 150);
});
