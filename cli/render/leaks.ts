import { type LeakFigures, type Leaks, type Reason, sum } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, dim } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { span, utc } from '../terminal/time.ts';
import { type NextStep, nextSection, type Viewer } from './steps.ts';
import { table } from './table.ts';
import { meaningOfReason, projectName, type Words, wordsOf, wordsOfFinding } from './words.ts';

const MOST_ROWS = 14;

/** Headings, and then rows. The terminal and the page lay out the same ones. */
export interface Table {
  readonly title: string;
  readonly cells: readonly (readonly string[])[];
}

const seconds = (number: number | undefined) =>
  number === undefined ? '-' : number === 0 ? '0s' : span(number * 1000);
const minute = (time: string) => utc(time).replace(/:\d\d UTC/, '');
export const runsIn = ({ runs }: Leaks): number => sum(Object.values(runs));
export const periodOf = ({ since, until }: Leaks): string => `${minute(since)} to ${minute(until)} UTC`;

export function runsSentence(leaks: Leaks): string {
  const outcomes = Object.entries(leaks.runs).flatMap(([name, runs]) => (runs > 0 ? `${numeral(runs)} ${name}` : []));
  return outcomes.length > 0 ? `${count(runsIn(leaks), 'run')}: ${outcomes.join(', ')}.` : 'No runs.';
}

/** Whether any run of the period said what it found. Without one, zeros would read as a clean hub. */
export const hasFigures = (leaks: Leaks): boolean => runsIn(leaks) > leaks.totalsOnly.runs + leaks.runs.failed;

export const wordsOfLeaks = ({ conventions }: Leaks): Words =>
  wordsOf({ conventions: conventions.map(({ name }) => name) });

/** The kind and the reason that most of what was found had, with any that tie. */
function leaders(leaks: Leaks): string[] {
  const [kinds = [], reasons = []] = [leaks.kinds, leaks.reasons].map((groups) =>
    groups.filter(({ found }) => found > 0 && found === groups[0]?.found),
  );
  const sentence = (noun: string, tied: typeof kinds) =>
    `The ${noun}${tied.length > 1 ? 's that leak most are' : ' that leaks most is'} ${listed(
      tied.map(({ name }) => name),
      3,
    )}, ${tied.length > 1 ? 'each ' : ''}in ${numeral(tied[0]?.found ?? 0)} of ${numeral(leaks.totals.found)}.`;
  const [reason, another] = reasons;
  return [
    ...(kinds.length > 0 ? [sentence('kind', kinds)] : []),
    ...(reason ? [sentence('reason', reasons)] : []),
    ...(reason && !another ? [`That means: ${meaningOfReason(reason.name as Reason, wordsOfLeaks(leaks))}`] : []),
  ];
}

/** The summary in sentences, ready to paste. */
export function summaryOf(leaks: Leaks): string[] {
  const { totals, compared } = leaks;
  const { found, projects, removed, cleared, left, leftBefore, staySeconds: stay, trend } = totals;
  if (!hasFigures(leaks)) return [];
  const length = compared && span(Date.parse(compared.to) - Date.parse(compared.middle));
  return [
    `Found ${count(found, 'leftover')}${found > 0 ? ` in ${count(projects, wordsOfLeaks(leaks).source)}` : ''}. Removed ${numeral(removed)}, and ${numeral(cleared)} cleared without a sweep.`,
    `Left at the end: ${numeral(left)}, against ${numeral(leftBefore)} at the start.`,
    ...leaders(leaks),
    stay &&
      `Half of those that ended stayed ${seconds(stay.median)} or less, nine in ten ${seconds(stay.p90)} or less, and the longest ${seconds(stay.longest)}.`,
    trend &&
      `The trend is ${trend.direction}: ${numeral(trend.recent)} found in the last ${length}, against ${numeral(trend.earlier)} in the ${length} before.`,
  ].filter((sentence) => typeof sentence === 'string');
}

function groupTable(title: string, groups: readonly (LeakFigures & { readonly name: string })[]): Table {
  const hasTrend = groups.some(({ trend }) => trend);
  const rows = groups.map(({ name, found, removed, cleared, left, staySeconds, trend }) => [
    name,
    ...[found, removed, cleared, left].map(numeral),
    ...[staySeconds?.median, staySeconds?.longest].map(seconds),
    ...(trend ? [`${trend.direction} (${numeral(trend.earlier)} → ${numeral(trend.recent)})`] : []),
  ]);
  const headings = [
    title,
    'Found',
    'Removed',
    'Cleared',
    'Left',
    'Median stay',
    'Longest',
    ...(hasTrend ? ['Trend'] : []),
  ];
  return { title: `By ${title.toLowerCase()}`, cells: [headings, ...rows] };
}

/** By day, by seven days or by month: the finest that stays short. */
function timeTable({ days }: Leaks): Table {
  const [unit, keyOf]: [string, (day: Leaks['days'][number], index: number) => string | number] =
    days.length <= MOST_ROWS
      ? ['day', ({ date }) => date]
      : days.length <= 7 * MOST_ROWS
        ? ['week', (_, index) => Math.floor(index / 7)]
        : ['month', ({ date }) => date.slice(0, 7)];
  const rows = [...Map.groupBy(days, keyOf).values()].map((group) => {
    const left = group.findLast((day) => day.left !== null)?.left;
    const total = (name: 'runs' | 'found' | 'removed' | 'cleared') => numeral(sum(group.map((day) => day[name])));
    const counts = [total('runs'), total('found'), total('removed'), total('cleared')];
    return [group[0]?.date ?? '', numeral(group.length), ...counts, typeof left === 'number' ? numeral(left) : '-'];
  });
  return { title: `By ${unit}`, cells: [['From', 'Days', 'Runs', 'Found', 'Removed', 'Cleared', 'Left'], ...rows] };
}

const sourceNameOf = (leftover: Leaks['oldest'][number]) => projectName(leftover.project, wordsOfFinding(leftover));

function oldestTable(leaks: Leaks): Table {
  const rows = leaks.oldest.map((leftover) => [
    sourceNameOf(leftover),
    span(Date.parse(leaks.until) - Date.parse(leftover.firstSeen)),
    leftover.reason,
    leftover.key,
  ]);
  return {
    title: 'The oldest that are left',
    cells: [[wordsOfLeaks(leaks).isDatum ? 'Project' : 'Source', 'Left for', 'Reason', 'Unit'], ...rows],
  };
}

export function leakTables(leaks: Leaks): Table[] {
  const { conventions, kinds, reasons } = leaks;
  const groups = [groupTable('Convention', conventions), groupTable('Kind', kinds), groupTable('Reason', reasons)];
  return [...groups, timeTable(leaks), oldestTable(leaks)].filter(({ cells }) => cells.length > 1);
}

export function leakSteps(leaks: Leaks, { source }: Viewer): NextStep[] {
  const [oldest] = leaks.oldest;
  if (runsIn(leaks) === 0) return [['See when it last ran:', commandLine(source, 'runs')]];
  return oldest ? [['See why the oldest leftover stayed:', commandLine(source, 'explain', sourceNameOf(oldest))]] : [];
}

function tableLines({ cells: [headings = [], ...rows] }: Table): string[] {
  const columns = headings.map((heading, index) => [
    heading.toUpperCase(),
    (row: readonly string[]) => row[index] ?? '',
  ]);
  return table(rows, Object.fromEntries(columns), { narrower: [{ LONGEST: false }, { CLEARED: false }] });
}

export function renderLeaks(leaks: Leaks, reader: Viewer): string[] {
  return paragraphs(
    [...wrap(bold(`Leaks from ${periodOf(leaks)}`)), ...wrap(runsSentence(leaks)).map(dim)],
    ...leakTables(leaks).map(tableLines),
    [
      ...leaks.damaged.flatMap((message) => wrap(message, bad('left out: '))),
      ...leaks.notes.flatMap((note) => wrap(note, caution('note: '))),
    ],
    summaryOf(leaks).flatMap((sentence) => wrap(sentence)),
    nextSection(leakSteps(leaks, reader)),
  );
}
