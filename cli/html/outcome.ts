import { isFull, ownCountsOf, type Report, sum } from '../../core/index.ts';
import { mostUrgentFirst, statusOf, totalsByStatus } from '../render/finding.ts';
import {
  approvalNotices,
  errorNotices,
  haltNotices,
  omissionNotices,
  type RunNotice,
  wrongDeletionNotices,
} from '../render/notices.ts';
import { deletionsOf, readSentences, scopeOf } from '../render/report.ts';
import { scanHeadline, unjudgedOf } from '../render/scan.ts';
import { wordsOf } from '../render/words.ts';
import { count, numeral } from '../terminal/text.ts';
import { span, utc } from '../terminal/time.ts';
import { notice } from './document.ts';
import { html, Markup } from './markup.ts';

const ERRORS_IN_VIEW = 5;
const MOST_ERRORS = 200;

/** Whether it judged no unit at all, as after a mistyped project. That is no all-clear. */
const sawNothing = ({ totals, findings, outcome, scan }: Report) =>
  !scan && outcome === 'complete' && totals.live === 0 && totals.namespaces === 0 && findings.length === 0;

export function headline(report: Report): string {
  const { outcome, mode, totals, halts, findings, scope, scan } = report;
  const wrong = findings.filter(({ recovery }) => recovery).length;
  if (wrong > 0) return `Wrongly deleted: ${count(wrong, 'unit')}`;
  if (outcome === 'failed') return 'The run could not go on';
  if (scan) return scanHeadline(report);
  const own = ownCountsOf(report);
  const stranded = count(own.stranded, 'stranded unit');
  if (sawNothing(report)) {
    return isFull(scope)
      ? `No copy was found on the ${wordsOf(report).cluster}`
      : `Nothing was found for ${scopeOf(report)}`;
  }
  if (own.stranded === 0) {
    const isAllJudged = outcome === 'complete' && totals.unknown === 0;
    return isAllJudged ? 'Nothing is stranded' : 'Nothing is proven stranded';
  }
  const { removing, due } = totalsByStatus(report);
  const unfinished = removing - findings.filter((each) => each.wasRemoved && statusOf(each) === 'removing').length;
  const more = (text: string) => (unfinished > 0 ? `, ${numeral(unfinished)} ${text}` : '');
  if (mode === 'apply') return `Removed ${numeral(own.removed)} of ${stranded}${more('more being removed')}`;
  const plan = `Found ${stranded}, ${numeral(due)} due${more('partly removed by an earlier run')}`;
  return halts.length > 0 ? `${plan}; applying would halt` : plan;
}

/** Each counts the findings that it links to. */
function tiles({ findings, totals, outcome }: Report): Markup {
  const listed = [...Map.groupBy(mostUrgentFirst(findings), statusOf)].map(
    ([status, { length }]) =>
      html`<a class="${status}" href="#status=${status}"><b>${numeral(length)}</b> ${status}</a>`,
  );
  const live = totals.live - findings.filter(({ verdict }) => verdict === 'live').length;
  // Zeros would read as a clean hub.
  const unlisted = live > 0 && outcome !== 'failed' && html`<div><b>${numeral(live)}</b> live, not listed</div>`;
  return html`${(unlisted || listed.length > 0) && html`<div class="tiles">${listed}${unlisted}</div>`}`;
}

/** How this run differed from a plain one. */
function scopeNotices(report: Report): Markup[] {
  const { scope, totals, outcome, closing } = report;
  const named = scope.projects?.length ?? 0;
  const isPartlyEmpty =
    wordsOf(report).isDatum && outcome === 'complete' && totals.projects > 0 && totals.projects < named;
  return [
    outcome === 'failed' &&
      notice(report.touched === 0 || report.mode === 'plan' ? '' : 'failed', 'Deletions', deletionsOf(report)),
    scope.now && notice('due', '--now', 'The grace was skipped.'),
    scope.force && notice('due', '--force', "Every finalizer but Karmada's could be stripped at once."),
    scope.plan && notice('', '--plan', `Only what run ${scope.plan} found stranded could go.`),
    closing &&
      notice(
        '',
        'Closing',
        `An earlier run removed ${count(closing, 'more unit')}. Kubernetes was still closing the namespace of each.`,
      ),
    isPartlyEmpty &&
      notice(
        'empty-scope',
        'Check the names',
        `Only ${numeral(totals.projects)} of the ${named} projects has anything on a cluster.`,
      ),
  ].filter((each) => each instanceof Markup);
}

function scanNotices(report: Report): Markup {
  const stuck = report.scan?.namespaces.map(({ name, state, objects }) => {
    const left = count(sum(Object.values(objects)), 'object');
    return state === 'stuck'
      ? notice('due', 'Stuck', `Namespace ${name} cannot finish terminating, and holds ${left}.`)
      : notice('due', 'Vanished', `Namespace ${name} is gone, and still holds ${left}.`);
  });
  return html`${stuck}${unjudgedOf(report).map((text) => notice('failed', 'Not judged', text))}`;
}

const shown = (all: readonly RunNotice[]) => all.map((each) => notice(...each));

function notices(report: Report): Markup {
  const { paused, findings } = report;
  const errors = errorNotices(report.errors);
  const [folded, unlisted] = [errors.length - ERRORS_IN_VIEW, errors.length - MOST_ERRORS];
  return html`${shown(wrongDeletionNotices(report))}
${findings.some(({ pageOwed }) => pageOwed) && notice('failed', 'Nobody was paged', 'No receiver had taken the page when this run ended.')}
${shown(haltNotices(report))}
${paused && notice('paused', 'Paused', `By ${paused.by} at ${utc(paused.at)}: ${paused.reason}`)}
${scopeNotices(report)}
${shown([...omissionNotices(report), ...approvalNotices(findings), ...errors.slice(0, ERRORS_IN_VIEW)])}
${
  folded > 0 &&
  html`<details class="fold"><summary>${count(folded, 'more error')}</summary>${shown(errors.slice(ERRORS_IN_VIEW, MOST_ERRORS))}
${unlisted > 0 && html`<p class="quiet">The JSON report has the other ${numeral(unlisted)}.</p>`}</details>`
}`;
}

/** Such as "Scan of staging", or "Plan 20270115-031500-042a1f3". */
export function nameOfRun({ scan, mode, runId }: Report): string {
  if (scan) return `Scan of ${[scan.context ?? 'the cluster', scan.namespace].filter(Boolean).join('/')}`;
  return `${mode === 'plan' ? 'Plan' : 'Apply'} ${runId}`;
}

export function outcomeSection(report: Report): Markup {
  const { runId, outcome, mode, trigger, startedBy, startedAt, finishedAt, scan } = report;
  const took = span(Date.parse(finishedAt) - Date.parse(startedAt));
  const sweep = `${mode === 'plan' ? 'A plan, which deletes nothing' : 'A run with --apply'}. Scope: ${scopeOf(report)}.`;
  return html`<header>
<p class="quiet"><b>edge-sweeper</b> ${scan ? nameOfRun(report) : html`${mode} <code>${runId}</code>`}</p>
<h1>${headline(report)} <span class="badge ${sawNothing(report) ? 'empty-scope' : outcome}">${outcome}</span></h1>
<p class="quiet">${scan ? 'A scan, which changes nothing.' : sweep}
Started by ${startedBy}${trigger !== startedBy && ` (${trigger})`} at ${utc(startedAt)}; took ${took}.
${outcome !== 'failed' && html`<br>${scan ? `Read ${count(scan.objects, 'object')}.` : readSentences(report)}`}</p>
${scan ? scanNotices(report) : notices(report)}
${tiles(report)}
</header>`;
}
