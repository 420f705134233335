// The function's side of the state machine in infra/workflow.ts.
import * as z from 'zod';
import {
  connect,
  type Host,
  openStore,
  performTask,
  replyOf,
  type SweepRequest,
  startWorkflow,
  type Task,
  type TaskReply,
  taskSchema,
  widthOf,
} from '../../core/index.ts';
import type { Deadline } from './deadline.ts';
import { readDeployedConfig } from './deployed-config.ts';
import { parseEvent, requestFrom, SCHEDULED_EVENT } from './event.ts';
import { logger } from './logger.ts';
import { type Audience, announce } from './publish.ts';
import { run, type Start } from './run.ts';
import type { Settings } from './settings.ts';

/** Of the time until the next sweep. The rest is for the report, and for a schedule that fires up to a minute early. */
const WORKING_SHARE = 0.85;

const eventSchema = z.strictObject({ task: z.union([z.literal('start'), taskSchema]) });

export const isTask = (event: unknown): boolean => typeof event === 'object' && event !== null && 'task' in event;

export function work(event: unknown, settings: Settings, limit: Deadline): Promise<TaskReply> {
  const { task } = parseEvent(eventSchema, event, '{"task": "start"}');
  return task === 'start' ? start(settings, limit) : perform(task, settings, limit);
}

async function start(settings: Settings, limit: Deadline): Promise<TaskReply> {
  const open: Start<TaskReply> = (request, context, { hub, upstream, members }) => {
    const asksHub = context.conventions.some(({ asks }) => asks?.some(({ on }) => on === 'hub') ?? true);
    const width = widthOf(settings.workers, {
      hub: hub.qps,
      sources: [upstream?.qps ?? 0, asksHub ? hub.qps : 0],
      members: Object.values(members?.clusters ?? {}).map(({ qps }) => qps),
    });
    return startWorkflow(request, context, { width, time: settings.runSeconds * 1000 * WORKING_SHARE });
  };
  const result = await run(requestFrom(SCHEDULED_EVENT, settings.mode), settings, limit, open);
  if (!('outcome' in result)) return result;
  // It could not start, and has been announced. The later tasks find it closed, and do nothing.
  return replyOf(result.runId, { workers: { read: [] } });
}

/** A run stops if a deploy has taken away its mode. Its report is still written. */
export function signalFor({ step }: Task, { apply }: SweepRequest, { mode }: Settings, limit: Deadline): AbortSignal {
  const isTakenAway = step !== 'report' && apply && mode !== 'apply';
  return isTakenAway ? AbortSignal.abort(new Error(`the mode is now ${mode}`)) : limit.signal;
}

function perform(task: Task, settings: Settings, limit: Deadline): Promise<TaskReply> {
  logger.appendKeys(task);
  let audience: Audience = settings;
  const host: Host = {
    store: openStore(settings.store),
    announce: (report) => announce(report, audience),
    async connected(share, request, use) {
      const config = await readDeployedConfig(settings);
      audience = { ...settings, notify: config.notify };
      const connection = await connect(config, { share });
      const signal = signalFor(task, request, settings, limit);
      return use({ ...connection, ...limit, signal }).finally(connection.close);
    },
  };
  return performTask(task, host);
}
