import type { Approval, Report } from '../../core/index.ts';
import { commandLine, type SourceOptions } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { count, numeral } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { unitsTable } from './findings-table.ts';
import { nextSection, projectFlags, type Step } from './steps.ts';

/** Lists every unit, however many: this is the record of what was agreed to. */
export function renderApproval(
  approval: Approval,
  { findings, scope }: Report,
  options: SourceOptions & { readonly project?: readonly string[] | undefined },
  now: number,
): string[] {
  const { runId, revoked, keys, closed, excepted, remaining, unselected, unwitnessed, expiresAt = '' } = approval;
  const listing = (some: readonly string[], sentence: string) => {
    const wanted = new Set(some);
    const units = findings.filter(({ key }) => wanted.has(key));
    return some.length > 0 ? [...wrap(sentence), ...unitsTable(units, now)] : [];
  };
  const counted = (units: number, which: string) =>
    units > 0 ? wrap(`Left out ${count(units, 'unit')} ${which}`) : [];
  const units = `${count(keys.length, 'unit')} of run ${runId}`;
  const rest = remaining > 0 ? ` ${numeral(remaining)} to go: run this again for the next.` : '';
  if (revoked)
    return keys.length > 0 ? listing(keys, `Revoked the approval of ${units}.${rest}`) : wrap('Nothing was approved.');
  const said = paragraphs(
    listing(keys, `Approved ${units}, until ${utc(expiresAt)}.${rest}`),
    listing(closed, `Closed ${count(closed.length, 'wrong deletion')}. No sweep will put back what is missing.`),
    listing(
      excepted,
      `Excepted ${count(excepted.length, 'unit')}, which no sweep removes until --unit or --project approves it.`,
    ),
    counted(unselected, 'that must be selected, such as by --unit or --project.'),
    counted(unwitnessed, 'whose convention has no witness.'),
  );
  if (said.length === 0) return wrap(`Run ${runId} has nothing left to approve: it is all approved, held or gone.`);
  const sweep: Step = [
    'Once due, and if still stranded, they go in the next sweep that applies:',
    commandLine(options, 'sweep', ...projectFlags(options.project ?? scope.projects), '--apply', '--plan', runId),
  ];
  return paragraphs(said, nextSection(keys.length > 0 ? [sweep] : []));
}
