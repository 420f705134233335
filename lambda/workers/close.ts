import {
  type Context,
  failureOf,
  loadReport,
  messageOf,
  openRun,
  plan,
  type Results,
  type Run,
  report,
  WIND_DOWN,
} from '../../core/index.ts';
import { logger } from '../function/logger.ts';
import { announce } from '../function/publish.ts';
import type { Audience } from '../function/settings.ts';
import { gatherRemovals, gatherVerdicts, lost, toPlan } from './gather.ts';
import { type Charter, Workspace } from './workspace.ts';

async function resultsOf(space: Workspace, { header, workers }: Charter, run: Run): Promise<Results> {
  const surveyed = await space.require('survey');
  const { inventory } = surveyed;
  const judgement = await gatherVerdicts(space, surveyed);
  const planned = await space.read('result/plan/0');
  if (!planned) {
    // The plan of a stopped run records its sightings and where to go on, and reserves nothing.
    const stopped = openRun(header, { ...run, signal: AbortSignal.abort() });
    return { inventory, judgement, plan: await plan(inventory, judgement, stopped), problems: [lost('planning')] };
  }
  const decided = toPlan(planned);
  const removals = await gatherRemovals(space, decided, workers);
  return { inventory, judgement, plan: decided, removals };
}

/** However many callers get here, the run is announced once. */
async function closeWith(results: Results, space: Workspace, run: Run, audience: Audience): Promise<void> {
  // Asked after the results were read, since whoever saved a report may have cleared them meanwhile.
  const final = (await loadReport(run.store, run.id)) ?? (await report(results, run));
  if (await space.close()) await announce(final, audience);
  await space.clear();
}

export async function closeRun(space: Workspace, charter: Charter, run: Run, audience: Audience): Promise<void> {
  await closeWith(await resultsOf(space, charter, run), space, run, audience);
}

async function closeIfLost(space: Workspace, context: Context, audience: Audience): Promise<void> {
  const charter = await space.charter();
  if (!charter) return space.clear();
  if (context.clock.now() < charter.stopAt + WIND_DOWN) return;
  const run = openRun(charter.header, context);
  // If reading its results killed an earlier invocation, it would kill every later one before its own sweep.
  const results = (await space.claim({ step: 'report', batch: 0 }, 'schedule'))
    ? await resultsOf(space, charter, run).catch((error) => ({ failure: failureOf(error, run) }))
    : { problems: [lost('the report')] };
  await closeWith(results, space, run, audience);
}

/** Closes the runs whose workers are past their time. Never rejects, since the next sweep does not depend on it. */
export async function closeLostRuns(context: Context, audience: Audience): Promise<void> {
  const warn = (error: unknown) => logger.warn(`An earlier run could not be closed: ${messageOf(error)}`);
  for (const space of (await Workspace.all(context.store).catch(warn)) ?? []) {
    await closeIfLost(space, context, audience).catch(warn);
  }
}
