import type { HistoryEntry, Summary } from '../../core/index.ts';
import { commandLine } from '../source.ts';
import { columns, fits, paragraphs } from '../terminal/layout.ts';
import { dim } from '../terminal/style.ts';
import { numeral } from '../terminal/text.ts';
import { relative } from '../terminal/time.ts';
import { scopeOf, styledOutcome } from './report.ts';
import { nextSection, type Reader } from './steps.ts';

function starterOf({ trigger, startedBy }: Summary): string {
  return trigger === 'manual' || trigger === startedBy ? startedBy : `${startedBy} (${trigger})`;
}

export function renderRuns(runs: readonly HistoryEntry[], { source, now }: Reader): string[] {
  if (runs.length === 0)
    return paragraphs(['No runs yet.'], nextSection([['Make a plan:', commandLine(source, 'sweep')]]));
  const cells: Record<string, (run: HistoryEntry) => string> = {
    RUN: ({ runId }) => runId,
    STARTED: ({ startedAt }) => relative(startedAt, now),
    MODE: (run) => ('action' in run ? run.action : run.mode),
    OUTCOME: styledOutcome,
    STRANDED: (run) => ('action' in run ? '-' : numeral(run.totals.stranded)),
    REMOVED: (run) => ('action' in run ? '-' : numeral(run.totals.removed)),
    SCOPE: (run) => ('action' in run ? Object.values(run.target).join(' on ') : scopeOf(run, 1)),
    BY: starterOf,
  };
  const without = (...dropped: readonly string[]) => {
    const kept = Object.entries(cells).filter(([head]) => !dropped.includes(head));
    return columns([kept.map(([head]) => dim(head)), ...runs.map((run) => kept.map(([, cell]) => cell(run)))]);
  };
  // A run's ID tells when it started, and its report the rest.
  const narrowest = without('STARTED', 'STRANDED');
  const table = [without(), without('STARTED')].find(fits) ?? narrowest;
  const latest = runs.find((run) => !('action' in run));
  if (!latest) return table;
  return paragraphs(table, nextSection([["See a run's findings:", commandLine(source, 'report', latest.runId)]]));
}
