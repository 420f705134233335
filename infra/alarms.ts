import { Lazy, Stack } from 'aws-cdk-lib';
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
import type { Construct } from 'constructs';
import {
  type AlertRule,
  DEFAULT_THRESHOLDS,
  type GaugeRule,
  gaugeRules,
  PAGES,
  runbookSection,
} from '../core/index.ts';
import { type MetricSource, metricOf, mostPeriods } from './metric.ts';
import { sharesStack } from './outputs.ts';
import type { Thresholds } from './props.ts';

interface AlarmsProps extends MetricSource {
  readonly sweeper: IFunction;
  readonly pages: ITopic;
  readonly tickets: ITopic;
  readonly deadLetters: IQueue;
  readonly thresholds: Thresholds | undefined;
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
  const add = (topic: ITopic, spec: Spec) => addAlarm(scope, topic, target, spec);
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
    metric: metricOf(props, 'FailedSweeps', Stats.MINIMUM),
    threshold: 1,
    evaluationPeriods,
    // Silence is the other page's to report.
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  const wrongDeletion = add(props.pages, {
    ...PAGES.wrongDeletion,
    metric: metricOf(props, 'Recoveries', Stats.MAXIMUM),
    threshold: 1,
    // A copy that came back is counted by one run only.
    evaluationPeriods: 1,
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  const thresholds = { ...props.thresholds, dueAge: props.thresholds?.dueAge?.toSeconds() };
  const gauges = gaugeRules(thresholds).map((rule) =>
    // While no sweep looks at the hub, what the last one saw still stands.
    add(props.tickets, {
      ...rule,
      metric: gauge(props, rule),
      evaluationPeriods,
      treatMissingData: TreatMissingData.IGNORE,
    }),
  );
  const deadLetters = add(props.tickets, {
    title: 'Dead letters',
    meaning: 'The schedule could not reach the function, or a worker could not finish a batch.',
    command: 'runs',
    metric: props.deadLetters.metricApproximateNumberOfMessagesVisible(),
    threshold: 1,
    evaluationPeriods: 1,
    // SQS reports nothing for a queue that has been idle and empty for hours.
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  // A function that ends one sweep in five keeps "No sweep" quiet, so these need not come in a row.
  const often = {
    threshold: 1,
    datapointsToAlarm: evaluationPeriods,
    evaluationPeriods: Math.min(2 * evaluationPeriods, mostPeriods(props.period)),
    treatMissingData: TreatMissingData.NOT_BREACHING,
  };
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

  const pages = [noSweep, failing, wrongDeletion];
  // A pager keeps an incident open until it hears that it is over.
  for (const page of pages) page.addOkAction(new SnsAction(props.pages));
  return [...pages, ...gauges, deadLetters, errors, throttles];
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

function addAlarm(scope: Construct, topic: ITopic, target: string, { title, meaning, command, ...props }: Spec): Alarm {
  const section = runbookSection({ title });
  // An alarm is about what the function meets, with its own role and network.
  const where = command === 'doctor' ? ' --in-function' : '';
  const alarm = new Alarm(scope, `Alarm ${title}`, {
    ...props,
    alarmDescription: [
      `${title}. ${meaning}`,
      `First run: edge-sweeper ${command} ${target}${where}`,
      `Runbook: docs/runbook.md#${section} in the edge-sweeper package`,
    ].join('\n'),
  });
  alarm.addAlarmAction(new SnsAction(topic));
  return alarm;
}
