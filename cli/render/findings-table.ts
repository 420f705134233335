import { type Finding, shortened } from '../../core/index.ts';
import { columns, firstOf, fits, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { caution, dim } from '../terminal/style.ts';
import { count, numeral } from '../terminal/text.ts';
import { lossesOf, mostUrgentFirst, nameOf, notesOn, servedByNote, sizeOf, statusOf, styledStatus } from './finding.ts';

/** Up to this many findings each get a row. More are counted, with a few rows of each sort. */
export const MOST_ROWS = 30;
const ROWS_PER_STATUS = 3;
const MOST_NOTES = 3;

function notesOf(finding: Finding, now: number): string[] {
  const status = statusOf(finding);
  // Why upstream gave no proof is among the errors, where it is said once for all the units that it affects.
  if (status === 'unknown' || status === 'removed') return [];
  // One hold is reason enough, and a restored unit has one on each object.
  if (status === 'held') return finding.notes.slice(0, 1);
  const notes = firstOf(notesOn(finding), MOST_NOTES, 'note', (note) => [note]);
  const isLingering = status === 'removing' || status === 'blocked' || status === 'failed';
  return [...notes, ...(isLingering ? servedByNote(finding, now) : [])];
}

/** Nothing is about to happen to a held unit. */
const hasLosses = (finding: Finding) => finding.action !== 'held' && lossesOf(finding).length > 0;

function lossLines(finding: Finding): string[] {
  return firstOf(hasLosses(finding) ? lossesOf(finding) : [], MOST_NOTES, 'such object', (loss) => [loss]).flatMap(
    (loss) => wrap(loss, '  ').map(caution),
  );
}

function rowsOf(findings: readonly Finding[], now: number): string[] {
  const isMixed = new Set(findings.flatMap(({ convention }) => convention ?? [])).size > 1;
  const layOut = (name: (finding: Finding) => string) =>
    columns([
      ['STATUS', ...(isMixed ? ['CONVENTION'] : []), 'PROJECT', 'REASON', 'OBJECTS', 'UNIT'].map(dim),
      ...findings.map((finding) => [
        styledStatus(finding),
        ...(isMixed ? [finding.convention ?? '-'] : []),
        finding.project ?? '-',
        finding.reason,
        finding.objects.length > 0 ? numeral(sizeOf(finding)) : '-',
        name(finding) + (finding.approved ? ' (approved)' : '') + (finding.silenced ? ' (silenced)' : ''),
      ]),
    ]);
  const whole = layOut(nameOf);
  const [head = '', ...rows] = fits(whole) ? whole : layOut((finding) => shortened(nameOf(finding)));
  const notes = (finding: Finding) => notesOf(finding, now).flatMap((note) => wrap(note, '  '));
  return [
    head,
    ...findings.flatMap((finding, index) => [rows[index] ?? '', ...notes(finding).map(dim), ...lossLines(finding)]),
  ];
}

function tally(findings: readonly Finding[]): string[] {
  const groups = Map.groupBy(findings, (finding) => `${statusOf(finding)} ${finding.reason}`).values();
  const rowOf = (group: readonly Finding[]) =>
    group
      .slice(0, 1)
      .flatMap((first) => [
        styledStatus(first),
        first.reason,
        numeral(group.length),
        numeral(new Set(group.flatMap(({ project }) => project ?? [])).size),
        numeral(group.reduce((sum, finding) => sum + sizeOf(finding), 0)),
      ]);
  return columns([['STATUS', 'REASON', 'UNITS', 'PROJECTS', 'OBJECTS'].map(dim), ...groups.map(rowOf)]);
}

export function findingsTable(findings: readonly Finding[], now: number): string[] {
  if (findings.length === 0) return [];
  const sorted = mostUrgentFirst(findings);
  if (sorted.length <= MOST_ROWS) return rowsOf(sorted, now);
  const sample = [...Map.groupBy(sorted, statusOf).values()].flatMap((group) => group.slice(0, ROWS_PER_STATUS));
  const rest = dim(`and ${count(sorted.length - sample.length, 'more finding')}`);
  const lossy = sorted.filter(hasLosses).length;
  const warning = `${count(lossy, 'unit')} cannot be restored whole. With -o json, "irreversible" says why.`;
  return paragraphs(
    tally(sorted),
    [...rowsOf(sample, now), ...indented([rest])],
    lossy > 0 ? wrap(warning).map(caution) : [],
  );
}
