import { Annotations, Duration, Validations } from 'aws-cdk-lib';
import type { Function as LambdaFunction } from 'aws-cdk-lib/aws-lambda';
import {
  type CfnStateMachine,
  Choice,
  Condition,
  DefinitionBody,
  Errors,
  Fail,
  JsonPath,
  Map as MapState,
  StateMachine,
  Succeed,
  TaskInput,
} from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import type { Task } from '../core/index.ts';
import type { Environment } from '../lambda/function/settings.ts';

/** The most items that an inline Map runs at once. */
const MOST_WORKERS = 40;

const ATTEMPTS = 3;

/** Keeps the state's input, which names the run, for the state that handles the error. */
const CAUGHT = { resultPath: '$.error' };

/** Shares each scheduled sweep among invocations of the function. What each task does is in core/operations/workflow. */
export function addWorkflow(scope: Construct, sweeper: LambdaFunction, asked: number, period: Duration): StateMachine {
  if (asked > MOST_WORKERS) {
    const message = `workers is ${asked}, but Step Functions runs at most ${MOST_WORKERS} at once, so ${MOST_WORKERS} are used.`;
    Annotations.of(scope).addWarningV2('edge-sweeper:workers', message);
  }
  const workers = Math.min(asked, MOST_WORKERS);
  const invocationSeconds = (sweeper.timeout ?? period).toSeconds();
  const runSeconds = Math.max(period.toSeconds(), invocationSeconds);
  const environment = {
    EDGE_SWEEPER_WORKERS: String(workers),
    EDGE_SWEEPER_RUN_SECONDS: String(runSeconds),
  } satisfies Partial<Environment>;
  for (const [name, value] of Object.entries(environment)) sweeper.addEnvironment(name, value);

  const workflow = new StateMachine(scope, 'Workflow', {
    comment: 'One sweep of edge-sweeper, shared among workers',
    definitionBody: DefinitionBody.fromChainable(defineStates(scope, sweeper, workers)),
    // A task ends by itself once the run's time is over. This is for one that hangs at every attempt.
    timeout: Duration.seconds(runSeconds + (ATTEMPTS + 1) * invocationSeconds),
  });
  // The CDK makes every state machine depend on its role, which cfn-lint calls redundant.
  (workflow.node.defaultChild as CfnStateMachine).addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });
  Validations.of(workflow).acknowledge(
    { id: 'AwsSolutions-IAM5', reason: "The wildcard is the function's own versions." },
    { id: 'AwsSolutions-SF1', reason: 'Step Functions keeps the history of each execution, and each task logs.' },
    { id: 'AwsSolutions-SF2', reason: 'It calls one function, so a trace would add nothing to that history.' },
  );
  return workflow;
}

function defineStates(scope: Construct, sweeper: LambdaFunction, workers: number) {
  const runId = JsonPath.stringAt('$.runId');
  const invoke = (name: string, task: 'start' | Partial<Task>, resultPath?: string) =>
    new LambdaInvoke(scope, name, {
      lambdaFunction: sweeper,
      payload: TaskInput.fromObject({ task }),
      payloadResponseOnly: true,
      retryOnServiceExceptions: false,
      resultPath,
    })
      .addRetry({ errors: ['Lambda.TooManyRequestsException'], interval: Duration.seconds(2), maxAttempts: 6 })
      .addRetry({ errors: [Errors.ALL], interval: Duration.seconds(5), backoffRate: 4, maxAttempts: ATTEMPTS - 1 });

  const inParallel = (name: string, step: Task['step']) => {
    const worker = invoke(`${name} worker`, { runId, step, worker: JsonPath.numberAt('$.worker') }, '$.reply');
    const ended = new Succeed(scope, `${name} worker ended`, { outputPath: '$.worker' });
    const again = new Choice(scope, `${name} worker has more?`)
      .when(Condition.booleanEquals('$.reply.hasMore', true), worker)
      .otherwise(ended);
    // A Map that fails would not wait for its other workers, which may be deleting. The report tells of the lost one.
    worker.addCatch(ended, CAUGHT).next(again);
    return new MapState(scope, name, {
      itemsPath: `$.workers.${step}`,
      itemSelector: { runId, worker: JsonPath.numberAt('$$.Map.Item.Value') },
      maxConcurrency: workers,
      resultPath: JsonPath.DISCARD,
    }).itemProcessor(worker);
  };

  const failed = new Fail(scope, 'Work was lost', { error: 'WorkLost', cause: 'A task failed at every attempt.' });
  const abandon = invoke('Report without results', { runId, step: 'abandon' }).next(failed);
  const report = invoke('Report', { runId, step: 'report' }).addCatch(abandon, CAUGHT);
  return invoke('Start', 'start')
    .next(inParallel('Read', 'read'))
    .next(invoke('Sort', { runId, step: 'sort' }).addCatch(report, CAUGHT))
    .next(inParallel('Judge', 'judge'))
    .next(invoke('Plan', { runId, step: 'plan' }).addCatch(report, CAUGHT))
    .next(inParallel('Remove', 'remove'))
    .next(inParallel('Remove shared', 'removeShared'))
    .next(report)
    .next(
      new Choice(scope, 'Was work lost?')
        .when(Condition.booleanEquals('$.hasLostWork', true), failed)
        .otherwise(new Succeed(scope, 'Done')),
    );
}
