import type { Duration } from 'aws-cdk-lib';
import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { METRIC_NAMESPACE, type MetricName } from '../core/index.ts';

export interface MetricSource {
  readonly service: string;
  /** The time between sweeps. */
  readonly period: Duration;
}

export function metricOf({ service, period }: MetricSource, metricName: MetricName, statistic: string): Metric {
  return new Metric({ namespace: METRIC_NAMESPACE, metricName, dimensionsMap: { service }, period, statistic });
}
