import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { leaksSchema } from '../../../core/model/leaks.ts';
import { summarizeLeaks } from '../../../core/operations/leaks.ts';
import { recordLeaks } from '../../../core/store/leaks.ts';
import { openStore } from '../../../core/store/open.ts';
import { expire } from '../../../core/store/retention.ts';
import { MemoryStore } from '../../safety/model/store.ts';
import { workplace } from '../cli/workplace.ts';
import { reportAt } from '../html/reports.ts';

const DAY = 86_400_000;
const START = Date.parse(reportAt(0).startedAt);
const days = (from, to) => ({ since: START + from * DAY, until: START + to * DAY });
const summarize = (store, from, to, now = to) => summarizeLeaks(store, days(from, to), START + now * DAY);

function leftover(id, day, { stays = undefined, how = 'removed', ...fields } = {}) {
  const firstSeen = START + day * DAY;
  const end = stays === undefined ? undefined : { at: firstSeen + stays * DAY, how };
  const facts = { project: 'shop', convention: 'datum', reason: 'owner-gone', kinds: ['Gateway'] };
  return { id: String(id), key: `ns/${id}`, ...facts, firstSeen, end, ...fields };
}

/** A run at noon of each day, which sees what `seenOn` gives. */
async function sweepDaily(store, from, to, seenOn = () => []) {
  for (let day = from; day < to; day++)
    await recordLeaks(store, reportAt(day * 96 + 48), seenOn(day + 0.5), async () => []);
}

test('a period is compared with the one before it, as a whole and row by row', async () => {
  const store = new MemoryStore().open();
  await sweepDaily(store, 0, 25, (day) => [
    leftover('backlog', 0.5, { project: 'old' }),
    ...(day > 1 && day < 11 ? [1, 2].map((n) => leftover(`${day}-${n}`, day, { stays: 0 })) : []),
    ...(day > 11 && day < 15
      ? [leftover(day, 11.5, { stays: day - 11.5, convention: 'flux', kinds: ['A', 'B'] })]
      : []),
  ]);

  const leaks = leaksSchema.parse(await summarize(store, 11, 21, 25));

  expect(leaks.totals).toEqual({
    ...{ found: 4, removed: 4, cleared: 0, left: 1, leftBefore: 1, projects: 1 },
    staySeconds: { median: 86_400, p90: 3 * 86_400, longest: 3 * 86_400 },
    trend: { direction: 'improving', earlier: 20, recent: 4 },
  });
  expect(leaks.conventions.map(({ name, trend }) => `${name} ${trend.direction}`)).toEqual([
    'flux worsening',
    'datum improving',
  ]);
  expect(leaks.kinds.map(({ name, found }) => `${name} ${found}`)).toEqual(['A 4', 'B 4', 'Gateway 0']);
  expect(leaks.days.map(({ left }) => left)).toEqual([4, 3, 2, 1, 1, 1, 1, 1, 1, 1]);
  expect(leaks.notes).toEqual([]);
});

test("neither the first run's backlog nor a sweeper that has stopped passes for an improvement", async () => {
  const store = new MemoryStore().open();
  const backlog = Array.from({ length: 50 }, (_, n) => leftover(n, 0.5));
  await sweepDaily(store, 0, 11, (day) => [...backlog, leftover(day, day, { stays: 0 })]);

  const [young, running, stopped] = await Promise.all([2, 11, 20].map((day) => summarize(store, day - 30, day)));

  expect(running.totals).toMatchObject({ found: 61, trend: { direction: 'steady', earlier: 5, recent: 5 } });
  expect(running.notes).toEqual([expect.stringContaining('The history begins on 2027-01-15')]);
  expect([young.totals.trend, stopped.totals.trend]).toEqual([null, null]);
  expect(stopped.notes).toContain('On 9 days, there was no full sweep.');
});

test('runs that overlap, repeat or die halfway count a leftover once, and as removed', async () => {
  const store = new MemoryStore().open();
  const record = (turn, seen, into = store) => recordLeaks(into, reportAt(turn), seen, async (unseen) => unseen);
  const dying = {
    ...store,
    putIf: (key, ...rest) =>
      key.endsWith('open.json') ? Promise.reject(new Error('killed')) : store.putIf(key, ...rest),
  };

  await Promise.all([record(0, [leftover('a', 0)]), record(1, [leftover('a', 0)])]);
  await expect(record(2, [], dying)).rejects.toThrow('killed');
  await record(97, [leftover('a', 0, { stays: 1, kinds: [] })]);
  await record(98, [leftover('a', 0)]);
  await record(200, []);

  const { totals, kinds } = await summarize(store, 0, 3);
  expect(totals).toMatchObject({ found: 1, removed: 1, cleared: 0, left: 0 });
  expect(kinds).toMatchObject([{ name: 'Gateway', removed: 1 }]);
});

test('13 months of a run every 15 minutes are a read for each day, and older days expire', async () => {
  const memory = new MemoryStore();
  const backlog = Array.from({ length: 1000 }, (_, n) => leftover(n, 0.5));
  await sweepDaily(memory.open(), 0, 1, () => backlog);
  for (let day = 1; day < 430; day++) {
    const run = (turn) => [
      `${day}-${turn}`,
      { at: START + day * DAY + turn * 900_000, outcome: 'complete', left: 1000 },
    ];
    const runs = Object.fromEntries(Array.from({ length: 96 }, (_, turn) => run(turn)));
    const body = JSON.stringify({ schemaVersion: 2, runs, ended: [leftover(`of-${day}`, day, { stays: 0.1 })] });
    await memory.open().put(`leaks/days/${new Date(START + day * DAY).toISOString().slice(0, 10)}.json`, body);
  }
  await expire(memory.open(), START + 430 * DAY, 1000, { backups: true });
  let requests = 0;
  const counted = memory.open(async (_, act) => {
    requests++;
    return act();
  });

  const leaks = await summarize(counted, 0, 430);

  // It is 2028-03-20, so February 2027 is the oldest month: 413 days, the open leftovers, and two lists.
  expect(requests).toBe(413 + 3);
  expect(leaks.days[0].date).toBe('2027-02-01');
  expect(leaks.runs.complete).toBe(413 * 96);
  expect(leaks.totals).toMatchObject({ removed: 413, left: 1000 });
  expect(leaks.notes[0]).toBe('The history is kept for 13 months.');
});

test("the first release's summaries open, say what they lack, and outlast the backups' retention", async () => {
  const { cwd } = await workplace();
  cpSync('test/fixtures/store-v1', join(cwd, 'state'), { recursive: true });
  const store = openStore(join(cwd, 'state'));
  const before = await summarize(store, -30, 0);

  await expire(store, START, DAY, { backups: true });

  expect(await store.list('runs/')).toEqual([]);
  expect(await summarize(store, -30, 0)).toEqual(before);
  expect(before.totalsOnly).toEqual({ runs: 3, removed: 2 });
  expect(before.days[0]).toMatchObject({ date: '2026-12-25', runs: 3, left: expect.any(Number) });
  expect(before.notes.join()).toMatch(/3 runs stored only totals.*no conventions, kinds, reasons or stays.*2 removals/);
});

test('report --since prints tables and a summary, names a damaged day, and refuses a period that is none', async () => {
  const { cwd, cli } = await workplace();
  // Two years before the other tests' runs, so that the period is past.
  await sweepDaily(openStore(join(cwd, 'state')), -730, -726, (day) => [leftover(day, day - 0.25, { stays: 0.25 })]);
  writeFileSync(join(cwd, 'state/leaks/days/2025-01-16.json'), '{');
  const report = (...args) => cli('report', '-c', 'c.yaml', ...args);
  const period = ['--since', '2025-01-15', '--until', '2025-01-19'];

  const [table, json, ...refused] = await Promise.all([
    report(...period),
    report(...period, '-o', 'json'),
    report('--since', 'a month'),
    report('--since', '1d', '--until', '2d'),
    report('--until', '2d'),
    report(reportAt(0).runId, '--since', '2d'),
  ]);

  expect(table.stdout).toMatch(/^CONVENTION +FOUND +REMOVED +CLEARED +LEFT +MEDIAN STAY.*\ndatum +3 +3 +0 +0 +6h/m);
  expect(table.stdout).toContain('Found 3 leftovers in 1 project. Removed 3, and 0 cleared without a sweep.');
  expect(table.stdout).toMatch(/left out: .*2025-01-16\.json is not valid JSON/);
  expect([table.status, leaksSchema.parse(json.json).damaged.length]).toEqual([1, 1]);
  expect(refused.map(({ status, stderr }) => `${status} ${stderr}`)).toEqual(
    ['Give a duration', 'The period is empty', '--until needs --since', 'or the run ID'].map((text) =>
      expect.stringMatching(new RegExp(`^2 .*${text}`, 's')),
    ),
  );
});
