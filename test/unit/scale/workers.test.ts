import { describe, expect, test } from 'vitest';
import { closeLostRuns } from '../../../core/operations/workflow/close.ts';
import { parseMessage } from '../../../core/operations/workflow/message.ts';
import { STEPS } from '../../../core/operations/workflow/steps.ts';
import { StoredWorkspace } from '../../../core/operations/workflow/stored-workspace.ts';
import { dispatch, MAX_TURNS, performMessage, widthOf } from '../../../core/operations/workflow/worker.ts';
import { readLedger } from '../../../core/store/ledger.ts';
import { loadReport } from '../../../core/store/reports.ts';
import { signalFor } from '../../../lambda/workers/work.ts';
import { PURGED, requestTo, smallFleet, syntheticFleet } from '../../support/synthetic.ts';

const UNCAPPED = { hub: 0, sources: [0], members: [] };
const MINUTE = 60_000;

/** A run whose messages the test delivers. */
async function startRun(fleet, workers, apply = true, plan = undefined) {
  const state = { queue: [], delivered: [], shares: [], reports: [], ahead: 0, limit: new AbortController() };
  const clock = { now: () => Date.now() + state.ahead, sleep: async () => {} };
  const announce = async (report) => void state.reports.push(report);
  const send = async (messages) => void state.queue.push(...messages);
  const store = await fleet.use(async (context) => context.store);
  const options = { width: widthOf(workers, UNCAPPED), time: 10 * MINUTE, send };
  const { runId } = await fleet.use((context) =>
    dispatch({ ...requestTo(apply), plan }, { ...context, clock }, options),
  );

  async function deliver(message, attempt = '1') {
    state.limit = new AbortController();
    state.delivered.push(message);
    const connected = (share, _, use) => {
      state.shares.push(`${message.step} ${share}`);
      return fleet.use((context) => use({ ...context, clock, signal: state.limit.signal }));
    };
    await send(await performMessage(message, attempt, { store, connected, announce }));
  }
  async function drain(until = undefined) {
    while (state.queue.length > 0 && state.queue.at(-1).step !== until) await deliver(state.queue.pop());
  }
  const nextSweep = () => fleet.use((context) => closeLostRuns({ ...context, clock }, announce, expect.unreachable));
  return Object.assign(state, { runId, store, deliver, drain, nextSweep, space: new StoredWorkspace(store, runId) });
}

const gist = ({ outcome, totals, errors, findings }) => ({
  ...{ outcome, totals, errors },
  findings: findings.map(({ key, action, objects }) => [key, action, objects.map(({ uid }) => uid).sort()]),
});

test('workers send the requests that one process sends, and give its report', async () => {
  const shape = smallFleet(5);
  const [alone, shared] = [await syntheticFleet(shape), await syntheticFleet(shape)];
  const expected = await alone.sweep();
  const run = await startRun(shared, 50, false);
  await run.drain();

  expect(run.reports.map(gist)).toEqual([gist(expected)]);
  // Each process that judges asks what upstream serves.
  expect(shared.counts.requests - alone.counts.requests).toBeLessThanOrEqual(2 * 2);
  expect(run.shares).toEqual([
    ...['read 1', 'read 1', 'read-last 1', 'sort 1'],
    ...Array(3).fill('judge 3'),
    ...['plan 1', 'report 1'],
  ]);
  expect(await run.store.list('tasks/')).toEqual([]);
});

test('workers keep to a plan, also for what a unit gains after they have planned, and tell hostnames', async () => {
  const [later, grown] = [2, 3];
  const state = { purged: [PURGED, grown], hasGrown: false };
  const spec = { listeners: [{ hostname: 'shop.example' }] };
  const fleet = await syntheticFleet(
    smallFleet(1, (objects, { server, index, kind }) => {
      if (server === 'milo') return state.purged.includes(index) ? [] : objects;
      if (kind === 'Gateway') return objects.map((object) => ({ ...object, spec }));
      const gains = state.hasGrown && server === 'hub' && index === grown && kind === 'Secret';
      return gains ? [...objects, { metadata: { ...objects[0].metadata, name: 'new', uid: 'new' } }] : objects;
    }),
  );
  const { runId } = await fleet.sweep();
  state.purged.push(later);

  const run = await startRun(fleet, 3, true, runId);
  await run.drain('remove');
  state.hasGrown = true;
  await run.drain();

  expect(run.reports[0].findings.map(({ hostnames, unreviewed, notes }) => [hostnames, unreviewed && notes])).toEqual([
    [['shop.example'], undefined],
    [['shop.example'], [`Run ${runId} did not find it stranded.`]],
    [['shop.example'], [`Since run ${runId} it has gained Secret new.`]],
  ]);
  expect(new Set(fleet.deleted.values())).toEqual(new Set([PURGED]));
});

test('a message that comes again late sends nothing that has arrived already', async () => {
  const run = await startRun(await syntheticFleet(smallFleet()), 3, false);
  await run.drain('report');
  const late = run.delivered.filter(({ step }) => step !== 'plan');
  run.queue.length = 0;
  for (const message of late) await run.deliver(message, '2');
  expect([late.length > 5, run.queue]).toEqual([true, []]);
});

test('a cap is split only into parts that each fill a process', () => {
  expect(widthOf(50, { hub: 100, sources: [50], members: [] })).toEqual({ hub: 1, members: 50, judge: 1, remove: 1 });
  expect(widthOf(50, { hub: 0, sources: [2000], members: [1000] })).toEqual({
    hub: 50,
    members: 50,
    judge: 4,
    remove: 2,
  });
  expect(widthOf(3, UNCAPPED)).toEqual({ hub: 3, members: 3, judge: 3, remove: 3 });
});

describe('a survey that is cut short', () => {
  /** Ends the first worker's time once it has stored a part and is still reading the last member. */
  async function cutShort() {
    const lists = [];
    const fleet = await syntheticFleet(smallFleet(5), {
      onRequest({ server, path }) {
        lists.push(`${server} ${path}`);
        return server === 'edge-4' && path.includes('secrets') && isSlow ? new Promise(() => {}) : undefined;
      },
    });
    let isSlow = true;
    const run = await startRun(fleet, 1);
    const delivery = run.deliver(run.queue.pop());
    const { parts } = await run.space.require('outline');
    await expect
      .poll(() => run.space.undone('read', [...parts.keys()]), { timeout: 60_000 })
      .toEqual([parts.length - 1]);
    run.limit.abort();
    await delivery;
    isSlow = false;
    lists.length = 0;
    return { fleet, run, lists };
  }

  test('carries on in the next invocation with the parts that are left, and the removal looks again', async () => {
    const { fleet, run, lists } = await cutShort();
    expect(run.queue).toMatchObject([{ step: 'read', turn: 1 }]);
    await run.drain('read-last');
    expect(new Set(lists.map((list) => list.split(' ')[0]))).toEqual(new Set(['edge-4']));

    await run.drain('remove');
    lists.length = 0;
    await run.drain();
    expect(lists).toContain('edge-0 /api/v1/secrets?limit=2000');
    expect(run.reports).toMatchObject([{ outcome: 'complete', totals: { objects: 540, stranded: 1 } }]);
    expect([...fleet.deleted.values()]).toEqual(Array(11).fill(PURGED));
  });

  test("is not used once its run's time is over", async () => {
    const { fleet, run } = await cutShort();
    run.ahead = 10 * MINUTE;
    await run.drain();

    expect(run.reports).toMatchObject([{ outcome: 'incomplete', errors: [{ cause: 'stopped' }], findings: [] }]);
    expect(fleet.deleted.size).toBe(0);
  });
});

test("no chain of invocations reaches Lambda's 16", () => {
  expect(['schedule', ...STEPS, 'report'].length + MAX_TURNS).toBeLessThan(16);
});

test('a removal that was begun twice gives back no share of the limits', async () => {
  const chargesAfter = async (attempts) => {
    const run = await startRun(await syntheticFleet(smallFleet()), 2);
    await run.drain('remove');
    const [{ record }] = (await run.space.require('plan/0')).orders;
    const outcome = { id: record.id, action: 'waiting', notes: [], touched: false };
    for (const attempt of attempts) expect(await run.space.claim(run.queue[0], attempt)).toBe(true);
    expect(await run.space.claim(run.queue[0], '1')).toBe(false);
    await run.space.write('remove/0', { outcomes: [outcome], gaps: [], problems: [] });
    await run.drain();
    return (await readLedger(run.store)).reservations.length;
  };
  expect([await chargesAfter(['1']), await chargesAfter(['1', '2'])]).toEqual([0, 1]);
});

test('a worker deletes nothing once a deploy has lowered the mode', () => {
  const limit = { signal: new AbortController().signal };
  const stops = (step) => (mode) => signalFor({ step }, true, { mode }, limit).aborted;
  expect(['report', 'manual', 'apply'].map(stops('remove'))).toEqual([true, true, false]);
  expect(stops('report')('manual')).toBe(false);
});

const MESSAGE = { runId: '20270110-120000-000abcd', step: 'plan', batch: 0, of: 1 };

test.each(['', '{}', JSON.stringify({ ...MESSAGE, runId: '../..' }), JSON.stringify({ ...MESSAGE, step: 'delete' })])(
  'the message %j is refused',
  (body) => expect(() => parseMessage(body)).toThrow('no task of edge-sweeper'),
);

test("the last release's message finds no run, and does nothing", async () => {
  const run = await startRun(await syntheticFleet({ projects: 1 }), 2);
  run.queue.length = 0;
  await run.deliver(parseMessage(JSON.stringify(MESSAGE)));
  expect([run.queue, run.shares]).toEqual([[], []]);
});

test('a long document is stored in short segments, and is whole or an error', async () => {
  const { space, store, runId } = await startRun(await syntheticFleet({ projects: 1 }), 2);
  const bytes = new Uint8Array(9 * 2 ** 20).map((_, index) => index % 251);
  await space.write('read/9', { bytes });
  const segments = await store.list(`tasks/${runId}/segment/`);

  expect([segments.length, Buffer.compare((await space.read('read/9')).bytes, bytes)]).toEqual([3, 0]);
  await store.delete(segments.slice(1, 2));
  await expect(space.read('read/9')).rejects.toThrow('read/9 lacks a segment');
});

test('of those who close a run at once, one succeeds', async () => {
  const { space } = await startRun(await syntheticFleet({ projects: 1 }), 2);
  expect((await Promise.all([space.close(), space.close(), space.close()])).sort()).toEqual([false, false, true]);
  expect([await space.charter(), await space.close()]).toEqual([undefined, false]);
});

describe('the next sweep', () => {
  test('leaves alone a run that still has time, and closes it after that with what it has', async () => {
    const fleet = await syntheticFleet(smallFleet());
    const run = await startRun(fleet, 2);
    await run.drain('remove');
    const before = await run.store.list('');
    await run.nextSweep();
    expect(await run.store.list('')).toEqual(before);

    run.ahead = 11 * MINUTE;
    await run.nextSweep();
    await run.drain();
    expect(run.reports).toMatchObject([{ outcome: 'incomplete', findings: [{ action: 'due' }] }]);
    expect([fleet.deleted.size, await run.store.list('tasks/')]).toEqual([0, []]);
  });

  test('clears what a late worker left of a closed run, and then forgets the run', async () => {
    const run = await startRun(await syntheticFleet({ projects: 1 }), 2);
    await run.drain();
    await run.nextSweep();
    await run.space.write('remove/0', {});
    run.ahead = 16 * MINUTE;
    await run.nextSweep();

    expect(await run.store.list('tasks/')).toEqual([]);
    expect(JSON.parse((await run.store.get('tasks.json')).body).runs).toEqual({});
  });

  test('closes a run without its results if an earlier sweep died of reading them', async () => {
    const run = await startRun(await syntheticFleet({ projects: 1 }), 2);
    await run.drain('report');
    await run.space.claim({ step: 'report', batch: 0, turn: 0 }, 'schedule');
    run.ahead = 11 * MINUTE;
    await run.nextSweep();

    expect(await loadReport(run.store, run.runId)).toMatchObject({ outcome: 'incomplete', totals: { objects: 0 } });
    expect(await run.store.list('tasks/')).toEqual([]);
  });
});
