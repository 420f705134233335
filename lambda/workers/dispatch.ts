import {
  type Config,
  type Context,
  closeLostRuns,
  type Dispatched,
  dispatch,
  messageOf,
  type Report,
  type SweepRequest,
  widthOf,
} from '../../core/index.ts';
import { logger } from '../function/logger.ts';
import { announce } from '../function/publish.ts';
import type { Audience, Workers } from '../function/settings.ts';
import { Queue } from './queue.ts';

/** Of the time until the next sweep. The rest is for the report, and for a schedule that fires up to a minute early. */
const WORKING_SHARE = 0.85;

/** The scheduled invocation's part: it closes the runs that were lost, and starts the workers on a new one. */
export async function startWorkers(
  request: SweepRequest,
  context: Context,
  { hub, upstream, members }: Config,
  { queueUrl, count, seconds }: Workers,
  audience: Audience,
): Promise<Dispatched | Report> {
  const warn = (error: unknown) => logger.warn(`An earlier run could not be closed: ${messageOf(error)}`);
  await closeLostRuns(context, (report) => announce(report, audience), warn);
  const asksHub = context.conventions.some(({ asks }) => asks?.some(({ on }) => on === 'hub') ?? true);
  const width = widthOf(count, {
    hub: hub.qps,
    sources: [upstream?.qps ?? 0, asksHub ? hub.qps : 0],
    members: Object.values(members?.clusters ?? {}).map(({ qps }) => qps),
  });
  const queue = new Queue(queueUrl);
  try {
    return await dispatch(request, context, {
      width,
      time: seconds * 1000 * WORKING_SHARE,
      send: (messages) => queue.send(messages),
    });
  } finally {
    queue.close();
  }
}
