import { numeral } from '../terminal/text.ts';
import { html, type Markup } from './markup.ts';

const MOST_DOTS = 60;
const MOST_LABELS = 5;
const HEIGHT = 222;

/** A run or a day. They are spaced evenly, so that a burst of runs stays legible. */
export interface Column {
  readonly label: string;
  /** Its figures in words, shown while it is selected. */
  readonly text: string;
  /** Undefined where nothing was measured. */
  readonly line: number | undefined;
  readonly bar: number;
  readonly style?: { readonly hollow?: boolean; readonly pale?: boolean; readonly broken?: boolean };
}

export interface Plot {
  readonly title: string;
  readonly lineTitle: string;
  readonly barTitle: string;
  /** What a column is, such as "run". */
  readonly noun: string;
  readonly legend: { readonly [style in keyof NonNullable<Column['style']>]?: string };
  readonly columns: readonly Column[];
}

/** A band of the plot with its own scale, since a backlog of thousands would flatten the few that a run removes. */
interface Panel {
  readonly top: number;
  readonly bottom: number;
  readonly most: number;
}

/** `x` is in percent, so that text is never scaled. */
type Placed = Column & { readonly x: number };

const percent = (x: number) => `${x.toFixed(3)}%`;
const yOf = ({ top, bottom, most }: Panel, value: number) => (bottom - ((bottom - top) * value) / most).toFixed(1);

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

function linePanel(title: string, columns: readonly Placed[]): Markup {
  const measured = columns.flatMap(({ line, x, style }) => (line === undefined ? [] : { line, x, style }));
  const panel = { top: 20, bottom: 112, most: ceilingOf(measured.map(({ line }) => line)) };
  const points = measured.map(({ line, x, style }) => ({ style, x: percent(x), y: yOf(panel, line) }));
  const segments = points.map(({ x, y }, index) => {
    const from = points[index - 1];
    return from && html`<line class="trend" x1="${from.x}" y1="${from.y}" x2="${x}" y2="${y}"/>`;
  });
  const dots = points.map(({ style, x, y }, index) => {
    const isShown = style?.hollow || points.length <= MOST_DOTS || index === points.length - 1;
    return isShown && html`<circle class="${style?.hollow ? 'dot hollow' : 'dot'}" cx="${x}" cy="${y}" r="3"/>`;
  });
  return html`${frame(title, panel, [0, 0.5, 1])}${segments}${dots}`;
}

function barPanel(title: string, columns: readonly Placed[]): Markup {
  const panel = { top: 152, bottom: 198, most: ceilingOf(columns.map(({ bar }) => bar)) };
  const width = Math.min(60 / columns.length, 2.5);
  const bars = columns
    .filter(({ bar }) => bar > 0)
    .map(({ bar, x, style }) => {
      const y = Math.min(Number(yOf(panel, bar)), panel.bottom - 2);
      return html`<rect class="${style?.pale ? 'bar pale' : 'bar'}" x="${percent(x - width / 2)}" y="${y}" width="${percent(width)}" height="${(panel.bottom - y).toFixed(1)}" rx="1"/>`;
    });
  return html`${frame(title, panel, [0, 1])}${bars}`;
}

function labels(columns: readonly Placed[]): Markup[] {
  const every = Math.ceil(columns.length / MOST_LABELS);
  return columns
    .filter((_, index) => (columns.length - 1 - index) % every === 0)
    .map(
      ({ label, x }) =>
        html`<text class="${x > 97.5 ? 'time last' : 'time'}" x="${percent(x)}" y="${HEIGHT - 4}">${label}</text>`,
    );
}

/** The last column starts out selected. `PLOT_SCRIPT` moves the selection. */
export function plotSection({ title, lineTitle, barTitle, noun, legend, columns }: Plot): Markup {
  const step = 100 / columns.length;
  const placed = columns.map((column, index) => ({ ...column, x: (index + 0.5) * step }));
  const targets = placed.map(
    ({ text, x, style }) =>
      html`<rect class="${style?.broken ? 'column broken' : 'column'}" x="${percent(x - step / 2)}" width="${percent(step)}" height="${HEIGHT - 20}" data-text="${text}"/>`,
  );
  const keys = (['hollow', 'pale', 'broken'] as const)
    .filter((name) => columns.some(({ style }) => style?.[name]))
    .map((name) => html`<li><i class="${name}"></i>${legend[name]}</li>`);
  return html`<section class="card plot ${noun}">
<div class="bar-above"><h2>${title} <span class="quiet">UTC</span></h2><ul class="legend">${keys}</ul></div>
<div id="plot" role="slider" tabindex="0" aria-label="The ${noun} whose figures are shown" aria-valuemin="1" aria-valuemax="${columns.length}" aria-valuenow="${columns.length}">
<svg aria-hidden="true" height="${HEIGHT}">${targets}${linePanel(lineTitle, placed)}${barPanel(barTitle, placed)}${labels(placed)}</svg>
</div>
<div class="readout"><button id="earlier" aria-label="Earlier ${noun}">‹</button><p id="readout" role="status">${columns.at(-1)?.text}</p><button id="later" aria-label="Later ${noun}">›</button></div>
</section>`;
}
