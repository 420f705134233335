// Runs the steps' tasks from a queue. A message is one process's list of tasks, and gives the messages that follow it.

import type { Context } from '../../engine/context.ts';
import { report } from '../../engine/report/report.ts';
import { abortAt, newRunHeader, openRun } from '../../engine/run.ts';
import { failureOf } from '../../engine/sweep.ts';
import { KubeError } from '../../kube/types.ts';
import type { Report } from '../../model/report.ts';
import type { SweepRequest } from '../../model/request.ts';
import type { Store } from '../../store/types.ts';
import { type Announce, closeRun } from './close.ts';
import type { Message } from './message.ts';
import { begin, DEFINITIONS, perform, STEPS, type Step, type Width } from './steps.ts';
import { type Charter, StoredWorkspace } from './stored-workspace.ts';

/**
 * A message only sends one of a later step, or hands its own tasks on, which a chain may do this often. With the steps,
 * the report and the schedule's own invocation, that stays under the 16 at which Lambda stops a chain.
 */
export const MAX_TURNS = 6;

/** What a process that stops in one of these leaves undone, the next can do. */
const RESUMABLE: readonly Step[] = ['read', 'judge'];

/** About the most requests a second that one process sends to a real server. */
const PROCESS_QPS = 500;

/** Each server's cap, where 0 is none. */
export interface Rates {
  readonly hub: number;
  readonly sources: readonly number[];
  readonly members: readonly number[];
}

/**
 * A cap is split only so far that each part is all that a process can use. A worker that starts late then keeps no other
 * from its full speed.
 */
export function widthOf(workers: number, { hub, sources, members }: Rates): Width {
  const within = (caps: readonly number[]) =>
    Math.max(1, Math.min(workers, ...caps.filter((qps) => qps > 0).map((qps) => Math.floor(qps / PROCESS_QPS))));
  // Each member is read by one process, so reading splits no cap, and a hub that has one is read by one process too.
  return {
    hub: hub > 0 ? 1 : workers,
    members: workers,
    judge: within(sources),
    remove: within([hub, ...sources, ...members]),
  };
}

/** What a worker's process provides. */
export interface Host {
  readonly store: Store;
  /** With one part in `share` of every `qps`. The context's `signal` and `deadline` are those of this process. */
  connected<T>(share: number, charter: Charter, use: (context: Context) => Promise<T>): Promise<T>;
  readonly announce: Announce;
}

/** The first of these steps that has tasks, or else the report. */
async function start(
  steps: readonly Step[],
  space: StoredWorkspace,
  { width }: Charter,
  turns: number,
): Promise<Message[]> {
  const { runId } = space;
  for (const step of steps) {
    const lanes = await DEFINITIONS[step].lanes({ space, width });
    if (lanes.length > 0) return lanes.map((_, batch) => ({ runId, step, batch, of: lanes.length, turn: 0, turns }));
  }
  return [{ runId, step: 'report', batch: 0, of: 1, turn: 0, turns }];
}

export interface Dispatch {
  readonly width: Width;
  /** How many milliseconds the workers have. */
  readonly time: number;
  send(messages: readonly Message[]): Promise<void>;
}

/** Stands for a run whose report the workers will write. */
export interface Dispatched {
  readonly runId: string;
  readonly batches: number;
}

/** Opens a run and sends its first messages. Gives a report if it cannot get that far. */
export async function dispatch(
  request: SweepRequest,
  context: Context,
  { width, time, send }: Dispatch,
): Promise<Dispatched | Report> {
  const header = newRunHeader(request, context.clock.now());
  const run = openRun(header, context);
  const space = new StoredWorkspace(run.store, run.id);
  const charter = { header, width, stopAt: header.startedAt + time };
  try {
    await space.open(charter);
    await begin({ run, space, width });
    const messages = await start(STEPS, space, charter, 0);
    await send(messages);
    return { runId: run.id, batches: messages.length };
  } catch (error) {
    // Messages that were sent find the run closed. If it stays open, the next sweep closes it.
    await space.clear().catch(() => {});
    return report({ failure: failureOf(error, run) }, run);
  }
}

/** Gives the messages to send if it could not finish these tasks. */
async function performTasks(
  message: Message,
  step: Step,
  tasks: readonly number[],
  space: StoredWorkspace,
  charter: Charter,
  context: Context,
) {
  const { header, width, stopAt } = charter;
  const late = abortAt(stopAt, context.clock);
  const signal = context.signal ? AbortSignal.any([context.signal, late]) : late;
  // Sorting shares out the time that the run has left, which may be more than this process has.
  const deadline = step === 'sort' ? stopAt : Math.min(stopAt, context.deadline ?? stopAt);
  const run = openRun(header, { ...context, signal, deadline });
  let finished = 0;
  const handsOn = () =>
    signal.aborted && !late.aborted && finished > 0 && RESUMABLE.includes(step) && message.turns < MAX_TURNS;
  let isHandedOn = false;
  const isFinal = async () => {
    isHandedOn ||= handsOn();
    if (!signal.aborted) finished++;
    else if (!isHandedOn && step !== 'judge') await space.stop();
    return !isHandedOn;
  };
  try {
    await perform(step, tasks, { run, space, width }, isFinal);
  } catch (error) {
    isHandedOn ||= handsOn();
    // Any other failure may pass, and the message comes again. Others may be removing, and the report waits for them.
    if (step.startsWith('remove') || !(signal.aborted || error instanceof KubeError)) throw error;
    if (!isHandedOn) {
      await space.stop(failureOf(error, run));
      return start([], space, charter, message.turns);
    }
  }
  return isHandedOn ? [{ ...message, turn: message.turn + 1, turns: message.turns + 1 }] : undefined;
}

async function handle(
  message: Message,
  attempt: string,
  space: StoredWorkspace,
  charter: Charter,
  host: Host,
): Promise<Message[]> {
  const { step, batch } = message;
  if (step === 'report') {
    const close = (context: Context) => closeRun(space, charter, context, host.announce);
    if (await space.claim(message, attempt)) await host.connected(1, charter, close);
    return [];
  }
  const lanes = await DEFINITIONS[step].lanes({ space, width: charter.width });
  const tasks = await space.undone(step, lanes[batch] ?? []);
  if (tasks.length > 0) {
    if (!(await space.claim(message, attempt))) return [];
    const share = step === 'read' ? 1 : lanes.length;
    const instead = await host.connected(share, charter, (context) =>
      performTasks(message, step, tasks, space, charter, context),
    );
    if (instead) return instead;
  }
  // Also for tasks that were done already, whose worker may have died before this. Several may each send these.
  if ((await space.undone(step, lanes.flat())).length > 0) return [];
  const next = await start(STEPS.slice(STEPS.indexOf(step) + 1), space, charter, message.turns);
  // One that was claimed has arrived. Sent again, it would multiply at every later step.
  const attemptsAt = await space.attempts();
  return next.filter((each) => attemptsAt(each.step, each.batch) === 0);
}

/** Does what a message names, and gives the messages to send next. `attempt` tells its deliveries apart. */
export async function performMessage(message: Message, attempt: string, host: Host): Promise<Message[]> {
  const space = new StoredWorkspace(host.store, message.runId);
  const charter = await space.charter();
  try {
    return charter ? await handle(message, attempt, space, charter, host) : [];
  } catch (error) {
    // A run that was closed meanwhile has had its documents cleared, and needs nothing more.
    if (await space.charter()) throw error;
    return [];
  }
}
