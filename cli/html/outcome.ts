import type { Report } from '../../core/index.ts';
import { type Status, totalsByStatus } from '../render/finding.ts';
import { ACTIONS, membersNote, scopeOf, wrongDeletions } from '../render/report.ts';
import { count, numeral } from '../terminal/text.ts';
import { span, utc } from '../terminal/time.ts';
import { html, type Markup } from './markup.ts';

const ERRORS_IN_VIEW = 5;
const MOST_ERRORS = 200;

function headline({ outcome, mode, totals, halts, findings }: Report): string {
  const wrong = findings.filter(({ recovery }) => recovery).length;
  if (wrong > 0) return `Wrongly deleted: ${count(wrong, 'unit')}`;
  const stranded = count(totals.stranded, 'stranded unit');
  if (outcome === 'failed') return 'The run could not go on';
  if (totals.stranded === 0) return outcome === 'complete' ? 'Nothing is stranded' : 'Nothing is proven stranded';
  if (mode === 'apply') return `Removed ${numeral(totals.removed)} of ${stranded}`;
  return `Found ${stranded}, ${numeral(totals.due)} due${halts.length > 0 ? '; applying would halt' : ''}`;
}

function tiles(report: Report): Markup {
  const totals = totalsByStatus(report);
  const always = ['live', 'stranded', report.mode === 'apply' ? 'removed' : 'due'];
  const verdicts = ['live', 'stranded', 'unknown', 'unattributed'] as const;
  const group = (title: string, names: readonly Status[]) =>
    html`<div><h2>${title}</h2><dl>${names
      .filter((name) => totals[name] > 0 || always.includes(name))
      .map((name) => html`<div class="${name}"><dt>${name}</dt><dd>${numeral(totals[name])}</dd></div>`)}</dl></div>`;
  return html`<div class="tiles">${group('Units by verdict', verdicts)}${group('By action', ACTIONS)}</div>`;
}

const notice = (tone: string, label: string, text: string) =>
  html`<p class="notice ${tone}"><b>${label}</b><span>${text}</span></p>`;

function notices(report: Report): Markup {
  const { mode, halts, paused, errors } = report;
  const loudFirst = errors.toSorted((a, b) => Number(a.silenced ?? false) - Number(b.silenced ?? false));
  const distinct = [...Map.groupBy(loudFirst, ({ message }) => message)];
  const lines = distinct.slice(0, MOST_ERRORS).map(([message, same]) => {
    const text = same.length > 1 ? `${message} (${count(same.length, 'time')})` : message;
    return same[0]?.silenced ? notice('held', 'Silenced', text) : notice('failed', 'Error', text);
  });
  const folded = distinct.length - ERRORS_IN_VIEW;
  const unlisted = distinct.length - MOST_ERRORS;
  return html`${wrongDeletions(report).map((text) => notice('failed', 'Wrong deletion', text))}
${halts.map(({ message }) => notice('halted', mode === 'apply' ? 'Halted' : 'Would halt', message))}
${paused && notice('paused', 'Paused', `By ${paused.by} at ${utc(paused.at)}: ${paused.reason}`)}
${lines.slice(0, ERRORS_IN_VIEW)}
${
  folded > 0 &&
  html`<details class="fold"><summary>${count(folded, 'more error')}</summary>${lines.slice(ERRORS_IN_VIEW)}
${unlisted > 0 && html`<p class="quiet">The JSON report has the other ${numeral(unlisted)}.</p>`}</details>`
}`;
}

export function outcomeSection(report: Report): Markup {
  const { runId, outcome, mode, trigger, startedBy, startedAt, finishedAt, totals, members } = report;
  const took = span(Date.parse(finishedAt) - Date.parse(startedAt));
  const read = `${count(totals.projects, 'project')}, ${count(totals.namespaces, 'edge namespace')} and ${count(totals.objects, 'object')}`;
  return html`<header>
<p class="quiet"><b>edge-sweeper</b> run <code>${runId}</code></p>
<h1>${headline(report)} <span class="badge ${outcome}">${outcome}</span></h1>
<p class="quiet">${mode === 'plan' ? 'A plan, which deletes nothing' : 'Applied'}. Scope: ${scopeOf(report)}.
Started by ${startedBy}${trigger !== startedBy && ` (${trigger})`} at ${utc(startedAt)}; took ${took}.
${outcome !== 'failed' && html`<br>Read ${read}. ${membersNote(members)}`}</p>
${notices(report)}
${outcome !== 'failed' && tiles(report)}
</header>`;
}
