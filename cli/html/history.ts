import { isFull, leftAfter, ownCountsOf, type Summary } from '../../core/index.ts';
import { scopeOf } from '../render/report.ts';
import { wordsOf } from '../render/words.ts';
import { count, numeral, printable } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { html, type Markup } from './markup.ts';
import { type Column, plotSection } from './plot.ts';

const MOST_RUNS = 200;

function columnOf(run: Summary): Column {
  const { runId, startedAt, mode, outcome, scope } = run;
  const totals = ownCountsOf(run);
  const left = leftAfter(run);
  const counts = [
    `${numeral(totals.stranded)} stranded`,
    `${numeral(totals.removed)} removed`,
    ...(left === undefined ? [] : [`${numeral(left)} left`]),
  ];
  const figures = outcome === 'failed' ? '' : `: ${counts.join(', ')}`;
  return {
    label: new Date(startedAt).toUTCString().replace(/^\w+, (\d+ \w+) \d+ (\d+:\d+).*/, '$1 $2'),
    text: `${utc(startedAt)}, run ${runId}\n${mode}, ${printable(scopeOf(run))}, ${outcome}${figures}`,
    line: left,
    bar: totals.removed,
    style: {
      hollow: left !== undefined && outcome === 'incomplete',
      pale: !isFull(scope) && totals.removed > 0,
      broken: outcome === 'failed',
    },
  };
}

export function historySection(current: Summary, history: readonly Summary[]): Markup {
  const earlier = history.filter(({ runId }) => runId < current.runId).sort((a, b) => (a.runId < b.runId ? -1 : 1));
  if (earlier.length === 0) return html``;
  const { cluster } = wordsOf(current);
  const runs = [...earlier, current].slice(-MOST_RUNS);
  return plotSection({
    title: `The last ${count(runs.length, 'run')}`,
    lineTitle: `Left on the whole ${cluster} after each run`,
    barTitle: 'Removed',
    noun: 'run',
    legend: { hollow: 'Incomplete run', pale: `Removed by a run on part of the ${cluster}`, broken: 'Failed run' },
    columns: runs.map(columnOf),
  });
}
