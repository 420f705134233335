import type { Problem, Report, Summary } from '../../core/index.ts';
import { commandLine, type SourceOptions } from '../source.ts';
import { firstOf, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, dim, good, type Style, typed } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { moment, span, utc } from '../terminal/time.ts';
import { totalsByStatus } from './finding.ts';
import { findingsTable } from './findings-table.ts';
import { nextSteps } from './next.ts';
import {
  approvalNotices,
  errorNotices,
  haltNotices,
  noticeLines,
  omissionNotices,
  wrongDeletionNotices,
} from './notices.ts';
import { nextSection, type Viewer } from './steps.ts';
import { projectName, wordsOf } from './words.ts';

const MOST_ERRORS = 8;

/** What can become of a unit, in the order in which it is counted. */
const ACTIONS = [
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

function heading(report: Report): string[] {
  const { runId, mode, startedBy, startedAt, finishedAt } = report;
  const reviewed = report.scope.plan ? `, as reviewed in ${report.scope.plan}` : '';
  const took = span(Date.parse(finishedAt) - Date.parse(startedAt));
  return [
    ...wrap(`${bold(`Run ${runId}`)} (${mode}, ${scopeOf(report)}${reviewed})`),
    ...wrap(`Started by ${startedBy} at ${utc(startedAt)}; took ${took}.`).map(dim),
  ];
}

export const errorLines = (errors: readonly Problem[]): string[] =>
  firstOf(errorNotices(errors), MOST_ERRORS, 'error', noticeLines);

/** The table shows why a removal stopped, under its unit. */
function errorsBesideTable({ errors, findings }: Report): Problem[] {
  const noted = new Set(findings.map(({ key, notes }) => `${key}: ${notes[0] ?? ''}`));
  return errors.filter(({ message }) => !noted.has(message));
}

export function brakeLines(run: Pick<Report, 'mode' | 'halts' | 'haltsAhead' | 'paused'>, now: number): string[] {
  const { paused } = run;
  return [
    ...haltNotices(run).flatMap(noticeLines),
    ...(paused ? wrap(`set by ${paused.by} at ${moment(paused.at, now)}: ${paused.reason}`, caution('pause: ')) : []),
  ];
}

export function membersNote(members: Report['members']): string {
  if (members === null)
    return 'Members were not checked, since the hub lists none, the roles may not read them, or the config turns that off.';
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
  const objects = count(totals.objects, 'object');
  // The totals count a namespace's objects under the namespace's source, which is right only for Datum.
  const read = words.isDatum
    ? `${count(totals.projects, 'project')}, ${count(totals.namespaces, 'edge namespace')} and ${objects}`
    : `${objects} that the conventions cover`;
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
  ...wrongDeletionNotices(report).flatMap(noticeLines),
];

/** A report without its findings and its advice. */
export function renderVerdict(report: Report, now: number): string[] {
  return [...heading(report), ...troubleLines(report, now), ...conclusion(report)];
}

/** What matters most comes last, where the eye is when the command ends. */
export function renderReport(report: Report, reader: Viewer): string[] {
  return paragraphs(
    heading(report),
    findingsTable(report.findings, reader.now, reader.all),
    [...omissionNotices(report), ...approvalNotices(report.findings)].flatMap(noticeLines),
    troubleLines(report, reader.now),
    conclusion(report),
    nextSection(nextSteps(report, reader)),
  );
}

/** A line for a run of `watch`, and more only if it needs a person. */
export function renderLogEntry(report: Report, source: SourceOptions): string[] {
  const { runId, finishedAt, mode, trigger, errors, halts, paused } = report;
  const what = `${runId} (${mode}, ${trigger}, ${scopeOf(report, 3)})`;
  const troubles = [
    ...wrongDeletionNotices(report).flatMap(noticeLines),
    ...errorLines(errors),
    ...brakeLines({ mode, halts, paused }, Date.parse(finishedAt)),
  ];
  const advice = troubles.length > 0 ? [typed(commandLine(source, 'report', runId))] : [];
  return [
    `${utc(finishedAt)} ${what} ${styledOutcome(report)}: ${countsOf(report)}`,
    ...indented([...troubles, ...advice]),
  ];
}
