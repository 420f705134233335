import { spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { parse, parseAllDocuments, stringify } from 'yaml';
import { prometheusName, SERIES } from '../../../core/alerting/prometheus.ts';
import { DEFAULT_THRESHOLDS, runbookSection } from '../../../core/alerting/rules.ts';
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { RULE_FILES } from '../../../scripts/alert-rules.ts';
import { lacks } from '../../support/moto.ts';

const PLAIN = 'infra/prometheus/rules.yaml';
const { rules } = parse(RULE_FILES[PLAIN]).groups[0];

test.for(Object.keys(RULE_FILES))('%s is what "node scripts/alert-rules.ts" writes', (path) => {
  expect(readFileSync(path, 'utf8')).toBe(RULE_FILES[path]);
});

test('each alert has its entry of the runbook, and the guide has each metric', () => {
  const [runbook, guide] = ['runbook', 'kubernetes'].map((page) => readFileSync(`docs/${page}.md`, 'utf8'));
  for (const { annotations } of rules) {
    expect(annotations.runbook).toMatch(new RegExp(`^## ${annotations.summary}\n`));
    expect(runbook).toContain(`[${annotations.summary}](#${runbookSection({ title: annotations.summary })})`);
  }
  for (const name of Object.keys(SERIES)) expect(guide).toContain(`\`${prometheusName(name).slice(13)}\``);
});

/** A sample each minute for three hours, unless a case has its own. `name@pod` is another process's series. */
const always = (value) => `${value}x180`;
const HEALTHY = {
  ...Object.fromEntries(Object.keys(SERIES).map((name) => [prometheusName(name).slice(13), always(0)])),
  last_full_sweep_timestamp_seconds: '0+60x180',
};
const BACKLOG = { stranded_units: always(100), due_units: always(25), oldest_due_seconds: always(86_400) };

/** The series that differ from a healthy sweeper's, and all that fires at some minutes. */
const CASES = {
  healthy: [{}, { 61: [] }],
  'just under each threshold': [
    {
      waiting_units: always(24),
      stranded_units: always(99),
      due_units: always(24),
      oldest_due_seconds: always(86_399),
    },
    { 46: [] },
  ],
  'a stuck sweep': [{ last_full_sweep_timestamp_seconds: always(0) }, { 59: [], 61: ['NoSweep'] }],
  'a pod that is gone': [
    { last_full_sweep_timestamp_seconds: '0 stale' },
    { 59: [], 61: ['NoSweep'], 80: ['NoSweep'] },
  ],
  'no sweep ever': [{ last_full_sweep_timestamp_seconds: '_' }, { 14: [], 16: ['NoSweep'] }],
  'a hub that is down for an hour': [{ failing: '0 1x60 0x120' }, { 44: [], 46: ['SweepsFailing'], 140: [] }],
  'a hub that is down for ten minutes': [{ failing: '0x9 1x10 0x160' }, { 31: [], 46: [], 61: [] }],
  'sweeps that fail two times in three, and are tried again a minute later': [
    { failing: '0x14 1 1 '.repeat(10).trim() },
    { 61: ['SweepsFailing'], 130: ['SweepsFailing'] },
  ],
  'a restart during the wait, and another that mends it': [
    { failing: '1x20 stale', 'failing@second': '_x30 1x30 stale', 'failing@third': '_x65 0x100' },
    { 46: ['SweepsFailing'], 64: ['SweepsFailing'], 140: [] },
  ],
  'a wrong deletion that the first scrape finds, a second, and a third as one of those is closed': [
    { recoveries: '1x9 2x19 0x100', last_recovery_timestamp_seconds: '1x9 600x9 1200x100' },
    { 0: ['WrongDeletion 1 1'], 10: ['WrongDeletion 2 600'], 20: ['WrongDeletion 2 1200'], 31: [] },
  ],
  'a mass stranding': [
    { waiting_units: '0x9 25x170', stranded_units: '0x9 100x170' },
    { 9: [], 10: ['MassStranding'], 60: ['MassStranding'] },
  ],
  'a notice that nobody took': [{ undelivered_notice: '1x4 0x170' }, { 0: ['UndeliveredNotice'], 6: [] }],
  'trouble for two sweeps': [{ unknown_verdicts: '1x30 0x150' }, { 29: [], 46: [] }],
  'troubles that explain no other': [
    { unknown_verdicts: always(1), unreachable_members: always(1), unattributed_namespaces: always(1) },
    { 44: [], 46: ['UnknownVerdicts', 'UnreachableMember', 'UnattributedNamespaces'] },
  ],
  'a backlog': [BACKLOG, { 46: ['ManyDueUnits'] }],
  'a backlog behind a pause': [{ ...BACKLOG, halted: always(1) }, { 46: ['HaltedOrPaused'] }],
  'a backlog behind an unseen kind': [{ ...BACKLOG, unseen_kinds: always(1) }, { 46: ['UnseenKinds'] }],
  'sweeps that never finished, and so measured no zero': [
    { ...BACKLOG, blocked_removals: always(1), unfinished: always(1), halted: '_', unseen_kinds: '_' },
    { 46: ['UnfinishedSweeps'] },
  ],
  'blocked removals': [{ blocked_removals: always(1), stranded_units: always(100) }, { 46: ['BlockedRemovals'] }],
  'one old unit': [{ oldest_due_seconds: always(86_400) }, { 46: ['OldDueUnit'] }],
  'many that wait': [{ stranded_units: always(100) }, { 46: ['ManyStrandedUnits'] }],
};

test.skipIf(lacks('promtool'))('promtool finds that each alert fires when it should, and alone', () => {
  const tests = Object.entries(CASES).map(([name, [series, firing]]) => ({
    name,
    interval: '1m',
    input_series: [
      ...Object.entries({ ...HEALTHY, ...series }).map(([key, values]) => {
        const [metric, pod = 'first'] = key.split('@');
        return { series: `edge_sweeper_${metric}{job="edge-sweeper",pod="${pod}"}`, values };
      }),
      { series: 'edge_sweeper_recoveries{job="another"}', values: always(1) },
    ],
    promql_expr_test: Object.entries(firing).map(([minute, alerts]) => ({
      expr: 'count by (alertname, units, learnt_at) (ALERTS{alertstate="firing"})',
      eval_time: `${minute}m`,
      exp_samples: alerts
        .map((alert) => alert.split(' '))
        .map(([alert, units, learntAt]) => ({
          labels: `{alertname="EdgeSweeper${alert}"${units ? `,units="${units}",learnt_at="${learntAt}"` : ''}}`,
          value: 1,
        })),
    })),
  }));
  const { path, remove } = temporaryDirectory();
  onTestFinished(remove);
  const file = join(path, 'tests.yaml');
  writeFileSync(file, stringify({ rule_files: [resolve(PLAIN)], evaluation_interval: '1m', tests }));

  const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', file], { encoding: 'utf8' });

  expect(status, stdout + stderr).toBe(0);
  for (const { alert } of rules) expect(JSON.stringify(tests)).toContain(alert);
});

describe.skipIf(lacks('helm'))('the chart', () => {
  const render = (...values) => renderWith('', ...values);

  function renderWith(input, ...values) {
    const all = ['image.repository=sweeper', 'config.hub.kubeconfig=hub.yaml', ...values].join();
    const args = ['template', 'prod', 'infra/chart', '--namespace', 'ops', '--set', all, '--values', '-'];
    const { stdout, stderr } = spawnSync('helm', args, { encoding: 'utf8', input });
    const objects = parseAllDocuments(stdout).map((document) => document.toJS());
    return { stderr, ...Object.fromEntries(objects.map((object) => [object?.kind, object])) };
  }

  test('needs no Operator and mounts no token, unless asked', () => {
    const { Deployment, ...rest } = render();

    expect(Object.keys(rest).sort()).toEqual([
      'PersistentVolumeClaim',
      'Secret',
      'Service',
      'ServiceAccount',
      'stderr',
    ]);
    expect(Deployment.spec.template.spec.automountServiceAccountToken).toBe(false);
  });

  test('only reports, and answers no safety question for the user', () => {
    const { Deployment, Secret } = render();

    expect(Deployment.spec.template.spec.containers[0].args).not.toContain('--apply');
    expect(Object.keys(parse(atob(Secret.data['prod-edge-sweeper.yaml'])))).toEqual(['hub', 'store']);
  });

  test('with S3 it has no volume, and with inCluster a token', () => {
    const { Deployment, Secret, PersistentVolumeClaim } = render(
      'store.s3=s3://bucket/prod',
      'config.members.clusters.local.inCluster=true',
    );

    expect(PersistentVolumeClaim).toBeUndefined();
    expect(parse(atob(Secret.data['prod-edge-sweeper.yaml'])).store).toBe('s3://bucket/prod');
    expect(Deployment.spec.template.spec).toMatchObject({
      automountServiceAccountToken: true,
      volumes: [{ name: 'config' }],
    });
  });

  test('has the plain rules for its own pod, and takes every threshold', () => {
    const rulesWith = (...values) =>
      render('prometheusRule.enabled=true', ...values).PrometheusRule.spec.groups[0].rules;
    const gist = ({ alert, expr, for: wait }) => [alert, expr.replace(/\{.*?\}/g, ''), wait];
    const thresholds = Object.keys(DEFAULT_THRESHOLDS).map((key, at) => `prometheusRule.thresholds.${key}=700000${at}`);

    const standard = rulesWith();
    const changed = JSON.stringify(rulesWith('resyncSeconds=1', ...thresholds));

    expect(standard.map(gist)).toEqual(rules.map(gist));
    expect(standard[1].annotations.description).toContain(
      'kubectl -n ops exec deploy/prod-edge-sweeper -- edge-sweeper',
    );
    expect(standard[1].annotations.runbook).toContain(
      '`kubectl -n ops exec deploy/prod-edge-sweeper -- edge-sweeper doctor`',
    );
    for (const threshold of thresholds) expect(changed).toContain(threshold.split('=')[1]);
  });

  test('keeps the key "on" of a convention, which Helm reads as true', () => {
    const conventions = `[datum, { use: flux, with: { on: upstream } }, { source: { on: hub } }, { source: [{ on: hub }, {}] }]`;
    const { Secret } = renderWith(`config: { members: false, conventions: ${conventions} }`);

    expect(parse(atob(Secret.data['prod-edge-sweeper.yaml'])).conventions).toEqual(parse(conventions));
  });

  test('applies with no receiver if the alerts are routed, and links them to a runbook of your own', () => {
    const { Deployment, PrometheusRule } = render(
      'mode=apply,alarmsRoutedElsewhere=true',
      'prometheusRule.enabled=true,prometheusRule.runbookUrl=https://example.com/runbook',
    );

    expect(Deployment.spec.template.spec.containers[0].args).toContain('--alarms-routed-elsewhere');
    expect(PrometheusRule.spec.groups[0].rules[0].annotations.runbook_url).toBe('https://example.com/runbook#no-sweep');
  });

  test.for([
    ['mode=apply,prometheusRule.enabled=true', /nobody would hear of a wrong deletion/],
    ['prometheusRule.runbookUrl=docs/runbook.md', /runbookUrl/],
    ['mode=aply', /mode/],
    ['prometheusRule.thresholds.dueunits=1', /dueunits/],
    ['image.repository=', /image.repository is missing/],
    ['config.store=state', /use store.s3 or store.volume/],
    ['store.s3=s3://bucket,store.volume.existingClaim=a', /Keep one of them/],
  ])('refuses %s', ([values, message]) => {
    expect(render(values).stderr).toMatch(message);
  });
});
