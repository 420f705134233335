import { Command } from 'commander';
import { type Approval, approve, type Finding, systemClock, UsageError } from '../../core/index.ts';
import {
  type OutputOptions,
  oneValue,
  outputOption,
  projectOption,
  type ReasonOptions,
  reasonOption,
  wholeNumber,
  withExamples,
} from '../options.ts';
import { nameOf } from '../render/finding.ts';
import { nextSection, projectFlags, type Step } from '../render/steps.ts';
import { commandLine, type SourceOptions, storeOf, withSource } from '../source.ts';
import { storedReport } from '../stored-run.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { count, numeral } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { identifiedUser } from '../user.ts';

interface Options extends SourceOptions, OutputOptions, ReasonOptions {
  readonly project?: readonly string[];
  readonly unit?: readonly string[];
  readonly convention?: readonly string[];
  readonly max?: number;
  readonly revoke?: boolean;
}

const repeated = (value: string, earlier: readonly string[] = []) => [...earlier, oneValue(value, undefined)];

export function approveCommand(): Command {
  const command = new Command('approve')
    .description("Let a report's findings past the limits, or let go those that need approval")
    .argument('<run-id>', 'the run that you reviewed; a plan will do')
    .addOption(projectOption('only the findings of this project'))
    .option('--unit <key>', 'only this unit; closes it if it was wrongly deleted (repeatable)', repeated)
    .option('--convention <name>', 'only the findings of this convention (repeatable)', repeated)
    .option('--max <units>', 'only the next so many', wholeNumber)
    .option('--revoke', 'take the approval back')
    .addOption(reasonOption())
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --max 10',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --convention flux',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --revoke',
  );
}

/** A report's table names a tree by what its anchor owns, so that name serves as well as the key. */
function keyOf(name: string, findings: readonly Finding[]): string {
  const named = findings.filter((finding) => nameOf(finding) === name);
  const [only] = named;
  return only && named.length === 1 && !findings.some(({ key }) => key === name) ? only.key : name;
}

async function run(runId: string, options: Options): Promise<void> {
  const { project: projects, convention: conventions, max, revoke } = options;
  const store = await storeOf(options);
  const { scope, findings } = await storedReport(store, runId);
  const units = options.unit?.map((name) => keyOf(name, findings));
  const request = {
    runId,
    projects,
    units,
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
  print(options.output, approval, (shown) => render(shown, options, projects ?? scope.projects));
}

function render(approval: Approval, options: Options, scope?: readonly string[]): string[] {
  const { runId, revoked, keys, closed, remaining, unselected, unwitnessed, expiresAt = '' } = approval;
  const units = `${count(keys.length, 'unit')} of run ${runId}`;
  const rest = remaining > 0 ? ` ${numeral(remaining)} to go: run this again for the next.` : '';
  if (revoked) return wrap(keys.length > 0 ? `Revoked the approval of ${units}.${rest}` : 'Nothing was approved.');
  const sentences = [
    keys.length > 0 && `Approved ${units}, until ${utc(expiresAt)}.${rest}`,
    closed.length > 0 && `Closed ${count(closed.length, 'wrong deletion')}. No sweep will put back what is missing.`,
    unselected > 0 && `Left out ${count(unselected, 'unit')} that only --unit, --project or --convention can approve.`,
    unwitnessed > 0 && `Left out ${count(unwitnessed, 'unit')} whose convention has no witness.`,
  ].filter((sentence) => sentence !== false);
  if (sentences.length === 0)
    return wrap(`Run ${runId} has nothing left to approve: it is all approved, held or gone.`);
  const sweep: Step = [
    'Once due, and if still stranded, they go in the next sweep that applies:',
    commandLine(options, 'sweep', ...projectFlags(scope), '--apply'),
  ];
  return paragraphs(
    sentences.flatMap((sentence) => wrap(sentence)),
    nextSection(keys.length > 0 ? [sweep] : []),
  );
}
