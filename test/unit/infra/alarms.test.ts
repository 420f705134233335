import { Duration } from 'aws-cdk-lib';
import { expect, test, vi } from 'vitest';
import { publish } from '../../../lambda/function/publish.ts';
import { datapointsIn, descriptionOf, metricsReadBy, textOf, titleOf, trippedBy } from '../../support/aws/alarms.ts';
import { finding, findings, NOON, reportOf } from '../../support/aws/reports.ts';
import { resourcesOf, templateWith } from '../../support/aws/synth.ts';

const template = templateWith();
const withWorkers = templateWith({ workers: 2 });
const alarms = resourcesOf(template, 'CloudWatch::Alarm');

async function emittedFor(fields, notify = []) {
  const [{ Environment }] = resourcesOf(template, 'Lambda::Function');
  const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
  await publish(reportOf(fields), { stack: 'Edge', notify, service: Environment.Variables.EDGE_SWEEPER_SERVICE });
  const log = write.mock.calls.map(([line]) => line).join('');
  write.mockRestore();
  return datapointsIn(log);
}

const problem = (cause, fields) => ({ cause, message: 'it broke', ...fields });
const LAST_WEEK = { dueAt: '2027-01-03T12:00:00.000Z' };
const BACKLOG = findings(300, LAST_WEEK);
const WAITING = findings(300, { action: 'waiting' });
const HALTS = [{ limit: 'maxNamespaces', message: 'too many' }];
const NO_WITNESS = { limit: 'witness', message: 'none matches' };
const UNKNOWN = { verdict: 'unknown', reason: 'no-proof', action: 'none' };
const RECOVERED = { verdict: 'live', reason: 'exists', action: 'none', recovery: 'recovered' };
const MEMBER_DOWN = { errors: [problem('member', { cluster: 'm1' })], findings: findings(300, { action: 'removing' }) };

test.each([
  ['a sweep that cannot run', 'Sweeps failing', { outcome: 'failed', errors: [problem('hub')] }],
  [
    'an expired upstream credential',
    'Unknown verdicts',
    { findings: findings(300, UNKNOWN), errors: [problem('upstream')] },
  ],
  [
    'an upstream whose projects refuse us, and so give no witness',
    'Unknown verdicts',
    { halts: [NO_WITNESS], findings: [...findings(2, UNKNOWN), ...BACKLOG] },
  ],
  ['the wrong upstream', 'Halted or paused', { halts: [NO_WITNESS], findings: BACKLOG }],
  ['an upstream without projects', 'Unknown verdicts', { errors: [problem('upstream')] }],
  ['a halt on an old backlog', 'Halted or paused', { outcome: 'halted', halts: HALTS, findings: BACKLOG }],
  ['a plan that would halt', 'Halted or paused', { mode: 'plan', halts: HALTS, findings: BACKLOG }],
  ['a pause', 'Halted or paused', { paused: { reason: 'drill', by: 'on-call', at: NOON }, findings: BACKLOG }],
  ['running out of time', 'Unfinished sweeps', { errors: [problem('stopped')], findings: BACKLOG }],
  ['a failing store', 'Unfinished sweeps', { errors: [problem('store')], findings: findings(3, { action: 'failed' }) }],
  ['a forbidden kind', 'Unseen kinds', { errors: [problem('kind', { group: 'example.com' })], findings: BACKLOG }],
  ['a member that is down', 'Unreachable member', MEMBER_DOWN],
  ['a stuck finalizer', 'Blocked removals', { findings: findings(300, { action: 'blocked', ...LAST_WEEK }) }],
  [
    'a failed delete',
    'Blocked removals',
    { findings: findings(1, { action: 'failed' }), errors: [problem('removal')] },
  ],
  ['a copy that was put back', 'Wrong deletion', { findings: [finding('shop', RECOVERED)] }],
  [
    'a copy that cannot return, even in a silenced project',
    'Wrong deletion',
    {
      findings: [false, true].map((silenced) =>
        finding('shop', { ...RECOVERED, action: 'failed', recovery: 'lost', silenced }),
      ),
    },
  ],
  ['an old backlog', 'Many due units', { findings: BACKLOG }],
  ['one forgotten unit', 'Old due unit', { findings: findings(1, LAST_WEEK) }],
  ['a mass purge within its grace', 'Mass stranding', { findings: WAITING }],
  ['a mass purge that no sweep will remove', 'Many stranded units', { mode: 'plan', findings: WAITING }],
  [
    'a namespace without marks',
    'Unattributed namespaces',
    { findings: [finding('x', { verdict: 'unattributed', reason: 'no-marks', action: 'none' })] },
  ],
])('%s trips only "%s"', async (_, title, fields) => {
  expect(trippedBy(template, await emittedFor(fields))).toEqual([title]);
});

test.each([
  ['a clean hub', {}],
  ['a large removal', { findings: findings(300, { action: 'removed' }) }],
  ['a unit held for a week', { findings: findings(1, { action: 'held', ...LAST_WEEK }) }],
  ['a silenced member', { errors: [problem('member', { cluster: 'm1', silenced: true })] }],
  ['a silenced project', { findings: findings(300, { ...UNKNOWN, silenced: true }) }],
])('%s trips no alarm', async (_, fields) => {
  expect(trippedBy(template, await emittedFor(fields))).toEqual([]);
});

test('a member that is down hides no expired credential', async () => {
  const points = await emittedFor({ ...MEMBER_DOWN, findings: findings(3, UNKNOWN) });
  expect(trippedBy(template, points)).toEqual(['Unknown verdicts', 'Unreachable member']);
});

test('silence trips only "No sweep"', () => {
  expect(trippedBy(template, new Map())).toEqual(['No sweep']);
});

const fromLambda = (name, points = new Map()) => new Map([...points, [`AWS/Lambda ${name}`, 1]]);

test.each([
  ['Errors', 'Function errors'],
  ['Throttles', 'Function throttled'],
])('%s in every other run, or in four of five, trip "%s", and in one of five nothing', async (metric, title) => {
  const [good, lost] = [await emittedFor({}), fromLambda(metric)];

  expect(trippedBy(template, good, lost)).toEqual([title]);
  expect(trippedBy(template, good, lost, lost, lost, lost)).toContain(title);
  expect(trippedBy(template, good, good, good, good, lost)).toEqual([]);
});

test('sweeps that fail two times in three page, and one in five does not', async () => {
  const [good, failed] = [await emittedFor({}), await emittedFor({ outcome: 'failed', errors: [problem('hub')] })];

  expect(trippedBy(template, failed, failed, good)).toEqual(['Sweeps failing']);
  expect(trippedBy(template, failed, good, good, good, good)).toEqual([]);
});

test('the one sweep that finds a mass stranding pages, whatever else is wrong', async () => {
  const good = await emittedFor({});
  const found = await emittedFor({ findings: WAITING.slice(0, 25), errors: MEMBER_DOWN.errors });

  expect(trippedBy(template, good, good, found)).toEqual(['Mass stranding']);
});

test('a wrong deletion pages although another is open', async () => {
  const open = finding('shop', { ...RECOVERED, recovery: 'lost' });
  const before = trippedBy(template, await emittedFor({ findings: [open] }));
  const after = trippedBy(
    template,
    await emittedFor({ findings: [open, finding('blog', { ...open, pageOwed: true })] }),
  );

  expect(before).toEqual(['Wrong deletion']);
  // This function has no receiver, so the page is undelivered too.
  expect(after).toEqual(['Wrong deletion', 'New wrong deletion', 'Undelivered notice']);
  // So that it has cleared when the next sweep finds a third.
  expect(alarms.find((alarm) => titleOf(alarm) === 'New wrong deletion').Period).toBe(60);
});

test('one notice that no receiver took raises an alarm', async () => {
  const news = { findings: [finding('shop', { action: 'removed' })] };
  const [good, lost] = [await emittedFor(news), await emittedFor(news, [{ urlFromEnv: 'NO_SUCH_WEBHOOK' }])];

  expect([trippedBy(template, good), trippedBy(template, good, good, lost)]).toEqual([[], ['Undelivered notice']]);
});

test("a sweep that cannot run is among Lambda's errors, and still trips one alarm", async () => {
  const points = fromLambda('Errors', await emittedFor({ outcome: 'failed', errors: [problem('hub')] }));
  expect(trippedBy(template, points)).toEqual(['Sweeps failing']);
});

test.each(['ExecutionsFailed', 'ExecutionsTimedOut', 'ExecutionsAborted'])(
  'one of %s raises an alarm',
  async (name) => {
    const good = await emittedFor({});
    const ended = new Map([...good, [`AWS/States ${name}`, 1]]);

    expect([trippedBy(withWorkers, good), trippedBy(withWorkers, good, good, ended)]).toEqual([
      [],
      ['Workflow failed'],
    ]);
  },
);

test('no alarm looks further back than CloudWatch does', () => {
  const patient = resourcesOf(templateWith({ thresholds: { sweepsInARow: 96 } }), 'CloudWatch::Alarm');
  expect(Math.max(...patient.map(({ EvaluationPeriods }) => EvaluationPeriods))).toBe(96);
});

test('a page is told when its cause is over, and a ticket is not', () => {
  for (const { AlarmActions, OKActions } of alarms.filter((alarm) => titleOf(alarm) !== 'New wrong deletion')) {
    expect(OKActions).toEqual(AlarmActions[0].Ref.includes('Pages') ? AlarmActions : undefined);
  }
});

test('a clean sweep emits every metric that an alarm or a widget reads, zeros included, and no other', async () => {
  expect([...(await emittedFor({})).keys()].sort()).toEqual(metricsReadBy(template));
});

test.each([
  { trigger: 'manual' },
  { trigger: 'manual', scope: { projects: ['shop'] }, outcome: 'failed' },
  { trigger: 'signal', scope: { networks: [{ namespace: 'ns', name: 'net' }] } },
])('the run %j counts its removals and recoveries, and neither clears nor trips a gauge', async (fields) => {
  const points = await emittedFor({
    ...fields,
    findings: [...BACKLOG, finding('shop', { action: 'removed' }), ...findings(2, { ...RECOVERED, silenced: true })],
  });
  expect([...points]).toEqual([
    ['EdgeSweeper RemovedUnits service Edge/Sweeper', 1],
    ['EdgeSweeper Recoveries service Edge/Sweeper', 2],
    ['EdgeSweeper OwedPages service Edge/Sweeper', 0],
    ['EdgeSweeper UndeliveredNotice service Edge/Sweeper', 0],
  ]);
});

test('the full sweep of a watcher measures what a scheduled one does', async () => {
  const scheduled = await emittedFor({ findings: BACKLOG });

  expect(await emittedFor({ trigger: 'resync', findings: BACKLOG })).toEqual(scheduled);
});

test('a failed sweep leaves the gauges as they were', async () => {
  const points = await emittedFor({ outcome: 'failed' });
  const silent = alarms.filter((alarm) => alarm.TreatMissingData === 'ignore');

  expect([...points.keys()].map((id) => id.split(' ')[1])).toEqual([
    'RemovedUnits',
    'Recoveries',
    'OwedPages',
    'Sweeps',
    'FailedSweeps',
    'SweepSeconds',
    'UndeliveredNotice',
  ]);
  const others = [
    'No sweep',
    'Sweeps failing',
    'Wrong deletion',
    'New wrong deletion',
    'Dead letters',
    'Function errors',
    'Function throttled',
  ];
  expect(silent).toHaveLength(alarms.length - others.length);
});

test('an unfinished sweep tells what it found, and clears no alarm for what it did not reach', async () => {
  const points = await emittedFor({ errors: [problem('stopped'), problem('member', { cluster: 'm1' })] });
  const names = [...points.keys()].map((id) => id.split(' ')[1]);

  expect(names).toEqual(expect.arrayContaining(['Unfinished', 'UnreachableMembers']));
  expect(names).not.toContain('UnknownVerdicts');
  expect(names).not.toContain('UnattributedNamespaces');
});

test('the first recovery pages, however many sweeps the other alarms wait for', () => {
  const patient = resourcesOf(templateWith({ thresholds: { sweepsInARow: 5 } }), 'CloudWatch::Alarm');
  expect(patient.find((alarm) => titleOf(alarm) === 'Wrong deletion')).toMatchObject({
    EvaluationPeriods: 1,
    Statistic: 'Maximum',
    Threshold: 1,
  });
});

test('five alarms page and the others open tickets', () => {
  const sentTo = (topic) => alarms.filter(({ AlarmActions: [{ Ref }] }) => Ref.includes(topic)).map(titleOf);
  expect(sentTo('Pages')).toEqual([
    'No sweep',
    'Sweeps failing',
    'Wrong deletion',
    'New wrong deletion',
    'Mass stranding',
  ]);
  expect(sentTo('Tickets')).toHaveLength(alarms.length - 5);
});

test('each alarm decides what missing data means, and links to a dashboard whose runbook gives its command', () => {
  const runbook = resourcesOf(template, 'CloudWatch::Dashboard').find(({ id }) => id.includes('Runbook'));
  const sections = JSON.parse(textOf(runbook.DashboardBody)).widgets.map(({ properties }) => properties.markdown);
  for (const alarm of resourcesOf(withWorkers, 'CloudWatch::Alarm')) {
    const [, command, url] = /First run: (edge-sweeper \w+) --stack Edge.*\nRunbook: (\S+)/.exec(descriptionOf(alarm));
    const section = sections.find((text) => text.startsWith(`## ${titleOf(alarm)}\n`));
    expect(url).toBe(
      `https://console.aws.amazon.com/cloudwatch/home?region=<AWS::Region>#dashboards:name=<${runbook.id}>`,
    );
    expect(section, titleOf(alarm)).toContain(command);
    expect(alarm.TreatMissingData).toMatch(/^(breaching|notBreaching|ignore)$/);
  }
});

test('with a runbook of your own, alarms link to their sections there', () => {
  const own = templateWith({ runbookUrl: 'https://example.com/runbook' });

  expect(descriptionOf(resourcesOf(own, 'CloudWatch::Alarm')[0])).toMatch(/https:\/\/example.com\/runbook#no-sweep$/);
  expect(resourcesOf(own, 'CloudWatch::Dashboard')).toHaveLength(1);
});

test('the schedule sets the period of the alarms, and thresholds can be changed', async () => {
  const thresholds = { sweepsInARow: 2, dueUnits: 500, strandedUnits: 500, dueAge: Duration.days(30) };
  const lenient = templateWith({ schedule: Duration.hours(1), thresholds });

  expect(resourcesOf(lenient, 'CloudWatch::Alarm')[0]).toMatchObject({ Period: 3600, EvaluationPeriods: 2 });
  expect(trippedBy(lenient, await emittedFor({ findings: BACKLOG }))).toEqual([]);
});
