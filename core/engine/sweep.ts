import { KubeError } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import type { Problem, Report } from '../model/report.ts';
import type { Scope } from '../model/request.ts';
import { readLedger } from '../store/ledger.ts';
import type { Context, SweepRequest } from './context.ts';
import { judge } from './judge/judge.ts';
import { plan, preview } from './plan/plan.ts';
import { remove } from './remove/remove.ts';
import { type Results, report, reportOf } from './report/report.ts';
import { checkRequest } from './request.ts';
import { newRunHeader, openRun, type Run } from './run.ts';
import { survey } from './survey/survey.ts';

/** Why a run could not go on, or undefined if it was told to stop. Upstream's failures are verdicts, never thrown. */
export function failureOf(error: unknown, run: Run): Problem | undefined {
  if (run.signal.aborted) return undefined;
  const message = messageOf(error);
  if (error instanceof KubeError || message.startsWith('hub:')) return { cause: 'hub', message };
  return { cause: message.includes(run.store.location) ? 'store' : 'internal', message };
}

function begin(request: SweepRequest, context: Context): Run {
  checkRequest(request, context.policy);
  return openRun(newRunHeader(request, context.clock.now()), context);
}

/**
 * Runs one sweep and saves its report. It may be killed at any point, and may run beside another: the next one reads
 * everything afresh and finishes. Rejects only with a `UsageError`, before anything is read or written.
 */
export async function sweep(request: SweepRequest, context: Context): Promise<Report> {
  const run = begin(request, context);
  let results: Results = {};
  try {
    const { inventory, holdings } = await survey(run, await readLedger(run.store));
    const judgement = await judge(holdings, inventory.coverage, run);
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
    const { inventory, holdings } = await survey(run, await readLedger(run.store));
    const judgement = await judge(holdings, inventory.coverage, run, { keepLive: true });
    return reportOf({ inventory, judgement, plan: await preview(inventory, judgement, run) }, run);
  } catch (error) {
    return reportOf({ failure: failureOf(error, run) }, run);
  }
}
