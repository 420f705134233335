import type { Command } from 'commander';
import { checkPlanId, type Report, UsageError } from '../core/index.ts';
import type { Invocation } from './deployed/index.ts';
import { EXIT } from './exit.ts';
import { type FailOn, failOnOption, failuresOn } from './fail-on.ts';
import { type OutputOptions, oneValue, outputOption, withProjects } from './options.ts';
import { allOption, printReport } from './print-report.ts';
import type { SourceOptions } from './source.ts';
import { warn } from './terminal/output.ts';
import { currentUser } from './user.ts';

/** What `sweep` and `invoke` have in common. */
export interface SweepFlags extends SourceOptions, OutputOptions<'table' | 'json' | 'csv'> {
  readonly project?: readonly string[];
  readonly apply?: boolean;
  readonly now?: boolean;
  readonly force?: boolean;
  readonly plan?: string;
  readonly all?: boolean;
  readonly failOn?: readonly FailOn[];
}

export const STOPPING = 'Stopping: no new delete starts, and the report follows.';

export function withSweepOptions(command: Command): Command {
  return withProjects(command, 'only what is left of')
    .option('--apply', 'remove what is due; without it, only plan')
    .option('--plan <run-id>', 'remove only what this run, which you reviewed, found stranded', oneValue)
    .option('--now', 'skip the grace (needs --source or --project)')
    .option('--force', "strip at once every finalizer but Karmada's (needs --source or --project)")
    .addOption(failOnOption())
    .addOption(allOption())
    .addOption(outputOption(['table', 'json', 'csv']));
}

export function invocationOf({ project, apply = false, now, force, plan }: SweepFlags): Invocation {
  if ((now || force) && !project) {
    throw new UsageError(
      `${now ? '--now' : '--force'} needs --project or --source: it is never applied to everything.`,
    );
  }
  checkPlanId(plan);
  return { projects: project, apply, now, force, plan, startedBy: currentUser() };
}

export function concludeSweep(report: Report, options: SweepFlags, verb: 'sweep' | 'invoke'): void {
  const failures = failuresOn(options.failOn ?? [], report);
  // A wrong deletion fails the run that finds it or cannot put it back, even a run that is paused or halted.
  const isWronged = report.findings.some(
    ({ newRecovery, recovery }) => newRecovery || (recovery && recovery !== 'recovered'),
  );
  const outcome = report.outcome === 'complete' && failures.length > 0 ? 'findings' : report.outcome;
  process.exitCode = EXIT[isWronged ? 'failed' : outcome];
  printReport(report, options.output, { source: options, verb, now: Date.now(), all: options.all });
  if (failures.length > 0) warn(...failures);
}
