import { type Finding, shortened, sum } from '../../core/index.ts';
import { firstOf, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { caution, dim } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import {
  ageOf,
  cautionsOf,
  doubtsOf,
  lossesOf,
  mostUrgentFirst,
  nameOf,
  notesOn,
  servedByNote,
  sizeOf,
  statusOf,
  styledStatus,
} from './finding.ts';
import { type Columns, table } from './table.ts';
import { meaningOf, sourceOf, wordsOfFinding } from './words.ts';

/** Up to this many findings each get a row. More are counted, with a few rows of each sort. */
export const MOST_ROWS = 30;
const ROWS_PER_STATUS = 3;
const MOST_NOTES = 3;
const MOST_HOSTNAMES = 4;

function notesOf(finding: Finding, now: number, most: number): string[] {
  const status = statusOf(finding);
  // Why there is no proof is among the errors, where it is said once for all the units that it affects.
  if (status === 'unknown' || status === 'removed') return [];
  // One hold is reason enough, and a restored unit has one on each object.
  if (status === 'held') return finding.notes.slice(0, 1);
  const dropped = finding.reason === 'dropped' ? [meaningOf(finding)] : [];
  const notes = firstOf([...notesOn(finding), ...dropped], most, 'note', (note) => [note]);
  const isLingering = status === 'removing' || status === 'blocked' || status === 'failed';
  return [...notes, ...(isLingering ? servedByNote(finding, now) : [])];
}

/** Nothing is about to happen to a held unit. */
const hasLosses = (finding: Finding) => finding.action !== 'held' && lossesOf(finding).length > 0;

/** What a reviewer must weigh before it goes. */
function consequenceLines(finding: Finding, all: boolean): string[] {
  const names = listed(finding.hostnames ?? [], all ? Infinity : MOST_HOSTNAMES);
  const losses = hasLosses(finding) ? lossesOf(finding) : [];
  const warnings = [
    ...firstOf(doubtsOf(finding), all ? Infinity : MOST_NOTES, 'doubt', ({ message }) => [`Doubt: ${message}`]),
    ...cautionsOf(finding),
    ...firstOf(losses, all ? Infinity : MOST_NOTES, 'such object', (loss) => [loss]),
  ];
  return [
    ...(names ? wrap(names, '  Hostnames: ') : []),
    ...warnings.flatMap((warning) => wrap(warning, '  ').map(caution)),
  ];
}

const ownerHeading = (findings: readonly Finding[]) =>
  findings.some((finding) => wordsOfFinding(finding).isDatum) ? 'PROJECT' : 'SOURCE';

/** With `withStatus`, it also says how each unit stood in its run. */
function tableOf(findings: readonly Finding[], now: number, all: boolean, withStatus = true): string[] {
  const unit = (finding: Finding) =>
    nameOf(finding) + (withStatus && finding.approved ? ' (approved)' : '') + (finding.silenced ? ' (silenced)' : '');
  const notes = findings.map((finding) => (withStatus ? notesOf(finding, now, all ? Infinity : MOST_NOTES) : []));
  // Why a unit needs approval is often the same for a whole convention, and is not repeated from row to row.
  const isRepeated = (note: string, index: number) =>
    !all && note === findings[index]?.needsApproval && notes[index - 1]?.includes(note);
  const under = (finding: Finding, index: number) => [
    ...(notes[index] ?? []).flatMap((note) => (isRepeated(note, index) ? [] : wrap(note, '  ').map(dim))),
    ...consequenceLines(finding, all),
  ];
  const isMixed = new Set(findings.flatMap(({ convention }) => convention ?? [])).size > 1;
  const columns: Columns<Finding> = {
    STATUS: withStatus && styledStatus,
    CONVENTION: isMixed && (({ convention = '-' }) => convention),
    [ownerHeading(findings)]: sourceOf,
    REASON: ({ reason }) => reason,
    OBJECTS: (finding) => (finding.objects.length > 0 ? numeral(sizeOf(finding)) : '-'),
    AGE: (finding) => ageOf(finding, now),
    UNIT: unit,
  };
  return table(findings, columns, { under, narrower: [{ UNIT: (finding) => shortened(unit(finding)) }] });
}

/** Every one of these units, without how it stood in its run. */
export const unitsTable = (findings: readonly Finding[], now: number): string[] => tableOf(findings, now, true, false);

function tally(findings: readonly Finding[]): string[] {
  const groups = [...Map.groupBy(findings, (finding) => `${statusOf(finding)} ${finding.reason}`).values()];
  return table(groups, {
    STATUS: ([first]) => (first ? styledStatus(first) : ''),
    REASON: ([first]) => first?.reason ?? '',
    UNITS: (group) => numeral(group.length),
    [`${ownerHeading(findings)}S`]: (group) => numeral(new Set(group.flatMap(({ project }) => project ?? [])).size),
    OBJECTS: (group) => numeral(sum(group.map(sizeOf))),
  });
}

export function findingsTable(findings: readonly Finding[], now: number, all = false): string[] {
  const sorted = mostUrgentFirst(findings);
  if (sorted.length <= MOST_ROWS) return tableOf(sorted, now, all);
  if (all) return paragraphs(tableOf(sorted, now, true), tally(sorted));
  const sample = [...Map.groupBy(sorted, statusOf).values()].flatMap((group) => group.slice(0, ROWS_PER_STATUS));
  const rest = dim(`and ${count(sorted.length - sample.length, 'more finding')}; --all shows them`);
  const lossy = sorted.filter(hasLosses).length;
  const warning = `${count(lossy, 'unit')} cannot be restored whole. With -o json, "irreversible" says why.`;
  return paragraphs(
    tally(sorted),
    [...tableOf(sample, now, false), ...indented([rest])],
    lossy > 0 ? wrap(warning).map(caution) : [],
  );
}
