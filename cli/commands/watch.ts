import { Command, InvalidArgumentError, Option } from 'commander';
import { durationWithin, type Report, watch } from '../../core/index.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { renderLogEntry } from '../render/report.ts';
import { type SourceOptions, whileConnected, withSource } from '../source.ts';
import { STOPPING, sweeperOf } from '../sweeping.ts';
import { attend } from '../terminal/attend.ts';
import { warn, write } from '../terminal/output.ts';
import { printableData, printableJson } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { currentUser } from '../user.ts';

const RESYNC = '15m';

interface Options extends SourceOptions, OutputOptions {
  readonly apply?: boolean;
  readonly resync: number;
}

function period(written: string): number {
  const { data, error } = durationWithin('1s', '7d').safeParse(written);
  if (error) throw new InvalidArgumentError(`It ${error.issues[0]?.message}`);
  return data;
}

export function watchCommand(): Command {
  const resync = new Option('--resync <duration>', 'the time between full sweeps').argParser(period);
  const command = new Command('watch')
    .description('Sweep on deletion signals, until stopped')
    .option('--apply', 'remove what is due; without it, only plan')
    .addOption(resync.default(period(RESYNC), RESYNC))
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'watch --config sweeper.yaml',
    'watch --stack EdgeSweeper --apply --resync 1h -o json',
  );
}

async function run(options: Options): Promise<void> {
  const { apply = false, resync, output } = options;
  const { config, announce } = await sweeperOf(options);
  const unread = new AbortController();
  process.stdout.once('error', () => unread.abort());
  const onNote = (text: string) => warn(`${utc(new Date().toISOString())} ${text}`);
  const onReport = (report: Report) => {
    write(output === 'json' ? printableJson(report) : renderLogEntry(printableData(report), options).join('\n'));
    void announce(report);
  };
  await whileConnected(config, (connected) =>
    attend({ stopping: STOPPING }, ({ signal }) =>
      watch(
        { apply, resync, startedBy: currentUser(), onReport, onNote },
        { ...connected, signal: AbortSignal.any([signal, unread.signal]) },
      ),
    ),
  );
}
