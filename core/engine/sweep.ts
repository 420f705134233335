import { KubeError } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import type { Problem, Report } from '../model/report.ts';
import { checkRequest, type Scope, type SweepRequest } from '../model/request.ts';
import { migrate } from '../store/migrate.ts';
import { StoreError } from '../store/types.ts';
import type { Context } from './context.ts';
import { judge } from './judge/judge.ts';
import { plan, preview } from './plan/plan.ts';
import { widen } from './plan/widen.ts';
import { remove } from './remove/remove.ts';
import { type Results, report, reportOf } from './report/report.ts';
import { newRunHeader, openRun, type Run } from './run.ts';
import { survey } from './survey/survey.ts';

/** Why a run could not go on, or undefined if it was told to stop. Upstream's failures are verdicts, never thrown. */
export function failureOf(error: unknown, run: Run): Problem | undefined {
  if (run.signal.aborted) return undefined;
  const cause = error instanceof KubeError ? 'hub' : error instanceof StoreError ? 'store' : 'internal';
  return { cause, message: messageOf(error) };
}

function begin(request: SweepRequest, context: Context): Run {
  checkRequest(request, context.policy);
  return openRun(newRunHeader(request, context.clock.now()), context);
}

/**
 * Runs one sweep and saves its report. It may be killed at any point, and may run beside another: the next one reads
 * everything afresh and takes up the records. Rejects only with a `UsageError`, before anything is read or written.
 */
export async function sweep(request: SweepRequest, context: Context): Promise<Report> {
  const run = begin(request, context);
  let results: Results = {};
  try {
    await migrate(run.store);
    const { inventory, shards } = await survey(run);
    const judgement = await widen(await judge(shards, inventory.coverage, run), inventory, run);
    results = { inventory, judgement };
    const planned = await plan(inventory, judgement, run);
    results = { ...results, plan: planned };
    results = { ...results, removals: await remove(planned.orders, inventory.coverage, run) };
  } catch (error) {
    results = { ...results, failure: failureOf(error, run) };
  }
  return report(results, run);
}

/** A plan whose findings include the live units, each with its evidence. It writes nothing, not even to the store. */
export async function inspect(scope: Scope, context: Context): Promise<Report> {
  const run = begin({ ...scope, apply: false, trigger: 'manual', startedBy: 'explain' }, context);
  try {
    const { inventory, shards } = await survey(run);
    const judgement = await widen(await judge(shards, inventory.coverage, run, { keepLive: true }), inventory, run);
    return reportOf({ inventory, judgement, plan: await preview(inventory, judgement, run) }, run);
  } catch (error) {
    return reportOf({ failure: failureOf(error, run) }, run);
  }
}
