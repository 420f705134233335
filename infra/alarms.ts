import { Stack } from 'aws-cdk-lib';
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
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { type AlertRule, DEFAULT_THRESHOLDS, type GaugeRule, gaugeRules, PAGES } from '../core/index.ts';
import { type MetricSource, metricOf } from './metric.ts';
import type { Thresholds } from './props.ts';

interface AlarmsProps extends MetricSource {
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
  const noSweep = addAlarm(scope, props.pages, {
    ...PAGES.noSweep,
    metric: metricOf(props, 'Sweeps', Stats.SUM),
    comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    threshold: 1,
    evaluationPeriods,
    treatMissingData: TreatMissingData.BREACHING,
  });
  const failing = addAlarm(scope, props.pages, {
    ...PAGES.failing,
    metric: metricOf(props, 'FailedSweeps', Stats.MINIMUM),
    threshold: 1,
    evaluationPeriods,
    // Silence is the other page's to report.
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  const wrongDeletion = addAlarm(scope, props.pages, {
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
    addAlarm(scope, props.tickets, {
      ...rule,
      metric: gauge(props, rule),
      evaluationPeriods,
      treatMissingData: TreatMissingData.IGNORE,
    }),
  );
  const deadLetters = addAlarm(scope, props.tickets, {
    title: 'Dead letters',
    meaning: 'The schedule could not reach the function, or a worker could not finish a batch.',
    command: 'runs',
    metric: props.deadLetters.metricApproximateNumberOfMessagesVisible(),
    threshold: 1,
    evaluationPeriods: 1,
    // SQS reports nothing for a queue that has been idle and empty for hours.
    treatMissingData: TreatMissingData.NOT_BREACHING,
  });
  return [noSweep, failing, wrongDeletion, ...gauges, deadLetters];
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

function addAlarm(scope: Construct, topic: ITopic, { title, meaning, command, ...props }: Spec): Alarm {
  const section = title.toLowerCase().replaceAll(' ', '-');
  const alarm = new Alarm(scope, `Alarm ${title}`, {
    ...props,
    alarmDescription: [
      `${title}. ${meaning}`,
      `First run: edge-sweeper ${command} --stack ${Stack.of(scope).stackName}`,
      `Runbook: docs/runbook.md#${section} in the edge-sweeper package`,
    ].join('\n'),
  });
  alarm.addAlarmAction(new SnsAction(topic));
  return alarm;
}
