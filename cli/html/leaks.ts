import type { Leaks } from '../../core/index.ts';
import {
  hasFigures,
  leakSteps,
  leakTables,
  periodOf,
  runsSentence,
  summaryOf,
  type Table,
  wordsOfLeaks,
} from '../render/leaks.ts';
import type { Viewer } from '../render/steps.ts';
import { count, numeral, printableData } from '../terminal/text.ts';
import { documentOf, nextSection, notice } from './document.ts';
import { html, type Markup } from './markup.ts';
import { plotSection } from './plot.ts';
import { PLOT_SCRIPT } from './plot-script.ts';
import { termsIn, termsSection } from './terms.ts';

const TONES = { improving: 'complete', steady: '', worsening: 'failed' };

function header(leaks: Leaks): Markup {
  const { totals, notes, damaged } = leaks;
  const { trend } = totals;
  const tones = { found: 'due', removed: 'removed', cleared: '', left: 'stranded' };
  const tiles = (['found', 'removed', 'cleared', 'left'] as const).map(
    (name) => html`<div class="${tones[name]}"><b>${numeral(totals[name])}</b> ${name}</div>`,
  );
  return html`<header>
<p class="quiet"><b>edge-sweeper</b> leaks from ${periodOf(leaks)}</p>
<h1>${hasFigures(leaks) ? `Found ${count(totals.found, 'leftover')}` : 'No run says what leaked'}${trend ? html` <span class="badge ${TONES[trend.direction]}">${trend.direction}</span>` : ''}</h1>
<p class="quiet">${runsSentence(leaks)}</p>
<p class="summary">${summaryOf(leaks).join(' ')}</p>
${damaged.map((message) => notice('failed', 'Left out', message))}
${notes.map((note) => notice('', 'Note', note))}
${hasFigures(leaks) && html`<div class="tiles">${tiles}</div>`}
</header>`;
}

function plot({ days }: Leaks): Markup {
  if (days.length < 2) return html``;
  return plotSection({
    title: count(days.length, 'day'),
    lineTitle: 'Left at the end of each day',
    barTitle: 'Found',
    noun: 'day',
    legend: { broken: 'No full sweep' },
    columns: days.map(({ date, runs, found, removed, cleared, left }) => ({
      label: date,
      text: `${date}, ${count(runs, 'run')}\n${numeral(found)} found, ${numeral(removed)} removed, ${numeral(cleared)} cleared${left === null ? '' : `, ${numeral(left)} left`}`,
      line: left ?? undefined,
      bar: found,
      style: { broken: left === null },
    })),
  });
}

function tableSection({ title, cells: [headings = [], ...rows] }: Table): Markup {
  const cellsOf = (row: readonly string[]) =>
    row.map((cell, index) => html`<td data-label="${headings[index]}">${cell}</td>`);
  return html`<section class="card"><div class="bar-above"><h2>${title}</h2></div><div class="figures"><table>
<tr>${headings.map((heading) => html`<th>${heading}</th>`)}</tr>${rows.map((row) => html`<tr>${cellsOf(row)}</tr>`)}
</table></div></section>`;
}

/** The page of a period. */
export function renderLeaksHtml(leaks: Leaks, reader: Viewer): string {
  const shown = printableData(leaks);
  const tables = leakTables(shown).map(tableSection);
  const sections = [header(shown), plot(shown), ...tables, nextSection(leakSteps(shown, reader), reader.now)];
  const terms = termsSection(termsIn(sections.map(({ text }) => text).join(' '), 'period'), wordsOfLeaks(shown));
  return documentOf(`edge-sweeper leaks from ${periodOf(shown)}`, [...sections, terms], [PLOT_SCRIPT]);
}
