import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { Command } from 'commander';
import {
  absolutePath,
  connectServer,
  karmada,
  type NamedServer,
  openStore,
  type RescueContext,
  type Store,
  systemClock,
} from '../core/index.ts';
import { oneValue } from './options.ts';
import { configFileOf, configOf, isDeployed, type SourceOptions } from './source.ts';
import { warnOnce } from './terminal/output.ts';

const QPS = 50;
const TIMEOUT = 30_000;

/** A server that is given on the command line, and not by a sweeper's config. */
export interface ServerOptions {
  /** By default, the files of KUBECONFIG, or else ~/.kube/config. */
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

export function withServer(command: Command, what: string): Command {
  return command
    .option('--kubeconfig <file>', `${what}; by default KUBECONFIG, or else ~/.kube/config`, oneValue)
    .option('--context <name>', 'by default, the current one', oneValue);
}

export const serverFlags = ({ kubeconfig, context }: ServerOptions): string[] => [
  ...(kubeconfig ? ['--kubeconfig', kubeconfig] : []),
  ...(context ? ['--context', context] : []),
];

export const namesSweeper = (options: SourceOptions): boolean =>
  configFileOf(options) !== undefined || isDeployed(options);

/** The store of whoever names no sweeper. */
export function localStore(): Store {
  return openStore(resolve(process.env.XDG_STATE_HOME || resolve(homedir(), '.local/state'), 'edge-sweeper'));
}

export async function onServer<T>(
  options: ServerOptions & SourceOptions,
  use: (server: NamedServer, context: RescueContext) => Promise<T>,
): Promise<T> {
  const { kubeconfig, context } = options;
  const config = namesSweeper(options) ? await configOf(options) : undefined;
  const store = config ? openStore(config.store) : localStore();
  const server = { kubeconfig: kubeconfig && absolutePath(kubeconfig), context, qps: QPS };
  const writer = await connectServer(context ?? kubeconfig ?? 'cluster', server, { timeout: TIMEOUT, isAdHoc: true });
  try {
    // "true" was said of the hub's Secrets, so it puts no other server's in the store unencrypted.
    const secrets = config?.backup.secrets === true ? undefined : config?.backup.secrets;
    return await use(
      { writer, url: await writer.url() },
      { store, secrets, clock: systemClock, propagation: karmada, warn: warnOnce },
    );
  } finally {
    await writer.close();
  }
}
