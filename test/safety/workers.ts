import { AsyncLocalStorage } from 'node:async_hooks';
import type { Context } from '../../core/engine/context.ts';
import type { Report } from '../../core/model/report.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import { closeLostRuns } from '../../core/operations/workflow/close.ts';
import type { Message } from '../../core/operations/workflow/message.ts';
import { dispatch, type Host, performMessage } from '../../core/operations/workflow/worker.ts';

/** What a history's queue does wrong: nothing, each message sent twice, or each delivered again while it is worked on. */
const QUEUES = ['sound', 'sends twice', 'delivers twice'] as const;

export type Queue = (typeof QUEUES)[number];

const WIDTH = { hub: 3, members: 3, judge: 3, remove: 3 };
const TIME = 12 * 60_000;
const ATTEMPTS = 3;

/** One history in ten has its sweeps done by workers. */
export const queueOf = (schedule: number): Queue | undefined => QUEUES[schedule % (10 * QUEUES.length)];

/** Tells the workers that remove apart, since each must take its own looks. */
export const remover = new AsyncLocalStorage<symbol | undefined>();

/** A kill ends every worker that is busy at that moment. */
export interface Pool {
  readonly queue: Queue;
  isDead(): boolean;
  /** Starts new workers, once the killed ones have ended. */
  replace(): void;
}

/** A sweep as messages, all of a step at once. Gives no report if its messages were lost. */
export async function sweepByWorkers(request: SweepRequest, context: Context, pool: Pool): Promise<Report | undefined> {
  let report: Report | undefined;
  const host: Host = {
    store: context.store,
    connected: (_share, _charter, use) => use(context),
    async announce(announced) {
      if (!pool.isDead()) report = announced;
    },
  };
  let failed: [Message, number][] = [];
  const deliver = async (message: Message, attempt: number): Promise<void> => {
    const id = message.step.startsWith('remove') ? Symbol() : undefined;
    const next = await remover.run(id, performMessage, message, String(attempt), host).catch(() => undefined);
    if (next && !pool.isDead()) await send(next);
    else if (attempt < ATTEMPTS) failed.push([message, attempt + 1]);
  };
  const attempts = { sound: [1], 'sends twice': [1, 1], 'delivers twice': [1, ATTEMPTS + 1] }[pool.queue];
  const sent = new Set<string>();
  // So that the copies do not double again at each step.
  const attemptsAt = ({ step, batch }: Message) => (sent.size < sent.add(`${step} ${batch}`).size ? attempts : [1]);
  const send = (messages: readonly Message[]) =>
    Promise.all(messages.flatMap((message) => attemptsAt(message).map((attempt) => deliver(message, attempt))));

  const ignore = async () => {};
  await closeLostRuns({ ...context, onProgress: undefined }, ignore, ignore);
  const first: Message[] = [];
  const started = await dispatch(request, context, {
    width: WIDTH,
    time: TIME,
    send: async (messages) => void first.push(...messages),
  });
  if ('outcome' in started) return started;
  await send(first);
  while (failed.length > 0 && !report) {
    const again = failed;
    failed = [];
    pool.replace();
    await Promise.all(again.map(([message, attempt]) => deliver(message, attempt)));
  }
  return report;
}
