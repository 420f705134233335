import { awaitsApproval, type Finding, type Problem, type Report } from '../model/report.ts';
import { isFull } from '../model/request.ts';

export const METRIC_NAMESPACE = 'EdgeSweeper';

type Measure = (report: Report) => number;

/** What every run adds to, however it was started. */
const WORK = {
  RemovedUnits: ({ totals, findings }) =>
    totals.removed - findings.filter((unit) => unit.action === 'removed' && unit.wasRemoved).length,
  // No silence covers a wrong deletion.
  Recoveries: (report) => report.findings.filter((unit) => unit.recovery).length,
  OwedPages: (report) => report.findings.filter((unit) => unit.pageOwed).length,
} satisfies Record<string, Measure>;

/** One datapoint from every scheduled sweep, even a failed one. */
const PULSE = {
  Sweeps: () => 1,
  FailedSweeps: (report) => Number(report.outcome === 'failed'),
  SweepSeconds: (report) => secondsBetween(report.startedAt, report.finishedAt),
} satisfies Record<string, Measure>;

/** The state of the whole hub, zeros included. What is silenced counts in none. */
const GAUGES = {
  StrandedUnits: (report) => units(report, (unit) => unit.verdict === 'stranded' && unit.action !== 'removed').length,
  // Only what a sweep is going to remove unasked, since its alarm is a page.
  WaitingUnits: (report) => (report.mode === 'apply' && !report.paused ? units(report, isWaiting).length : 0),
  DueUnits: (report) => units(report, isDue).length,
  OldestDueSeconds: (report) =>
    units(report, isDue).reduce((oldest, unit) => Math.max(oldest, overdue(unit, report)), 0),
  // An upstream that lists no project is in doubt even when there is nothing to judge.
  UnknownVerdicts: (report) =>
    units(report, (unit) => unit.verdict === 'unknown' && unit.action !== 'waiting').length ||
    problems(report, 'upstream').length,
  UnattributedNamespaces: (report) =>
    units(report, (unit) => unit.verdict === 'unattributed' && unit.unit === 'namespace').length,
  BlockedRemovals: (report) => units(report, isBlocked).length,
  UnreachableMembers: (report) => new Set(problems(report, 'member').map((problem) => problem.cluster)).size,
  UnseenKinds: (report) => problems(report, 'kind').length,
  // By the causes and not the outcome, since a plan that meets them still ends complete.
  Halted: (report) => Number(report.paused !== undefined || report.halts.length > 0),
  Unfinished: (report) => Number(problems(report, 'hub', 'store', 'stopped', 'internal').length > 0),
} satisfies Record<string, Measure>;

/** A notice is sent after its report is written, so whoever sends it measures `UndeliveredNotice`. */
export type MetricName = keyof typeof WORK | keyof typeof PULSE | keyof typeof GAUGES | 'UndeliveredNotice';

export function metricsOf(report: Report): Partial<Record<MetricName, number>> {
  const scheduled = (report.trigger === 'schedule' || report.trigger === 'resync') && isFull(report.scope);
  const counters = measured({ ...WORK, ...(scheduled && PULSE) }, report);
  return Object.fromEntries([...counters, ...(scheduled ? gaugesOf(report) : [])]);
}

function measured(measures: Record<string, Measure>, report: Report): [string, number][] {
  return Object.entries(measures).map(([name, measure]) => [name, measure(report)]);
}

/** Only what the sweep can vouch for. A gauge that is left out leaves its alarm as it was. */
function gaugesOf(report: Report): [string, number][] {
  if (report.outcome === 'failed') return [];
  const { Halted, StrandedUnits, WaitingUnits, DueUnits, OldestDueSeconds, ...withoutBacklog } = GAUGES;
  // An upstream that does not answer gives no witness either. The halt and its backlog are then that alarm's to tell.
  const haltsForWantOfProof =
    !report.paused && report.halts.some(({ limit }) => limit === 'witness') && GAUGES.UnknownVerdicts(report) > 0;
  const gauges = measured(haltsForWantOfProof ? withoutBacklog : GAUGES, report);
  // A sweep that saw only a part would clear, with its zeros, alarms whose causes lie in the rest.
  return GAUGES.Unfinished(report) ? gauges.filter(([, value]) => value > 0) : gauges;
}

function units(report: Report, matches: (unit: Finding) => boolean): Finding[] {
  return report.findings.filter((unit) => !unit.silenced && matches(unit));
}

function problems(report: Report, ...causes: Problem['cause'][]): Problem[] {
  return report.errors.filter((problem) => !problem.silenced && causes.includes(problem.cause));
}

function isWaiting(unit: Finding): boolean {
  return unit.action === 'waiting' && unit.verdict === 'stranded' && !awaitsApproval(unit);
}

function isDue(unit: Finding): boolean {
  return unit.action === 'due';
}

/** A removal that failed for want of proof is among the unknown verdicts, and a failed recovery has its own alarm. */
function isBlocked(unit: Finding): boolean {
  return (unit.action === 'blocked' || unit.action === 'failed') && unit.verdict !== 'unknown' && !unit.recovery;
}

function overdue(unit: Finding, report: Report): number {
  return secondsBetween(unit.dueAt ?? unit.firstSeen ?? report.finishedAt, report.finishedAt);
}

function secondsBetween(start: string, end: string): number {
  return (Date.parse(end) - Date.parse(start)) / 1000;
}
