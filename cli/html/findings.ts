import type { Finding, Report } from '../../core/index.ts';
import { isWork, lossesOf, mostUrgentFirst, nameOf, notesOn, sizeOf, statusOf } from '../render/finding.ts';
import { count, numeral } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';
import { embeddedJson, html, type Markup } from './markup.ts';

function factsOf(finding: Finding): string[] {
  const { verdict, convention, rule, firstSeen, dueAt, servedBy, key } = finding;
  const status = statusOf(finding);
  const facts = [
    `Verdict: ${verdict}.`,
    convention && `Convention: ${convention}.`,
    rule && `Rule: ${rule}.`,
    firstSeen && `First found stranded at ${utc(firstSeen)}.`,
    dueAt && status === 'waiting' && `Due at ${utc(dueAt)}.`,
    (status === 'needs-approval' || status === 'lost') && `It stays so until "approve --unit ${key}".`,
    servedBy?.length && `Still served by ${servedBy.map(({ member }) => member).join(', ')}.`,
  ];
  return facts.filter((fact) => typeof fact === 'string');
}

/** One row for an object and all its copies. */
function objectsOf({ objects }: Finding): string[][] {
  const copies = Map.groupBy(objects, ({ apiVersion, kind, name }) => `${apiVersion} ${kind} ${name}`).values();
  const joined = (names: readonly string[]) => [...new Set(names)].join(', ');
  return [...copies].map((same) => [
    same[0]?.kind ?? '',
    same[0]?.name ?? '',
    joined(same.map((object) => (isWork(object) ? `hub/${object.namespace}` : object.cluster))),
    joined(same.flatMap(({ finalizers = [] }) => finalizers)),
  ]);
}

/** What the page's script shows of a finding, all of it text. */
function rowOf(finding: Finding) {
  return {
    project: finding.project ?? '',
    status: statusOf(finding),
    name: nameOf(finding),
    tags: [
      ...(['new', 'approved', 'silenced'] as const).filter((tag) => finding[tag]),
      ...(finding.irreversible?.length ? ['irreversible'] : []),
    ],
    reason: finding.reason,
    size: finding.objects.length > 0 ? count(sizeOf(finding), 'object') : '',
    notes: [factsOf(finding).join(' '), ...notesOn(finding), ...lossesOf(finding)],
    evidence: finding.evidence.map(({ at, server, request, answer, detail }) => [
      at.slice(11, 19),
      server,
      request,
      detail ? `${answer}: ${detail}` : answer,
    ]),
    objects: objectsOf(finding),
  };
}

/** Projects come in the order of their most urgent finding. */
export function findingsSection({ findings }: Report): Markup {
  const sorted = mostUrgentFirst(findings);
  if (sorted.length === 0) return html`<section class="card"><p class="empty">No findings.</p></section>`;
  const rows = [...Map.groupBy(sorted, ({ project }) => project).values()].flat().map(rowOf);
  const filters = [...Map.groupBy(sorted, statusOf)].map(
    ([status, { length }]) =>
      html`<button class="badge ${status}" value="${status}" aria-pressed="false">${status} ${numeral(length)}</button>`,
  );
  return html`<section class="card">
<div class="bar-above"><h2>Findings <span class="quiet" id="tally" role="status"></span></h2><div id="filters">${filters}</div></div>
<input id="search" type="search" aria-label="Search the findings" placeholder="Search projects, namespaces, objects, members, evidence" autocomplete="off" spellcheck="false">
<noscript><p class="empty">The findings need JavaScript. "edge-sweeper report -o json" has them too.</p></noscript>
<div id="findings"></div>
<button id="more" hidden></button>
<script type="application/json" id="rows">${embeddedJson(rows)}</script>
</section>`;
}
