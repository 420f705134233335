import { Duration, Validations } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke } from 'aws-cdk-lib/aws-scheduler-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { SCHEDULED_EVENT } from '../lambda/function/event.ts';

export const DEFAULT_SCHEDULE = Duration.minutes(15);

export function addSchedule(scope: Construct, sweeper: IFunction, period: Duration, deadLetters: IQueue): void {
  const role = new Role(scope, 'ScheduleRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
      conditions: { StringEquals: { 'aws:SourceAccount': sweeper.env.account } },
    }),
  });
  const schedule = new Schedule(scope, 'Schedule', {
    description: 'Starts a sweep of the whole hub.',
    schedule: ScheduleExpression.rate(period),
    target: new LambdaInvoke(sweeper, {
      role,
      input: ScheduleTargetInput.fromObject(SCHEDULED_EVENT),
      // The default of 185 retries over a day would deliver a pile of stale sweeps after an outage.
      retryAttempts: 2,
      maxEventAge: Duration.minutes(1),
      deadLetterQueue: deadLetters,
    }),
  });
  // A new schedule fires at once, and would do so before its role may start the sweep.
  schedule.node.addDependency(role.node.findChild('DefaultPolicy'));
  Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM5', reason: "The wildcard is the function's own versions." });
}
