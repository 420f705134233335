import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { Command } from 'commander';
import { absolutePath, connectServer, karmada, openStore, rescue, type Store, systemClock } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, oneValue, outputOption, withExamples } from '../options.ts';
import { renderRescue } from '../render/rescue.ts';
import { commandLine, configOf, isDeployed, type SourceOptions, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';

const QPS = 50;
const TIMEOUT = 30_000;

interface Options extends SourceOptions, OutputOptions {
  readonly kubeconfig: string;
  readonly context?: string;
  readonly namespace: string;
  readonly apply?: boolean;
}

export function rescueCommand(): Command {
  const command = new Command('rescue')
    .summary('Clear objects left stored in a namespace that is gone')
    .description(
      "Clear objects left stored in a namespace that is gone, on any server. The backup goes to the sweeper's store if you name one, and otherwise to ~/.local/state/edge-sweeper.",
    )
    .requiredOption('--kubeconfig <file>', 'the server that stores them', oneValue)
    .option('--context <name>', 'by default, the current one', oneValue)
    .requiredOption('-n, --namespace <name>', 'the namespace that no longer exists', oneValue)
    .option('--apply', "delete them, stripping every finalizer but Karmada's")
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'rescue --kubeconfig shop.yaml --namespace staging',
    'rescue --kubeconfig shop.yaml --namespace staging --apply',
  );
}

/** Apart from a sweep's backups, since `restore` would put those on the hub, whichever server they came from. */
async function backupStore(options: Options): Promise<Store> {
  const home = resolve(process.env.XDG_STATE_HOME || resolve(homedir(), '.local/state'), 'edge-sweeper');
  const parent = options.config !== undefined || isDeployed(options) ? (await configOf(options)).store : home;
  return openStore(`${parent.replace(/\/$/, '')}/rescued`);
}

async function run(options: Options): Promise<void> {
  const { kubeconfig, context, namespace, apply = false } = options;
  const store = await backupStore(options);
  const server = { kubeconfig: absolutePath(kubeconfig), context, qps: QPS };
  const client = await connectServer(context ?? kubeconfig, server, { timeout: TIMEOUT });
  const doing = { doing: `Reading ${namespace}`, stopping: 'Stopping: the same command finishes it later.' };
  const result = await attend(doing, ({ signal }) =>
    rescue(client.until(signal), { namespace, apply }, { store, clock: systemClock, propagation: karmada }),
  ).finally(() => client.close());

  if (result.errors.length > 0) process.exitCode = EXIT.incomplete;
  const backup = result.backup && `${store.location}/backups/${result.backup}`;
  const where = ['--kubeconfig', kubeconfig, ...(context ? ['--context', context] : []), '--namespace', namespace];
  const applying = commandLine(options, 'rescue', ...where, '--apply');
  print(options.output, { ...result, backup }, (shown) => renderRescue(shown, applying));
}
