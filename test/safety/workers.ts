// The state machine of infra/workflow.ts, played in this process. test/e2e/workers runs the real one.
import { AsyncLocalStorage } from 'node:async_hooks';
import type { Context } from '../../core/engine/context.ts';
import type { Report } from '../../core/model/report.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import type { Step, Task, TaskReply } from '../../core/operations/workflow/task.ts';
import { type Host, performTask, startWorkflow } from '../../core/operations/workflow/workflow.ts';

/** A task runs twice at once if Step Functions loses touch with an invocation that lives on, and retries it. */
const INVOCATIONS = ['once', 'twice', 'twice'] as const;

export type Invocations = (typeof INVOCATIONS)[number];

const WIDTH = { hub: 3, members: 3, judge: 3, remove: 3 };
const TIME = 12 * 60_000;
const ATTEMPTS = 3;

/** One history in ten has its sweeps done by workers. */
export const invocationsOf = (schedule: number): Invocations | undefined =>
  INVOCATIONS[schedule % (10 * INVOCATIONS.length)];

/** Tells the workers that remove apart, since each must take its own looks. */
export const remover = new AsyncLocalStorage<symbol | undefined>();

/** A kill ends every worker that is busy at that moment. */
export interface Pool {
  readonly invocations: Invocations;
  isDead(): boolean;
  /** Starts new workers, once the killed ones have ended. */
  replace(): void;
}

/** A sweep as tasks, with all the workers of a step at once. Gives no report if the execution ends without one. */
export async function sweepByWorkers(request: SweepRequest, context: Context, pool: Pool): Promise<Report | undefined> {
  const started = await startWorkflow(request, context, { width: WIDTH, time: TIME });
  if ('outcome' in started) return started;
  const { runId } = started;
  let report: Report | undefined;
  const host: Host = {
    store: context.store,
    connected: (_share, _request, use) => use(context),
    async announce(announced) {
      if (!pool.isDead()) report = announced;
    },
  };

  const everyInvocation: Promise<unknown>[] = [];
  async function invoke(task: Task): Promise<TaskReply | undefined> {
    const id = task.step.startsWith('remove') ? Symbol() : undefined;
    const invocation = remover.run(id, performTask, task, host).catch(() => undefined);
    everyInvocation.push(invocation);
    const reply = await invocation;
    if (pool.isDead()) return undefined;
    return reply?.hasMore ? invoke(task) : reply;
  }

  /** Gives the reply of the last worker that had one. */
  async function state(step: Task['step'], workers: readonly number[] = [0]): Promise<TaskReply | undefined> {
    let reply: TaskReply | undefined;
    let left = workers.map((worker) => ({ runId, step, worker }));
    for (let attempt = 1; left.length > 0 && attempt <= ATTEMPTS; attempt++) {
      // The execution goes on with the first of two to end, and the other may live on into later steps.
      const copies = attempt === 1 && pool.invocations === 'twice' ? 2 : 1;
      const invokeCopies = (task: Task) => Promise.race(Array.from({ length: copies }, () => invoke(task)));
      const replies = await Promise.all(left.map(invokeCopies));
      reply = replies.findLast(Boolean) ?? reply;
      left = left.filter((_, index) => !replies[index]);
      if (left.length === 0 && !pool.isDead()) break;
      await Promise.all(everyInvocation);
      pool.replace();
    }
    return reply;
  }
  const map = (step: Step, { workers }: TaskReply) => state(step, workers[step]);

  await map('read', started);
  const sorted = await state('sort');
  if (sorted) await map('judge', sorted);
  const planned = sorted && (await state('plan'));
  if (planned) await map('remove', planned);
  if (planned) await map('removeShared', planned);
  if (!(await state('report'))) await state('abandon');
  await Promise.all(everyInvocation);
  return report;
}
