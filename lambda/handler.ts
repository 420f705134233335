import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { Context } from 'aws-lambda';
import { limitHeapGrowth, messageOf, sweep, type TaskReply } from '../core/index.ts';
import { deadlineWithin } from './function/deadline.ts';
import { requestFrom } from './function/event.ts';
import { logger } from './function/logger.ts';
import { isOperation, type OperationReply, operate } from './function/operation.ts';
import { replyWith, type SweepReply } from './function/reply.ts';
import { run } from './function/run.ts';
import { readSettings } from './function/settings.ts';
import { isTask, work } from './function/workflow.ts';

limitHeapGrowth();

async function handle(event: unknown, lambda: Context): Promise<SweepReply | OperationReply | TaskReply> {
  const settings = readSettings(process.env);
  const limit = deadlineWithin(lambda.getRemainingTimeInMillis());
  if (isTask(event)) return work(event, settings, limit);
  if (isOperation(event)) return operate(event, settings, limit);
  return replyWith(await run<never>(requestFrom(event, settings.mode), settings, limit, sweep), settings.store);
}

// With middy's early timeout, a sweep that overran would be frozen and wake in the next invocation. Lambda's kills it.
export const handler = middy(handle, { timeoutEarlyInMillis: 0 })
  .use(injectLambdaContext(logger, { resetKeys: true }))
  .onError(({ error }) => logger.error(messageOf(error), { errorType: error?.name }));
