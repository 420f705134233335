// moto does not evaluate alarms, so this reads them as CloudWatch would after several sweeps with the same result.
import { resourcesOf } from './synth.ts';

const COMPARISONS = {
  GreaterThanOrEqualToThreshold: (value, threshold) => value >= threshold,
  LessThanThreshold: (value, threshold) => value < threshold,
};

/** A text of the template, with what only a deploy would tell as `<its logical ID>`. */
export const textOf = (value) =>
  value['Fn::Join']?.[1].map((part) => (typeof part === 'string' ? part : `<${part.Ref}>`)).join('') ?? value;

export const descriptionOf = (alarm) => textOf(alarm.AlarmDescription);

export const titleOf = (alarm) => descriptionOf(alarm).split('.')[0];

const idOf = (namespace, name, dimensions) => [namespace, name, ...dimensions].join(' ');
const idInAlarm = ({ Namespace, MetricName, Dimensions }) =>
  idOf(
    Namespace,
    MetricName,
    // A stack has one function and one queue with an alarm, whose names only a deploy would tell.
    Namespace.startsWith('AWS/') ? [] : Dimensions.flatMap(({ Name, Value }) => [Name, Value]),
  );

/** The datapoints that CloudWatch would extract from a log, by namespace, name and dimensions. */
export function datapointsIn(log) {
  const events = log.split('\n').flatMap((line) => (line.startsWith('{"_aws"') ? JSON.parse(line) : []));
  const points = new Map();
  for (const event of events) {
    for (const { Namespace, Dimensions, Metrics } of event._aws.CloudWatchMetrics) {
      for (const names of Dimensions) {
        const dimensions = names.flatMap((name) => [name, event[name]]);
        for (const { Name } of Metrics) points.set(idOf(Namespace, Name, dimensions), event[Name]);
      }
    }
  }
  return points;
}

/** Every metric that an alarm or a widget reads, but AWS's own. */
export function metricsReadBy(template) {
  const inAlarms = resourcesOf(template, 'CloudWatch::Alarm')
    .flatMap((alarm) => alarm.Metrics?.flatMap((entry) => entry.MetricStat?.Metric ?? []) ?? alarm)
    .map(idInAlarm);
  const { DashboardBody } = resourcesOf(template, 'CloudWatch::Dashboard').find(({ id }) => id.includes('Dashboard'));
  const inWidgets = JSON.parse(textOf(DashboardBody))
    .widgets.flatMap((widget) => widget.properties.metrics ?? [])
    .map((metric) => metric.filter((part) => typeof part === 'string').join(' '));
  return [...new Set([...inAlarms, ...inWidgets])].filter((id) => !id.startsWith('AWS/')).sort();
}

/** The titles of the alarms that these datapoints trip. Several sets of them are periods that repeat in turn. */
export function trippedBy(template, ...cycle) {
  return resourcesOf(template, 'CloudWatch::Alarm')
    .filter((alarm) => {
      const { EvaluationPeriods: length, DatapointsToAlarm: needed = length } = alarm;
      const periodsFrom = (start) => Array.from({ length }, (_, index) => cycle[(start + index) % cycle.length]);
      return cycle.some((_, start) => periodsFrom(start).filter((points) => breaches(alarm, points)).length >= needed);
    })
    .map(titleOf);
}

function breaches(alarm, points) {
  const value = alarm.Metrics ? evaluate(alarm.Metrics, points) : points.get(idInAlarm(alarm));
  if (value === undefined) return alarm.TreatMissingData === 'breaching';
  return COMPARISONS[alarm.ComparisonOperator](value, alarm.Threshold);
}

function evaluate([{ Expression }, ...inputs], points) {
  const values = Object.fromEntries(inputs.map(({ Id, MetricStat }) => [Id, points.get(idInAlarm(MetricStat.Metric))]));
  const [, from, less] = /^(\w+) - FILL\((\w+), 0\)$/.exec(Expression) ?? [];
  if (from) return values[from] === undefined ? undefined : values[from] - (values[less] ?? 0);
  const [, summed] = /^SUM\(\[(.+)\]\)$/.exec(Expression) ?? [];
  if (summed) return summed.split(', ').reduce((total, id) => total + (values[id] ?? 0), 0);
  const [, conditions, otherwise] = /^IF\((.+), 0, (\w+)\)$/.exec(Expression);
  const met = conditions.split(' OR ').some((condition) => {
    const [id, threshold] = condition.slice(1, -1).split(' >= ');
    return values[id] >= Number(threshold);
  });
  return met ? 0 : values[otherwise];
}
