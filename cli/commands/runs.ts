import { Command, Option } from 'commander';
import {
  type ActionEntry,
  listActions,
  listRuns,
  messageOf,
  readLedger,
  type Store,
  type Summary,
} from '../../core/index.ts';
import { localStore } from '../named-server.ts';
import { type OutputOptions, outputOption, wholeNumber, withExamples } from '../options.ts';
import { type HistoryEntry, renderRuns } from '../render/runs.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { print, warn, warnOnce } from '../terminal/output.ts';
import { moment } from '../terminal/time.ts';

interface Options extends SourceOptions, OutputOptions {
  readonly limit: number;
  readonly actions?: boolean;
  readonly local?: boolean;
}

export function runsCommand(): Command {
  const command = new Command('runs')
    .description('List past sweeps, approvals, pauses, restores and rescues')
    .option('--limit <runs>', 'how many', wholeNumber, 20)
    .option('--actions', 'only what is no sweep; without it, -o json gives only the sweeps')
    .addOption(new Option('--local', 'the rescues that named no sweeper').conflicts(['config', 'stack', 'function']))
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'runs --stack EdgeSweeper',
    'runs --stack EdgeSweeper --actions',
    'runs --config sweeper.yaml --limit 500 -o json',
  );
}

/** The sweeps keep their order, in which those that are dated in the future come last. */
function merged(sweeps: readonly Summary[], actions: readonly ActionEntry[]): HistoryEntry[] {
  const history: HistoryEntry[] = [...sweeps];
  for (const entry of actions) {
    const older = history.findIndex(({ runId }) => runId < entry.runId);
    history.splice(older === -1 ? history.length : older, 0, entry);
  }
  return history;
}

async function run(options: Options): Promise<void> {
  const store = options.local ? localStore() : await storeOf(options);
  const { limit, output } = options;
  const onlyActions = options.actions || options.local;
  // Scripts take each element of the JSON for a sweep, and the first for the latest.
  const onlySweeps = !onlyActions && output === 'json';
  const [sweeps, actions] = await Promise.all([
    onlyActions ? [] : listRuns(store, limit, { warn: warnOnce, onFuture: warnOnce }),
    onlySweeps ? [] : listActions(store, limit, warnOnce),
  ]);
  print(output, merged(sweeps, actions).slice(0, limit), (shown) =>
    onlyActions && shown.length === 0
      ? ['No approval, pause, restore or rescue yet.']
      : renderRuns(shown, { source: options, verb: 'sweep', now: Date.now() }),
  );
  await warnOfPause(store);
}

/** A pause that still holds may be older than all that was listed. */
async function warnOfPause(store: Store): Promise<void> {
  try {
    const { paused } = await readLedger(store);
    if (paused)
      warn(`paused: by ${paused.by} at ${moment(new Date(paused.at).toISOString(), Date.now())}: ${paused.reason}`);
  } catch (error) {
    warn(`warning: Nothing is deleted until the ledger can be read. ${messageOf(error)}`);
  }
}
