// Each system's own words. Only Datum has projects and edge namespaces, and only Karmada has a hub and members.
import type { Finding, Reason, Summary } from '../../core/index.ts';

/** By convention: what its users call the system, and one of its sources. */
const SYSTEMS: Readonly<Record<string, readonly [system: string, source: string]>> = {
  datum: ['Datum', 'project'],
  karmada: ['Karmada', 'source'],
  argocd: ['Argo CD', 'Application'],
  flux: ['Flux', 'source'],
  helm: ['Helm', 'release'],
  hypershift: ['HyperShift', 'HostedCluster'],
  kcp: ['kcp', 'workspace'],
};

const wordsFor = (convention: string) => (Object.hasOwn(SYSTEMS, convention) ? SYSTEMS[convention] : undefined);

export const systemOf = (convention: string): string => wordsFor(convention)?.[0] ?? convention;

export interface Words {
  /** Whether "project", "edge namespace" and "upstream" mean anything to the reader. */
  readonly isDatum: boolean;
  /** What a report's `project` stands for: project, Application, release or, among several systems, source. */
  readonly source: string;
  /** The cluster that is swept. */
  readonly cluster: 'hub' | 'cluster';
  /** The option that selects the units of one project or source. */
  readonly flag: '--project' | '--source';
}

/** The words for a run. One that does not name its conventions is of an earlier release, and is taken for Datum's. */
export function wordsOf({ conventions = ['datum'] }: Pick<Summary, 'conventions'>): Words {
  const isDatum = conventions.includes('datum');
  const [only = '', ...others] = conventions;
  return {
    isDatum,
    source: isDatum ? 'project' : (others.length === 0 && wordsFor(only)?.[1]) || 'source',
    cluster: isDatum || conventions.includes('karmada') ? 'hub' : 'cluster',
    flag: isDatum ? '--project' : '--source',
  };
}

type Sourced = Pick<Finding, 'convention' | 'project' | 'source'>;

export const wordsOfFinding = ({ convention = 'datum' }: Pick<Finding, 'convention'>): Words =>
  wordsOf({ conventions: [convention] });

/** A `project` as its system writes it: `argocd.shop` is the Application `argocd/shop`. */
export const projectName = (project: string, { isDatum }: Words): string =>
  isDatum ? project : project.replace('.', '/');

/** Whose a unit is: `shop` for a Datum project, or else such as `Application argocd/shop`. */
export function sourceOf(finding: Sourced): string {
  const { project, source } = finding;
  const words = wordsOfFinding(finding);
  if (source && !words.isDatum) return `${source.kind} ${[source.namespace, source.name].filter(Boolean).join('/')}`;
  return project === null ? '-' : projectName(project, words);
}

/** The options that confine a command to these projects or sources. */
export const scopeFlags = (projects: readonly string[] | undefined, words: Words): string[] =>
  (projects ?? []).flatMap((project) => [words.flag, projectName(project, words)]);

export const scopeOfFinding = (finding: Sourced): string[] =>
  scopeFlags(finding.project === null ? [] : [finding.project], wordsOfFinding(finding));

/** What each reason means for Datum's copies. */
export const MEANINGS: Record<Reason, string> = {
  exists: 'Its source exists, or another live source lists it.',
  'upstream-stuck': 'All that keeps it has been terminating upstream for over an hour.',
  'deletion-begun': 'Upstream has it again, but its deletion had begun and must finish.',
  'scaffold-left': 'Upstream has it again, but it was created only to be cleared.',
  'project-gone': 'Its project does not exist upstream.',
  'namespace-gone': 'Its namespace does not exist upstream.',
  'namespace-replaced': "Upstream's namespace of that name is another one, with another UID.",
  'owner-gone': 'The object that it mirrors does not exist upstream.',
  'last-edge-namespace-gone': 'Its project has no edge namespace left.',
  'source-gone': 'What it is a copy of no longer exists.',
  dropped: 'Its source exists, and no longer wants it.',
  'no-proof': 'Upstream gave no proof either way.',
  'no-marks': 'Nothing says whose it is.',
  'invalid-mark': 'Its marks name something that cannot exist.',
  'marks-disagree': 'Its marks disagree on whose it is.',
  'other-upstream': 'Its marks name another upstream.',
};

/** Why a unit has its verdict, in one sentence: "Application argocd/shop no longer exists." */
export function meaningOf(finding: Sourced & Pick<Finding, 'reason'>): string {
  if (wordsOfFinding(finding).isDatum) return MEANINGS[finding.reason];
  const source = finding.source ? sourceOf(finding) : 'Its source';
  const sentences: Partial<Record<Reason, string>> = {
    exists: 'A source that exists still wants it.',
    'upstream-stuck': `${source} has been terminating for over an hour.`,
    'deletion-begun': `${source} exists again, but this deletion had begun and must finish.`,
    'scaffold-left': `${source} exists again, but this namespace was created only to be cleared.`,
    'source-gone': `${source} no longer exists.`,
    dropped: `${source} exists, but no longer wants it.`,
    'no-proof': `${source} could not be read, so it may still exist.`,
    'other-upstream': 'Its marks name a source on another cluster.',
  };
  const sentence = sentences[finding.reason] ?? MEANINGS[finding.reason];
  return sentence.replace(/^release /, 'The release ');
}

/** What a reason means for any unit of a run. */
export const meaningOfReason = (reason: Reason, { isDatum }: Words): string =>
  meaningOf({ reason, project: null, convention: isDatum ? 'datum' : '' });
