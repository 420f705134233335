import type { Duration } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { METRIC_NAMESPACE, type MetricName } from '../core/index.ts';

export interface MetricSource {
  readonly service: string;
  /** The time between sweeps. */
  readonly period: Duration;
}

/** CloudWatch looks back one day, or seven for periods of an hour or more. */
export function mostPeriods(period: Duration): number {
  const minutes = period.toMinutes();
  return Math.floor(((minutes < 60 ? 1 : 7) * 24 * 60) / minutes);
}

export function metricOf({ service, period }: MetricSource, metricName: MetricName, statistic: string): Metric {
  return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap: { service }, period, statistic });
}
