import { Command } from 'commander';
import { listRuns, type Store, summarizeLeaks, UsageError } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, outputOption, pastTime, refuseHtmlOnTerminal, withExamples } from '../options.ts';
import { allOption, printReport } from '../print-report.ts';
import { renderLeaks } from '../render/leaks.ts';
import type { Viewer } from '../render/steps.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { storedReport } from '../stored-run.ts';
import { print, warnOnce, write } from '../terminal/output.ts';

/** Two days of the default schedule. */
const PLOTTED_RUNS = 200;

interface Options extends SourceOptions, OutputOptions<'table' | 'json' | 'csv' | 'html'> {
  readonly all?: boolean;
  readonly since?: string;
  readonly until?: string;
}

export function reportCommand(): Command {
  const command = new Command('report')
    .description("Show a past run's report, or what leaked over a period")
    .argument('[run-id]', 'by default, the latest that no deletion signal started')
    .option('--since <when>', 'sum up what leaked since then: 30d, or a date or time in UTC', pastTime)
    .option('--until <when>', 'end that period just before then; by default, now', pastTime)
    .addOption(allOption().conflicts('since'))
    .addOption(outputOption(['table', 'json', 'csv', 'html']));
  return withExamples(
    withSource(command).action(run),
    'report --stack EdgeSweeper',
    'report 20270115-031500-042a1f3 --stack EdgeSweeper -o html > report.html',
    'report --since 30d --stack EdgeSweeper',
    'report --since 2027-01-01 --until 2027-02-01 --stack EdgeSweeper -o html > january.html',
  );
}

async function run(runId: string | undefined, options: Options): Promise<void> {
  const { since, until, output } = options;
  if (since && runId !== undefined) throw new UsageError('--since sums up many runs. Leave it out, or the run ID.');
  if (since && output === 'csv') throw new UsageError("-o csv lists one run's findings. With --since, use -o json.");
  if (until && !since) throw new UsageError('--until needs --since, which says where the period starts.');
  refuseHtmlOnTerminal(output);
  const store = await storeOf(options);
  const reader: Viewer = { source: options, verb: 'sweep', now: Date.now(), all: options.all };
  return since ? showLeaks(store, since, options, reader) : showRun(store, runId, options, reader);
}

async function showRun(store: Store, runId: string | undefined, { output }: Options, reader: Viewer): Promise<void> {
  const report = await storedReport(store, runId);
  if (output !== 'html') return printReport(report, output, reader);
  const { renderHtml } = await import('../html/page.ts');
  write(renderHtml(report, await listRuns(store, PLOTTED_RUNS, { upTo: report.runId, warn: warnOnce }), reader));
}

async function showLeaks(store: Store, since: string, { until, output }: Options, reader: Viewer): Promise<void> {
  const period = { since: Date.parse(since), until: until ? Date.parse(until) : reader.now };
  const leaks = await summarizeLeaks(store, period, reader.now);
  if (leaks.damaged.length > 0) process.exitCode = EXIT.incomplete;
  if (output !== 'html') return print(output, leaks, (shown) => renderLeaks(shown, reader));
  const { renderLeaksHtml } = await import('../html/leaks.ts');
  write(renderLeaksHtml(leaks, reader));
}
