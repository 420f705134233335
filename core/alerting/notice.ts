import { unique } from '../model/collections.ts';
import { awaitsApproval, type Finding, type Report } from '../model/report.ts';
import { count } from '../model/words.ts';

const PROJECTS_SHOWN = 10;
const UNITS_SHOWN = 5;

export interface Notice {
  readonly subject: string;
  readonly message: string;
}

/** What became of one notice. With no receivers, it is neither taken nor failed. */
export interface Delivery {
  /** How many receivers took it. */
  readonly taken: number;
  /** A sentence for each receiver that did not. */
  readonly failures: readonly string[];
}

/** True if there were receivers, and none took the notice. */
export const isUndelivered = ({ taken, failures }: Delivery): boolean => taken === 0 && failures.length > 0;

/** The sweeper that a notice is from. */
export interface Sender {
  readonly name: string;
  /** A command line for it, ready to paste. */
  command(words: string): string;
}

const isFound = (unit: Finding): boolean => Boolean(unit.new) && (unit.action === 'waiting' || unit.action === 'due');

const isUnfinished = ({ action, recovery }: Finding): boolean =>
  !recovery && ['removing', 'blocked', 'failed'].includes(action);

/** The findings that a notice tells of. A removal can stay under way for days, and is news in the run that began it. */
export function newsOf({ findings, runId }: Report): Finding[] {
  return findings.filter(
    (unit) =>
      unit.recovery ||
      (unit.action === 'removed' && !unit.wasRemoved) ||
      isFound(unit) ||
      (isUnfinished(unit) && (unit.new || unit.begunBy === runId)),
  );
}

/**
 * What runs changed, and each wrong deletion that they report, in one screen. Of a unit that several runs tell of, the
 * last one's word stands. Undefined when there is nothing to tell.
 */
export function noticeOf(reports: readonly Report[], sender: Sender): Notice | undefined {
  const told = reports.flatMap((run) => newsOf(run).map((unit) => ({ ...unit, runId: run.runId })));
  const news = [...new Map(told.map((unit) => [`${Boolean(unit.recovery)} ${identityOf(unit)}`, unit])).values()];
  const report = reports.at(-1);
  if (!report || news.length === 0) return undefined;
  const isOneRun = reports.length === 1;
  const wrong = news.filter((unit) => unit.recovery);
  const unapproved = news.filter((unit) => isFound(unit) && awaitsApproval(unit));
  const marked = news.filter((unit) => isFound(unit) && !awaitsApproval(unit));
  const begun = news.filter(isUnfinished);
  const removed = news.filter((unit) => unit.action === 'removed');

  const command = (words: string) => `  ${sender.command(words)}`;
  const keep = [
    whenItGoes(marked, report),
    'To keep one, label it or its namespace on the hub with edge-sweeper.io/keep=true. To stop all deleting:',
    command('pause --reason WHY'),
  ];
  const recover = [
    wrong.some((unit) => unit.recovery !== 'recovered')
      ? 'What is not back may be an outage. Follow docs/runbook.md#wrong-deletion. To stop all deleting:'
      : 'All of it is back. Follow docs/runbook.md#wrong-deletion. To stop all deleting:',
    command('pause --reason WHY'),
  ];
  const approve = [
    'They stay until someone approves them. To let one go:',
    ...unique(unapproved.slice(0, UNITS_SHOWN).map(({ runId }) => command(`approve ${runId} --unit KEY`))),
  ];
  // A run that only saw earlier removals end has no backup of its own.
  const hasBackup = isOneRun && [...begun, ...removed].some((unit) => unit.objects.length > 0);
  const restore = [
    ...(hasBackup ? ['To put back what this run deleted:', command(`restore ${report.runId} --apply`)] : []),
    'To put back what any run deleted of one project:',
    command('restore --project PROJECT --apply'),
  ];
  const run = `Run ${report.runId}, started by ${plain(report.startedBy)}, ended ${report.outcome}.`;
  const [failure] = report.outcome === 'failed' ? report.errors : [];
  // A run whose clock is wrong saves no report.
  const hasReport = isOneRun && failure?.cause !== 'clock';
  const paragraphs = [
    [
      isOneRun ? run : `This covers ${count(reports.length, 'run')}. The last: ${run}`,
      ...(failure ? [`  ${plain(failure.message, 600)}`] : []),
    ],
    eachOf('Wrongly deleted', wrong, ({ recovery, notes }) => [recovery, ...notes.slice(0, 1)].join('. ')),
    wrong.length > 0 ? recover : [],
    eachOf('Waiting for approval', unapproved, ({ needsApproval = '' }) => needsApproval),
    unapproved.length > 0 ? approve : [],
    listOf('Newly stranded', marked),
    marked.length > 0 ? keep : [],
    listOf('Not yet gone', begun),
    listOf('Removed', removed),
    begun.length + removed.length > 0 ? restore : [],
    hasReport ? ['The whole report:', command(`report ${report.runId}`)] : ['All the runs:', command('runs')],
  ].filter((lines) => lines.length > 0);
  const counts = Object.entries({
    'wrongly deleted': wrong,
    removed,
    'being removed': begun,
    'to approve': unapproved,
    'newly stranded': marked,
  })
    .filter(([, units]) => units.length > 0)
    .map(([what, units]) => `${units.length} ${what}`);
  return {
    subject: subjectOf(counts.join(', '), sender),
    message: paragraphs.map((lines) => lines.join('\n')).join('\n\n'),
  };
}

/** That sweeps have begun to fail or, if this one did not, that they work again. */
export function healthNoticeOf({ runId, outcome, errors }: Report, sender: Sender): Notice {
  if (outcome !== 'failed') {
    return { subject: subjectOf('sweeps work again', sender), message: `Run ${runId} ended ${outcome}.` };
  }
  const lines = [
    `Run ${runId} failed, like several before it. A sweep that fails cleans nothing.`,
    `  ${plain(errors[0]?.message ?? '', 600)}`,
    'Follow docs/runbook.md#sweeps-failing. First run:',
    `  ${sender.command('doctor')}`,
  ];
  return { subject: subjectOf('sweeps failing', sender), message: lines.join('\n') };
}

/** The same in every run that reports one stranding of a unit. */
export const identityOf = ({ project, key, firstSeen }: Finding): string => `${project} ${key} ${firstSeen}`;

/** SNS refuses a subject of 100 characters or more. */
function subjectOf(what: string, { name }: Sender): string {
  return `edge-sweeper: ${what} (${name})`.slice(0, 99);
}

function whenItGoes(marked: readonly Finding[], report: Report): string {
  const [earliest = report.finishedAt] = marked.flatMap((unit) => unit.dueAt ?? []).sort();
  const when = `${earliest.slice(0, 16).replace('T', ' ')} UTC`;
  return report.mode === 'apply'
    ? `They go in the first sweep after ${when}, if they are still stranded and within the limits.`
    : `This run only reported. They go in the first sweep that applies after ${when}.`;
}

/** A heading with the number of units, and the first `most` entries. */
function section(heading: string, units: number, entries: readonly string[], most: number, entry: string): string[] {
  if (units === 0) return [];
  const rest = entries.length > most ? [`  and ${count(entries.length - most, `more ${entry}`)}`] : [];
  return [`${heading}: ${count(units, 'unit')}`, ...entries.slice(0, most), ...rest];
}

const projectOf = ({ project }: Finding) => plain(project ?? '(no project)');

function listOf(heading: string, units: readonly Finding[]): string[] {
  const projects = [...Map.groupBy(units, projectOf)].sort(([, a], [, b]) => b.length - a.length);
  const entries = projects.map(([project, own]) => `  ${project}: ${describe(own)}`);
  return section(heading, units.length, entries, PROJECTS_SHOWN, 'project');
}

/** Units that a person must take up one by one, with their keys whole. What nobody has heard of comes first, and then what is not back. */
function eachOf(heading: string, units: readonly Finding[], why: (unit: Finding) => string): string[] {
  const rank = ({ pageOwed, recovery }: Finding) => 2 * Number(!pageOwed) + Number(recovery === 'recovered');
  const entries = units
    .toSorted((a, b) => rank(a) - rank(b))
    .map((unit) => `  ${projectOf(unit)}: ${plain(unit.key, 600)}\n    ${plain(why(unit), 300)}`);
  return section(heading, units.length, entries, UNITS_SHOWN, 'unit');
}

function describe(units: readonly Finding[]): string {
  const objects = units.reduce((sum, unit) => sum + unit.objects.length, 0);
  const reasons = [...new Set(units.map((unit) => unit.reason))].join(', ');
  const what = units.length === 1 && units[0] ? plain(units[0].key) : count(units.length, 'unit');
  return objects > 0 ? `${what}, ${count(objects, 'object')} (${reasons})` : `${what} (${reasons})`;
}

/** Text from a cluster or an event must not forge a line of the notice. */
function plain(text: string, most = 120): string {
  return text.replace(/[\p{C}\p{Zl}\p{Zp}]/gu, ' ').slice(0, most);
}
