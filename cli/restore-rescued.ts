import type { Command } from 'commander';
import { originOfRescue, type RestoreRequest, restoreRescued, type Store, UsageError } from '../core/index.ts';
import { localStore, namesSweeper, onServer, serverFlags } from './named-server.ts';
import { oneValue } from './options.ts';
import type { SourceOptions } from './source.ts';
import { attend } from './terminal/attend.ts';
import { warnOnce } from './terminal/output.ts';
import { identifiedUser } from './user.ts';

export interface RescuedOptions {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly toServer?: string;
}

export function withRescued(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'for a rescue: the server that it was on', oneValue)
    .option('--context <name>', 'by default, the current one', oneValue)
    .option('--to-server <url>', "that server's URL, if the backup names none or another", oneValue);
}

/** A sweeper's config says nothing of the server that a rescue was on. */
export async function refuseRescue(store: Store, runId: string | undefined): Promise<void> {
  const origin = runId && (await originOfRescue(store, runId));
  if (!origin) return;
  const server = origin.server?.url ?? 'the server that it was on';
  throw new UsageError(`${runId} is a rescue. Give --kubeconfig FILE for ${server}.`);
}

/** Restores a rescue, and gives the flags that do so again. Undefined if the options name no server. */
export async function restoreOnServer(
  request: RestoreRequest,
  options: RescuedOptions & SourceOptions,
  doing: Parameters<typeof attend>[0],
) {
  const { kubeconfig, context, toServer } = options;
  const { runId } = request;
  if (kubeconfig === undefined) {
    if (context ?? toServer) throw new UsageError(`--${context ? 'context' : 'to-server'} needs --kubeconfig.`);
    if (!namesSweeper(options)) await refuseRescue(localStore(), runId);
    return undefined;
  }
  if (runId === undefined)
    throw new UsageError('--kubeconfig needs the run ID of a rescue. "edge-sweeper runs" lists them.');
  const result = await onServer({ ...options, kubeconfig }, async (server, connected) => {
    const by = request.apply ? await identifiedUser(connected.store) : request.by;
    return attend(doing, ({ signal }) =>
      restoreRescued(server, { ...request, by, runId, toServer }, { ...connected, signal }),
    );
  });
  if (!result.isOrigin) warnOnce(`The backup does not say that it came from ${result.server}.`);
  const vouching = result.isOrigin ? [] : ['--to-server', result.server];
  return { result, serverFlags: [...serverFlags({ kubeconfig, context }), ...vouching] };
}
