import { Command } from 'commander';
import { listRuns, UsageError } from '../../core/index.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { renderReport } from '../render/report.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { storedReport } from '../stored-run.ts';
import { print, warnOnce, write } from '../terminal/output.ts';

/** Two days of the default schedule. */
const PLOTTED_RUNS = 200;

type Options = SourceOptions & OutputOptions<'table' | 'json' | 'html'>;

export function reportCommand(): Command {
  const command = new Command('report')
    .description("Show a past run's report")
    .argument('[run-id]', 'by default, the latest')
    .addOption(outputOption(['table', 'json', 'html']));
  return withExamples(
    withSource(command).action(run),
    'report --stack EdgeSweeper',
    'report 20270115-031500-042a1f3 --stack EdgeSweeper -o html > report.html',
  );
}

async function run(runId: string | undefined, options: Options): Promise<void> {
  if (options.output === 'html' && process.stdout.isTTY) {
    throw new UsageError('A web page is no use on a terminal. Add "> report.html", and open that file.');
  }
  const store = await storeOf(options);
  const report = await storedReport(store, runId);
  if (options.output === 'html') {
    const { renderHtml } = await import('../html/page.ts');
    return write(renderHtml(report, await listRuns(store, PLOTTED_RUNS, { upTo: report.runId, warn: warnOnce })));
  }
  print(options.output, report, (shown) => renderReport(shown, { source: options, verb: 'sweep', now: Date.now() }));
}
