// A sweep as the tasks of a state machine, which sees to their order, their retries and how many run at once.

import pMap from 'p-map';
import type { Context } from '../../engine/context.ts';
import { settled } from '../../engine/doubts/lists.ts';
import { outlineSurvey } from '../../engine/observe/survey.ts';
import { prepare } from '../../engine/prepare.ts';
import { report } from '../../engine/report/report.ts';
import { abortAt, newRunHeader, openRun } from '../../engine/run.ts';
import { failureOf, sweep } from '../../engine/sweep.ts';
import { KubeError } from '../../kube/types.ts';
import type { Report } from '../../model/report.ts';
import type { SweepRequest } from '../../model/request.ts';
import { type Store, StoreError } from '../../store/types.ts';
import { closeRun } from './close.ts';
import { withSmallParts } from './parts.ts';
import { DEFINITIONS, isDone, type Job, upTo } from './steps.ts';
import { replyOf, type Step, type Task, type TaskReply } from './task.ts';
import type { Width } from './width.ts';
import { clearWorkspaces, type SharedRun, Workspace } from './workspace.ts';

/** No task of a run is still at work this long after the run's time is over. */
const LONGEST_OVERRUN = 6 * 3_600_000;

/** The steps whose workers are known once a step has ended. */
const FOLLOWED_BY: Partial<Record<Task['step'], readonly Step[]>> = {
  sort: ['judge'],
  plan: ['remove', 'removeShared'],
};

/** What a task's process provides. */
export interface Host {
  readonly store: Store;
  /** With one part in `share` of every `qps`. The context's `signal` and `deadline` are those of this process. */
  connected<T>(share: number, request: SweepRequest, use: (context: Context) => Promise<T>): Promise<T>;
  announce(report: Report): Promise<void>;
}

/** `job` is undefined for a run that is closed, whose steps need no workers. */
async function workersOf(steps: readonly Step[], job: Job | undefined): Promise<TaskReply['workers']> {
  const count = async (step: Step) => (job ? (await DEFINITIONS[step].assign(job)).length : 0);
  return Object.fromEntries(await pMap(steps, async (step) => [step, upTo(await count(step))]));
}

/** Opens a run that has `time` milliseconds, and says who is to read. Gives a report if it cannot get that far. */
export async function startWorkflow(
  request: SweepRequest,
  context: Context,
  { width, time }: { readonly width: Width; readonly time: number },
): Promise<TaskReply | Report> {
  const header = newRunHeader(request, context.clock.now());
  const run = openRun(header, context);
  const workspace = new Workspace(run.store, run.id);
  try {
    const problems = await prepare(run);
    await clearWorkspaces(run.store, header.startedAt - time - LONGEST_OVERRUN);
    const outline = await outlineSurvey(await settled(run));
    await workspace.open({ header, width, stopAt: header.startedAt + time, problems });
    await workspace.write('outline', withSmallParts(outline));
    return replyOf(run.id, { workers: await workersOf(['read'], { workspace, width }) });
  } catch (error) {
    // Workers pass their results through the store. One process can put back and page without writing to it.
    if (error instanceof StoreError) return sweep({ ...request, runId: run.id }, context);
    return report({ failure: failureOf(error, run) }, run);
  }
}

/** Does one task. If it rejects, it may be tried again. */
export async function performTask(task: Task, host: Host): Promise<TaskReply> {
  const workspace = new Workspace(host.store, task.runId);
  const next = FOLLOWED_BY[task.step] ?? [];
  try {
    const shared = await workspace.sharedRun();
    if (shared) {
      const job = { workspace, width: shared.width };
      const outcome = await performInOpenRun(task, shared, job, host);
      return replyOf(task.runId, { ...outcome, workers: await workersOf(next, job) });
    }
  } catch (error) {
    // A run that was closed meanwhile has had its documents cleared, and needs nothing more.
    if (await workspace.sharedRun()) throw error;
  }
  return replyOf(task.runId, { workers: await workersOf(next, undefined) });
}

async function performInOpenRun(task: Task, shared: SharedRun, job: Job, host: Host): Promise<Partial<TaskReply>> {
  const { step, worker } = task;
  const { header } = shared;
  if (step === 'report' || step === 'abandon') {
    const close = (context: Context) => closeRun(step, shared.problems, job, openRun(header, context), host.announce);
    return { hasLostWork: await host.connected(1, header.request, close) };
  }
  // Shared objects go after the units that use them.
  if (step === 'removeShared' && !(await isDone('remove', job))) return {};
  const assigned = await DEFINITIONS[step].assign(job);
  const items = await job.workspace.undone(step, assigned[worker] ?? []);
  if (items.length === 0) return {};
  const share = step === 'read' ? 1 : assigned.length;
  const perform = (context: Context) => performItems(step, items, shared, job, context);
  return { hasMore: await host.connected(share, header.request, perform) };
}

/** Stores the result of each item. Gives true if this process ran out of time, and another should do the rest. */
async function performItems(step: Step, items: number[], { header, stopAt }: SharedRun, job: Job, context: Context) {
  const late = abortAt(stopAt, context.clock);
  const signal = context.signal ? AbortSignal.any([context.signal, late]) : late;
  // Sorting sets the time for judging from what the whole run has left, which may be more than this process has.
  const deadline = step === 'sort' ? stopAt : Math.min(stopAt, context.deadline ?? stopAt);
  const run = openRun(header, { ...context, signal, deadline });
  const { begin, atOnce = 1 } = DEFINITIONS[step];
  let finishedInTime = 0;
  let isOver = false;
  // Only a process that got something done hands on, so that an item which is too long for any does not repeat.
  const handsOn = () => (step === 'read' || step === 'judge') && signal.aborted && !late.aborted && finishedInTime > 0;
  const stop = (error?: unknown) => job.workspace.write('stopped', { failure: failureOf(error, run) });

  try {
    const performOne = await begin(job, await settled(run));
    const keep = async (item: number) => {
      const result = await performOne(item);
      // A batch that was cut short is left for the next process to judge whole.
      if (handsOn()) signal.throwIfAborted();
      if (!signal.aborted) finishedInTime++;
      if (!isOver) await job.workspace.write(`${step}/${item}`, result);
    };
    await pMap(items, keep, { concurrency: atOnce });
    // Judging that is cut short leaves tenants undecided, and the run goes on to remove what it has proven.
    if (signal.aborted && step !== 'judge') await stop();
  } catch (error) {
    // The items still under way now lose their connections, so what they find says nothing of the servers.
    isOver = true;
    if (handsOn()) return true;
    // Any other failure may pass. A removal is always tried again, since it may have something to put back.
    const isFinal = (signal.aborted || error instanceof KubeError) && step !== 'remove' && step !== 'removeShared';
    if (!isFinal) throw error;
    await stop(error);
  }
  return false;
}
