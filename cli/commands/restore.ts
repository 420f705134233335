import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf, restore, UsageError } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import {
  type OutputOptions,
  oneValue,
  outputOption,
  pastTime,
  projectOption,
  type ReasonOptions,
  reasonOption,
  withExamples,
} from '../options.ts';
import { isAmiss, renderRestore } from '../render/restore.ts';
import { projectFlags } from '../render/steps.ts';
import { type RescuedOptions, refuseRescue, restoreOnServer, withRescued } from '../restore-rescued.ts';
import { commandLine, configOf, type SourceOptions, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { currentUser, identifiedUser } from '../user.ts';

interface Options extends SourceOptions, RescuedOptions, OutputOptions, ReasonOptions {
  readonly project?: readonly string[];
  readonly unit?: readonly string[];
  readonly since?: string;
  readonly identity?: readonly string[];
  readonly apply?: boolean;
}

const repeated = (value: string, earlier: readonly string[] = []) => [
  ...new Set([...earlier, oneValue(value, undefined)]),
];

export function restoreCommand(): Command {
  const command = new Command('restore')
    .description('Re-create what was removed, overwriting nothing')
    .argument('[run-id]', 'only what this run removed')
    .addOption(projectOption('only what was removed of this project'))
    .option('--unit <key>', 'only the unit with this key in its report (repeatable)', repeated)
    .option('--since <when>', 'only what was removed since then: 2d, or a date or time in UTC', pastTime)
    .option('--identity <file>', 'the age key that opens sealed Secrets (repeatable)', repeated)
    .option('--apply', 'create it; without it, only plan')
    .addOption(reasonOption())
    .addOption(outputOption());
  return withExamples(
    withSource(withRescued(command)).action(run),
    'restore 20270115-031500-042a1f3 --stack EdgeSweeper',
    'restore --project shop --since 2d --identity key.txt --stack EdgeSweeper --apply',
  );
}

function readIdentity(name: string) {
  if (/^AGE-SECRET-KEY-/i.test(name))
    throw new UsageError('--identity takes the file that holds the key, not the key.');
  try {
    return { name, text: readFileSync(name, 'utf8') };
  } catch (error) {
    throw new UsageError(`Cannot read the identity ${name}: ${messageOf(error)}`);
  }
}

async function run(runId: string | undefined, options: Options): Promise<void> {
  const { project: projects, unit: units, since, identity = [], apply = false } = options;
  const request = {
    runId,
    projects,
    units,
    apply,
    by: currentUser(),
    reason: options.reason,
    since: since ? Date.parse(since) : undefined,
    identities: identity.map(readIdentity),
  };
  const doing = { doing: apply ? 'Restoring' : 'Reading the backups', stopping: 'Stopping: the rest is skipped.' };
  const { result, serverFlags = [] } =
    (await restoreOnServer(request, options, doing)) ??
    (await whileConnected(await configOf(options), async (connected) => {
      await refuseRescue(connected.store, runId);
      const by = apply ? await identifiedUser(connected.store) : request.by;
      return {
        result: await attend(doing, ({ signal }) =>
          restore({ ...request, by }, { ...connected, signal, warn: warnOnce }),
        ),
        serverFlags: [],
      };
    }));
  if (result.objects.some(isAmiss) || result.damaged.length > 0) process.exitCode = EXIT.incomplete;
  const flags = (flag: string, values: readonly string[] = []) => values.flatMap((value) => [flag, value]);
  const again = (from = since, ...more: string[]) =>
    commandLine(
      options,
      'restore',
      ...(runId ? [runId] : []),
      ...projectFlags(projects),
      ...flags('--unit', units),
      ...flags('--since', from ? [from] : []),
      ...flags('--identity', identity),
      ...flags('--reason', options.reason ? [options.reason] : []),
      ...serverFlags,
      ...more,
    );
  const commands = { applying: again(since, '--apply'), planningSince: (time: string) => again(time) };
  print(options.output, result, (shown) => renderRestore(shown, commands, Date.now()));
  for (const message of result.damaged) warnOnce(message);
}
