import type { Command } from 'commander';
import { type Report, UsageError } from '../core/index.ts';
import type { Invocation } from './deployed/index.ts';
import { EXIT } from './exit.ts';
import { type OutputOptions, outputOption, projectOption } from './options.ts';
import { renderReport } from './render/report.ts';
import type { SourceOptions } from './source.ts';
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
