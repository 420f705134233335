import { Stack } from 'aws-cdk-lib';
import {
  type Alarm,
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  LogQueryWidget,
  Stats,
  TextWidget,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import type { MetricName } from '../core/index.ts';
import { type MetricSource, metricOf } from './metric.ts';
import { readRunbook } from './runbook.ts';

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
        graph('Left on the edge', Stats.MAXIMUM, 'StrandedUnits', 'WaitingUnits', 'DueUnits', 'BlockedRemovals'),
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

/** A dashboard's row is about as high as this many lines of Markdown. */
const LINES_PER_ROW = 1.2;

/**
 * Gives the URL of a dashboard that shows the runbook. It cannot be the main dashboard: that one names the alarms,
 * so an alarm that named it would be a circular dependency.
 */
export function addRunbookDashboard(scope: Construct): string {
  const widgets = [...readRunbook().values()].map((markdown) => [
    new TextWidget({ markdown, width: 24, height: Math.ceil(markdown.split('\n').length / LINES_PER_ROW) }),
  ]);
  const { dashboardName } = new Dashboard(scope, 'Runbook', { widgets });
  const { region } = Stack.of(scope);
  return `https://console.aws.amazon.com/cloudwatch/home?region=${region}#dashboards:name=${dashboardName}`;
}
