import {
  type Config,
  type Context,
  checkRequest,
  connect,
  loadReport,
  messageOf,
  newRunId,
  openStore,
  type Report,
  type SweepRequest,
  saveReport,
  type TaskReply,
  UsageError,
} from '../../core/index.ts';
import { answerCaller } from './caller.ts';
import type { Deadline } from './deadline.ts';
import { readDeployedConfig } from './deployed-config.ts';
import { failedReport } from './failed-report.ts';
import { logger } from './logger.ts';
import { type Audience, announce } from './publish.ts';
import type { Settings } from './settings.ts';

/** Does a sweep, or begins one and gives what the caller needs to go on. */
export type Start<Begun> = (request: SweepRequest, context: Context, config: Config) => Promise<Report | Begun>;

/** Announces the report, if there is one. Rejects only for a bad request: any other trouble is a failed report. */
export async function run<Begun extends TaskReply>(
  asked: SweepRequest,
  settings: Settings,
  limit: Deadline,
  start: Start<Begun>,
): Promise<Report | Begun> {
  const startedAt = Date.now();
  const request = { ...asked, runId: asked.runId ?? newRunId(startedAt) };
  const store = openStore(settings.store);
  logger.appendKeys({ runId: request.runId });

  let result: Report | Begun;
  let audience: Audience = settings;
  let mayHaveSwept = false;
  try {
    const earlier = asked.runId && (await loadReport(store, asked.runId));
    if (earlier) return earlier;
    const config = await readDeployedConfig(settings).catch(notTheCallersFault);
    audience = { ...settings, notify: config.notify };
    checkRequest(request, config);
    mayHaveSwept = true;
    await using caller = asked.runId ? await answerCaller(store, request.runId) : undefined;
    // Connects afresh each time, so that a rotated secret needs no deploy.
    const connection = await connect(config).catch(notTheCallersFault);
    const signal = caller ? AbortSignal.any([limit.signal, caller.signal]) : limit.signal;
    const context = { ...connection, ...limit, signal, onProgress: caller?.onProgress };
    result = await start(request, context, config).finally(connection.close);
  } catch (error) {
    if (error instanceof UsageError) throw error;
    result = { ...failedReport(request, startedAt, messageOf(error)), touched: mayHaveSwept ? undefined : 0 };
    await saveReport(store, result).catch((error) => logger.error(messageOf(error)));
  }
  if ('outcome' in result) await announce(result, audience);
  return result;
}

/** At a terminal a bad config or kubeconfig is bad usage. Here it is a broken deployment. */
function notTheCallersFault(cause: unknown): never {
  throw new Error(messageOf(cause), { cause });
}
