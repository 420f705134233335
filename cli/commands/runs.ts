import { Command, Option } from 'commander';
import { listRuns, messageOf, readLedger, type Store, withActions } from '../../core/index.ts';
import { localStore } from '../named-server.ts';
import { type OutputOptions, outputOption, wholeNumber, withExamples } from '../options.ts';
import { renderRuns } from '../render/runs.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { print, warn, warnOnce } from '../terminal/output.ts';
import { moment } from '../terminal/time.ts';

interface Options extends SourceOptions, OutputOptions {
  readonly limit: number;
  readonly local?: boolean;
}

export function runsCommand(): Command {
  const command = new Command('runs')
    .description('List past sweeps and rescues, newest first')
    .option('--limit <runs>', 'how many', wholeNumber, 20)
    .addOption(new Option('--local', 'the rescues that named no sweeper').conflicts(['config', 'stack', 'function']))
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'runs --stack EdgeSweeper',
    'runs --config sweeper.yaml --limit 500 -o json',
  );
}

async function run(options: Options): Promise<void> {
  const store = options.local ? localStore() : await storeOf(options);
  const sweeps = await listRuns(store, options.limit, { warn: warnOnce, onFuture: warnOnce });
  const runs = await withActions(store, sweeps, options.limit, warnOnce);
  print(options.output, runs, (shown) => renderRuns(shown, { source: options, verb: 'sweep', now: Date.now() }));
  await warnOfPause(store);
}

/** The history cannot show a pause that no run has met yet. */
async function warnOfPause(store: Store): Promise<void> {
  try {
    const { paused } = await readLedger(store);
    if (paused)
      warn(`paused: by ${paused.by} at ${moment(new Date(paused.at).toISOString(), Date.now())}: ${paused.reason}`);
  } catch (error) {
    warn(`warning: Nothing is deleted until the ledger can be read. ${messageOf(error)}`);
  }
}
