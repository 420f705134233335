import type { Command } from 'commander';
import { acknowledge, type Config, openStore, type Report, UsageError } from '../core/index.ts';
import type { Invocation } from './deployed/index.ts';
import { EXIT } from './exit.ts';
import { type OutputOptions, outputOption, projectOption } from './options.ts';
import { renderReport } from './render/report.ts';
import { configOf, isDeployed, type SourceOptions, targetOf } from './source.ts';
import { print } from './terminal/output.ts';
import { currentUser } from './user.ts';

/** What `sweep` and `invoke` have in common. */
export interface SweepOptions extends SourceOptions, OutputOptions {
  readonly project?: readonly string[];
  readonly apply?: boolean;
  readonly now?: boolean;
  readonly force?: boolean;
}

export const STOPPING = 'Stopping: no new delete starts, and the report follows.';

export function withSweepOptions(command: Command): Command {
  return command
    .addOption(projectOption('only this project'))
    .option('--apply', 'remove what is due; without it, only plan')
    .option('--now', 'skip the grace (needs --project)')
    .option('--force', "strip at once every finalizer but Karmada's (needs --project)")
    .addOption(outputOption());
}

export function invocationOf({ project, apply = false, now, force }: SweepOptions): Invocation {
  if ((now || force) && !project) {
    throw new UsageError(`${now ? '--now' : '--force'} needs --project: it is never applied to the whole hub.`);
  }
  return { projects: project, apply, now, force, startedBy: currentUser() };
}

export function concludeSweep(report: Report, options: SweepOptions, verb: 'sweep' | 'invoke'): void {
  process.exitCode = EXIT[report.outcome];
  print(options.output, report, (shown) => renderReport(shown, { source: options, verb, now: Date.now() }));
}

export interface Sweeper {
  readonly config: Config;
  /** Sends a deployed sweeper's notice, so that its subscribers also hear of runs from elsewhere. Never rejects. */
  announce(report: Report): Promise<void>;
}

export async function sweeperOf(options: SourceOptions): Promise<Sweeper> {
  if (!isDeployed(options)) {
    const config = await configOf(options);
    // A function may share a store in S3, and its next run must then page for this one's recoveries.
    const isOurs = !config.store.startsWith('s3://');
    const announce = async (report: Report) => (isOurs ? acknowledge(report, openStore(config.store)) : undefined);
    return { config, announce: (report) => announce(report).catch(() => {}) };
  }
  const [{ findDeployment }, { readDeployedConfig }, { publish }] = await Promise.all([
    import('./deployed/index.ts'),
    import('../lambda/function/deployed-config.ts'),
    import('../lambda/function/publish.ts'),
  ]);
  const { settings } = await findDeployment(targetOf(options));
  return { config: await readDeployedConfig(settings), announce: (report) => publish(report, settings) };
}
