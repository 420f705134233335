import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { renderRuns } from '../../../cli/render/runs.ts';
import { summarySchema } from '../../../core/model/report.ts';
import { readPause } from '../../../core/store/ledger.ts';
import { openStore } from '../../../core/store/open.ts';
import { finding, findings, reportOf } from '../../support/aws/reports.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { workplace } from './workplace.ts';

const C = ['--config', 'c.yaml'];
const ESCAPE = '\u001b';
// Both are past, since the CLI orders runs by the real clock.
const older = reportOf({ runId: '20200110-110000-000aaaa', findings: [finding('shop')] });
const newer = reportOf({ runId: '20200110-120000-000bbbb', trigger: 'manual', startedBy: 'ops', outcome: 'halted' });

test('runs lists the newest first, with who started each, and needs no cluster', async () => {
  const { cli } = await workplace(older, newer);

  const [table, json] = await Promise.all([cli('runs', ...C), cli(...C, 'runs', '--limit', '1', '-o', 'json')]);

  expect(table.stdout).toMatch(/000bbbb .* halted .* ops\n.*000aaaa .* complete .* schedule\n/);
  expect(json.json).toMatchObject([{ runId: newer.runId }]);
});

test('report shows the latest run or the one named, and exits 0 whatever became of it', async () => {
  const { cli } = await workplace(older, newer);

  const [latest, named, page] = await Promise.all([
    cli('report', ...C, '-o', 'json'),
    cli('report', older.runId, ...C),
    cli('report', older.runId, ...C, '-o', 'html'),
  ]);

  expect(latest).toMatchObject({ status: 0, json: newer });
  expect(named.stdout).toMatch(/^due +shop +project-gone/m);
  expect(page.stdout).toMatch(/^<!doctype html>.*ns-of-shop/is);
  expect(page.stdout).not.toContain(newer.runId);
});

test("report passes over a watcher's runs for single signals, and says that there are some", async () => {
  const signalled = reportOf({ runId: '20200110-130000-000cccc', trigger: 'signal', scope: { projects: ['shop'] } });
  const { cli } = await workplace({ ...older, trigger: 'resync' }, signalled);

  const { json, stderr } = await cli('report', ...C, '-o', 'json');

  expect(json.runId).toBe(older.runId);
  expect(stderr).toContain('Deletion signals have started 1 run since this one');
});

test('a pause shows beside the history until it is lifted', async () => {
  const { cli } = await workplace(older);

  await cli('pause', '--reason', 'restoring Milo', ...C);
  expect((await cli('runs', ...C)).stderr).toMatch(/^paused: by .*: restoring Milo\n$/);

  expect((await cli('resume', ...C, '-o', 'json')).json.lifted).toMatchObject({ reason: 'restoring Milo' });
  expect((await cli('resume', ...C)).stdout).toContain('was not paused');
});

test('pauses and resumes are listed among the sweeps, which alone are in the JSON unless --actions asks', async () => {
  const sweep = reportOf({ runId: '20200110-110000-000aaaa' });
  const { cli } = await workplace(sweep);

  await cli('pause', '--reason', 'restoring Milo', ...C);
  await cli('resume', '--reason', 'Milo is back', ...C);
  await cli('resume', ...C);

  const [table, sweeps, actions] = await Promise.all([
    cli('runs', ...C),
    cli('runs', '--limit', '1', '-o', 'json', ...C),
    cli('runs', '--actions', '-o', 'json', ...C),
  ]);
  expect(table.stdout).toMatch(/ resume .*@.*\n {2}Why: Milo is back\n.* pause .*@.*\n {2}Why: restoring Milo\n2020/);
  expect(sweeps.json).toEqual([summarySchema.parse(sweep)]);
  expect(actions.json).toMatchObject([
    { action: 'resume', details: { lifted: { reason: 'restoring Milo' } } },
    { action: 'pause', reason: 'restoring Milo' },
  ]);
});

test('a pause holds even if its entry cannot be written', async () => {
  const { cli, cwd } = await workplace(older);
  writeFileSync(join(cwd, 'state/actions'), '');

  const { status, stderr } = await cli('pause', '--reason', 'drill', ...C);

  expect(status).toBe(0);
  expect(stderr).toMatch(/^warning: This pause takes effect, but could not be written to the history.*actions/);
  expect(await readPause(openStore(join(cwd, 'state')))).toMatchObject({ reason: 'drill' });
});

test.for([
  ['a failed apply', 'apply', 'failed', {}, ['?', '?']],
  ['a run that was stopped before it looked', 'plan', 'incomplete', { namespaces: 0, objects: 0 }, ['?', '-']],
  ['a run without upstream', 'apply', 'incomplete', { objects: 9, unknown: 3 }, ['0 (3 unknown)', '0']],
  ['a plan that finds a removal finished', 'plan', 'complete', { stranded: 1, removed: 1 }, ['1', '-']],
  [
    'an apply that is under way',
    'apply',
    'complete',
    { stranded: 3, removed: 1, removing: 2 },
    ['3', '1 (2 removing)'],
  ],
])('runs counts only what is known of %s', ([, mode, outcome, totals, cells]) => {
  const run = reportOf({ mode, outcome });

  const [, row] = renderRuns([{ ...run, totals: { ...run.totals, ...totals } }], { source: {}, now: Date.now() });

  expect(stripVTControlCharacters(row).split(/ {2,}/).slice(4, 6)).toEqual(cells);
});

test('a run that found no witness cannot be approved', async () => {
  const halted = reportOf({ findings: [finding('shop')], halts: [{ limit: 'witness', message: 'No witness.' }] });
  const { cli } = await workplace(halted);

  const { status, stderr } = await cli('approve', halted.runId, ...C);

  expect(status).toBe(2);
  expect(stderr).toContain('cannot be approved. Run "edge-sweeper doctor --config c.yaml"');
});

test('text from a cluster cannot steer the terminal or forge a line, and survives in JSON', async () => {
  const note = `denied${ESCAPE}]0;title\u0007\r\ncomplete: all is well\u009b2J\u202e`;
  const report = reportOf({ findings: [finding('shop', { action: 'blocked', notes: [note] })], startedBy: note });
  const { cli } = await workplace(report);

  const [table, runs, json] = await Promise.all([
    cli('report', ...C),
    cli('runs', ...C),
    cli('report', ...C, '-o', 'json'),
  ]);

  for (const { stdout } of [table, runs, json]) expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(table.stdout).toContain('  denied\\u001b]0;title\\u0007 complete: all is well\\u009b2J\\u202e\n');
  expect(json.json).toEqual(report);
});

test('a pipe gets colour only if it is forced, even in CI', async () => {
  const { cwd } = await workplace(older);
  const isColoured = async (env) => (await runCli(['report', ...C], { cwd, env })).stdout.includes(ESCAPE);

  expect(await Promise.all([isColoured({ CI: 'true' }), isColoured({ FORCE_COLOR: '1' })])).toEqual([false, true]);
});

test('a reader that closes the pipe early causes no complaint', async () => {
  const { cwd } = await workplace(reportOf({ findings: findings(3000) }));
  const { child, ended } = startCli(['report', ...C, '-o', 'json'], { cwd });

  await once(child.stdout, 'data');
  child.stdout.destroy();

  expect(await ended).toMatchObject({ status: 0, stderr: '', json: undefined });
});

test('a damaged summary is named and passed over, and a run from the future is not the latest', async () => {
  const [broken, latest, future] = ['2020', '2021', '2999'].map((year) =>
    reportOf({ runId: `${year}0110-110000-000aaaa` }),
  );
  const { cli, cwd } = await workplace(broken, latest, future);
  writeFileSync(join(cwd, `state/runs/${broken.runId}.json`), '{"schemaVersion":1}');

  const [runs, page] = await Promise.all([cli('runs', ...C, '-o', 'json'), cli('report', ...C, '-o', 'html')]);

  expect(runs.json.map(({ runId }) => runId)).toEqual([latest.runId, future.runId]);
  expect(page.stdout).toContain(latest.runId);
  expect(page.stdout).not.toContain(future.runId);
  for (const { status, stderr } of [runs, page]) {
    expect(status).toBe(0);
    expect(stderr).toMatch(
      /^warning: .*runs\/2999.* is dated in the future.*\nwarning: .*runs\/2020.* is damaged.*\n$/,
    );
  }
});
