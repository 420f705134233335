import { BatchProcessor, EventType, processPartialResponse } from '@aws-lambda-powertools/batch';
import type { SQSBatchResponse, SQSEvent, SQSRecord } from 'aws-lambda';
import { connect, messageOf, openRun, openStore } from '../../core/index.ts';
import type { Deadline } from '../function/deadline.ts';
import { readDeployedConfig } from '../function/deployed-config.ts';
import { logger } from '../function/logger.ts';
import type { Settings, Workers } from '../function/settings.ts';
import { shareOf, signalFor } from './allowance.ts';
import { Queue } from './queue.ts';
import { type Job, perform, tasksAfter } from './steps.ts';
import { parseTask } from './task.ts';
import { Workspace } from './workspace.ts';

async function connectAndPerform(job: Job, settings: Settings, limit: Deadline): Promise<void> {
  const { task, charter } = job;
  const config = await readDeployedConfig(settings);
  const connection = await connect(config, { share: shareOf(task, charter) });
  try {
    const signal = signalFor(task, charter, settings.mode, limit);
    await perform(job, openRun(charter.header, { ...connection, signal }), { ...settings, notify: config.notify });
  } finally {
    await connection.close();
  }
}

async function handle(record: SQSRecord, queue: Queue, settings: Settings, limit: Deadline): Promise<void> {
  const task = parseTask(record.body);
  const { runId, step, batch } = task;
  logger.appendKeys({ runId, step, batch });
  const space = new Workspace(openStore(settings.store), runId);
  const charter = await space.charter();
  if (!charter) return;
  const job = { task, charter, space };
  try {
    if (!(await space.isDone(task))) {
      if (!(await space.claim(task, record.attributes.ApproximateReceiveCount))) return;
      await connectAndPerform(job, settings, limit);
    }
    // Also for a task that was done already, whose worker may have died before this.
    await queue.send(await tasksAfter(job));
  } catch (error) {
    // A run that was closed meanwhile has had its documents cleared, and needs nothing more.
    if (await space.charter()) throw error;
  }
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
