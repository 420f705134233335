import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { messageOf, type RestoreRequest, restore, UsageError } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type InFunctionOptions, withInFunction } from '../in-function.ts';
import {
  type OutputOptions,
  outputOption,
  pastTime,
  projectOption,
  type ReasonOptions,
  reasonOption,
  repeated,
  withExamples,
} from '../options.ts';
import { isAmiss, renderRestore } from '../render/restore.ts';
import { projectFlags } from '../render/steps.ts';
import { type RescuedOptions, refuseRescue, restoreOnServer, withRescued } from '../restore-rescued.ts';
import { commandLine, configOf, type SourceOptions, storeOf, targetOf, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { currentUser, identifiedUser } from '../user.ts';

interface Options extends SourceOptions, RescuedOptions, InFunctionOptions, OutputOptions, ReasonOptions {
  readonly project?: readonly string[];
  readonly unit?: readonly string[];
  readonly since?: string;
  readonly identity?: readonly string[];
  readonly apply?: boolean;
}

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
    .addOption(outputOption())
    .hook('preAction', (self) => checkPlace(self.opts()));
  return withExamples(
    withSource(withRescued(withInFunction(command))).action(run),
    'restore 20270115-031500-042a1f3 --stack EdgeSweeper --in-function',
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

type Doing = Parameters<typeof attend>[0];

async function restoreHere(request: RestoreRequest, options: Options, doing: Doing) {
  return whileConnected(await configOf(options), async (connected) => {
    await refuseRescue(connected.store, request.runId);
    const by = request.apply ? await identifiedUser(connected.store) : request.by;
    const result = await attend(doing, ({ signal }) =>
      restore({ ...request, by }, { ...connected, signal, warn: warnOnce }),
    );
    return { result, serverFlags: [] };
  });
}

async function restoreThere(
  { runId, projects, units, apply, reason, ...request }: RestoreRequest,
  options: Options,
  doing: Doing,
) {
  const store = await storeOf(options);
  await refuseRescue(store, runId);
  const by = apply ? await identifiedUser(store) : request.by;
  const since = request.since === undefined ? undefined : new Date(request.since).toISOString();
  const event = { runId, projects: projects && [...projects], units: units && [...units], since, apply, by, reason };
  const { restoreInFunction } = await import('../deployed/index.ts');
  const result = await attend(doing, ({ signal }) => restoreInFunction(targetOf(options), event, signal));
  return { result, serverFlags: ['--in-function'] };
}

/** Before any MFA prompt, and before a key is read. */
function checkPlace({ inFunction, identity, kubeconfig, context, toServer }: Options): void {
  if (!inFunction) return;
  if (identity) {
    throw new UsageError(
      '--identity is never sent to the function, which must not open sealed Secrets. Leave it out to restore the rest, and restore those from a machine that reaches the hub.',
    );
  }
  if (kubeconfig ?? context ?? toServer) {
    throw new UsageError("--in-function reaches only the sweeper's own clusters, so it cannot undo a rescue.");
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
  const { result, serverFlags } = options.inFunction
    ? await restoreThere(request, options, doing)
    : ((await restoreOnServer(request, options, doing)) ?? (await restoreHere(request, options, doing)));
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
