import { type Approval, approvedBy, awaitsApproval, type Finding, type Report, unique } from '../../core/index.ts';
import { commandLine, type SourceOptions } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { caution } from '../terminal/style.ts';
import { count, numeral } from '../terminal/text.ts';
import { moment, utc } from '../terminal/time.ts';
import { nameOf } from './finding.ts';
import { unitsTable } from './findings-table.ts';
import { type NextStep, nextSection } from './steps.ts';
import { scopeFlags, wordsOf } from './words.ts';

/** The command that skips the grace names each source, and is offered for at most so many. */
const MOST_SOURCES = 5;

interface Asked extends SourceOptions {
  readonly project?: readonly string[] | undefined;
  readonly except?: readonly string[] | undefined;
}

const unitsWith = (keys: readonly string[], { findings }: Report) => {
  const wanted = new Set(keys);
  return findings.filter(({ key }) => wanted.has(key));
};

function removing(approved: readonly Finding[], report: Report, asked: Asked, now: number): NextStep[] {
  const sweep = (projects: readonly string[] | undefined, ...flags: readonly string[]) =>
    commandLine(asked, 'sweep', ...scopeFlags(projects, wordsOf(report)), ...flags, '--apply', '--plan', report.runId);
  const dueAt =
    approved
      .flatMap((finding) => finding.dueAt ?? [])
      .sort()
      .at(-1) ?? '';
  const isInGrace = Date.parse(dueAt) > now;
  const when = isInGrace ? `Once their grace ends at ${moment(dueAt, now)}` : 'Once due';
  const sources = unique(approved.flatMap(({ project }) => project ?? []));
  const steps: NextStep[] = [
    [
      `${when}, and if still stranded, they go in the next sweep that applies:`,
      sweep(asked.project ?? report.scope.projects),
    ],
  ];
  if (isInGrace && sources.length <= MOST_SOURCES)
    steps.push(['Or skip the grace, and remove them now:', sweep(sources, '--now')]);
  return approved.length > 0 ? steps : [];
}

/** For the units that the approval passed over because nothing selected them, or because of a doubt. */
function selecting({ keys, excepted, unselected, doubted }: Approval, report: Report, asked: Asked): NextStep[] {
  const handled = new Set([...keys, ...excepted]);
  const left = unselected > 0 ? report.findings.filter((each) => awaitsApproval(each) && !handled.has(each.key)) : [];
  const conventions = unique(left.flatMap((each) => (approvedBy(each) === 'convention' && each.convention) || []));
  const flags = [
    ...conventions.flatMap((name) => ['--convention', name]),
    ...(asked.except ?? []).flatMap((name) => ['--except', name]),
  ];
  const sentence = 'If you have reviewed the units that were left out, this approves those without a doubt:';
  // Only with --except has the reader gone through the units, and said which must stay.
  const all: NextStep[] =
    asked.except && conventions.length > 0 ? [[sentence, commandLine(asked, 'approve', report.runId, ...flags)]] : [];
  const [first] = [...unitsWith(doubted, report), ...(all.length > 0 ? [] : left)];
  if (!first) return all;
  const commands = [
    commandLine(asked, 'explain', nameOf(first)),
    commandLine(asked, 'approve', report.runId, '--unit', first.key),
  ];
  return [...all, ['Look at a unit that was left out, and approve it by name if it should go:', ...commands]];
}

/** Lists every unit, however many: this is the record of what was agreed to. */
export function renderApproval(approval: Approval, report: Report, asked: Asked, now: number): string[] {
  const {
    runId,
    revoked,
    keys,
    closed,
    excepted,
    doubted,
    remaining,
    unselected,
    unwitnessed,
    expiresAt = '',
  } = approval;
  const listing = (some: readonly string[], sentence: string) =>
    some.length > 0 ? [...wrap(sentence), ...unitsTable(unitsWith(some, report), now)] : [];
  const counted = (units: number, which: string) =>
    units > 0 ? wrap(`Left out ${count(units, 'unit')} ${which}`) : [];
  const units = `${count(keys.length, 'unit')} of run ${runId}`;
  const rest = remaining > 0 ? ` ${numeral(remaining)} to go: run this again for the next.` : '';
  if (revoked)
    return keys.length > 0 ? listing(keys, `Revoked the approval of ${units}.${rest}`) : wrap('Nothing was approved.');
  const { flag } = wordsOf(report);
  const said = paragraphs(
    listing(keys, `Approved ${units}, until ${utc(expiresAt)}.${rest}`),
    listing(closed, `Closed ${count(closed.length, 'wrong deletion')}. No sweep will put back what is missing.`),
    listing(
      excepted,
      `Excepted ${count(excepted.length, 'unit')}, which no sweep removes until --unit or ${flag} approves it.`,
    ),
    listing(
      doubted,
      `Passed over ${count(doubted.length, 'unit')} that someone may still want. Each needs an approval by name.`,
    ),
    counted(unselected, `that must be selected: by --unit, or where there is no doubt by ${flag} or --convention.`),
    counted(unwitnessed, 'whose convention has no witness.'),
  );
  if (said.length === 0) return wrap(`Run ${runId} has nothing left to approve: it is all approved, held or gone.`);
  return paragraphs(
    said,
    approvesNothing(approval) ? [caution('Nothing was approved.')] : [],
    nextSection([...removing(unitsWith(keys, report), report, asked, now), ...selecting(approval, report, asked)]),
  );
}

/** True if units were waiting for an approval, and none got it. */
export const approvesNothing = ({ revoked, keys, closed, unselected, doubted }: Approval): boolean =>
  !revoked && keys.length + closed.length === 0 && unselected + doubted.length > 0;
