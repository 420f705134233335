import { Duration, Lazy, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  type IMetric,
  MathExpression,
  Stats,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import {
  type AlertRule,
  DEFAULT_THRESHOLDS,
  type GaugeRule,
  gaugeRules,
  PAGES,
  runbookSection,
} from '../core/index.ts';
import { addRunbookDashboard } from './dashboard.ts';
import { type MetricSource, metricOf, mostPeriods } from './metric.ts';
import { sharesStack } from './outputs.ts';
import type { Thresholds } from './props.ts';

interface AlarmsProps extends MetricSource {
  readonly sweeper: IFunction;
  readonly pages: ITopic;
  readonly tickets: ITopic;
  readonly deadLetters: IQueue;
  readonly workflow: IStateMachine | undefined;
  readonly thresholds: Thresholds | undefined;
  readonly runbookUrl: string | undefined;
}

const ticket = (title: string, meaning: string): AlertRule => ({ title, meaning, command: 'runs' });

/** The alarms on AWS's own metrics. */
const ON_AWS = {
  deadLetters: ticket('Dead letters', 'The schedule could not start a sweep.'),
  errors: ticket('Function errors', 'Invocations often die, as for lack of memory or time, and leave no report.'),
  throttles: ticket('Function throttled', 'Lambda often refuses to start the function, for lack of concurrency.'),
  workflow: ticket('Workflow failed', 'An execution lost a worker for good, timed out or was aborted.'),
};

interface Spec extends AlertRule, AlarmProps {
  readonly treatMissingData: TreatMissingData;
  /** It goes back to OK by itself, while its cause may last. */
  readonly resetsItself?: boolean;
}

export function addAlarms(scope: Construct, props: AlarmsProps): Alarm[] {
  const target = Lazy.string({
    produce: () =>
      sharesStack(scope) ? `--function ${props.sweeper.functionName}` : `--stack ${Stack.of(scope).stackName}`,
  });
  const runbook = props.runbookUrl ?? addRunbookDashboard(scope);
  return specsOf(props).map(({ title, meaning, command, isPage, resetsItself, ...spec }) => {
    // An alarm is about what the function meets, with its own role and network.
    const where = command === 'doctor' ? ' --in-function' : '';
    const section = props.runbookUrl ? `#${runbookSection({ title })}` : ` (see "${title}")`;
    const alarmDescription = [
      `${title}. ${meaning}`,
      `First run: edge-sweeper ${command} ${target}${where}`,
      `Runbook: ${runbook}${section}`,
    ].join('\n');
    const alarm = new Alarm(scope, `Alarm ${title}`, { ...spec, alarmDescription });
    const action = new SnsAction(isPage ? props.pages : props.tickets);
    alarm.addAlarmAction(action);
    // A pager keeps an incident open until it hears that it is over.
    if (isPage && !resetsItself) alarm.addOkAction(action);
    return alarm;
  });
}

function specsOf(props: AlarmsProps): Spec[] {
  const { period, workflow } = props;
  const sweeps = props.thresholds?.sweepsInARow ?? DEFAULT_THRESHOLDS.sweepsInARow;
  const once = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
  // One good sweep in three would keep an alarm quiet that waits for bad ones in a row.
  const often = { ...once, datapointsToAlarm: sweeps, evaluationPeriods: Math.min(2 * sweeps, mostPeriods(period)) };
  const thresholds = { ...props.thresholds, dueAge: props.thresholds?.dueAge?.toSeconds() };
  return [
    {
      ...PAGES.noSweep,
      metric: metricOf(props, 'Sweeps', Stats.SUM),
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      threshold: 1,
      evaluationPeriods: sweeps,
      treatMissingData: TreatMissingData.BREACHING,
    },
    { ...PAGES.failing, ...often, metric: metricOf(props, 'FailedSweeps', Stats.MAXIMUM) },
    { ...PAGES.wrongDeletion, ...once, metric: metricOf(props, 'Recoveries', Stats.MAXIMUM) },
    // An alarm pages only when its state changes. With its short period, this one is OK again before the next sweep.
    {
      ...PAGES.wrongDeletion,
      ...once,
      title: 'New wrong deletion',
      meaning: 'A sweep has found a wrong deletion that nobody has heard of yet. Earlier ones may still be open.',
      metric: metricOf({ ...props, period: Duration.minutes(1) }, 'OwedPages', Stats.MAXIMUM),
      resetsItself: true,
    },
    ...gaugeRules(thresholds).map((rule) => ({
      ...rule,
      metric: gauge(props, rule),
      evaluationPeriods: rule.isImmediate ? 1 : sweeps,
      // While no sweep looks at the hub, what the last one saw still stands.
      treatMissingData: TreatMissingData.IGNORE,
    })),
    { ...ON_AWS.deadLetters, ...once, metric: props.deadLetters.metricApproximateNumberOfMessagesVisible() },
    { ...ON_AWS.errors, ...often, metric: crashes(props) },
    { ...ON_AWS.throttles, ...often, metric: props.sweeper.metricThrottles({ period }) },
    ...(workflow ? [{ ...ON_AWS.workflow, ...once, metric: failedExecutions(workflow, period) }] : []),
  ];
}

/** Lambda's errors, less the sweeps that said why they failed, which have their own alarm. */
function crashes(props: AlarmsProps): IMetric {
  const { sweeper, period } = props;
  return new MathExpression({
    label: 'Errors',
    expression: 'errors - FILL(failed, 0)',
    usingMetrics: { errors: sweeper.metricErrors({ period }), failed: metricOf(props, 'FailedSweeps', Stats.SUM) },
    period,
  });
}

function failedExecutions(workflow: IStateMachine, period: Duration): IMetric {
  return new MathExpression({
    label: 'Failed executions',
    expression: 'SUM([failed, late, aborted])',
    usingMetrics: {
      failed: workflow.metricFailed(),
      late: workflow.metricTimedOut(),
      aborted: workflow.metricAborted(),
    },
    period,
  });
}

function gauge(source: MetricSource, rule: GaugeRule): IMetric {
  const metric = ({ metric }: GaugeRule) => metricOf(source, metric, Stats.MAXIMUM);
  if (!rule.unless) return metric(rule);
  const id = ({ metric }: GaugeRule) => metric.toLowerCase();
  const explained = rule.unless.map((other) => `(${id(other)} >= ${other.threshold})`).join(' OR ');
  return new MathExpression({
    label: rule.metric,
    expression: `IF(${explained}, 0, ${id(rule)})`,
    usingMetrics: Object.fromEntries([rule, ...rule.unless].map((used) => [id(used), metric(used)])),
    period: source.period,
  });
}
