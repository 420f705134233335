import { Command, InvalidArgumentError, Option } from 'commander';
import {
  Digest,
  durationWithin,
  type Finding,
  isUndelivered,
  messageOf,
  type Report,
  UsageError,
  watch,
} from '../../core/index.ts';
import { type ListenAddress, parseAddress } from '../monitoring/address.ts';
import type { Exporter } from '../monitoring/exporter.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { renderLogEntry } from '../render/report.ts';
import { isDeployed, type SourceOptions, whileConnected, withSource } from '../source.ts';
import { acknowledgePages, type Sweeper, sweeperOf } from '../sweeper.ts';
import { STOPPING } from '../sweeping.ts';
import { attend } from '../terminal/attend.ts';
import { warn, write } from '../terminal/output.ts';
import { printableData, printableJson } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { currentUser } from '../user.ts';

const RESYNC = '15m';

interface Options extends SourceOptions, OutputOptions {
  readonly apply?: boolean;
  readonly resync: number;
  readonly listen?: ListenAddress;
  readonly alarmsRoutedElsewhere?: boolean;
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
    .option('--listen <host:port>', 'serve /metrics, /healthz and /readyz there', parseAddress)
    .option('--alarms-routed-elsewhere', 'alerts on /metrics reach on-call, so they count as the page (needs --listen)')
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'watch --config sweeper.yaml',
    'watch --config sweeper.yaml --listen 127.0.0.1:9464',
    'watch --stack EdgeSweeper --apply --resync 1h -o json',
  );
}

const onNote = (text: string) => warn(`${utc(new Date().toISOString())} ${text}`);

async function run(options: Options): Promise<void> {
  if (options.alarmsRoutedElsewhere && !options.listen) {
    throw new UsageError('--alarms-routed-elsewhere needs --listen, which serves the metrics that the alerts read.');
  }
  const sweeper = await sweeperOf(options);
  await sweeper.checkMode({ apply: options.apply ?? false });
  // prom-client is loaded only by those who listen.
  const monitoring = options.listen && (await (await import('../monitoring/server.ts')).serve(options.listen));
  if (monitoring) onNote(`Serving /metrics, /healthz and /readyz at ${monitoring.url}`);
  try {
    await keepWatching(options, sweeper, monitoring?.exporter);
  } finally {
    monitoring?.close();
  }
}

async function keepWatching(options: Options, sweeper: Sweeper, exporter: Exporter | undefined): Promise<void> {
  const { apply = false, resync, output } = options;
  const unread = new AbortController();
  process.stdout.once('error', () => unread.abort());
  const digest = new Digest(sweeper.sender, async (notice) => {
    const delivery = await sweeper.send(notice);
    for (const failure of delivery.failures) onNote(failure);
    exporter?.record('FailedNotices', delivery.failures.length);
    exporter?.record('UndeliveredNotice', Number(isUndelivered(delivery)));
    return delivery;
  });
  // A page stays owed in the store until it is taken, so a watcher that dies first leaves it to the next one. The pages
  // of a stack are left to its function, which raises the alarms.
  const isPaged = (unit: Finding) =>
    !isDeployed(options) && (digest.hasTold(unit) || (options.alarmsRoutedElsewhere && exporter?.hasTold(unit)));
  const onReport = (report: Report) => {
    write(output === 'json' ? printableJson(report) : renderLogEntry(printableData(report), options).join('\n'));
    exporter?.add(report);
    digest.add(report);
    const findings = report.findings.filter((unit) => unit.recovery && isPaged(unit));
    if (findings.length > 0) void acknowledgePages({ ...report, findings }, sweeper);
  };
  // A deploy may lower the stack's mode while this runs.
  const mayApply = () =>
    sweeper.checkMode({ apply }).then(
      () => true,
      (error: unknown) => {
        onNote(`This sweep only plans. ${messageOf(error)}`);
        return false;
      },
    );
  await whileConnected(sweeper.config, (connected) =>
    attend({ stopping: STOPPING }, ({ signal }) =>
      watch(
        { apply, mayApply, resync, startedBy: currentUser(), onReport, onNote },
        { ...connected, signal: AbortSignal.any([signal, unread.signal]) },
      ),
    ),
  );
  await digest.flush();
}
