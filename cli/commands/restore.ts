import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import {
  type Config,
  HUB,
  messageOf,
  originOfRescue,
  type RestoreRequest,
  type RestoreResult,
  restore,
  restoreRescued,
  UsageError,
  whyClockIsWrong,
} from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type InFunctionOptions, withInFunction } from '../in-function.ts';
import { localStore, namesSweeper, onServer, type ServerOptions, serverFlags, withServer } from '../named-server.ts';
import {
  type OutputOptions,
  oneValue,
  outputOption,
  pastTime,
  type ReasonOptions,
  reasonOption,
  repeated,
  withExamples,
  withProjects,
} from '../options.ts';
import { isAmiss, type RestoreCommands, renderRestore } from '../render/restore.ts';
import { scopeFlags, wordsOf } from '../render/words.ts';
import { commandLine, configOf, type SourceOptions, storeOf, targetOf, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { currentUser, identifiedUser } from '../user.ts';

interface Options extends SourceOptions, ServerOptions, InFunctionOptions, OutputOptions, ReasonOptions {
  readonly project?: readonly string[];
  readonly unit?: readonly string[];
  readonly since?: string;
  readonly identity?: readonly string[];
  readonly toServer?: string;
  readonly apply?: boolean;
}

export function restoreCommand(): Command {
  const command = withProjects(new Command('restore'), 'only what was removed of')
    .description('Re-create what was removed, overwriting nothing')
    .argument('[run-id]', 'only what this run removed')
    .option('--unit <key>', 'only the unit with this key in its report (repeatable)', repeated)
    .option('--since <when>', 'only what was removed since then: 2d, or a date or time in UTC', pastTime)
    .option('--identity <file>', 'the age key that opens sealed Secrets (repeatable)', repeated)
    .option('--apply', 'create it; without it, only plan')
    .addOption(reasonOption())
    .addOption(outputOption())
    .hook('preAction', (self) => checkPlace(self.opts()));
  return withExamples(
    withSource(withServer(withInFunction(command), 'for a rescue: the server that it was on'))
      .option('--to-server <url>', "that server's URL, if the backup names none or another", oneValue)
      .action(run),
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

interface Restored {
  readonly result: RestoreResult;
  /** The flags that restore in the same place again. */
  readonly flags: readonly string[];
  readonly kubectlFlags: RestoreCommands['kubectlFlags'];
}

/** A server that the config reaches through AWS, as a pod or by the hub's proxy has no kubeconfig to name. */
function kubectlFlagsOf({ hub, members }: Config, cluster: string): string[] | undefined {
  const server = cluster === HUB ? hub : members?.clusters?.[cluster];
  return server && !(server.secret || server.eks || server.inCluster) ? serverFlags(server) : undefined;
}

async function restoreSwept(request: RestoreRequest, options: Options, doing: Doing): Promise<Restored> {
  const config = await configOf(options);
  const result = await whileConnected(config, (connected) =>
    attend(doing, async ({ signal }) => {
      // A hub that does not answer is reported with each of its objects.
      const skew = await whyClockIsWrong(connected.clusters.hub.until(signal)).catch(() => undefined);
      if (skew) warnOnce(skew);
      return restore(request, { ...connected, signal, warn: warnOnce });
    }),
  );
  return { result, flags: [], kubectlFlags: (cluster) => kubectlFlagsOf(config, cluster) };
}

async function restoreThere(request: RestoreRequest, options: Options, doing: Doing): Promise<Restored> {
  const { runId, projects, units, apply, by, reason } = request;
  const since = request.since === undefined ? undefined : new Date(request.since).toISOString();
  const event = { runId, projects: projects && [...projects], units: units && [...units], since, apply, by, reason };
  const { restoreInFunction } = await import('../deployed/index.ts');
  const result = await attend(doing, ({ signal }) => restoreInFunction(targetOf(options), event, signal));
  return { result, flags: ['--in-function'], kubectlFlags: () => undefined };
}

async function undoRescue({ runId, ...request }: RestoreRequest, options: Options, doing: Doing): Promise<Restored> {
  if (runId === undefined) {
    throw new UsageError(
      '--kubeconfig, --context and --to-server need the run ID of a rescue. "edge-sweeper runs" lists them.',
    );
  }
  if (options.inFunction) throw new UsageError(NOT_IN_FUNCTION);
  const { toServer } = options;
  const result = await onServer(options, (server, context) =>
    attend(doing, ({ signal }) => restoreRescued(server, { ...request, runId, toServer }, { ...context, signal })),
  );
  if (!result.isOrigin) warnOnce(`The backup does not say that it came from ${result.server}.`);
  const flags = serverFlags(options);
  return {
    result,
    flags: result.isOrigin ? flags : [...flags, '--to-server', result.server],
    kubectlFlags: () => flags,
  };
}

const namesServer = ({ kubeconfig, context, toServer }: Options) => Boolean(kubeconfig ?? context ?? toServer);

const NOT_IN_FUNCTION = "--in-function reaches only the sweeper's own clusters, so it cannot undo a rescue.";

/** Before any MFA prompt, and before a key is read. */
function checkPlace(options: Options): void {
  if (!options.inFunction) return;
  if (options.identity) {
    throw new UsageError(
      '--identity is never sent to the function, which must not open sealed Secrets. Leave it out to restore the rest, and restore those from a machine that reaches the hub.',
    );
  }
  if (namesServer(options)) throw new UsageError(NOT_IN_FUNCTION);
}

async function run(runId: string | undefined, options: Options): Promise<void> {
  const { project: projects, unit: units, since, identity = [], apply = false } = options;
  const identities = identity.map(readIdentity);
  const store = namesSweeper(options) ? await storeOf(options) : localStore();
  const request = {
    runId,
    projects,
    units,
    apply,
    by: apply ? await identifiedUser(store) : currentUser(),
    reason: options.reason,
    since: since ? Date.parse(since) : undefined,
    identities,
  };
  const doing = { doing: apply ? 'Restoring' : 'Reading the backups', stopping: 'Stopping: the rest is skipped.' };
  const isRescue = namesServer(options) || (runId !== undefined && (await originOfRescue(store, runId)) !== undefined);
  const restoring = isRescue ? undoRescue : options.inFunction ? restoreThere : restoreSwept;
  const { result, flags: place, kubectlFlags } = await restoring(request, options, doing);
  if (result.objects.some(isAmiss) || result.damaged.length > 0) process.exitCode = EXIT.incomplete;
  const flags = (flag: string, values: readonly string[] = []) => values.flatMap((value) => [flag, value]);
  const again = (from = since, ...more: string[]) =>
    commandLine(
      options,
      'restore',
      ...(runId ? [runId] : []),
      ...scopeFlags(projects, wordsOf({ conventions: 'source' in options ? [] : ['datum'] })),
      ...flags('--unit', units),
      ...flags('--since', from ? [from] : []),
      ...flags('--identity', identity),
      ...flags('--reason', options.reason ? [options.reason] : []),
      ...place,
      ...more,
    );
  const commands = { applying: again(since, '--apply'), planningSince: (time: string) => again(time), kubectlFlags };
  print(options.output, result, (shown) => renderRestore(shown, commands, Date.now()));
  for (const message of result.damaged) warnOnce(message);
}
