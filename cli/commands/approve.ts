import { Command } from 'commander';
import { type Approval, approve, systemClock, UsageError } from '../../core/index.ts';
import { type OutputOptions, outputOption, projectOption, wholeNumber, withExamples } from '../options.ts';
import { nextSection, projectFlags, type Step } from '../render/steps.ts';
import { commandLine, type SourceOptions, storeOf, withSource } from '../source.ts';
import { storedReport } from '../stored-run.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { print } from '../terminal/output.ts';
import { count, numeral } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { currentUser } from '../user.ts';

interface Options extends SourceOptions, OutputOptions {
  readonly project?: readonly string[];
  readonly max?: number;
  readonly revoke?: boolean;
}

export function approveCommand(): Command {
  const command = new Command('approve')
    .description("Let a report's findings past the limits")
    .argument('<run-id>', 'the run that you reviewed; a plan will do')
    .addOption(projectOption('only the findings of this project'))
    .option('--max <units>', 'only the next so many', wholeNumber)
    .option('--revoke', 'take the approval back')
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --max 10',
    'approve 20270115-031500-042a1f3 --stack EdgeSweeper --revoke',
  );
}

async function run(runId: string, options: Options): Promise<void> {
  const { project: projects, max, revoke } = options;
  const store = await storeOf(options);
  const { halts, scope } = await storedReport(store, runId);
  if (!revoke && halts.some(({ limit }) => limit === 'witness')) {
    throw new UsageError(
      `Run ${runId} found no edge namespace that matches upstream, so its findings may all be wrong and cannot be approved. Run "${commandLine(options, 'doctor')}".`,
    );
  }
  const approval = await approve({ runId, projects, max, revoke, by: currentUser() }, { store, clock: systemClock });
  print(options.output, approval, (shown) => render(shown, options, projects ?? scope.projects));
}

function render(
  { runId, revoked, keys, remaining, expiresAt = '' }: Approval,
  options: Options,
  scope?: readonly string[],
) {
  const units = `${count(keys.length, 'unit')} of run ${runId}`;
  const rest = remaining > 0 ? ` ${numeral(remaining)} to go: run this again for the next.` : '';
  if (revoked) return wrap(keys.length > 0 ? `Revoked the approval of ${units}.${rest}` : 'Nothing was approved.');
  if (keys.length === 0) return wrap(`Run ${runId} has nothing left to approve: it is all approved, held or gone.`);
  const sweep: Step = [
    'Once due, and if still stranded, they go in the next sweep that applies:',
    commandLine(options, 'sweep', ...projectFlags(scope), '--apply'),
  ];
  return paragraphs(wrap(`Approved ${units}, until ${utc(expiresAt)}.${rest}`), nextSection([sweep]));
}
