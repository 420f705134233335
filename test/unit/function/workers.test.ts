import { afterEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { systemClock } from '../../../core/engine/context.ts';
import { openStore } from '../../../core/store/open.ts';
import { loadReport } from '../../../core/store/reports.ts';
import { deadlineAt } from '../../../lambda/function/deadline.ts';
import { shareOf, signalFor } from '../../../lambda/workers/allowance.ts';
import { batchesToJudge } from '../../../lambda/workers/batches.ts';
import { closeLostRuns } from '../../../lambda/workers/close.ts';
import { gatherRemovals, toPlanned } from '../../../lambda/workers/gather.ts';
import { tasksAfter } from '../../../lambda/workers/steps.ts';
import { parseTask, STEPS, tasksOf } from '../../../lambda/workers/task.ts';
import { Workspace } from '../../../lambda/workers/workspace.ts';
import { temporaryDirectory } from '../../../sandbox/processes.ts';

const RUN = '20270110-120000-000abcd';
const REQUEST = { apply: true, trigger: 'schedule', startedBy: 'schedule' };
const CHARTER = { header: { id: RUN, startedAt: 0, request: REQUEST }, workers: 4, judgeUntil: 100, stopAt: 200 };
const NO_REMOVALS = { outcomes: [], gaps: [], problems: [] };

const shard = (tenant, objects = 1) => ({ tenant, sections: [{ snapshot: { objects: Array(objects) } }], units: [] });
const shards = (count, objects) => Array.from({ length: count }, (_, index) => shard(`p${index}`, objects));

function planOf(kinds) {
  const orders = kinds.map((kind, index) => ({
    unit: { sources: kind === 'shared' ? { goesAfter: [] } : {}, objects: [] },
    record: { id: `id-${index}` },
  }));
  return { decisions: orders, orders, problems: [] };
}

function workspace() {
  const directory = temporaryDirectory();
  onTestFinished(directory.remove);
  const store = openStore(directory.path);
  return { store, space: new Workspace(store, RUN) };
}

afterEach(() => vi.useRealTimers());

describe('batches', () => {
  const sizes = (all, workers) => batchesToJudge(all, {}, workers).map((batch) => batch.shards.length);

  test('are one per worker, but never more than 500 projects or 10,000 objects, and never part of a project', () => {
    expect(sizes(shards(10), 4)).toEqual([3, 3, 3, 1]);
    expect(sizes(shards(1200), 2)).toEqual([500, 500, 200]);
    expect(sizes(shards(6, 4000), 2)).toEqual([2, 2, 2]);
    expect(sizes(shards(2, 50_000), 2)).toEqual([1, 1]);
  });

  test('an empty hub still has one, so that an upstream without projects is noticed', () => {
    const tenantLists = { datum: { found: [], evidence: { detail: '0 listed' } } };
    expect(batchesToJudge([], tenantLists, 4)).toEqual([{ shards: [], tenantLists }]);
  });

  test("each carries only its own part of upstream's list, and the first, by which the list is not empty", () => {
    const found = [{ name: 'first' }, { name: 'p1' }, { name: 'other' }];
    const batches = batchesToJudge(shards(2), { datum: { found } }, 2);
    expect(batches.map(({ tenantLists }) => tenantLists.datum.found)).toEqual([found.slice(0, 1), found.slice(0, 2)]);
  });
});

describe('a worker', () => {
  const task = (step, of = 1) => tasksOf(RUN, step, of)[0];

  test('shares qps with as many others as can be busy', () => {
    expect([1, 3, 100].map((of) => shareOf(task('judge', of), CHARTER))).toEqual([1, 3, 4]);
  });

  test("stops judging early, removing at the run's end, and anything at its invocation's end", () => {
    vi.useFakeTimers({ now: 0 });
    const signals = STEPS.map((step) => signalFor(task(step), CHARTER, 'apply', deadlineAt(300)));
    const shortLived = signalFor(task('remove'), CHARTER, 'apply', deadlineAt(50));
    const stoppedAfter = (time) => vi.advanceTimersByTime(time) && STEPS.filter((_, index) => signals[index].aborted);

    expect([stoppedAfter(50), shortLived.aborted]).toEqual([[], true]);
    expect(stoppedAfter(50)).toEqual(['judge']);
    expect(stoppedAfter(100)).toEqual(['judge', 'plan', 'remove', 'remove-shared']);
  });

  test('deletes nothing once a deploy has lowered the mode', () => {
    vi.useFakeTimers({ now: 0 });
    const stops = (mode) => signalFor(task('remove'), CHARTER, mode, deadlineAt(300)).aborted;
    expect(['report', 'manual', 'apply'].map(stops)).toEqual([true, true, false]);
  });

  test.each(['', '{}', JSON.stringify({ ...task('plan'), runId: '../..' }), JSON.stringify(task('delete'))])(
    'refuses the message %j',
    (body) => expect(() => parseTask(body)).toThrow('no task of edge-sweeper'),
  );
});

test.each([
  [[], ['judge', 'plan', 'report']],
  [['shared'], ['judge', 'plan', 'remove-shared', 'report']],
  [[...Array(2500).fill('namespace'), 'shared'], STEPS],
])("a chain has each step once, far short of Lambda's 16, and waits for every batch (%#)", async (kinds, expected) => {
  const { space } = workspace();
  const chain = [];
  for (let tasks = tasksOf(RUN, 'judge', 20); tasks.length > 0; ) {
    const [{ step }] = tasks;
    const sent = [];
    for (const task of tasks) {
      expect(sent).toEqual([]);
      await space.write(`result/${step}/${task.batch}`, step === 'plan' ? toPlanned(planOf(kinds), []) : {});
      sent.push(...(await tasksAfter({ task, charter: CHARTER, space })));
    }
    chain.push(step);
    tasks = sent;
  }
  expect(chain).toEqual(expected);
});

test('of a batch begun twice every unit counts as touched, and a lost one has no outcomes', async () => {
  const { space } = workspace();
  for (const batch of [0, 1]) {
    await space.write(`result/remove/${batch}`, {
      ...NO_REMOVALS,
      outcomes: [{ id: `id-${batch}`, touched: false }],
    });
  }
  const claim = (batch, attempt) => space.claim({ step: 'remove', batch }, attempt);
  const claims = [await claim(0, '1'), await claim(0, '1'), await claim(1, '1'), await claim(1, '2')];

  expect(claims).toEqual([true, false, true, true]);
  expect(await gatherRemovals(space, planOf(['tree', 'tree', 'tree']), 3)).toMatchObject({
    outcomes: [{ touched: false }, { touched: true }],
    problems: [{ cause: 'stopped' }],
  });
});

test('of those who close a run at once, one succeeds', async () => {
  const { space } = workspace();
  await space.open(CHARTER);
  expect((await Promise.all([space.close(), space.close(), space.close()])).sort()).toEqual([false, false, true]);
  expect([await space.charter(), await space.close()]).toEqual([undefined, false]);
});

describe('the next sweep', () => {
  const close = (store) => closeLostRuns({ store, clock: systemClock, clusters: {}, policy: { silence: [] } }, {});

  test("leaves alone a run that still has time, and a manual run's progress", async () => {
    const { store, space } = workspace();
    await space.open({ ...CHARTER, stopAt: Date.now() + 60_000 });
    await store.put('work/manual/progress.json', '{}');
    const before = await store.list('');
    await close(store);
    expect(await store.list('')).toEqual(before);
  });

  test('clears what a late worker left of a closed run', async () => {
    const { store, space } = workspace();
    await space.write('result/remove/0', NO_REMOVALS);
    await close(store);
    expect(await store.list('')).toEqual([]);
  });

  test('closes a run without its results if an earlier sweep died of reading them', async () => {
    const { store, space } = workspace();
    await space.open(CHARTER);
    await space.claim({ step: 'report', batch: 0 }, 'schedule');
    await close(store);
    expect((await loadReport(store, RUN)).outcome).toBe('incomplete');
    expect(await store.list('work/')).toEqual([]);
  });
});
