import pMap from 'p-map';
import {
  type Context,
  failureOf,
  listTenants,
  migrate,
  newRunHeader,
  openRun,
  type Report,
  type Run,
  report,
  type SweepRequest,
  survey,
} from '../../core/index.ts';
import type { Audience, Workers } from '../function/settings.ts';
import { batchesToJudge } from './batches.ts';
import { closeLostRuns } from './close.ts';
import { Queue } from './queue.ts';
import { tasksOf } from './task.ts';
import { Workspace } from './workspace.ts';

/** Of the time until the next sweep. The rest is for the report, and for a schedule that fires up to a minute early. */
const WORKING_SHARE = 0.85;

/** Of the time left after the survey. The rest is for removing, so that every run makes progress. */
const JUDGING_SHARE = 2 / 3;

/** Stands for a run whose report the workers will write. */
export interface Dispatched {
  readonly runId: string;
  readonly batches: number;
}

async function handOut(run: Run, space: Workspace, { queueUrl, count, seconds }: Workers): Promise<Dispatched> {
  const { id, startedAt, request } = run;
  await migrate(run.store);
  const { inventory, shards } = await survey(run);
  const batches = batchesToJudge(shards, await listTenants(shards.length, run), count);

  const now = run.clock.now();
  const stopAt = startedAt + seconds * 1000 * WORKING_SHARE;
  const judgeUntil = now + (stopAt - now) * JUDGING_SHARE;
  const { coverage } = inventory;
  await space.open({ header: { id, startedAt, request }, coverage, workers: count, judgeUntil, stopAt });
  const names = batches.map((batch) => batch.shards.map(({ tenant }) => tenant));
  await space.write('survey', { inventory, batches: names });
  await pMap(batches, (batch, index) => space.write(`input/judge/${index}`, batch), { concurrency: 4 });

  const queue = new Queue(queueUrl);
  await queue.send(tasksOf(id, 'judge', batches.length)).finally(() => queue.close());
  return { runId: id, batches: batches.length };
}

/** The scheduled invocation's part: it surveys and hands out the batches. Gives a report if it cannot get that far. */
export async function dispatch(
  request: SweepRequest,
  context: Context,
  workers: Workers,
  audience: Audience,
): Promise<Dispatched | Report> {
  const run = openRun(newRunHeader(request, context.clock.now()), context);
  await closeLostRuns(context, audience);
  const space = new Workspace(run.store, run.id);
  try {
    return await handOut(run, space, workers);
  } catch (error) {
    // Batches that were sent find the run closed. If it stays open, the next sweep closes it.
    await space.clear().catch(() => {});
    return report({ failure: failureOf(error, run) }, run);
  }
}
