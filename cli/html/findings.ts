import { type Fate, type Finding, HUB, type Report } from '../../core/index.ts';
import {
  cautionsOf,
  doubtsOf,
  isWork,
  lossesOf,
  mostUrgentFirst,
  nameOf,
  notesOn,
  type ReportedObject,
  statusOf,
} from '../render/finding.ts';
import { meaningOf, projectName, sourceOf, type Words, wordsOf, wordsOfFinding } from '../render/words.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { span, utc } from '../terminal/time.ts';
import { embeddedJson, html, type Markup } from './markup.ts';
import { FATE_NAMES, type Term, termsIn } from './terms.ts';

const HOSTNAMES_IN_VIEW = 3;
const serverName = (name: string, { cluster }: Words) => (name === HUB && cluster !== 'hub' ? 'the cluster' : name);
const joined = (names: readonly string[]) => [...new Set(names)].join(', ');

function factsOf(finding: Finding, { startedAt }: Report): string[] {
  const { verdict, convention, rule, createdAt, firstSeen, dueAt, approval, begunBy, servedBy, hostnames } = finding;
  const status = statusOf(finding);
  const age = createdAt && Date.parse(startedAt) - Date.parse(createdAt);
  const facts = [
    `Verdict: ${verdict}.`,
    convention && `Convention: ${convention}.`,
    rule && `Rule: ${rule}.`,
    createdAt && `Created at ${utc(createdAt)}${age && age >= 1000 ? `, ${span(age)} before this run` : ''}.`,
    firstSeen && `First found stranded at ${utc(firstSeen)}.`,
    dueAt && status === 'waiting' && `Due at ${utc(dueAt)}.`,
    approval && `Approved by ${approval.by} at ${utc(approval.at)}${approval.reason ? ` (${approval.reason})` : ''}.`,
    begunBy && `Run ${begunBy} began its removal.`,
    (status === 'needs-approval' || status === 'lost') && `It stays so until "approve --unit ${finding.key}".`,
    hostnames?.length && `Hostnames: ${joined(hostnames)}.`,
    servedBy?.length && `Still served by ${servedBy.map(({ member }) => member).join(', ')}.`,
  ];
  return facts.filter((fact) => typeof fact === 'string');
}

/** A line for each fate of an object's copies. A wrong deletion has none, and nor have some old reports. */
function fatesOf(copies: readonly ReportedObject[], words: Words): string {
  const placeOf = (copy: ReportedObject) => (isWork(copy) ? `hub/${copy.namespace}` : serverName(copy.cluster, words));
  const lead = (fate: Fate | undefined) => (fate ? FATE_NAMES[fate] : 'seen');
  const order = (copy: ReportedObject) => (copy.cluster === HUB ? '' : '~') + placeOf(copy);
  const sorted = copies.toSorted((a, b) => (order(a) < order(b) ? -1 : 1));
  return [...Map.groupBy(sorted, ({ fate }) => fate)]
    .map(([fate, same]) => `${lead(fate)} on ${joined(same.map(placeOf))}`)
    .join('\n');
}

/** One row for an object and all its copies. */
function objectRows(objects: readonly ReportedObject[], words: Words): string[][] {
  const byName = [...Map.groupBy(objects, ({ kind, name }) => `${kind}/${name}`)].sort(([a], [b]) => (a < b ? -1 : 1));
  return byName.map(([, same]) => [
    same[0]?.kind ?? '',
    same[0]?.name ?? '',
    fatesOf(same, words),
    joined(same.flatMap(({ finalizers = [], fate }) => (fate === 'deleted' ? [] : finalizers))),
  ]);
}

/** What the page's script shows of a finding, all of it text. */
function rowOf(finding: Finding, report: Report) {
  const isCarrier = (object: ReportedObject) => object.kind === 'Namespace' || isWork(object);
  const words = wordsOf(report);
  const objects = objectRows(
    finding.objects.filter((object) => !isCarrier(object)),
    words,
  );
  return {
    // A unit that is being recovered may have a stranded namesake.
    id: finding.recovery ? `${finding.key}:recovery` : finding.key,
    project: projectName(finding.project ?? '', wordsOfFinding(finding)),
    group: finding.project === null ? '' : sourceOf(finding),
    status: statusOf(finding),
    name: nameOf(finding),
    serves: listed(
      (finding.hostnames ?? []).filter((name) => name !== nameOf(finding)),
      HOSTNAMES_IN_VIEW,
    ),
    why: [meaningOf(finding), ...(finding.action === 'held' ? finding.notes.slice(0, 1) : [])].join(' '),
    doubts: doubtsOf(finding).map(({ message }) => message),
    tags: [
      ...(finding.wasRemoved ? ['closing'] : []),
      ...(['new', 'approved', 'silenced'] as const).filter((tag) => finding[tag]),
      ...(finding.irreversible?.length ? ['irreversible'] : []),
    ],
    reason: finding.reason,
    size: finding.objects.length > 0 ? count(objects.length, 'object') : '',
    notes: [factsOf(finding, report).join(' '), ...cautionsOf(finding), ...notesOn(finding), ...lossesOf(finding)],
    evidence: finding.evidence.map(({ at, server, request, answer, detail }) => [
      at.slice(11, 19),
      serverName(server, words),
      request,
      detail ? `${answer}: ${detail}` : answer,
    ]),
    objects,
    carriers: objectRows(finding.objects.filter(isCarrier), words),
  };
}

type FindingRow = ReturnType<typeof rowOf>;

/** The terms of the rows, and of the headings that the script gives them. Names from a cluster are no terms. */
function termsOf(rows: readonly FindingRow[]): Term[] {
  const texts = rows.flatMap(({ status, reason, why, doubts, tags, notes, objects, carriers, evidence }) => [
    ...[status, reason, why, ...tags, ...notes],
    doubts.length > 0 ? 'doubt' : '',
    ...[...objects, ...carriers].map(([, , fates, finalizers]) => `${fates} ${finalizers && 'finalizer'}`),
    ...carriers.map(([kind]) => kind),
    ...evidence.map(([, server]) => `evidence ${server}`),
  ]);
  return termsIn(['finding', ...new Set(texts)].join(' '));
}

/** Projects and sources come in the order of their most urgent finding. */
export function findingsSection(report: Report): { readonly section: Markup; readonly terms: Term[] } {
  const sorted = mostUrgentFirst(report.findings);
  const rows = [...Map.groupBy(sorted, sourceOf).values()].flat().map((each) => rowOf(each, report));
  const { isDatum, source } = wordsOf(report);
  const prefix = isDatum ? 'project' : 'source';
  const filters = [...Map.groupBy(sorted, statusOf)].map(
    ([status, { length }]) =>
      html`<button class="badge ${status}" value="${status}" aria-pressed="false">${status} <span>${numeral(length)}</span></button>`,
  );
  const none = report.outcome === 'failed' ? 'The run failed before it had any findings.' : 'No findings.';
  const section =
    rows.length === 0
      ? html`<section class="card"><p class="empty">${none}</p></section>`
      : html`<section class="card">
<div class="bar-above"><h2>Findings <span class="quiet" id="tally" role="status"></span></h2></div>
<div id="filters">${filters}</div>
<input id="search" type="search" aria-label="Search the findings" placeholder="A name, a hostname, a URL, or ${prefix}:NAME" autocomplete="off" autocapitalize="off" spellcheck="false">
<p id="filtered" hidden><span></span><button id="clear">Clear filters</button></p>
<noscript><p class="empty">The findings need JavaScript. "edge-sweeper report -o json" has them too.</p></noscript>
<div id="findings" data-prefix="${prefix}:" data-none="No ${source}"></div>
<button id="more" hidden></button>
<script type="application/json" id="rows">${embeddedJson(rows)}</script>
</section>`;
  return { section, terms: termsOf(rows) };
}
