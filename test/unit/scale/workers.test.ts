import { describe, expect, test } from 'vitest';
import { dealOrders } from '../../../core/operations/workflow/orders.ts';
import { STEPS, taskSchema } from '../../../core/operations/workflow/task.ts';
import { widthOf } from '../../../core/operations/workflow/width.ts';
import { performTask, startWorkflow } from '../../../core/operations/workflow/workflow.ts';
import { Workspace } from '../../../core/operations/workflow/workspace.ts';
import { readLedger } from '../../../core/store/ledger.ts';
import { signalFor } from '../../../lambda/function/workflow.ts';
import { PURGED, requestTo, smallFleet, syntheticFleet } from '../../support/synthetic.ts';

const UNCAPPED = { hub: 0, sources: [0], members: [] };
const MINUTE = 60_000;

/** A run whose tasks the test starts, one at a time. */
async function startRun(fleet, workers, apply = true, plan = undefined, ahead = 0) {
  const state = { steps: [...STEPS, 'report'], shares: [], reports: [], ahead, limit: new AbortController() };
  const clock = { now: () => Date.now() + state.ahead, sleep: async () => {} };
  const announce = async (report) => void state.reports.push(report);
  const store = await fleet.use(async (context) => context.store);
  const options = { width: widthOf(workers, UNCAPPED), time: 10 * MINUTE };
  const { runId, workers: assigned } = await fleet.use((context) =>
    startWorkflow({ ...requestTo(apply), plan }, { ...context, clock }, options),
  );

  async function perform(step, worker = 0) {
    state.limit = new AbortController();
    const connected = (share, _, use) => {
      state.shares.push(`${step} ${share}`);
      return fleet.use((context) => use({ ...context, clock, signal: state.limit.signal }));
    };
    const reply = await performTask({ runId, step, worker }, { store, connected, announce });
    Object.assign(assigned, reply.workers);
    return reply;
  }
  /** Does the steps before this one, or all that are left. Gives the last reply. */
  async function upTo(until = undefined) {
    let reply: unknown;
    while (state.steps[0] !== until) {
      const step = state.steps.shift();
      for (const worker of assigned[step] ?? [0]) reply = await perform(step, worker);
    }
    return reply;
  }
  return Object.assign(state, { runId, store, perform, upTo, workspace: new Workspace(store, runId) });
}

const gist = ({ outcome, totals, errors, findings }) => ({
  ...{ outcome, totals, errors },
  findings: findings.map(({ key, action, objects }) => [key, action, objects.map(({ uid }) => uid).sort()]),
});

test('workers send the requests that one process sends, and give its report', async () => {
  const shape = smallFleet(5);
  const [alone, shared] = [await syntheticFleet(shape), await syntheticFleet(shape)];
  const expected = await alone.sweep();
  const run = await startRun(shared, 40, false);

  expect(await run.upTo()).toMatchObject({ hasLostWork: false });
  expect(run.reports.map(gist)).toEqual([gist(expected)]);
  // Each process that judges asks what upstream serves.
  expect(shared.counts.requests - alone.counts.requests).toBeLessThanOrEqual(2 * 2);
  expect(run.shares).toEqual(['read 1', 'read 1', 'sort 1', ...Array(3).fill('judge 3'), 'plan 1', 'report 1']);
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
  await run.upTo('remove');
  state.hasGrown = true;
  await run.upTo();

  expect(run.reports[0].findings.map(({ hostnames, unreviewed, notes }) => [hostnames, unreviewed && notes])).toEqual([
    [['shop.example'], undefined],
    [['shop.example'], [`Run ${runId} did not find it stranded.`]],
    [['shop.example'], [`Since run ${runId} it has gained Secret new.`]],
  ]);
  expect(new Set(fleet.deleted.values())).toEqual(new Set([PURGED]));
});

test('a cap is split only into parts that each fill a process, and covers the members behind the hub', () => {
  const capped = { hub: 100, sources: [50] };
  expect(widthOf(40, { ...capped, members: [] })).toEqual({ hub: 1, members: 1, judge: 1, remove: 1 });
  expect(widthOf(40, { ...capped, members: [100] })).toEqual({ hub: 1, members: 40, judge: 1, remove: 1 });
  expect(widthOf(40, { hub: 0, sources: [2000], members: [1000] })).toEqual({
    hub: 40,
    members: 40,
    judge: 4,
    remove: 2,
  });
  expect(widthOf(3, UNCAPPED)).toEqual({ hub: 3, members: 3, judge: 3, remove: 3 });
});

describe('a survey that is cut short', () => {
  /** Ends the first worker's time once it has stored a part and is still reading the last member. */
  async function cutShort(staysSlow = false) {
    const lists = [];
    const fleet = await syntheticFleet(smallFleet(5), {
      onRequest({ server, path }) {
        lists.push(`${server} ${path}`);
        return server === 'edge-4' && path.includes('secrets') && isSlow ? new Promise(() => {}) : undefined;
      },
    });
    let isSlow = true;
    const run = await startRun(fleet, 1);
    const reading = run.perform('read');
    const { parts } = await run.workspace.require('outline');
    await expect
      .poll(() => run.workspace.undone('read', [...parts.keys()]), { timeout: 60_000 })
      .toEqual([parts.length - 1]);
    run.limit.abort();
    expect(await reading).toMatchObject({ hasMore: true });
    isSlow = staysSlow;
    lists.length = 0;
    return { fleet, run, lists };
  }

  test('carries on in the next invocation with the parts that are left, and the removal looks again', async () => {
    const { fleet, run, lists } = await cutShort();
    await run.upTo('sort');
    expect(new Set(lists.map((list) => list.split(' ')[0]))).toEqual(new Set(['edge-4']));

    await run.upTo('remove');
    lists.length = 0;
    await run.upTo();
    expect(lists).toContain('edge-0 /api/v1/secrets?limit=2000');
    expect(run.reports).toMatchObject([{ outcome: 'complete', totals: { objects: 540, stranded: 1 } }]);
    expect([...fleet.deleted.values()]).toEqual(Array(11).fill(PURGED));
  });

  test('is given up if a whole invocation gets nothing read, and what that saw is not sorted', async () => {
    const { fleet, run, lists } = await cutShort(true);
    const reading = run.perform('read');
    await expect.poll(() => lists.some((list) => list.includes('secrets')), { timeout: 60_000 }).toBe(true);
    run.limit.abort();
    await reading;
    run.steps.shift();

    await run.upTo();
    expect(run.reports).toMatchObject([{ outcome: 'incomplete', errors: [{ cause: 'stopped' }], findings: [] }]);
    expect(fleet.deleted.size).toBe(0);
  });

  test("is not used once its run's time is over", async () => {
    const { fleet, run } = await cutShort();
    run.ahead = 10 * MINUTE;

    expect(await run.upTo()).toMatchObject({ hasLostWork: false });
    expect(run.reports).toMatchObject([{ outcome: 'incomplete', errors: [{ cause: 'stopped' }], findings: [] }]);
    expect(fleet.deleted.size).toBe(0);
  });
});

test('one worker puts everything back, however many share the removals', () => {
  const order = (key, more = {}) => ({ unit: { key }, ...more });
  const wanted = ['namespace', 'tree', 'other tree'].map((key) => order(key, { recover: {} }));
  const phases = dealOrders([order('a'), ...wanted, order('b'), order('c')], 3);

  expect(phases.map((workers) => workers.map((own) => own.map(({ unit }) => unit.key)))).toEqual([
    [['namespace', 'tree', 'other tree', 'a'], ['b'], ['c']],
    [],
  ]);
});

test('judging that is cut short goes on in the next invocation, and leaves no project undecided', async () => {
  const state = { slow: undefined };
  const onRequest = ({ path }) => (path.includes(`/projects/${state.slow}/`) ? new Promise(() => {}) : undefined);
  const run = await startRun(await syntheticFleet({ projects: 260 }, { onRequest }), 1, false);
  await run.upTo('judge');
  state.slow = (await run.workspace.require('sort/0')).batches[1][0];

  const judging = run.perform('judge');
  await expect.poll(() => run.workspace.undone('judge', [0, 1]), { timeout: 60_000 }).toEqual([1]);
  run.limit.abort();
  expect(await judging).toMatchObject({ hasMore: true });
  state.slow = undefined;
  await run.upTo();

  expect(run.reports).toMatchObject([{ outcome: 'complete', errors: [] }]);
});

test.for(['read', 'sort', 'plan', 'remove'])(
  'a run that loses its %s worker deletes nothing, and says so',
  async (step) => {
    const fleet = await syntheticFleet(smallFleet());
    const run = await startRun(fleet, 1);
    run.steps = run.steps.filter((each) => each !== step);

    expect(await run.upTo()).toMatchObject({ hasLostWork: true });
    expect(run.reports[0].outcome).toBe('incomplete');
    expect(run.reports[0].errors).toContainEqual({ cause: 'stopped', message: expect.stringContaining(`"${step}"`) });
    expect(fleet.deleted.size).toBe(0);
  },
);

test('a removal that was begun twice gives back no share of the limits', async () => {
  const reservedAfter = async (attempts) => {
    const run = await startRun(await syntheticFleet(smallFleet()), 2);
    await run.upTo('remove');
    const [{ record }] = (await run.workspace.require('plan/0')).orders;
    const outcome = { id: record.id, action: 'waiting', notes: [], touched: false };
    for (let attempt = 0; attempt < attempts; attempt++) await run.workspace.noteAttempt('remove', 0);
    await run.workspace.write('remove/0', { outcomes: [outcome], gaps: [], problems: [] });
    await run.upTo();
    return (await readLedger(run.store)).reservations.length;
  };
  expect([await reservedAfter(1), await reservedAfter(2)]).toEqual([0, 1]);
});

test('a worker deletes nothing once a deploy has lowered the mode', () => {
  const limit = { signal: new AbortController().signal };
  const stops = (step) => (mode) => signalFor({ step }, { apply: true }, { mode }, limit).aborted;
  expect(['report', 'manual', 'apply'].map(stops('remove'))).toEqual([true, true, false]);
  expect(stops('report')('manual')).toBe(false);
});

test('a task must name a run and a step, and can ask for nothing else', () => {
  const task = { runId: '20270110-120000-000abcd', step: 'plan' };
  const changes = [{}, { runId: '../..' }, { step: 'delete' }, { apply: true }];
  expect(changes.map((change) => taskSchema.safeParse({ ...task, ...change }).success)).toEqual([
    true,
    false,
    false,
    false,
  ]);
});

test('a long document is stored in short segments, and is whole or an error', async () => {
  const { workspace, store, runId } = await startRun(await syntheticFleet({ projects: 1 }), 2);
  const bytes = new Uint8Array(9 * 2 ** 20).map((_, index) => index % 251);
  await workspace.write('read/9', { bytes });
  const segments = await store.list(`tasks/${runId}/segment/`);

  expect([segments.length, Buffer.compare((await workspace.read('read/9')).bytes, bytes)]).toEqual([3, 0]);
  await store.delete(segments.slice(1, 2));
  await expect(workspace.read('read/9')).rejects.toThrow('read/9 lacks a segment');
});

test('of those who close a run at once, one succeeds', async () => {
  const { workspace } = await startRun(await syntheticFleet({ projects: 1 }), 2);
  const closed = await Promise.all([workspace.close(), workspace.close(), workspace.close()]);
  expect(closed.sort()).toEqual([false, false, true]);
  expect([await workspace.sharedRun(), await workspace.close()]).toEqual([undefined, false]);
});

test('a run whose results cannot be read is reported without them', async () => {
  const run = await startRun(await syntheticFleet({ projects: 1 }), 2);
  await run.upTo('report');
  await run.perform('abandon');

  expect(run.reports).toMatchObject([{ outcome: 'incomplete', totals: { objects: 0 } }]);
  expect(await run.store.list('tasks/')).toEqual([]);
});

test('a sweep clears what an aborted execution left, once no worker of that one can be at work', async () => {
  const fleet = await syntheticFleet({ projects: 1 });
  const old = await startRun(fleet, 2, false, undefined, -7 * 60 * MINUTE);
  expect(await old.workspace.read('outline')).toBeDefined();
  const recent = await startRun(fleet, 2);
  const { runId, store } = await startRun(fleet, 2);
  const runsIn = async (prefix) => (await store.list(prefix)).map((key) => key.split('/')[1]);

  expect([await runsIn('tasks/'), await runsIn('work/')]).toEqual(Array(2).fill([recent.runId, runId]));
});
