import { Command, Option } from 'commander';
import { currentContext, listRescuable, rescue, UsageError } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { namesSweeper, onServer, type ServerOptions, serverFlags, withServer } from '../named-server.ts';
import {
  type OutputOptions,
  oneValue,
  outputOption,
  type ReasonOptions,
  reasonOption,
  repeated,
  withExamples,
} from '../options.ts';
import { renderRescuable, renderRescue } from '../render/rescue.ts';
import { commandLine, type SourceOptions, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';
import { shellWords } from '../terminal/text.ts';
import { currentUser, identifiedUser } from '../user.ts';

interface Options extends SourceOptions, ServerOptions, OutputOptions, ReasonOptions {
  readonly namespace?: string;
  readonly strip?: readonly string[];
  readonly secrets?: 'save' | 'discard';
  readonly deleteVolumes?: boolean;
  readonly apply?: boolean;
}

export function rescueCommand(): Command {
  const command = withServer(new Command('rescue'), 'the server')
    .summary('List, explain and clear stuck or vanished namespaces')
    .description(
      'List, explain and clear the namespaces of any server that are stuck terminating, or gone with their objects still stored. If you name a sweeper, its pause is obeyed and its store gets the backup. Otherwise that goes to ~/.local/state/edge-sweeper.',
    )
    .option('-n, --namespace <name>', 'the one to explain or clear; without it, list them', oneValue)
    .option(
      '--strip <glob>',
      "finalizers to strip, never Karmada's (repeatable); by default none if it is stuck, and all if it is gone",
      repeated,
    )
    .addOption(
      new Option(
        '--secrets <answer>',
        "what becomes of Secrets' data: save it unencrypted in the backup, or discard it",
      ).choices(['save', 'discard']),
    )
    .option('--delete-volumes', 'accept that the data behind its volume claims and snapshots is lost')
    .option('--apply', 'back up and delete what is in it, and then the namespace')
    .addOption(reasonOption())
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'rescue',
    'rescue --context shop --namespace staging',
    "rescue --kubeconfig shop.yaml --namespace staging --strip 'example.com/*' --apply",
  );
}

const rescueLine = (options: Options, namespace: string, ...more: readonly string[]) =>
  commandLine(options, 'rescue', ...serverFlags(options), '--namespace', namespace, ...more);

async function list(options: Options): Promise<void> {
  if (options.apply || options.strip) {
    throw new UsageError(
      `--${options.apply ? 'apply' : 'strip'} needs --namespace. Namespaces are cleared one at a time.`,
    );
  }
  const result = await onServer(options, ({ writer }, { propagation }) =>
    attend({ doing: 'Reading the server', stopping: 'Stopping.' }, ({ signal }) =>
      listRescuable(writer.until(signal), propagation),
    ),
  );
  if (result.errors.length > 0) process.exitCode = EXIT.incomplete;
  print(options.output, result, (shown) => renderRescuable(shown, (name) => rescueLine(options, name), Date.now()));
}

async function run(given: Options): Promise<void> {
  // The commands that are printed name the context, so that they mean this server after a switch to another.
  const options = given.kubeconfig || given.context ? given : { ...given, context: currentContext() };
  const { namespace, strip, deleteVolumes, apply = false } = options;
  if (namespace === undefined) return list(options);
  const doing = {
    doing: `${apply ? 'Clearing' : 'Reading'} ${namespace}`,
    stopping: 'Stopping: the same command finishes it later.',
  };
  const result = await onServer(options, async (server, context) => {
    const by = apply ? await identifiedUser(context.store) : currentUser();
    const request = { namespace, strip, deleteVolumes, apply, by, reason: options.reason };
    const secrets = options.secrets ? options.secrets === 'save' : context.secrets;
    return attend(doing, ({ signal }) => rescue(server, request, { ...context, secrets, signal }));
  });
  process.exitCode = EXIT[result.outcome];
  const again = (...more: readonly string[]) =>
    rescueLine(
      options,
      namespace,
      ...(strip ?? []).flatMap((glob) => ['--strip', glob]),
      ...(options.secrets ? ['--secrets', options.secrets] : []),
      ...(deleteVolumes ? ['--delete-volumes'] : []),
      ...more,
    );
  const commands = {
    again,
    kubectl: (...words: readonly string[]) => shellWords(['kubectl', ...words, ...serverFlags(options)]),
    restoring: (runId: string) => commandLine(options, 'restore', runId, ...serverFlags(options)),
    resuming: namesSweeper(options) ? commandLine(options, 'resume') : undefined,
  };
  print(options.output, result, (shown) => renderRescue(shown, commands, Date.now()));
}
