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

interface Spec extends AlertRule, AlarmProps {
  readonly treatMissingData: TreatMissingData;
}

export function addAlarms(scope: Construct, props: AlarmsProps): Alarm[] {
  const evaluationPeriods = props.thresholds?.sweepsInARow ?? DEFAULT_THRESHOLDS.sweepsInARow;
  const target = Lazy.string({
    produce: () =>
      sharesStack(scope) ? `--function ${props.sweeper.functionName}` : `--stack ${Stack.of(scope).stackName}`,
  });
  const runbook = props.runbookUrl ?? addRunbookDashboard(scope);
  const add = (topic: ITopic, { title, meaning, command, ...spec }: Spec) => {
    // An alarm is about what the function meets, with its own role and network.
    const where = command === 'doctor' ? ' --in-function' : '';
    const section = props.runbookUrl ? `#${runbookSection({ title })}` : ` (see "${title}")`;
    const alarmDescription = [
      `${title}. ${meaning}`,
      `First run: edge-sweeper ${command} ${target}${where}`,
      `Runbook: ${runbook}${section}`,
    ].join('\n');
    const alarm = new Alarm(scope, `Alarm ${title}`, { ...spec, alarmDescription });
    alarm.addAlarmAction(new SnsAction(topic));
    return alarm;
  };
  const once = { threshold: 1, evaluationPeriods: 1, treatMissingData: TreatMissingData.NOT_BREACHING };
  // One good sweep in three would keep an alarm quiet that waits for bad ones in a row.
  const often = {
    ...once,
    datapointsToAlarm: evaluationPeriods,
    evaluationPeriods: Math.min(2 * evaluationPeriods, mostPeriods(props.period)),
  };
  const noSweep = add(props.pages, {
    ...PAGES.noSweep,
    metric: metricOf(props, 'Sweeps', Stats.SUM),
    comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    threshold: 1,
    evaluationPeriods,
    treatMissingData: TreatMissingData.BREACHING,
  });
  const failing = add(props.pages, {
    ...PAGES.failing,
    metric: metricOf(props, 'FailedSweeps', Stats.MAXIMUM),
    ...often,
  });
  const wrongDeletion = add(props.pages, {
    ...PAGES.wrongDeletion,
    metric: metricOf(props, 'Recoveries', Stats.MAXIMUM),
    ...once,
  });
  // An alarm pages only when its state changes. With its short period, this one is OK again before the next sweep.
  const newWrongDeletion = add(props.pages, {
    title: 'New wrong deletion',
    meaning: 'A sweep has found a wrong deletion that nobody has heard of yet. Earlier ones may still be open.',
    command: 'runs',
    metric: metricOf({ ...props, period: Duration.minutes(1) }, 'OwedPages', Stats.MAXIMUM),
    ...once,
  });
  const thresholds = { ...props.thresholds, dueAge: props.thresholds?.dueAge?.toSeconds() };
  const gauges = gaugeRules(thresholds).map((rule) => {
    const alarm = add(rule.isPage ? props.pages : props.tickets, {
      ...rule,
      metric: gauge(props, rule),
      evaluationPeriods: rule.isImmediate ? 1 : evaluationPeriods,
      // While no sweep looks at the hub, what the last one saw still stands.
      treatMissingData: TreatMissingData.IGNORE,
    });
    if (rule.isPage) alarm.addOkAction(new SnsAction(props.pages));
    return alarm;
  });
  const deadLetters = add(props.tickets, {
    title: 'Dead letters',
    meaning: 'The schedule could not start a sweep.',
    command: 'runs',
    metric: props.deadLetters.metricApproximateNumberOfMessagesVisible(),
    ...once,
  });
  const errors = add(props.tickets, {
    title: 'Function errors',
    meaning: 'Invocations often die, as for lack of memory or time, and leave no report.',
    command: 'runs',
    metric: crashes(props),
    ...often,
  });
  const throttles = add(props.tickets, {
    title: 'Function throttled',
    meaning: 'Lambda often refuses to start the function, for lack of concurrency.',
    command: 'runs',
    metric: props.sweeper.metricThrottles({ period: props.period }),
    ...often,
  });
  const workflowFailed =
    props.workflow &&
    add(props.tickets, {
      title: 'Workflow failed',
      meaning: 'An execution of the state machine lost a worker for good, timed out or was aborted.',
      command: 'runs',
      metric: failedExecutions(props.workflow, props.period),
      ...once,
    });

  const pages = [noSweep, failing, wrongDeletion];
  // A pager keeps an incident open until it hears that it is over. The OK of `newWrongDeletion` would not mean that.
  for (const page of pages) page.addOkAction(new SnsAction(props.pages));
  return [...pages, newWrongDeletion, ...gauges, deadLetters, errors, throttles, workflowFailed ?? []].flat();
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
