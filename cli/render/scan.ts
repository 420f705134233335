import { type Finding, lacksWitness, type Report, type ScanReport, unique } from '../../core/index.ts';
import { columns, firstOf, indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, dim, good, plain } from '../terminal/style.ts';
import { count, listed, numeral } from '../terminal/text.ts';
import { ageOf, doubtsOf, nameOf, objectsOf } from './finding.ts';
import { type NextStep, nextSection } from './steps.ts';
import { type Columns, table } from './table.ts';
import { meaningOf, sourceOf, systemOf, wordsOfFinding } from './words.ts';

const MOST_NOTES = 4;
const MOST_UNJUDGED = 10;

type ScanGroup = 'left behind' | 'dropped' | 'left on purpose' | 'not judged';

const HEADINGS: Record<ScanGroup, string> = {
  'left behind': 'Left behind: the source is gone',
  dropped: 'Dropped: the source exists, and no longer wants these',
  'left on purpose': 'Left on purpose: marked to be kept',
  'not judged': 'Not judged',
};

/** For the CSV and the page. No sweep follows a scan, so what one would do with a unit is left out. */
export function asScanned(report: Report): Report {
  const findings = report.findings.map(({ new: _new, dueAt: _dueAt, ...finding }): Finding => {
    const isUnproven = finding.verdict === 'stranded' && lacksWitness(report, finding);
    const action = finding.action === 'held' && !isUnproven ? 'held' : 'none';
    return { ...finding, verdict: isUnproven ? 'unknown' : finding.verdict, action, firstSeen: null };
  });
  return { ...report, findings };
}

/** A namespace that is terminating is on its way out, or else is among the stuck ones. */
export const leftIn = ({ findings }: Report): Finding[] =>
  findings.filter(({ objects }) => !objects.some(({ kind, fate }) => kind === 'Namespace' && fate === 'terminating'));

function groupsOf(report: Report): Partial<Record<ScanGroup, Finding[]>> {
  return Object.groupBy(leftIn(report), (finding): ScanGroup => {
    if (finding.verdict !== 'stranded' || lacksWitness(report, finding)) return 'not judged';
    return finding.leftOnPurpose ? 'left on purpose' : finding.reason === 'dropped' ? 'dropped' : 'left behind';
  });
}

function rowName(finding: Finding): string {
  if (finding.project === null) return `unknown (${systemOf(finding.convention ?? 'datum')})`;
  return wordsOfFinding(finding).isDatum ? `project ${finding.project}` : sourceOf(finding);
}

const bySource = (findings: readonly Finding[]) =>
  [...Map.groupBy(findings, rowName)].sort(([a], [b]) => a.localeCompare(b, 'en'));

/** Such as `2 ConfigMap, 1 Deployment`. Kinds keep the singular, as kubectl and manifests write them. */
function kindsText(counts: Iterable<readonly [kind: string, objects: number]>): string {
  const sorted = [...counts].sort(([a, many], [b, more]) => more - many || a.localeCompare(b, 'en'));
  return listed(sorted.map(([kind, objects]) => `${numeral(objects)} ${kind}`)) || '-';
}

const distinctObjects = (findings: readonly Finding[]) =>
  objectsOf({ objects: findings.flatMap(({ objects }) => objects) });

/** What must be read before anything of one source is removed. */
function notesOf(group: ScanGroup, findings: readonly Finding[]): string[] {
  const doubts = findings.flatMap((finding) =>
    doubtsOf(finding).map(({ cause, message, object }) => {
      // A user of one namespace would get one of these for each object and each kind.
      if (cause === 'unreadable' && !object)
        return 'Doubt: Something that could not be read may use these, or list them.';
      return cause === 'no-witness' ? `Doubt: ${message}` : `Doubt about ${nameOf(finding)}: ${message}`;
    }),
  );
  const notes = findings.flatMap((finding) => {
    if (finding.leftOnPurpose) return finding.notes.slice(0, 1);
    if (finding.action === 'held') return `${nameOf(finding)} stays: ${finding.notes[0]}`;
    if (finding.verdict !== 'stranded') return finding.notes[0] ?? meaningOf(finding);
    return group !== 'not judged' && wordsOfFinding(finding).isDatum ? meaningOf(finding) : [];
  });
  const shown = (all: readonly string[], noun: string, style = plain) =>
    firstOf(unique(all), MOST_NOTES, noun, (line) => [line]).flatMap((line) =>
      wrap(line, '    ').map((each) => style(each.slice(2))),
    );
  const names = group === 'dropped' ? [listed(findings.map(nameOf), MOST_NOTES)] : [];
  return [...shown([...names, ...notes], 'note', dim), ...shown(doubts, 'doubt', caution)];
}

function tableOf(group: ScanGroup, findings: readonly Finding[], now: number): string[] {
  const sources = bySource(findings);
  const shown = group === 'not judged' ? sources.slice(0, MOST_UNJUDGED) : sources;
  const columns: Columns<(typeof sources)[number]> = {
    SOURCE: ([source]) => source,
    NAMESPACE: ([, own]) => listed(unique(own.map(({ namespace }) => namespace)).filter(Boolean), 2) || '-',
    AGE: ([, own]) => ageOf({ createdAt: own.flatMap(({ createdAt }) => createdAt ?? []).sort()[0] }, now),
    OBJECTS: ([, own]) =>
      kindsText([...Map.groupBy(distinctObjects(own), ({ kind }) => kind)].map(([kind, same]) => [kind, same.length])),
  };
  const rest = sources.length > shown.length ? [`and ${count(sources.length - shown.length, 'more source')}`] : [];
  return indented([...table(shown, columns, { under: ([, own]) => notesOf(group, own) }), ...rest]);
}

const section = (heading: string, lines: readonly string[]) => (lines.length > 0 ? [bold(heading), ...lines] : []);

function namespaceLines({ scan }: ScanReport, now: number): string[] {
  const lines = table(scan.namespaces, {
    NAMESPACE: ({ name }) => name,
    STATE: ({ terminatingSince: createdAt }) =>
      createdAt ? `terminating for ${ageOf({ createdAt }, now)}` : 'gone, with objects left',
    OBJECTS: ({ objects }) => kindsText(Object.entries(objects)),
  });
  return section('Stuck or vanished namespaces', indented(lines));
}

/** An error about one source is in that source's row. */
export const unjudgedOf = ({ errors, halts }: Report): string[] =>
  unique([...errors.filter(({ project }) => !project), ...halts].map(({ message }) => message));

const problemLines = (report: Report) => unjudgedOf(report).flatMap((message) => wrap(message, '  '));

function heading({ scan, errors }: ScanReport): string[] {
  const where = [scan.namespace && `namespace ${scan.namespace}`, scan.context && `context ${scan.context}`];
  const systems = scan.systems.map(({ convention, marked, sources, needs }) => {
    const found = sources.map((each) => `${count(each.count, each.kind)} in ${listed(each.namespaces, 3)}`);
    const elsewhere = needs === 'upstream' ? ['its sources are on another cluster'] : [];
    return [systemOf(convention), [count(marked, 'marked object'), ...found, ...elsewhere].join('; ')];
  });
  const none =
    scan.objects === 0 && errors.length > 0
      ? 'Nothing could be read.'
      : 'Nothing here has the marks of Argo CD, Flux, Helm, HyperShift, Karmada, kcp or Datum.';
  return [
    ...wrap(`Scanned ${count(scan.objects, 'object')} in ${where.filter(Boolean).join(' of ') || 'the cluster'}.`),
    ...(systems.length > 0 || scan.trials ? indented(columns(systems)) : wrap(none, '  ')),
  ];
}

function trialLines({ convention, verdicts }: NonNullable<ScanReport['scan']['trials']>[number]): string[] {
  const matched = verdicts.reduce((all, { objects }) => all + objects, 0);
  const rows = (['live', 'stranded', 'unattributed', 'unknown'] as const).flatMap((verdict) => {
    const tally = verdicts.find((each) => each.verdict === verdict);
    if (!tally) return verdict === 'unknown' ? [] : [`  0 ${verdict}`];
    return [`  ${numeral(tally.objects)} ${verdict}, such as ${tally.example}`, dim(`    ${tally.because}`)];
  });
  return [bold(`The convention ${convention} matches ${count(matched, 'object')}`), ...(matched > 0 ? rows : [])];
}

/** What a scan found, in one sentence without its full stop. */
export function scanHeadline(report: Report): string {
  const groups = groupsOf(report);
  const counts = (['left behind', 'dropped', 'left on purpose'] as const).flatMap((group) => {
    const objects = distinctObjects(groups[group] ?? []).length;
    return objects > 0 ? `${count(objects, 'object')} ${group}` : [];
  });
  const stuck = report.scan?.namespaces.length;
  const found = [...counts, ...(stuck ? [count(stuck, 'stuck or vanished namespace')] : [])];
  if (found.length > 0) return `Found ${found.join(', ')}`;
  return isPartial(report) ? 'Found no leftovers among what was judged' : 'Nothing was left behind';
}

const isPartial = (report: Report) => report.outcome !== 'complete' || groupsOf(report)['not judged'] !== undefined;

function conclusion(report: ScanReport): string[] {
  const said = `${scanHeadline(report)}.`;
  if (isPartial(report)) return wrap(`${said} ${bad('Not everything was judged.')} A scan changes nothing.`);
  const isClean = leftIn(report).length + report.scan.namespaces.length === 0;
  return isClean ? [good(said)] : wrap(`${said} A scan changes nothing.`);
}

export function renderScan(report: ScanReport, step: NextStep, now: number): string[] {
  const groups = groupsOf(report);
  const listing = (group: ScanGroup, more: readonly string[] = []) =>
    section(HEADINGS[group], [...more, ...tableOf(group, groups[group] ?? [], now)]);
  return paragraphs(
    heading(report),
    ...(report.scan.trials ?? []).map(trialLines),
    listing('left behind'),
    listing('dropped'),
    listing('left on purpose'),
    namespaceLines(report, now),
    listing('not judged', problemLines(report)),
    conclusion(report),
    nextSection([step]),
  );
}

/** A scan without its findings, to go beside a file that has them. */
export function renderScanVerdict(report: ScanReport, step: NextStep, now: number): string[] {
  const unjudged = section(HEADINGS['not judged'], problemLines(report));
  return paragraphs(heading(report), namespaceLines(report, now), unjudged, conclusion(report), nextSection([step]));
}
