import { Command, InvalidArgumentError, Option } from 'commander';
import { Digest, durationWithin, type Report, watch } from '../../core/index.ts';
import { type Address, parseAddress } from '../monitoring/address.ts';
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
  readonly listen?: Address;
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
  const sweeper = await sweeperOf(options);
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
    return delivery;
  });
  // A recovery stays in the store until it is told, so that a watcher which dies first leaves it to the next one.
  const teller = exporter && !isDeployed(options) ? exporter : sweeper.isPagedElsewhere ? undefined : digest;
  const onReport = (report: Report) => {
    write(output === 'json' ? printableJson(report) : renderLogEntry(printableData(report), options).join('\n'));
    exporter?.add(report);
    digest.add(report);
    const findings = report.findings.filter((unit) => unit.recovery && teller?.hasTold(unit));
    if (findings.length > 0) void acknowledgePages({ ...report, findings }, sweeper);
  };
  await whileConnected(sweeper.config, (connected) =>
    attend({ stopping: STOPPING }, ({ signal }) =>
      watch(
        { apply, resync, startedBy: currentUser(), onReport, onNote },
        { ...connected, signal: AbortSignal.any([signal, unread.signal]) },
      ),
    ),
  );
  await digest.flush();
}
