import { isFull, ownCountsOf, type Report, sum } from '../../core/index.ts';
import { mostUrgentFirst, statusOf, totalsByStatus } from '../render/finding.ts';
import { approvalsOf, deletionsOf, readSentences, scopeOf, wrongDeletions } from '../render/report.ts';
import { systemOf, wordsOf } from '../render/words.ts';
import { count, numeral } from '../terminal/text.ts';
import { span, utc } from '../terminal/time.ts';
import { notice } from './document.ts';
import { html, Markup } from './markup.ts';

const ERRORS_IN_VIEW = 5;
const MOST_ERRORS = 200;

/** Whether it judged no unit at all, as after a mistyped project. That is no all-clear. */
const sawNothing = ({ totals, findings, outcome }: Report) =>
  outcome === 'complete' && totals.live === 0 && totals.namespaces === 0 && findings.length === 0;

export function headline(report: Report): string {
  const { outcome, mode, totals, halts, findings, scope, scan } = report;
  const wrong = findings.filter(({ recovery }) => recovery).length;
  if (wrong > 0) return `Wrongly deleted: ${count(wrong, 'unit')}`;
  if (outcome === 'failed') return 'The run could not go on';
  const own = ownCountsOf(report);
  const stranded = count(own.stranded, 'stranded unit');
  if (scan?.namespaces.length) return `Found ${stranded} and ${count(scan.namespaces.length, 'stuck namespace')}`;
  if (sawNothing(report)) {
    return isFull(scope)
      ? `No copy was found on the ${wordsOf(report).cluster}`
      : `Nothing was found for ${scopeOf(report)}`;
  }
  if (own.stranded === 0) {
    const isAllJudged = outcome === 'complete' && totals.unknown === 0 && !scan?.systems.some(({ needs }) => needs);
    return isAllJudged ? 'Nothing is stranded' : 'Nothing is proven stranded';
  }
  if (scan) return `Found ${stranded}`;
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
  const { scope, totals, outcome, closing, omittedFindings } = report;
  const named = scope.projects?.length ?? 0;
  const isPartlyEmpty = outcome === 'complete' && !sawNothing(report) && totals.projects > 0 && totals.projects < named;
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
    omittedFindings &&
      notice(
        '',
        'Shortened',
        `This old report no longer lists ${count(omittedFindings, 'finding')} that its run did nothing to.`,
      ),
    isPartlyEmpty &&
      notice(
        'empty-scope',
        'Check the names',
        `Only ${numeral(totals.projects)} of the ${named} ${wordsOf(report).source}s has anything on a cluster.`,
      ),
  ].filter((each) => each instanceof Markup);
}

const NEEDS = { upstream: 'a scan with --upstream', hub: 'a scan of the hub', config: 'a config' };

function scanNotices({ scan }: Report): Markup[] {
  const { namespaces = [], systems = [] } = scan ?? {};
  const stuck = namespaces.map(({ name, state, objects }) => {
    const left = count(sum(Object.values(objects)), 'object');
    return state === 'stuck'
      ? notice('due', 'Stuck', `Namespace ${name} cannot finish terminating, and holds ${left}.`)
      : notice('due', 'Vanished', `Namespace ${name} is gone, and still holds ${left}.`);
  });
  const unjudged = systems.flatMap(({ convention, marked, needs }) =>
    needs
      ? notice(
          'due',
          'Not judged',
          `Judging the ${count(marked, 'object')} of ${systemOf(convention)} takes ${NEEDS[needs]}.`,
        )
      : [],
  );
  return [...stuck, ...unjudged];
}

function notices(report: Report): Markup {
  const { mode, halts, haltsAhead = [], paused, errors } = report;
  const loudFirst = errors.toSorted((a, b) => Number(a.silenced ?? false) - Number(b.silenced ?? false));
  const distinct = [...Map.groupBy(loudFirst, ({ message }) => message)];
  const lines = distinct.slice(0, MOST_ERRORS).map(([message, same]) => {
    const text = same.length > 1 ? `${message} (${count(same.length, 'time')})` : message;
    return same[0]?.silenced ? notice('held', 'Silenced', text) : notice('failed', 'Error', text);
  });
  const folded = distinct.length - ERRORS_IN_VIEW;
  const unlisted = distinct.length - MOST_ERRORS;
  return html`${wrongDeletions(report).map((text) => notice('failed', 'Wrong deletion', text))}
${report.findings.some(({ pageOwed }) => pageOwed) && notice('failed', 'Nobody was paged', 'No receiver had taken the page when this run ended.')}
${halts.map(({ message }) => notice('halted', mode === 'apply' ? 'Halted' : 'Would halt', message))}
${haltsAhead.map(({ message }) => notice('halted', 'Will halt after the grace', message))}
${paused && notice('paused', 'Paused', `By ${paused.by} at ${utc(paused.at)}: ${paused.reason}`)}
${scopeNotices(report)}
${scanNotices(report)}
${approvalsOf(report.findings).map((text) => notice('', 'Approved', text))}
${lines.slice(0, ERRORS_IN_VIEW)}
${
  folded > 0 &&
  html`<details class="fold"><summary>${count(folded, 'more error')}</summary>${lines.slice(ERRORS_IN_VIEW)}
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
${notices(report)}
${tiles(report)}
</header>`;
}
