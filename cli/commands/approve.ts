import { Command } from 'commander';
import { approve, type Finding, shortened, systemClock, UsageError } from '../../core/index.ts';
import {
  type OutputOptions,
  outputOption,
  projectOfSource,
  type ReasonOptions,
  reasonOption,
  repeated,
  wholeNumber,
  withExamples,
  withProjects,
} from '../options.ts';
import { approvesNothing, renderApproval } from '../render/approval.ts';
import { nameOf } from '../render/finding.ts';
import { wordsOfFinding } from '../render/words.ts';
import { commandLine, type SourceOptions, storeOf, withSource } from '../source.ts';
import { storedReport } from '../stored-run.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { count, printableData } from '../terminal/text.ts';
import { identifiedUser } from '../user.ts';

interface Options extends SourceOptions, OutputOptions, ReasonOptions {
  readonly project?: readonly string[];
  readonly unit?: readonly string[];
  readonly convention?: readonly string[];
  readonly except?: readonly string[];
  readonly max?: number;
  readonly revoke?: boolean;
}

export function approveCommand(): Command {
  const command = withProjects(new Command('approve'), 'only the findings of')
    .description("Approve a report's findings, so that a sweep may remove them, even past the limits")
    .argument('<run-id>', 'the run that you reviewed; a plan will do')
    .option(
      '--unit <key>',
      'only this unit, even with a doubt; closes it if it was wrongly deleted (repeatable)',
      repeated,
    )
    .option('--convention <name>', 'only the findings of this convention (repeatable)', repeated)
    .option(
      '--except <name>',
      'not this source, Datum project or unit, which then stays until approved (repeatable)',
      repeated,
    )
    .option('--max <units>', 'only the next so many', wholeNumber)
    .option('--revoke', 'take the approval back')
    .addOption(reasonOption())
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'approve 20270115-031500-042a1f3 --config sweeper.yaml --source argocd/shop',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --max 10',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --except shop',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --convention flux',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --revoke',
  );
}

/** A report's table names a tree by what its anchor owns, so that name serves as well as the key. */
function keyOf(name: string, findings: readonly Finding[]): string {
  const named = findings.filter((finding) => [nameOf(finding), shortened(nameOf(finding))].includes(name));
  const [only] = named;
  const isTaken = findings.some(({ key, project }) => key === name || project === name);
  return only && named.length === 1 && !isTaken ? only.key : name;
}

/** `--except` also takes a source: `argocd/shop`, or `shop` if only one source has that name. */
function exceptionOf(name: string, findings: readonly Finding[]): string {
  const key = keyOf(name, findings);
  if (findings.some((each) => [each.key, each.project].includes(key))) return key;
  const isNamed = ({ project, source }: Finding) => project === projectOfSource(name) || source?.name === name;
  const others = findings.filter((each) => !wordsOfFinding(each).isDatum && isNamed(each));
  const [only, ...more] = new Set(others.map(({ project }) => project));
  return only && more.length === 0 ? only : name;
}

async function run(runId: string, options: Options): Promise<void> {
  const { project: projects, convention: conventions, max, revoke } = options;
  const store = await storeOf(options);
  const report = await storedReport(store, runId);
  const request = {
    runId,
    projects,
    units: options.unit?.map((name) => keyOf(name, report.findings)),
    except: options.except?.map((name) => exceptionOf(name, report.findings)),
    conventions,
    max,
    revoke,
    by: await identifiedUser(store),
    reason: options.reason,
  };
  const approval = await approve(request, { store, clock: systemClock, warn: warnOnce });
  if (approval.unwitnessed > 0 && approval.keys.length + approval.closed.length + approval.unselected === 0) {
    throw new UsageError(
      `Run ${runId} found no witness for ${count(approval.unwitnessed, 'unit')}, so those findings may all be wrong and cannot be approved. Run "${commandLine(options, 'doctor')}".`,
    );
  }
  print(options.output, approval, (shown) => renderApproval(shown, printableData(report), options, Date.now()));
  if (options.output === 'json' && approvesNothing(approval))
    warnOnce('Nothing was approved, since these units need an approval that selects them, such as by --unit.');
}
