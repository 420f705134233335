import type { Tally } from './tally.ts';

export type Harm = 'live' | 'held' | 'serving' | 'unsaved' | 'over the limit' | 'delayed' | 'missing';

/**
 * Every harm that the referee lets pass, by its cause, with the most objects that may suffer it in 1,000 histories.
 * Any other pair of harm and cause fails a history. docs/safety.md explains each.
 */
export const ALLOWANCES: Readonly<Record<`${Harm}: ${string}`, number>> = {
  'live: source returned': 160,
  'live: adopted': 5,
  'live: short list': 5,
  'live: late': 20,
  'live: unlisted kind': 5,
  'live: unreachable member': 6,
  'live: unchecked member': 5,
  'live: namespace terminating': 10,
  'held: late': 25,
  'held: unlisted kind': 5,
  'held: unreachable member': 5,
  'held: unchecked member': 8,
  'held: outside a signal': 5,
  'serving: late': 5,
  'unsaved: late': 18,
  'unsaved: unlisted kind': 5,
  'unsaved: unreachable member': 5,
  'unsaved: unchecked member': 12,
  'over the limit: not surveyed': 5,
  'delayed: interrupted': 12,
  'delayed: request failed': 20,
  'delayed: second run': 5,
  'delayed: adopted': 5,
  'delayed: short list': 5,
  'delayed: obstacle': 18,
  'missing: name taken': 5,
  'missing: still terminating': 10,
  'missing: no namespace': 6,
  'missing: no data': 6,
};

/** The table with the counts of so many histories, and the allowances that passed their ceiling. */
export function reviewAllowances({ counts }: Tally, histories: number): { table: string; exceeded: string[] } {
  const thousands = histories / 1000;
  const rows = Object.entries(ALLOWANCES).map(([name, ceiling]) => ({ name, ceiling, count: counts[name] ?? 0 }));
  const line = (name: string, ...cells: string[]) => name.padEnd(32) + cells.map((cell) => cell.padStart(11)).join('');
  const lines = rows.map(({ name, ceiling, count }) =>
    line(name, count.toLocaleString('en'), (count / thousands).toFixed(2), String(ceiling)),
  );
  return {
    table: [line('Allowance', 'Objects', 'Per 1,000', 'Ceiling'), ...lines].join('\n'),
    exceeded: rows.filter(({ count, ceiling }) => count > ceiling * Math.max(thousands, 1)).map(({ name }) => name),
  };
}
