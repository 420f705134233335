import { injectLambdaContext } from '@aws-lambda-powertools/logger/middleware';
import middy from '@middy/core';
import type { Context, SQSBatchResponse } from 'aws-lambda';
import { type Dispatched, messageOf } from '../core/index.ts';
import { deadlineWithin } from './function/deadline.ts';
import { isFromQueue, requestFrom } from './function/event.ts';
import { logger } from './function/logger.ts';
import { isOperation, type OperationReply, operate } from './function/operation.ts';
import { type Reply, replyWith } from './function/reply.ts';
import { run } from './function/run.ts';
import { readSettings } from './function/settings.ts';

async function handle(
  event: unknown,
  lambda: Context,
): Promise<Reply | OperationReply | Dispatched | SQSBatchResponse> {
  const settings = readSettings(process.env);
  const limit = deadlineWithin(lambda.getRemainingTimeInMillis());
  if (settings.workers && isFromQueue(event)) {
    return (await import('./workers/work.ts')).work(event, settings.workers, settings, limit);
  }
  if (isOperation(event)) return operate(event, settings, limit);
  const result = await run(requestFrom(event, settings.mode), settings, limit);
  return 'outcome' in result ? replyWith(result, settings.store) : result;
}

// With middy's early timeout, a sweep that overran would be frozen and wake in the next invocation. Lambda's kills it.
export const handler = middy(handle, { timeoutEarlyInMillis: 0 })
  .use(injectLambdaContext(logger, { resetKeys: true }))
  .onError(({ error }) => logger.error(messageOf(error), { errorType: error?.name }));
