import { Command, CommanderError } from 'commander';
import { limitHeapGrowth, messageOf, UsageError, VERSION } from '../core/index.ts';
import { approveCommand } from './commands/approve.ts';
import { doctorCommand } from './commands/doctor.ts';
import { explainCommand } from './commands/explain.ts';
import { invokeCommand } from './commands/invoke.ts';
import { pauseCommand } from './commands/pause.ts';
import { rbacCommand } from './commands/rbac.ts';
import { reportCommand } from './commands/report.ts';
import { rescueCommand } from './commands/rescue.ts';
import { restoreCommand } from './commands/restore.ts';
import { resumeCommand } from './commands/resume.ts';
import { runsCommand } from './commands/runs.ts';
import { scanCommand } from './commands/scan.ts';
import { sweepCommand } from './commands/sweep.ts';
import { watchCommand } from './commands/watch.ts';
import { EXIT } from './exit.ts';
import { commandFirst, PROGRAM } from './source.ts';
import { ignoreClosedPipes, warn } from './terminal/output.ts';

const COMMANDS = [
  scanCommand,
  sweepCommand,
  invokeCommand,
  watchCommand,
  approveCommand,
  pauseCommand,
  resumeCommand,
  explainCommand,
  runsCommand,
  reportCommand,
  restoreCommand,
  rescueCommand,
  doctorCommand,
  rbacCommand,
];

const EPILOGUE = `
Examples:
  ${PROGRAM} scan                                   # what was left behind on this cluster?
  ${PROGRAM} sweep --config sweeper.yaml            # plan its removal
  ${PROGRAM} sweep --config sweeper.yaml --apply    # remove what is due
  ${PROGRAM} explain shop --config sweeper.yaml     # why is it still here?

Nothing is written to a cluster without --apply.
Exit codes: 0 complete, 1 incomplete or failed, 2 bad usage, 3 halted or paused,
4 a finding that --fail-on names.`;

/** For habits from other tools, which commander can only call unknown. */
function hintFor(complaint: string, { options }: Command): string[] {
  const has = (flag: string) => options.some(({ long }) => long === flag);
  if (has('--apply') && complaint.includes("'--dry-run")) return ['For a dry run, give neither it nor --apply.'];
  if (has('--project') && complaint.includes('too many arguments'))
    return ['To name a source, use --source NAMESPACE/NAME. For Datum, use --project NAME.'];
  return [];
}

function complaining(command: Command): Command {
  return command.configureOutput({
    outputError: (text) => warn(...text.trimEnd().split('\n'), ...hintFor(text, command)),
  });
}

export function program(): Command {
  const root = complaining(new Command(PROGRAM))
    .description('Finds and safely removes the Kubernetes objects that were left behind when their source was deleted.')
    .version(VERSION)
    .addHelpText('after', EPILOGUE)
    .showHelpAfterError(`Run "${PROGRAM} --help" for the commands.`)
    .exitOverride();
  for (const create of COMMANDS) {
    const command = complaining(create().copyInheritedSettings(root));
    root.addCommand(command.showHelpAfterError(`Run "${PROGRAM} ${command.name()} --help" for its options.`));
  }
  return root;
}

function fail(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.complete : EXIT.usage;
  const message = `error: ${messageOf(error)}`;
  // Only a usage error has lines of our own making; in any other, a line break came from a server.
  warn(...(error instanceof UsageError ? message.split('\n') : [message]));
  return error instanceof UsageError ? EXIT.usage : EXIT.failed;
}

/** Runs one command, which sets `process.exitCode` unless it went well. Never rejects. */
export async function main(args: readonly string[]): Promise<void> {
  limitHeapGrowth();
  ignoreClosedPipes();
  try {
    await program().parseAsync(commandFirst(args), { from: 'user' });
  } catch (error) {
    process.exitCode = fail(error);
  }
}
