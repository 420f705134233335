import { KubeError } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import type { Problem, Report } from '../model/report.ts';
import { checkRequest, type Scope, type SweepRequest } from '../model/request.ts';
import { StoreError } from '../store/types.ts';
import { ClockError } from './clock-check.ts';
import type { Context } from './context.ts';
import type { Gap } from './coverage.ts';
import { settled } from './doubts/lists.ts';
import { plan, preview } from './plan/plan.ts';
import { checkPlan } from './plan/review.ts';
import { prepare } from './prepare.ts';
import { remove } from './remove/remove.ts';
import { type Results, report, reportOf } from './report/report.ts';
import { newRunHeader, openRun, type Run } from './run.ts';
import { proveAll, survey } from './steps.ts';
import type { Unit } from './unit.ts';

/**
 * Runs one sweep and saves its report. It may be killed at any point, and may run beside another: the next one reads
 * everything afresh and takes up the records. Rejects only with a `UsageError`, before anything is written.
 */
export async function sweep(request: SweepRequest, context: Context): Promise<Report> {
  let run = startRun(request, context);
  await checkPlan(request, run.store);
  // Filled in step by step, so that a run which fails still reports how far it got.
  const results: { -readonly [Step in keyof Results]: Results[Step] } = {};
  try {
    results.problems = await prepare(run);
    run = await settled(run);
    const observed = await survey(run);
    results.inventory = observed.inventory;
    const { inventory, judgement } = Object.assign(results, await proveAll(observed, run));
    results.plan = await plan(inventory, judgement, run);
    results.removals = await remove(results.plan.orders, inventory.coverage, run);
  } catch (error) {
    results.failure = failureOf(error, run);
  }
  return report(results, run);
}

/** A plan that writes nothing, not even to the store. With `keepLive`, its findings include the live units. */
export async function inspect(
  scope: Scope,
  context: Context,
  { keepLive = true } = {},
): Promise<{ report: Report; units: Unit[]; gaps: readonly Gap[] }> {
  let run = startRun({ ...scope, apply: false, trigger: 'manual', startedBy: 'explain' }, context);
  try {
    run = await settled(run);
    const { inventory, judgement } = await proveAll(await survey(run), run, keepLive);
    const plan = await preview(inventory, judgement, run);
    const units = plan.decisions.map(({ unit }) => unit);
    return { report: reportOf({ inventory, judgement, plan }, run), units, gaps: inventory.coverage.gaps };
  } catch (error) {
    return { report: reportOf({ failure: failureOf(error, run) }, run), units: [], gaps: [] };
  }
}

function startRun(request: SweepRequest, context: Context): Run {
  checkRequest(request, context.policy);
  return openRun(newRunHeader(request, context.clock.now()), context);
}

/** Why a run could not go on, or undefined if it was told to stop. Upstream's failures are verdicts, never thrown. */
export function failureOf(error: unknown, run: Run): Problem | undefined {
  if (run.signal.aborted) return undefined;
  if (error instanceof ClockError) return { cause: 'clock', message: error.message };
  const cause = error instanceof KubeError ? 'hub' : error instanceof StoreError ? 'store' : 'internal';
  return { cause, message: messageOf(error) };
}
