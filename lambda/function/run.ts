import {
  type Config,
  type Connected,
  type Context,
  checkRequest,
  connect,
  type Dispatched,
  loadReport,
  messageOf,
  newRunId,
  openStore,
  type Report,
  type Store,
  type SweepRequest,
  saveReport,
  sweep,
  UsageError,
} from '../../core/index.ts';
import { answerCaller } from './caller.ts';
import type { Deadline } from './deadline.ts';
import { readDeployedConfig } from './deployed-config.ts';
import { failedReport } from './failed-report.ts';
import { logger } from './logger.ts';
import { announce } from './publish.ts';
import type { Settings } from './settings.ts';

type Request = SweepRequest & { readonly runId: string };

/**
 * Sweeps and publishes, or starts the workers that will. Rejects only for a bad request: any other trouble is a failed
 * report, which alarms count.
 */
export async function run(asked: SweepRequest, settings: Settings, limit: Deadline): Promise<Report | Dispatched> {
  const startedAt = Date.now();
  const request = { ...asked, runId: asked.runId ?? newRunId(startedAt) };
  const store = openStore(settings.store);
  logger.appendKeys({ runId: request.runId });

  let result: Report | Dispatched;
  let audience = settings;
  let mayHaveSwept = false;
  try {
    const earlier = asked.runId && (await loadReport(store, asked.runId));
    if (earlier) return earlier;
    const config = await readDeployedConfig(settings).catch(notTheCallersFault);
    audience = { ...settings, notify: config.notify };
    checkRequest(request, config);
    mayHaveSwept = true;
    result = asked.runId
      ? await sweepForCaller(request, config, store, limit)
      : await connected(config, (connection) => start(request, { ...connection, ...limit }, config, audience));
  } catch (error) {
    if (error instanceof UsageError) throw error;
    result = { ...failedReport(request, startedAt, messageOf(error)), touched: mayHaveSwept ? undefined : 0 };
    await saveReport(store, result).catch((error) => logger.error(messageOf(error)));
  }
  if ('outcome' in result) await announce(result, audience);
  else logger.info('The workers have the sweep', { batches: result.batches });
  return result;
}

/** Whoever starts a sweep by hand waits for its report, so only the schedule's goes to the workers. */
async function start(
  request: Request,
  context: Context,
  config: Config,
  settings: Settings,
): Promise<Report | Dispatched> {
  if (!settings.workers || request.trigger !== 'schedule') return sweep(request, context);
  return (await import('../workers/dispatch.ts')).startWorkers(request, context, config, settings.workers, settings);
}

async function sweepForCaller(request: Request, config: Config, store: Store, limit: Deadline): Promise<Report> {
  const { signal, onProgress, hangUp } = await answerCaller(store, request.runId);
  const control = { ...limit, onProgress, signal: AbortSignal.any([limit.signal, signal]) };
  try {
    return await connected(config, (connection) => sweep(request, { ...connection, ...control }));
  } finally {
    await hangUp();
  }
}

/** Connects afresh each time, so that a rotated secret needs no deploy. */
async function connected<T>(config: Config, use: (connection: Connected) => Promise<T>): Promise<T> {
  const connection = await connect(config).catch(notTheCallersFault);
  try {
    return await use(connection);
  } finally {
    await connection.close();
  }
}

/** At a terminal a bad config or kubeconfig is bad usage. Here it is a broken deployment. */
function notTheCallersFault(cause: unknown): never {
  throw new Error(messageOf(cause), { cause });
}
