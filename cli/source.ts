import { basename } from 'node:path';
import { type Command, Option } from 'commander';
import {
  type Config,
  type Connected,
  connect,
  credentialsInAws,
  loadConfig,
  openStore,
  type Store,
  UsageError,
} from '../core/index.ts';
import type { DeploymentTarget } from './deployed/index.ts';
import { oneValue } from './options.ts';
import { shellWords } from './terminal/text.ts';

/** Where a command gets its config: a file, or a deployed function. */
export interface SourceOptions {
  readonly config?: string | undefined;
  readonly stack?: string | undefined;
  readonly function?: string | undefined;
  readonly profile?: string | undefined;
  readonly region?: string | undefined;
}

const GROUP = 'Which sweeper:';
const KEYS = ['config', 'stack', 'function', 'profile', 'region'] as const;

const option = (flags: string, description: string) =>
  new Option(flags, description).argParser(oneValue).helpGroup(GROUP);

export function withDeployment(command: Command): Command {
  return command
    .addOption(option('--stack <name>', 'the CloudFormation stack that deploys it'))
    .addOption(option('--function <name>', 'its Lambda function, in place of --stack').conflicts('stack'))
    .addOption(option('--profile <name>', 'the AWS profile, in place of AWS_PROFILE'))
    .addOption(option('--region <name>', 'the AWS region, in place of AWS_REGION'))
    .hook('preAction', async () => {
      const options = command.opts();
      if (!isDeployed(options)) return;
      await signIn(options);
      if (writesFromHere(command)) await (await import('./deployed/index.ts')).checkMayWrite(targetOf(options));
    });
}

/** Whether this process, and not the deployed function, is going to change the store. */
function writesFromHere(command: Command): boolean {
  const { apply, inFunction } = command.opts();
  if (inFunction || command.name() === 'invoke') return false;
  return Boolean(apply) || ['sweep', 'watch', 'approve', 'pause', 'resume'].includes(command.name());
}

export function withSource(command: Command): Command {
  return withDeployment(
    command.addOption(option('-c, --config <file>', 'its config').conflicts(['stack', 'function'])),
  );
}

/** Lets these options precede the command, as they do in a shell alias for one sweeper. */
export function commandFirst(args: readonly string[]): string[] {
  const isOurs = (arg = '') => arg === '-c' || KEYS.some((key) => arg.split('=')[0] === `--${key}`);
  let command = 0;
  while (isOurs(args[command])) command += args[command]?.includes('=') ? 1 : 2;
  const [name, ...rest] = args.slice(command);
  if (name === undefined) return [];
  return name === 'help' || name.startsWith('-') ? [name, ...rest] : [name, ...args.slice(0, command), ...rest];
}

export function targetOf({ stack, function: functionName, profile, region }: SourceOptions): DeploymentTarget {
  return { stack, functionName, profile, region };
}

export function isDeployed(options: SourceOptions): boolean {
  return options.stack !== undefined || options.function !== undefined;
}

export function configFileOf({ config }: SourceOptions): string | undefined {
  return config ?? (process.env.EDGE_SWEEPER_CONFIG || undefined);
}

export async function configOf(options: SourceOptions): Promise<Config> {
  // The AWS SDK is slow to load, so only those who need it wait for it.
  if (isDeployed(options)) return (await import('./deployed/index.ts')).loadDeployed(targetOf(options));
  const config = fileConfigOf(options);
  if (usesAws(config)) await signIn(options);
  return config;
}

function fileConfigOf(options: SourceOptions): Config {
  const file = configFileOf(options);
  if (file === undefined) {
    throw new UsageError(
      'Say which sweeper: --config FILE, or --stack NAME for a deployed one. "edge-sweeper scan --write-config FILE" writes a config.',
    );
  }
  useProfile(options);
  return loadConfig(file);
}

const isInS3 = ({ store }: Config) => store.startsWith('s3://');

const usesAws = (config: Config) => isInS3(config) || credentialsInAws(config).length > 0;

async function signIn({ profile, region }: SourceOptions): Promise<void> {
  useProfile({ profile, region });
  await (await import('./deployed/mfa.ts')).signInWithMfa();
}

/** For the AWS clients, and for a kubeconfig's plugin. */
function useProfile({ profile, region }: SourceOptions): void {
  if (profile) process.env.AWS_PROFILE = profile;
  if (region) process.env.AWS_REGION = region;
}

/** The store alone, for commands that must work while the clusters, their credentials or a deployed config do not. */
export async function storeOf(options: SourceOptions): Promise<Store> {
  if (!isDeployed(options)) {
    const config = fileConfigOf(options);
    if (isInS3(config)) await signIn(options);
    return openStore(config.store);
  }
  const { findDeployment } = await import('./deployed/index.ts');
  return openStore((await findDeployment(targetOf(options))).settings.store);
}

export async function whileConnected<T>(config: Config, use: (connected: Connected) => Promise<T>): Promise<T> {
  const connected = await connect(config);
  try {
    return await use(connected);
  } finally {
    await connected.close();
  }
}

/** How this program was called. As a kubectl plugin, it may be on the PATH under that name alone. */
export const PROGRAM =
  basename(process.argv[1] ?? '') === 'kubectl-edge_sweeper' ? 'kubectl edge-sweeper' : 'edge-sweeper';

/** A command line for the same sweeper, ready to paste. In a pod, the chart says what leads there from outside. */
export function commandLine(options: SourceOptions, ...words: readonly string[]): string {
  const flags = KEYS.flatMap((key) => (options[key] === undefined ? [] : [`--${key}`, options[key]]));
  return [process.env.EDGE_SWEEPER_EXEC, PROGRAM, shellWords([...words, ...flags])].filter(Boolean).join(' ');
}
