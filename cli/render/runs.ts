import { type ActionEntry, ownCountsOf, type Summary } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { bad, dim } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { relative } from '../terminal/time.ts';
import { scopeOf, styledOutcome } from './report.ts';
import { nextSection, type Viewer } from './steps.ts';
import { type Columns, table } from './table.ts';

export type HistoryEntry = Summary | ActionEntry;

const isAction = (entry: HistoryEntry): entry is ActionEntry => 'action' in entry;

const withAside = (figure: number, aside: number, what: string) =>
  numeral(figure) + (aside > 0 ? ` (${numeral(aside)} ${what})` : '');

function strandedIn(run: Summary): string {
  const { outcome, totals } = run;
  const hasLooked = outcome !== 'failed' && (outcome !== 'incomplete' || totals.namespaces + totals.objects > 0);
  return hasLooked || totals.stranded > 0 ? withAside(ownCountsOf(run).stranded, totals.unknown, 'unknown') : '?';
}

/** A plan's own count is of earlier runs' removals, which it found finished. */
function removedIn(run: Summary): string {
  const { mode, outcome, totals } = run;
  if (mode === 'plan') return '-';
  const isKnown = outcome !== 'failed' || totals.removed + totals.removing > 0;
  return isKnown ? withAside(ownCountsOf(run).removed, totals.removing, 'removing') : '?';
}

function starterOf(entry: HistoryEntry): string {
  const { startedBy } = entry;
  if (isAction(entry)) return startedBy.replace(/ as arn:.*/, '');
  return entry.trigger === 'manual' || entry.trigger === startedBy ? startedBy : `${startedBy} (${entry.trigger})`;
}

const stringsIn = (value: unknown) => (Array.isArray(value) ? value.map(String) : []);

/** What is too long for a column. */
function notesOn({ startedBy, reason, details }: ActionEntry): string[] {
  const [, arn] = / as (arn:.*)/.exec(startedBy) ?? [];
  const [units, closed, excepted] = [stringsIn(details.units), stringsIn(details.closed), stringsIn(details.excepted)];
  return [
    ...(reason ? [`Why: ${reason}`] : []),
    ...(arn ? [`IAM: ${arn}`] : []),
    ...(units.length > 0 ? [`${count(units.length, 'unit')}: ${listed(units, 2)}`] : []),
    ...(excepted.length > 0 ? [`Excepted ${count(excepted.length, 'unit')}: ${listed(excepted, 2)}`] : []),
    ...(closed.length > 0 ? [`Closed ${count(closed.length, 'wrong deletion')}: ${listed(closed, 2)}`] : []),
  ];
}

export function renderRuns(entries: readonly HistoryEntry[], { source, now }: Viewer): string[] {
  if (entries.length === 0)
    return paragraphs(['No runs yet.'], nextSection([['Make a plan:', commandLine(source, 'sweep')]]));
  const latest = entries.find((entry) => !isAction(entry));
  const columns: Columns<HistoryEntry> = {
    RUN: ({ runId }) => runId,
    STARTED: ({ startedAt }) => relative(startedAt, now),
    MODE: (entry) => (isAction(entry) ? entry.action : entry.mode),
    OUTCOME: styledOutcome,
    STRANDED: latest && ((entry) => (isAction(entry) ? '-' : strandedIn(entry))),
    REMOVED: latest && ((entry) => (isAction(entry) ? '-' : removedIn(entry))),
    SCOPE: (entry) => (isAction(entry) ? Object.values(entry.target).join(' on ') || '-' : scopeOf(entry, 1)),
    BY: starterOf,
  };
  const under = (entry: HistoryEntry) => {
    if (isAction(entry)) return notesOn(entry).flatMap((note) => wrap(note, '  ').map(dim));
    return entry.recoveries ? [bad(`  Reports ${count(entry.recoveries, 'wrong deletion')}.`)] : [];
  };
  // A run's ID tells when it started, and its report the rest.
  const lines = table(entries, columns, { under, narrower: [{ STARTED: false }, { STRANDED: false }] });
  if (!latest) return lines;
  return paragraphs(lines, nextSection([["See a run's findings:", commandLine(source, 'report', latest.runId)]]));
}
