import { isFull, type Summary } from '../../core/index.ts';
import { scopeOf } from '../render/report.ts';
import { count, numeral, printable } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { html, type Markup } from './markup.ts';

const MOST_RUNS = 200;
const MOST_DOTS = 60;
const MOST_LABELS = 5;
const HEIGHT = 222;

/** A band of the plot with its own scale, since a backlog of thousands would flatten the few that a run removes. */
interface Panel {
  readonly top: number;
  readonly bottom: number;
  readonly most: number;
}

/** Runs are spaced evenly, so that a burst of them stays legible. `x` is in percent, so that text is never scaled. */
interface Column {
  readonly run: Summary;
  readonly x: number;
}

const percent = (x: number) => `${x.toFixed(3)}%`;
const yOf = ({ top, bottom, most }: Panel, value: number) => (bottom - ((bottom - top) * value) / most).toFixed(1);

/** A scoped run counts only its part of the hub, and a failed one nothing. */
const countsWholeHub = ({ scope, outcome }: Summary) => isFull(scope) && outcome !== 'failed';

/** The least round number that no value passes and whose half is whole. */
function ceilingOf(values: readonly number[]): number {
  const most = Math.max(2, ...values);
  const unit = 10 ** Math.floor(Math.log10(most));
  return (
    [10, 12, 16, 20, 30, 40, 60, 80].map((step) => (step * unit) / 10).find((top) => top >= most && top % 2 === 0) ??
    10 * unit
  );
}

function frame(title: string, panel: Panel, shares: readonly number[]): Markup {
  const lines = shares.map((share) => {
    const y = yOf(panel, panel.most * share);
    return html`<line class="grid" x2="100%" y1="${y}" y2="${y}"/><text class="tick" x="-8" y="${y}">${numeral(panel.most * share)}</text>`;
  });
  return html`<text class="panel" y="${panel.top - 8}">${title}</text>${lines}`;
}

function strandedPanel(columns: readonly Column[]): Markup {
  const panel = { top: 20, bottom: 112, most: ceilingOf(columns.map(({ run }) => run.totals.stranded)) };
  const points = columns.map(({ run, x }) => ({ run, x: percent(x), y: yOf(panel, run.totals.stranded) }));
  const segments = points.map(({ x, y }, index) => {
    const from = points[index - 1];
    return from && html`<line class="trend" x1="${from.x}" y1="${from.y}" x2="${x}" y2="${y}"/>`;
  });
  const dots = points.map(({ run, x, y }, index) => {
    const isPartial = run.outcome === 'incomplete';
    const isShown = isPartial || points.length <= MOST_DOTS || index === points.length - 1;
    return isShown && html`<circle class="${isPartial ? 'dot partial' : 'dot'}" cx="${x}" cy="${y}" r="3"/>`;
  });
  return html`${frame('Stranded on the whole hub', panel, [0, 0.5, 1])}${segments}${dots}`;
}

function removedPanel(columns: readonly Column[], step: number): Markup {
  const panel = { top: 152, bottom: 198, most: ceilingOf(columns.map(({ run }) => run.totals.removed)) };
  const width = Math.min(step * 0.6, 2.5);
  const bars = columns
    .filter(({ run }) => run.totals.removed > 0)
    .map(({ run, x }) => {
      const y = Math.min(Number(yOf(panel, run.totals.removed)), panel.bottom - 2);
      return html`<rect class="${isFull(run.scope) ? 'bar' : 'bar scoped'}" x="${percent(x - width / 2)}" y="${y}" width="${percent(width)}" height="${(panel.bottom - y).toFixed(1)}" rx="1"/>`;
    });
  return html`${frame('Removed', panel, [0, 1])}${bars}`;
}

function timeLabels(columns: readonly Column[]): Markup[] {
  const every = Math.ceil(columns.length / MOST_LABELS);
  const labelled = columns.filter((_, index) => (columns.length - 1 - index) % every === 0);
  return labelled.map(({ run, x }) => {
    const time = new Date(run.startedAt).toUTCString().replace(/^\w+, (\d+ \w+) \d+ (\d+:\d+).*/, '$1 $2');
    return html`<text class="${x > 97.5 ? 'time last' : 'time'}" x="${percent(x)}" y="${HEIGHT - 4}">${time}</text>`;
  });
}

function describe(run: Summary): string {
  const { runId, startedAt, mode, outcome, totals } = run;
  const counts =
    outcome === 'failed' ? '' : `: ${numeral(totals.stranded)} stranded, ${numeral(totals.removed)} removed`;
  return `${utc(startedAt)}, run ${runId}\n${mode}, ${printable(scopeOf(run))}, ${outcome}${counts}`;
}

export function historySection(current: Summary, history: readonly Summary[]): Markup {
  const earlier = history.filter(({ runId }) => runId < current.runId).sort((a, b) => (a.runId < b.runId ? -1 : 1));
  if (earlier.length === 0) return html``;
  const runs = [...earlier, current].slice(-MOST_RUNS);
  const step = 100 / runs.length;
  const columns = runs.map((run, index) => ({ run, x: (index + 0.5) * step }));
  const targets = columns.map(
    ({ run, x }) =>
      html`<rect class="${run.outcome === 'failed' ? 'run broken' : 'run'}" x="${percent(x - step / 2)}" width="${percent(step)}" height="${HEIGHT - 20}"><title>${describe(run)}</title></rect>`,
  );
  const key = (name: string, label: string) => html`<li><i class="${name}"></i>${label}</li>`;
  return html`<section class="card history">
<div class="bar-above"><h2>The last ${count(runs.length, 'run')} <span class="quiet">UTC</span></h2><ul class="legend">
${runs.some((run) => isFull(run.scope) && run.outcome === 'incomplete') && key('dot partial', 'Incomplete run')}
${runs.some((run) => !isFull(run.scope)) && key('bar scoped', 'Removed by a scoped run')}
${runs.some((run) => run.outcome === 'failed') && key('broken', 'Failed run')}
</ul></div>
<svg role="img" aria-label="Stranded and removed units over the last ${runs.length} runs" height="${HEIGHT}">
${strandedPanel(columns.filter(({ run }) => countsWholeHub(run)))}
${removedPanel(columns, step)}
${timeLabels(columns)}
${targets}
</svg>
</section>`;
}
