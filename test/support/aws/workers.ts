/**
 * Stands for Lambda's event source mapping: worker processes that each take messages from moto's queue.
 *
 *   const deployed = await deploy({ workers: 4, mode: 'apply' });     // deploy.ts, after startMoto()
 *   const workers = startWorkers(deployed);
 *   const { reply } = await runBundle(deployed, SCHEDULED_EVENT);     // environment.ts
 *   await workers.idle();
 *   await loadReport(openStore(deployed.settings.store), reply.runId);
 *   await workers.stop();
 *
 * A delivery that fails or is killed stays hidden, as in SQS, until its lease ends or `redeliver` is called.
 */
import {
  ChangeMessageVisibilityCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
  SQSClient,
} from '@aws-sdk/client-sqs';
import type { Message as Task } from '../../../core/operations/workflow/message.ts';
import { waitFor } from '../../../sandbox/wait.ts';
import { type Bundle, type Environment, openEnvironment, type Result } from './environment.ts';

export interface Delivery {
  readonly task: Task;
  readonly attempt: number;
  /** Set once the invocation has ended, as is `failed`. */
  result?: Result;
  failed?: boolean;
  /** Kills the worker that has it. A new one takes its place. */
  kill(): Promise<void>;
  redeliver(): Promise<void>;
}

export interface Workers {
  readonly deliveries: Delivery[];
  /** Resolves once no message is visible and no worker is busy. */
  idle(timeout?: number): Promise<void>;
  /** Also rejects with what kept a worker from polling. */
  stop(): Promise<void>;
}

export interface WorkersOptions {
  /** How many processes there are, if fewer than the stack allows. */
  readonly running?: number | undefined;
  /** Called as a worker gets a message. */
  readonly onDelivery?: (delivery: Delivery) => void;
}

/** The event by which Lambda delivers one message. */
export function queueEvent(body: string, attempt = 1, receiptHandle = 'none') {
  const attributes = { ApproximateReceiveCount: String(attempt) };
  return { Records: [{ eventSource: 'aws:sqs', messageId: 'message', receiptHandle, body, attributes }] };
}

export function startWorkers(bundle: Bundle, { running, onDelivery }: WorkersOptions = {}): Workers {
  const { EDGE_SWEEPER_QUEUE_URL: QueueUrl, EDGE_SWEEPER_WORKERS: count } = bundle.env;
  const sqs = new SQSClient({ useQueueUrlAsEndpoint: false });
  const deliveries: Delivery[] = [];
  const failures = new Set<Delivery>();
  let stopped = false;
  let rounds = 0;

  async function deliver(environment: Environment, { Body = '', ReceiptHandle, Attributes }: Message): Promise<void> {
    const delivery: Delivery = {
      task: JSON.parse(Body),
      attempt: Number(Attributes?.ApproximateReceiveCount),
      kill: environment.kill,
      async redeliver() {
        failures.delete(delivery);
        await sqs.send(new ChangeMessageVisibilityCommand({ QueueUrl, ReceiptHandle, VisibilityTimeout: 0 }));
      },
    };
    deliveries.push(delivery);
    const invoked = environment.invoke(queueEvent(Body, delivery.attempt, ReceiptHandle));
    onDelivery?.(delivery);
    const result = await invoked;
    const failed = result.reply?.batchItemFailures.length !== 0;
    if (failed) failures.add(delivery);
    else await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle }));
    Object.assign(delivery, { result, failed });
  }

  async function poll(environment: Environment): Promise<void> {
    const receive = { QueueUrl, WaitTimeSeconds: 1, MessageSystemAttributeNames: ['ApproximateReceiveCount' as const] };
    while (!stopped) {
      const [message] = (await sqs.send(new ReceiveMessageCommand(receive))).Messages ?? [];
      if (message && !stopped) await deliver(environment, message);
      if (message) rounds++;
    }
  }

  /** SQS counts a message as hidden before its worker hears of it, so the hidden must be just the failed. */
  async function isIdle(): Promise<boolean> {
    const before = rounds;
    const { Attributes = {} } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
    const hidden = Number(Attributes.ApproximateNumberOfMessagesNotVisible);
    const isQuiet = before === rounds && deliveries.every(({ result }) => result);
    return isQuiet && Attributes.ApproximateNumberOfMessages === '0' && hidden <= failures.size;
  }

  const environments = Array.from({ length: running ?? Number(count) }, () => openEnvironment(bundle));
  const polling = Promise.all(environments.map(poll));
  polling.catch(() => {});
  return {
    deliveries,
    idle: async (timeout = 50_000) => void (await waitFor('the workers to be idle', isIdle, timeout)),
    async stop() {
      stopped = true;
      await Promise.all(environments.map((environment) => environment.kill()));
      await polling.finally(() => sqs.destroy());
    },
  };
}
