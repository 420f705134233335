import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import {
  connect,
  type Host,
  type Message,
  messageOf,
  openStore,
  parseMessage,
  performMessage,
} from '../../core/index.ts';
import type { Deadline } from '../function/deadline.ts';
import { readDeployedConfig } from '../function/deployed-config.ts';
import { logger } from '../function/logger.ts';
import { announce } from '../function/publish.ts';
import type { Settings, Workers } from '../function/settings.ts';
import { Queue } from './queue.ts';

/** A run stops if a deploy has taken away its mode. Its report is still written. */
export function signalFor({ step }: Message, applies: boolean, { mode }: Settings, limit: Deadline): AbortSignal {
  const isTakenAway = step !== 'report' && applies && mode !== 'apply';
  return isTakenAway ? AbortSignal.abort(new Error(`the mode is now ${mode}`)) : limit.signal;
}

async function handle(record: SQSRecord, queue: Queue, settings: Settings, limit: Deadline): Promise<void> {
  const message = parseMessage(record.body);
  const { runId, step, batch } = message;
  logger.appendKeys({ runId, step, batch });
  let audience = settings;
  const host: Host = {
    store: openStore(settings.store),
    announce: (report) => announce(report, audience),
    async connected(share, { header }, use) {
      const config = await readDeployedConfig(settings);
      audience = { ...settings, notify: config.notify };
      const connection = await connect(config, { share });
      const signal = signalFor(message, header.request.apply, settings, limit);
      return use({ ...connection, ...limit, signal }).finally(connection.close);
    },
  };
  await queue.send(await performMessage(message, record.attributes.ApproximateReceiveCount, host));
}

/** A worker's invocation. A task that fails goes back to the queue alone. */
export async function work(
  event: SQSEvent,
  { queueUrl }: Workers,
  settings: Settings,
  limit: Deadline,
): Promise<SQSBatchResponse> {
  const queue = new Queue(queueUrl);
  const handleRecord = (record: SQSRecord) =>
    queue
      .lease(record.receiptHandle, () => handle(record, queue, settings, limit))
      .catch((error: unknown) => {
        logger.error(messageOf(error), { messageId: record.messageId });
        throw error;
      });
  const options = { processInParallel: false, throwOnFullBatchFailure: false };
  try {
    return await processPartialResponse(event, handleRecord, new BatchProcessor(EventType.SQS), options);
  } finally {
    queue.close();
  }
}
