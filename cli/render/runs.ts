import type { Summary } from '../../core/index.ts';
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

export function renderRuns(runs: readonly Summary[], { source, now }: Reader): string[] {
  const [latest] = runs;
  if (!latest) return paragraphs(['No runs yet.'], nextSection([['Make a plan:', commandLine(source, 'sweep')]]));
  const cells: Record<string, (run: Summary) => string> = {
    RUN: ({ runId }) => runId,
    STARTED: ({ startedAt }) => relative(startedAt, now),
    MODE: ({ mode }) => mode,
    OUTCOME: styledOutcome,
    STRANDED: ({ totals }) => numeral(totals.stranded),
    REMOVED: ({ totals }) => numeral(totals.removed),
    SCOPE: (run) => scopeOf(run, 1),
    BY: starterOf,
  };
  const without = (...dropped: readonly string[]) => {
    const kept = Object.entries(cells).filter(([head]) => !dropped.includes(head));
    return columns([kept.map(([head]) => dim(head)), ...runs.map((run) => kept.map(([, cell]) => cell(run)))]);
  };
  // A run's ID tells when it started, and its report the rest.
  const narrowest = without('STARTED', 'STRANDED');
  const table = [without(), without('STARTED')].find(fits) ?? narrowest;
  return paragraphs(table, nextSection([["See a run's findings:", commandLine(source, 'report', latest.runId)]]));
}
