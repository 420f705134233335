import { Duration, Validations } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { LambdaInvoke, StepFunctionsStartExecution } from 'aws-cdk-lib/aws-scheduler-targets';
import { type IQueue, Queue, QueueEncryption } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { SCHEDULED_EVENT } from '../lambda/function/event.ts';

export const DEFAULT_SCHEDULE = Duration.minutes(15);

/** Starts the workflow if there is one, and else the function. Gives the queue of the starts that failed. */
export function addSchedule(
  scope: Construct,
  sweeper: IFunction,
  workflow: IStateMachine | undefined,
  period: Duration,
): IQueue {
  const deadLetters = new Queue(scope, 'DeadLetters', {
    encryption: QueueEncryption.SQS_MANAGED,
    enforceSSL: true,
    retentionPeriod: Duration.days(14),
  });
  Validations.of(deadLetters).acknowledge({ id: 'AwsSolutions-SQS3', reason: 'It is the dead-letter queue.' });
  const role = new Role(scope, 'ScheduleRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', {
      conditions: { StringEquals: { 'aws:SourceAccount': sweeper.env.account } },
    }),
  });
  const delivery = {
    role,
    input: ScheduleTargetInput.fromObject(SCHEDULED_EVENT),
    // The default of 185 retries over a day would deliver a pile of stale sweeps after an outage.
    retryAttempts: 2,
    maxEventAge: Duration.minutes(1),
    deadLetterQueue: deadLetters,
  };
  const schedule = new Schedule(scope, 'Schedule', {
    description: 'Starts a sweep of the whole hub.',
    schedule: ScheduleExpression.rate(period),
    target: workflow ? new StepFunctionsStartExecution(workflow, delivery) : new LambdaInvoke(sweeper, delivery),
  });
  // A new schedule fires at once, and would do so before its role may start the sweep.
  schedule.node.addDependency(role.node.findChild('DefaultPolicy'));
  Validations.of(role).acknowledge({ id: 'AwsSolutions-IAM5', reason: "The wildcard is the function's own versions." });
  return deadLetters;
}
