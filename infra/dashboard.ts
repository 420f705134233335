import {
  type Alarm,
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  LogQueryWidget,
  Stats,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import type { MetricName } from '../core/index.ts';
import { type MetricSource, metricOf } from './metric.ts';

interface DashboardProps extends MetricSource {
  readonly alarms: readonly Alarm[];
  readonly sweeper: IFunction;
  readonly logs: ILogGroup;
}

export function addDashboard(scope: Construct, props: DashboardProps): void {
  const graph = (title: string, statistic: string, ...names: MetricName[]) =>
    new GraphWidget({
      title,
      width: 8,
      left: names.map((name) => metricOf(props, name, statistic)),
      leftYAxis: { min: 0 },
    });

  new Dashboard(scope, 'Dashboard', {
    start: '-P7D',
    widgets: [
      [new AlarmStatusWidget({ title: 'Alarms', alarms: [...props.alarms], width: 24, height: 4 })],
      [
        graph('Left on the edge', Stats.MAXIMUM, 'StrandedUnits', 'DueUnits', 'BlockedRemovals'),
        graph('Removed', Stats.SUM, 'RemovedUnits'),
        graph('Wrongly deleted', Stats.MAXIMUM, 'Recoveries'),
      ],
      [
        graph('Scheduled sweeps', Stats.SUM, 'Sweeps', 'FailedSweeps', 'Halted', 'Unfinished'),
        graph('Duration of a sweep', Stats.MAXIMUM, 'SweepSeconds'),
        graph(
          'Not judged',
          Stats.MAXIMUM,
          'UnknownVerdicts',
          'UnattributedNamespaces',
          'UnseenKinds',
          'UnreachableMembers',
        ),
      ],
      [
        graph('Longest wait past the grace', Stats.MAXIMUM, 'OldestDueSeconds'),
        new GraphWidget({
          title: 'Function errors and throttles',
          width: 8,
          left: [
            props.sweeper.metricErrors({ period: props.period }),
            props.sweeper.metricThrottles({ period: props.period }),
          ],
          leftYAxis: { min: 0 },
        }),
      ],
      [
        new LogQueryWidget({
          title: 'Latest runs',
          width: 24,
          logGroupNames: [props.logs.logGroupName],
          queryLines: [
            'filter ispresent(outcome)',
            'fields runId, startedBy, mode, outcome, totals.stranded, totals.removed',
            'sort @timestamp desc',
            'limit 20',
          ],
        }),
      ],
    ],
  });
}
