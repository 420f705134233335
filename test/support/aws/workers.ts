/**
 * Runs the construct's state machine on moto, whose tasks invoke the real bundle.
 *
 *   const moto = await startMoto({ runsStateMachines: true });
 *   const deployed = await deploy({ workers: 4, mode: 'apply', ... });     // deploy.ts
 *   const workflow = await deployWorkflow(moto, deployed);
 *   const { status, runId } = await workflow.execute();
 *   await loadReport(openStore(deployed.settings.store), runId);
 *   await workflow.stop();
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import {
  CreateStateMachineCommand,
  DescribeExecutionCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import pLimit from 'p-limit';
import { waitFor } from '../../../sandbox/wait.ts';
import type { Moto } from '../moto.ts';
import type { Deployed } from './deploy.ts';
import { type Environment, type InvokeOptions, openEnvironment, type Result } from './environment.ts';
import { type Json, resourcesOf } from './synth.ts';

const ACCOUNT = '123456789012';

export interface Invocation {
  readonly event: Json;
  readonly step: string;
  readonly worker: number | undefined;
  /** Set once it has ended. */
  result?: Result;
  /** Kills its process, as Lambda does for lack of memory. */
  kill(): Promise<void>;
}

export interface WorkflowOptions extends InvokeOptions {
  /** How many invocations run at once, if fewer than the stack allows. The others wait. */
  readonly running?: number | undefined;
  /** Awaited before the bundle gets the event. */
  readonly before?: (invocation: Invocation) => unknown;
}

/** The template's definition, but with a second between attempts, since moto really waits. */
function definitionIn({ template, functionName }: Deployed): string {
  const [{ DefinitionString }] = resourcesOf(template, 'StepFunctions::StateMachine');
  const arn = `arn:aws:lambda:us-east-1:${ACCOUNT}:function:${functionName}`;
  const text = DefinitionString['Fn::Join'][1].map((part: unknown) => (typeof part === 'string' ? part : arn)).join('');
  return JSON.stringify(JSON.parse(text), (key, value) =>
    ['IntervalSeconds', 'BackoffRate'].includes(key) ? 1 : value,
  );
}

export async function deployWorkflow(moto: Moto, deployed: Deployed, options: WorkflowOptions = {}) {
  const invocations: Invocation[] = [];
  const environments: Environment[] = [];
  const idle: Environment[] = [];
  const inTurn = pLimit(options.running ?? Number.POSITIVE_INFINITY);

  /** As Lambda does, it takes a warm environment if one is idle, and else starts another. */
  async function invoke(event: Json): Promise<Result> {
    const environment = idle.pop() ?? openEnvironment(deployed);
    if (!environments.includes(environment)) environments.push(environment);
    const { step = event.task, worker } = event.task;
    const invocation: Invocation = { event, step, worker, kill: environment.kill };
    invocations.push(invocation);
    await options.before?.(invocation);
    invocation.result = await environment.invoke(event, options);
    idle.push(environment);
    return invocation.result;
  }

  const lambda = createServer(async (request, response) => {
    const { reply, error } = await inTurn(invoke, await json(request));
    response.writeHead(200, error && { 'x-amz-function-error': 'Unhandled' }).end(JSON.stringify(error ?? reply));
  });
  await once(lambda.listen(moto.lambdaPort, '127.0.0.1'), 'listening');

  const client = new SFNClient();
  const roleArn = `arn:aws:iam::${ACCOUNT}:role/workflow`;
  const { stateMachineArn } = await client.send(
    new CreateStateMachineCommand({ name: 'workflow', roleArn, definition: definitionIn(deployed) }),
  );
  const [{ Target }] = resourcesOf(deployed.template, 'Scheduler::Schedule');

  return {
    invocations,
    /** An invocation that the state machine does not wait for. */
    invoke,
    /** Starts an execution as the schedule does, and waits for its end. `runId` is that of the last run to start. */
    async execute(timeout = 55_000) {
      const start = new StartExecutionCommand({ stateMachineArn, name: randomUUID(), input: Target.Input });
      const { executionArn } = await client.send(start);
      const ended = async () => {
        const { status } = await client.send(new DescribeExecutionCommand({ executionArn }));
        return status !== 'RUNNING' && status;
      };
      const status = await waitFor('the execution to end', ended, timeout);
      return { status, runId: invocations.findLast(({ step }) => step === 'start')?.result?.reply?.runId };
    },
    async stop() {
      await Promise.all(environments.map((environment) => environment.kill()));
      lambda.close().closeAllConnections();
      client.destroy();
    },
  };
}
