import { addAbortListener } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  checkPlan,
  loadReport,
  messageOf,
  newRunId,
  openStore,
  type Progress,
  type Report,
  reportSchema,
  type Store,
  type SweepRequest,
  UsageError,
} from '../../core/index.ts';
import { askToStop, followProgress, readProgress } from '../../lambda/function/caller.ts';
import { type ManualEvent, requestFrom } from '../../lambda/function/event.ts';
import { failedReport } from '../../lambda/function/failed-report.ts';
import { type DeploymentTarget, findDeployment } from './deployment.ts';
import { invokeOnce } from './invoke-once.ts';

export type Invocation = Pick<SweepRequest, 'projects' | 'apply' | 'now' | 'force' | 'plan' | 'startedBy'>;

export interface InvokeOptions {
  readonly onProgress?: ((progress: Progress) => void) | undefined;
  /** Asks the function to stop deleting. Its report is still awaited. */
  readonly signal?: AbortSignal | undefined;
}

/** How many seconds a run may show no sign of life before it is taken never to have started. */
const SILENT_SECONDS = 10;

/** Sweeps in the deployed function. Throws a UsageError for what the function refuses; a failed run is a report. */
export async function invokeFunction(
  target: DeploymentTarget,
  invocation: Invocation,
  options: InvokeOptions = {},
): Promise<Report> {
  const deployment = await findDeployment(target);
  const { projects, apply, now, force, plan, startedBy } = invocation;
  const startedAt = Date.now();
  const runId = newRunId(startedAt);
  const event: ManualEvent = { projects: projects && [...projects], apply, now, force, plan, startedBy, runId };
  // Refused here, a bad request does not count among the function's errors.
  const request = { ...requestFrom(event, deployment.settings.mode), runId };
  const store = openStore(deployment.settings.store);
  await checkPlan(request, store);

  return attend(store, runId, options, async (abortSignal) => {
    const answer = await invokeOnce(deployment, event, abortSignal);
    if ('reply' in answer && !answer.reply.storedIn) {
      if (answer.failure instanceof UsageError) throw answer.failure;
      const report = reportSchema.safeParse(answer.reply).data ?? (await loadReport(store, runId).catch(() => {}));
      return report ?? failedReport(request, startedAt, answer.failure.message);
    }
    return awaitReport(store, runId, startedAt + deployment.timeout, abortSignal).catch((cause) => {
      abortSignal.throwIfAborted();
      const what = 'lost' in answer ? `got no reply (${answer.lost})` : 'left its report in the store';
      const next = `It was not invoked again. Look for it with "edge-sweeper report ${runId}".`;
      throw new Error(`Run ${runId} ${what}, and ${messageOf(cause)}. ${next}`, { cause });
    });
  });
}

/** Relays progress and a stop while `wait` runs. Its signal aborts if the function cannot be told to stop. */
export async function attend<T>(
  store: Store,
  runId: string,
  options: InvokeOptions,
  wait: (signal: AbortSignal) => Promise<T>,
) {
  const { onProgress, signal } = options;
  if (signal?.aborted) throw new Error('Stopped before the function was invoked.');
  const giveUp = new AbortController();
  const stop = () =>
    askToStop(store, runId).catch((error) => {
      giveUp.abort(new Error(`Run ${runId} goes on, since it could not be told to stop: ${messageOf(error)}`));
    });
  const listener = signal && addAbortListener(signal, stop);
  const unfollow = onProgress && followProgress(store, runId, onProgress);
  try {
    return await wait(giveUp.signal);
  } finally {
    listener?.[Symbol.dispose]();
    await unfollow?.();
  }
}

async function awaitReport(store: Store, runId: string, deadline: number, signal: AbortSignal): Promise<Report> {
  for (let silent = 0; silent < SILENT_SECONDS; silent++) {
    const report = await loadReport(store, runId);
    if (report) return report;
    if (Date.now() < deadline && (await readProgress(store, runId))) silent = 0;
    await sleep(1000, undefined, { signal });
  }
  throw new Error('no report has appeared');
}
