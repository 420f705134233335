import { stripVTControlCharacters } from 'node:util';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { outcomeSection } from '../../../cli/html/outcome.ts';
import { renderCsv } from '../../../cli/render/csv.ts';
import { renderReport } from '../../../cli/render/report.ts';
import { concludeSweep } from '../../../cli/sweeping.ts';
import { finding, findings, NOON, reportOf } from '../../support/aws/reports.ts';

const [RUN, PLAN] = ['20270110-120000-000abcd', '20270109-120000-000abcd'];
const TOO_MANY = [{ limit: 'maxObjects', message: 'Too many.' }];

function shown(fields, reader = {}) {
  const lines = renderReport(reportOf(fields), { source: {}, verb: 'sweep', now: Date.parse(NOON), ...reader });
  return stripVTControlCharacters(lines.join('\n'));
}

test('a row shows its age, what stops serving, and what will block it', () => {
  const unit = finding('shop', {
    createdAt: '2026-11-30T09:00:00.000Z',
    hostnames: [...'abcdef'].map((name) => `${name}.example`),
    hostnamesUnread: ['HTTPRoute'],
    blockingFinalizers: ['example.com/lb'],
  });

  expect(
    shown({ findings: [unit] })
      .split('\n')
      .slice(4, 8),
  ).toEqual([
    expect.stringMatching(/^due +shop +project-gone +0 +41d +ns-of-shop$/),
    '  Hostnames: a.example, b.example, c.example, d.example and 2 more',
    '  Its hostnames could not be read from: HTTPRoute.',
    '  Will stay until a controller lifts example.com/lb.',
  ]);
  expect(shown({ findings: [unit] }, { all: true })).toContain('e.example, f.example');
});

test('a failed run says how much it had begun to remove, also on its page', () => {
  const failed = { mode: 'apply', outcome: 'failed', touched: 2 };

  expect(shown(failed)).toContain('It had begun to remove 2 units.');
  expect(outcomeSection(reportOf(failed)).text).toContain('It had begun to remove 2 units.');
  expect(shown({ ...failed, touched: 0 })).toContain('It deleted nothing.');
});

test('the page of a first plan says that the limits will halt it', () => {
  const page = outcomeSection(reportOf({ mode: 'plan', haltsAhead: TOO_MANY })).text;

  expect(page).toMatch(/Will halt after the grace.*Too many\./s);
});

test('--all shows every row, and without it the table says how to see them', () => {
  const rows = (text) => text.match(/^due .*ns-of-project-\d+$/gm).length;
  const [some, all] = [false, true].map((all) => shown({ findings: findings(100) }, { all }));

  expect([rows(some), rows(all)]).toEqual([3, 100]);
  expect(some).toContain(`edge-sweeper report ${RUN} --all`);
});

describe('the advice', () => {
  test('of a first plan is to approve it, if the limits will halt it', () => {
    const text = shown({
      mode: 'plan',
      findings: findings(2, { action: 'waiting', dueAt: '2027-01-10T12:30:00.000Z' }),
      haltsAhead: TOO_MANY,
    });
    expect(text).toMatch(
      new RegExp(`will halt after the grace: Too many.*approve ${RUN}.*sweep --apply --plan ${RUN}`, 's'),
    );
  });

  test('under a plan never reaches beyond that plan', () => {
    const late = finding('late', { action: 'waiting', unreviewed: true });
    const text = shown({ scope: { plan: PLAN }, findings: [finding('shop'), late], halts: TOO_MANY });

    expect(text.match(/^ {4}edge-sweeper .*/gm).map((line) => line.trim())).toEqual([
      `edge-sweeper approve ${PLAN}`,
      `edge-sweeper sweep --apply --plan ${PLAN}`,
      'edge-sweeper sweep',
    ]);
  });

  test('for a finalizer that the sweeper may not strip is never to wait for a later sweep', () => {
    const removing = (fields) => shown({ findings: [finding('shop', { action: 'removing', ...fields })] });
    const stuck = removing({ blockingFinalizers: ['example.com/lb'] });

    expect(stuck).toMatch(/until a controller lifts example.com\/lb.*sweep --project shop --force --apply/s);
    expect(stuck).not.toContain('A later plan');
    expect(removing()).toMatch(/A later plan confirms it.*\n +edge-sweeper sweep\n/);
  });

  test('is to restore only a run that deleted something', () => {
    const blocked = (fields) => shown({ findings: [finding('shop', { action: 'blocked', ...fields })] });
    expect(blocked({ begunBy: RUN })).toContain(`restore ${RUN}`);
    const objects = finding('shop').objects.map((object) => ({ ...object, fate: 'deleted' }));
    expect(blocked({ begunBy: PLAN, objects })).toContain(`restore ${RUN}`);
    for (const begunBy of [undefined, PLAN]) expect(blocked({ begunBy })).not.toContain('restore');
  });

  test.for([
    ['ns-6f1c2a90-0000-4000-8000-000000000000', /names an edge namespace.*explain ns-6f1c2a90-/s],
    ['payments', /a project called payments.*explain namespace\/payments/s],
  ])('for --project %s is that it may be a namespace', ([name, advice]) => {
    expect(shown({ scope: { projects: [name] } })).toMatch(advice);
  });
});

test.for([
  ['=1+1', "'=1+1"],
  [' \t@SUM(A1)', "'@SUM(A1)"],
  ['-2+3', "'-2+3"],
  ['+a,"b"', `"'+a,""b"""`],
  ['a;=1+1', "a;'=1+1"],
  ['a\r=1\n\u001b[2J', 'a\\u000d=1 \\u001b[2J'],
])('in a spreadsheet, the note %j is text in one cell', ([note, cell]) => {
  const [head, row, end] = renderCsv(reportOf({ findings: [finding('shop', { notes: [note] })] })).split('\n');
  expect(head).toMatch(/^run,status,project,unit,.*,notes,source,doubts,leftOnPurpose$/);
  expect([row, end]).toEqual([
    `${RUN},due,shop,ns-of-shop,ns-of-shop,,project-gone,0,hub,,,,${NOON},${NOON},,,,${cell},shop,,`,
    '',
  ]);
});

test.for([
  ['stranded', { action: 'waiting' }, 'complete', 4],
  ['stranded', { action: 'held' }, 'complete', 4],
  ['stranded', { action: 'removed' }, 'complete', 0],
  ['stranded', { silenced: true }, 'complete', 0],
  ['due', { action: 'waiting' }, 'complete', 0],
  ['due', {}, 'complete', 4],
  ['due', {}, 'incomplete', 1],
  ['due', {}, 'halted', 3],
  ['due', { recovery: 'recovered', newRecovery: true }, 'halted', 1],
  ['due', { recovery: 'recovering' }, 'paused', 1],
  ['due', { recovery: 'recovered', action: 'none' }, 'complete', 0],
  ['unattributed', {}, 'complete', 0],
  ['unattributed', { verdict: 'unattributed', action: 'none' }, 'complete', 4],
])('--fail-on %s, with a finding %j in a run that is %s, exits %d', ([name, fields, outcome, code]) => {
  for (const stream of [process.stdout, process.stderr]) vi.spyOn(stream, 'write').mockReturnValue(true);
  onTestFinished(() => {
    vi.restoreAllMocks();
    process.exitCode = undefined;
  });

  concludeSweep(
    reportOf({ outcome, findings: [finding('shop', fields)] }),
    { failOn: [name], output: 'json' },
    'sweep',
  );

  expect(process.exitCode).toBe(code);
});
