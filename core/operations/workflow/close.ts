// Ends a run that workers share: by its last message or, if they lost one, by the next sweep.

import { type Context, WIND_DOWN } from '../../engine/context.ts';
import { plan } from '../../engine/plan/plan.ts';
import { type Results, report } from '../../engine/report/report.ts';
import { openRun, type Run } from '../../engine/run.ts';
import { failureOf } from '../../engine/sweep.ts';
import type { Problem, Report } from '../../model/report.ts';
import { loadReport } from '../../store/reports.ts';
import { resultsIn, type Step } from './steps.ts';
import { type Charter, StoredWorkspace, withRuns } from './stored-workspace.ts';

export type Announce = (report: Report) => Promise<void>;

/** A worker may still write for this long after its run was closed. */
const LONGEST_INVOCATION = 15 * 60_000;

const STOPPED: Problem = {
  cause: 'stopped',
  message: 'The run stopped before it was done. The next one goes on from there.',
};

function lost(what: string): Problem[] {
  const message = `The workers did not finish ${what}. The next run does that work again; the function's log says why.`;
  return [{ cause: 'stopped', message }];
}

async function resultsOf(space: StoredWorkspace, { header, width }: Charter, run: Run): Promise<Results> {
  const stopped = await space.stopped();
  const failure = stopped?.failure;
  const attemptsAt = await space.attempts();
  const isRepeated = (step: Step, batch: number) => attemptsAt(step, batch) > 1;
  const results = await resultsIn({ space, width }, failure ? () => [] : lost, isRepeated);
  const { inventory, judgement, problems = [] } = results;
  if (failure) return { ...results, failure };
  if (!inventory || !judgement) return stopped ? {} : results;
  if (results.plan) return { ...results, problems: stopped ? [...problems, STOPPED] : problems };
  // The plan of a stopped run records its sightings and where to go on, and reserves nothing.
  return {
    ...results,
    plan: await plan(inventory, judgement, openRun(header, { ...run, signal: AbortSignal.abort() })),
  };
}

/** However many callers get here, the run is announced once. */
async function closeWith(results: Results, space: StoredWorkspace, run: Run, announce: Announce): Promise<void> {
  // Asked after the results were read, since whoever saved a report may have cleared them meanwhile.
  const final = (await loadReport(run.store, run.id)) ?? (await report(results, run));
  if (await space.close()) await announce(final);
  await space.clear();
}

export async function closeRun(
  space: StoredWorkspace,
  charter: Charter,
  context: Context,
  announce: Announce,
): Promise<void> {
  const run = openRun(charter.header, context);
  await closeWith(await resultsOf(space, charter, run), space, run, announce);
}

/** Whether it is closed now. */
async function closeIfLost(space: StoredWorkspace, context: Context, announce: Announce): Promise<boolean> {
  const charter = await space.charter();
  if (!charter) return true;
  if (context.clock.now() < charter.stopAt + WIND_DOWN) return false;
  const run = openRun(charter.header, context);
  // If reading its results killed an earlier invocation, it would kill every later one before its own sweep.
  const results = (await space.claim({ step: 'report', batch: 0, turn: 0 }, 'schedule'))
    ? await resultsOf(space, charter, run).catch((error) => ({ failure: failureOf(error, run), isLost: true }))
    : { problems: lost('the report'), isLost: true };
  await closeWith(results, space, run, announce);
  return true;
}

/**
 * Closes the runs whose workers are past their time, and clears what late workers left. Never rejects, since the next
 * sweep does not depend on it.
 */
export async function closeLostRuns(
  context: Context,
  announce: Announce,
  warn: (error: unknown) => void,
): Promise<void> {
  const { store, clock } = context;
  const tidy = async (runId: string, closedAt: number | null) => {
    const space = new StoredWorkspace(store, runId);
    if (!(await closeIfLost(space, context, announce))) return;
    const isOver = closedAt !== null && clock.now() - closedAt > LONGEST_INVOCATION;
    if (isOver) await space.clear();
    await withRuns(store, (runs) => {
      if (isOver) delete runs[runId];
      else runs[runId] = closedAt ?? clock.now();
    });
  };
  for (const [runId, closedAt] of (await withRuns(store, Object.entries).catch(warn)) ?? []) {
    await tidy(runId, closedAt).catch(warn);
  }
}
