import { Command, InvalidArgumentError } from 'commander';
import { awaitsApproval, type Finding, isNamespaceName, scanCluster, UsageError } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type FailOn, failOnOption, failuresOn } from '../fail-on.ts';
import { withServer } from '../named-server.ts';
import { type OutputOptions, oneValue, outputOption, refuseHtmlOnTerminal, withExamples } from '../options.ts';
import { renderCsv } from '../render/csv.ts';
import { asScanned, renderScan, renderScanVerdict } from '../render/scan.ts';
import { type ScanFlags, scanStep } from '../render/scan-next.ts';
import { attend } from '../terminal/attend.ts';
import { print, warnOnce, warnPlain, write } from '../terminal/output.ts';
import { printableData } from '../terminal/text.ts';
import { currentUser } from '../user.ts';
import { checkUnused, writeConfig } from '../write-config.ts';

interface Options extends ScanFlags, OutputOptions<'table' | 'json' | 'html' | 'csv'> {
  readonly failOn?: readonly FailOn[];
}

function namespaceName(value: string, earlier: string | undefined): string {
  if (!isNamespaceName(oneValue(value, earlier))) throw new InvalidArgumentError('That is no name of a namespace.');
  return value;
}

export function scanCommand(): Command {
  const command = withServer(new Command('scan'), 'the cluster')
    .summary('Show what was left behind on a cluster; needs no config')
    .description(
      'Show what Argo CD, Flux, Helm and other systems left behind on a cluster. It needs no config, and changes nothing.',
    )
    .option('-n, --namespace <name>', 'only this namespace; by default, all that you may read', namespaceName)
    .option('--upstream <context>', 'the cluster that holds the sources, if it is another one', oneValue)
    .option('-c, --config <file>', 'try the conventions of this config, and say what each matches', oneValue)
    .option('--write-config <file>', 'write the config that would sweep what was found', oneValue)
    .addOption(failOnOption())
    .addOption(outputOption(['table', 'json', 'html', 'csv']));
  return withExamples(
    command.action(run),
    'scan',
    'scan --context staging -n payments',
    'scan --fail-on stranded -o csv > leftovers.csv',
    'scan --write-config sweeper.yaml',
  );
}

/** A scan starts no grace, so for `--fail-on` a unit is due if only a grace stands in its way. */
const afterGrace = (finding: Finding): Finding =>
  finding.verdict === 'stranded' && finding.action === 'waiting' && !awaitsApproval(finding)
    ? { ...finding, action: 'due' }
    : finding;

async function run(options: Options): Promise<void> {
  const { output, writeConfig: file } = options;
  refuseHtmlOnTerminal(output);
  if (file !== undefined) checkUnused(file);
  const scanned = await attend({ doing: 'Connecting', stopping: 'Stopping.' }, (attendance) =>
    scanCluster({ ...options, ...attendance, warn: warnOnce, startedBy: currentUser() }),
  );
  const { report, config } = scanned;
  if (report.outcome === 'failed') throw new Error(report.errors[0]?.message);
  if (file !== undefined && !config)
    throw new UsageError(`${file} was not written, since no system that a sweep could judge has marks here.`);
  if (file !== undefined && config) writeConfig(file, config);

  const failures = failuresOn(options.failOn ?? [], { ...report, findings: report.findings.map(afterGrace) });
  process.exitCode = EXIT[report.outcome === 'complete' && failures.length > 0 ? 'findings' : report.outcome];
  const [now, step] = [Date.now(), scanStep(printableData(scanned), options)];
  if (output === 'html') {
    const { renderHtml } = await import('../html/page.ts');
    write(renderHtml(report, [], { source: {}, verb: 'sweep', now, steps: [step] }));
  } else if (output === 'csv') write(renderCsv(asScanned(report)));
  else print(output, report, (shown) => renderScan(shown, step, now));
  // A file of findings cannot say that a namespace is stuck, or that some objects were not judged.
  if (output === 'csv' || output === 'html') warnPlain(renderScanVerdict(printableData(report), step, now));
  warnPlain(failures);
}
