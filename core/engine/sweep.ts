import { KubeError } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import type { Problem, Report } from '../model/report.ts';
import { checkRequest, type Scope, type SweepRequest } from '../model/request.ts';
import { StoreError } from '../store/types.ts';
import { ClockError } from './clock-check.ts';
import type { Context } from './context.ts';
import { outlineSurvey } from './observe/survey.ts';
import { preview } from './plan/plan.ts';
import { checkPlan } from './plan/review.ts';
import { report, reportOf } from './report/report.ts';
import { newRunHeader, openRun, type Run } from './run.ts';
import { ALONE, begin, type Job, judged, performAll, resultsIn, STEPS } from './tasks/steps.ts';
import { MemoryWorkspace } from './tasks/workspace.ts';
import type { Unit } from './unit.ts';

/** Why a run could not go on, or undefined if it was told to stop. Upstream's failures are verdicts, never thrown. */
export function failureOf(error: unknown, run: Run): Problem | undefined {
  if (run.signal.aborted) return undefined;
  if (error instanceof ClockError) return { cause: 'clock', message: error.message };
  const cause = error instanceof KubeError ? 'hub' : error instanceof StoreError ? 'store' : 'internal';
  return { cause, message: messageOf(error) };
}

function jobOf(request: SweepRequest, context: Context): Job {
  checkRequest(request, context.policy);
  return {
    run: openRun(newRunHeader(request, context.clock.now()), context),
    space: new MemoryWorkspace(),
    width: ALONE,
  };
}

/**
 * Runs one sweep and saves its report. It may be killed at any point, and may run beside another: the next one reads
 * everything afresh and takes up the records. Rejects only with a `UsageError`, before anything is written.
 */
export async function sweep(request: SweepRequest, context: Context): Promise<Report> {
  const job = jobOf(request, context);
  await checkPlan(request, context.store);
  let failure: Problem | undefined;
  try {
    await begin(job);
    await performAll(STEPS, job);
  } catch (error) {
    failure = failureOf(error, job.run);
  }
  return report({ ...(await resultsIn(job)), failure }, job.run);
}

/** A plan whose findings include the live units, each with its evidence. It writes nothing, not even to the store. */
export async function inspect(scope: Scope, context: Context): Promise<{ report: Report; units: Unit[] }> {
  const job = {
    ...jobOf({ ...scope, apply: false, trigger: 'manual', startedBy: 'explain' }, context),
    keepLive: true,
  };
  const { run, space } = job;
  try {
    await space.write('outline', await outlineSurvey(run));
    await performAll(STEPS.slice(0, STEPS.indexOf('plan')), job);
    const { inventory, judgement } = await judged(job);
    const plan = await preview(inventory, judgement, run);
    return { report: reportOf({ inventory, judgement, plan }, run), units: plan.decisions.map(({ unit }) => unit) };
  } catch (error) {
    return { report: reportOf({ failure: failureOf(error, run) }, run), units: [] };
  }
}
