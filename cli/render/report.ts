import type { Finding, Problem, Report, Summary } from '../../core/index.ts';
import { commandLine, type SourceOptions } from '../source.ts';
import { indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, dim, good, type Style, typed } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { moment, span, utc } from '../terminal/time.ts';
import { totalsByStatus } from './finding.ts';
import { findingsTable } from './findings-table.ts';
import { nextSteps } from './next.ts';
import { nextSection, type Reader } from './steps.ts';
import { projectName, wordsOf } from './words.ts';

const MOST_ERRORS = 8;

/** What can become of a unit, in the order in which it is counted. */
export const ACTIONS = [
  'lost',
  'recovering',
  'recovered',
  'removed',
  'removing',
  'blocked',
  'failed',
  'due',
  'needs-approval',
  'unreviewed',
  'waiting',
  'held',
] as const;

const OUTCOME_STYLES: Record<Report['outcome'], Style> = {
  complete: good,
  incomplete: bad,
  failed: bad,
  halted: caution,
  paused: caution,
};

export const styledOutcome = ({ outcome }: Pick<Summary, 'outcome'>): string => OUTCOME_STYLES[outcome](outcome);

export function scopeOf(run: Summary, most?: number): string {
  const { projects = [], networks = [] } = run.scope;
  const words = wordsOf(run);
  const names = [...projects.map((name) => projectName(name, words)), ...networks.map(({ name }) => `network ${name}`)];
  return names.length > 0 ? listed(names, most) : `whole ${words.cluster}`;
}

/** The units by what became of them, such as "2 removed, 1 held, 40 live". */
function countsOf(report: Report): string {
  const totals = totalsByStatus(report);
  const counted = [...ACTIONS, 'unknown', 'unattributed', 'live'] as const;
  const parts = counted.filter((name) => totals[name] > 0).map((name) => `${numeral(totals[name])} ${name}`);
  return parts.join(', ') || 'no units';
}

/** The sentence for a report with recoveries, or nothing. */
export function wrongDeletions({ findings }: Report): string[] {
  const wrong = findings.filter(({ recovery }) => recovery);
  if (wrong.length === 0) return [];
  const missing = wrong.filter(({ recovery }) => recovery !== 'recovered').length;
  const state = missing > 0 ? `Not back: ${numeral(missing)}.` : 'All of it is back.';
  return [`${count(wrong.length, 'unit')} turned out to be wanted after deletion began. ${state}`];
}

const wrongDeletionLines = (report: Report) =>
  wrongDeletions(report).flatMap((text) => wrap(text, bad('wrong deletion: ')));

/** A sentence for each approval that stands behind some of these findings. */
export function approvalsOf(findings: readonly Finding[]): string[] {
  const approvals = findings.flatMap(({ approval }) => approval ?? []);
  return [...Map.groupBy(approvals, ({ by, at }) => `by ${by} at ${utc(at)}`)].map(
    ([stamp, same]) => `${count(same.length, 'unit')}, ${stamp}${same[0]?.reason ? `: ${same[0].reason}` : ''}`,
  );
}

function heading(report: Report): string[] {
  const { runId, mode, startedBy, startedAt, finishedAt } = report;
  const reviewed = report.scope.plan ? `, as reviewed in ${report.scope.plan}` : '';
  const took = span(Date.parse(finishedAt) - Date.parse(startedAt));
  return [
    ...wrap(`${bold(`Run ${runId}`)} (${mode}, ${scopeOf(report)}${reviewed})`),
    ...wrap(`Started by ${startedBy} at ${utc(startedAt)}; took ${took}.`).map(dim),
  ];
}

export function errorLines(errors: readonly Problem[]): string[] {
  const loudFirst = errors.toSorted((a, b) => Number(a.silenced ?? false) - Number(b.silenced ?? false));
  const distinct = [...Map.groupBy(loudFirst, ({ message }) => message).values()];
  const lines = distinct.slice(0, MOST_ERRORS).flatMap(([first, ...same]) => {
    const times = same.length > 0 ? ` (${count(same.length + 1, 'time')})` : '';
    return wrap(`${first?.message}${times}`, first?.silenced ? dim('silenced: ') : bad('error: '));
  });
  const rest = distinct.length - MOST_ERRORS;
  return rest > 0 ? [...lines, `and ${count(rest, 'more error')}`] : lines;
}

/** The table shows why a removal stopped, under its unit. */
function errorsBesideTable({ errors, findings }: Report): Problem[] {
  const noted = new Set(findings.map(({ key, notes }) => `${key}: ${notes[0] ?? ''}`));
  return errors.filter(({ message }) => !noted.has(message));
}

export function brakeLines({ mode, halts, paused }: Pick<Report, 'mode' | 'halts' | 'paused'>, now: number): string[] {
  const lead = caution(mode === 'apply' ? 'halt: ' : 'would halt: ');
  return [
    ...halts.flatMap(({ message }) => wrap(message, lead)),
    ...(paused ? wrap(`set by ${paused.by} at ${moment(paused.at, now)}: ${paused.reason}`, caution('pause: ')) : []),
  ];
}

const aheadLines = ({ haltsAhead = [] }: Report) =>
  haltsAhead.flatMap(({ message }) => wrap(message, caution('will halt after the grace: ')));

export function membersNote(members: Report['members']): string {
  if (members === null) return 'Members were not checked, since the hub lists none, or the config turns that off.';
  return members.length > 0 ? `Members: ${listed(members)}.` : 'No member was seen.';
}

/** Whether a failed run deleted anything. */
export function deletionsOf({ mode, touched, runId }: Report): string {
  if (mode === 'plan' || touched === 0) return 'It deleted nothing.';
  return touched === undefined
    ? `Its report does not say whether it deleted anything. "restore ${runId}" lists what it saved, and changes nothing.`
    : `It had begun to remove ${count(touched, 'unit')}.`;
}

/** How much a run read, and where. */
export function readSentences(report: Report): string {
  const { totals, members } = report;
  const words = wordsOf(report);
  const [sources, objects] = [count(totals.projects, words.source), count(totals.objects, 'object')];
  const read = words.isDatum
    ? `${sources}, ${count(totals.namespaces, 'edge namespace')} and ${objects}`
    : `${objects} of ${sources}`;
  const ofMembers = words.cluster === 'hub' || members?.length ? ` ${membersNote(members)}` : '';
  return `Read ${read}.${ofMembers}`;
}

function conclusion(report: Report): string[] {
  const { outcome, mode } = report;
  const lead = `${bold(styledOutcome(report))}: `;
  if (outcome === 'failed') return wrap(`the run could not go on. ${deletionsOf(report)}`, lead);
  return [
    ...wrap(`${countsOf(report)}.${mode === 'plan' ? ' A plan deletes nothing.' : ''}`, lead),
    ...wrap(readSentences(report)).map(dim),
  ];
}

const troubleLines = (report: Report, now: number) => [
  ...errorLines(errorsBesideTable(report)),
  ...brakeLines(report, now),
  ...aheadLines(report),
  ...wrongDeletionLines(report),
];

/** A report without its findings and its advice. */
export function renderVerdict(report: Report, now: number): string[] {
  return [...heading(report), ...troubleLines(report, now), ...conclusion(report)];
}

/** What matters most comes last, where the eye is when the command ends. */
export function renderReport(report: Report, reader: Reader): string[] {
  const omitted = report.omittedFindings;
  return paragraphs(
    heading(report),
    findingsTable(report.findings, reader.now, reader.all),
    omitted ? wrap(`This old report no longer has ${count(omitted, 'finding')} that its run did not act on.`) : [],
    approvalsOf(report.findings).flatMap((text) => wrap(text, 'approved: ')),
    troubleLines(report, reader.now),
    conclusion(report),
    nextSection(nextSteps(report, reader)),
  );
}

/** A line for a run of `watch`, and more only if it needs a person. */
export function renderLogEntry(report: Report, source: SourceOptions): string[] {
  const { runId, finishedAt, mode, trigger, errors } = report;
  const what = `${runId} (${mode}, ${trigger}, ${scopeOf(report, 3)})`;
  const troubles = [
    ...wrongDeletionLines(report),
    ...errorLines(errors),
    ...brakeLines(report, Date.parse(finishedAt)),
  ];
  const advice = troubles.length > 0 ? [typed(commandLine(source, 'report', runId))] : [];
  return [
    `${utc(finishedAt)} ${what} ${styledOutcome(report)}: ${countsOf(report)}`,
    ...indented([...troubles, ...advice]),
  ];
}
