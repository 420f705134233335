import { stripVTControlCharacters } from 'node:util';
import { expect, test } from 'vitest';
import { renderApproval } from '../../../cli/render/approval.ts';
import { renderCsv } from '../../../cli/render/csv.ts';
import { renderReport } from '../../../cli/render/report.ts';
import { finding, NOON, reportOf } from '../../support/aws/reports.ts';

const RUN = '20270110-120000-000abcd';
const DATUM_WORDS = /project|edge namespace|upstream|\bhub\b|member/i;
const MOUNTED = { cause: 'in-use', message: 'Deployment apps/web mounts it.' };

const leftBy = (application, name, fields = {}) =>
  finding(`argocd.${application}`, {
    ...{ key: `apps/ConfigMap/${name}`, unit: 'tree', namespace: 'apps', convention: 'argocd', reason: 'source-gone' },
    source: { kind: 'Application', namespace: 'argocd', name: application },
    action: 'waiting',
    needsApproval: 'It needs approval.',
    ...fields,
  });

const planOf = (findings, fields = {}) => reportOf({ mode: 'plan', conventions: ['argocd'], findings, ...fields });
const text = (lines) => stripVTControlCharacters(lines.join('\n'));
const shown = (report) => text(renderReport(report, { source: {}, verb: 'sweep', now: Date.parse(NOON) }));
const commands = (output) => output.match(/(?<=^ +)edge-sweeper .*/gm);

test('a plan for Argo CD names Applications, doubts and what was dropped, in the table and in the CSV', () => {
  const report = planOf([
    leftBy('old', 'shared', { doubts: [MOUNTED] }),
    leftBy('shop', 'plain'),
    leftBy('web', 'unused', { reason: 'dropped' }),
  ]);

  const table = shown(report);

  expect(table).toMatch(
    /^needs-approval +Application argocd\/old .*\n {2}It needs approval\.\n {2}Doubt: Deployment apps\/web mounts it\./m,
  );
  expect(table).toContain('Application argocd/web exists, but no longer wants it.');
  expect(table).not.toMatch(DATUM_WORDS);
  expect(commands(table)).toEqual([
    `edge-sweeper approve ${RUN} --source argocd/shop`,
    'edge-sweeper explain ConfigMap/apps/shared',
    `edge-sweeper approve ${RUN} --unit apps/ConfigMap/shared`,
  ]);
  expect(renderCsv(report)).toContain(',Application argocd/old,Deployment apps/web mounts it.,');
});

test.for([
  ['a doubt', { doubts: [MOUNTED] }],
  ['no witness', { doubts: [{ cause: 'no-witness', message: 'No other object has its source.' }] }],
  ['a source that dropped it', { reason: 'dropped' }],
])('a unit with %s is looked at first, and approved by name', ([, fields]) => {
  expect(commands(shown(planOf([leftBy('old', 'one', fields)])))).toEqual([
    'edge-sweeper explain ConfigMap/apps/one',
    `edge-sweeper approve ${RUN} --unit apps/ConfigMap/one`,
  ]);
});

test('a first plan without a witness leads to doctor, and never past the grace', () => {
  const haltsAhead = [{ limit: 'witness', message: 'No witness.', convention: 'argocd' }];
  const units = [leftBy('old', 'auto', { needsApproval: undefined }), leftBy('shop', 'asks')];

  expect(commands(shown(planOf(units, { haltsAhead })))).toEqual(['edge-sweeper doctor']);
});

test('approve --except says that it approved nothing, and gives the command that approves the rest', () => {
  const report = planOf([leftBy('old', 'one'), leftBy('shop', 'two')]);
  const approval = {
    ...{ runId: RUN, revoked: false, keys: [], closed: [], doubted: [], remaining: 0, unwitnessed: 0 },
    ...{ excepted: ['apps/ConfigMap/two'], unselected: 1, expiresAt: NOON },
  };

  const said = text(renderApproval(approval, report, { except: ['shop'] }, Date.parse(NOON)));

  expect(said).toContain('Nothing was approved.');
  expect(commands(said)).toEqual([`edge-sweeper approve ${RUN} --convention argocd --except shop`]);
  expect(said).not.toMatch(DATUM_WORDS);
});
