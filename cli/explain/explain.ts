import {
  CLAIMS_NAMESPACE,
  type Context,
  type Finding,
  inspect,
  isKarmadaFinalizer,
  isProjectName,
  matcher,
  messageOf,
  type Problem,
  type Report,
  type Scope,
} from '../../core/index.ts';
import { type Attempt, type FullSweep, History, type Removal } from './history.ts';
import { type Located, locate } from './locate.ts';
import { names, type Query } from './query.ts';

export interface Explained extends Finding {
  readonly lastAttempt?: Attempt | undefined;
  /** The finalizers that hold it and that only their controllers, or `--force`, will lift. */
  readonly unstripped?: readonly string[];
}

export interface Explanation extends Pick<Report, 'members' | 'halts' | 'paused' | 'errors'> {
  readonly query: Query;
  /** What is there now, judged afresh. */
  readonly findings: readonly Explained[];
  readonly removals: readonly Removal[];
  /** What was asked about and is on the hub, but that no rule covers. */
  readonly unjudged: readonly Located[];
  readonly lastFullSweep?: FullSweep | undefined;
}

/** The projects to judge or, for something that does not say whose it is, the whole hub. */
function scopeOf(query: Query, clues: readonly (Located | Removal)[], { policy }: Context): Scope {
  if (query.about === 'project') return { projects: [query.name] };
  const named = clues.flatMap(({ project }) => project ?? []);
  const projects = [...new Set(named)].filter(isProjectName).filter(matcher(policy.projects.include));
  return projects.length > 0 ? { projects } : {};
}

function has({ objects }: Finding, sought: Pick<Located, 'kind' | 'namespace' | 'name'>): boolean {
  const { kind, namespace = '', name } = sought;
  return objects.some(
    (object) =>
      object.kind.toLowerCase() === kind.toLowerCase() &&
      names(namespace, object.namespace) &&
      names(name, object.name),
  );
}

function findingsAbout(query: Query, all: readonly Finding[], located: readonly Located[]): Finding[] {
  if (query.about === 'project') return [...all];
  if (query.about === 'namespace') return all.filter(({ namespace }) => names(query.name, namespace));
  const claim = { kind: 'ConfigMap', namespace: CLAIMS_NAMESPACE, name: query.name };
  const smallestUnits = [query.about === 'object' ? query : claim, ...located].flatMap((sought) => {
    const units = all.filter((finding) => has(finding, sought));
    return units.some(({ unit }) => unit !== 'namespace') ? units.filter(({ unit }) => unit !== 'namespace') : units;
  });
  // A project's name may have dots too.
  const ofProject = query.about === 'hostname' ? all.filter(({ project }) => project === query.name) : [];
  return [...new Set([...smallestUnits, ...ofProject])];
}

/** A run that was killed leaves its backups, but no report to say that it deleted nothing. */
function wasSpared({ key, objects }: Removal, present: readonly Finding[]): boolean {
  const unit = present.find((finding) => finding.key === key && finding.verdict !== 'stranded');
  const uids = new Set(unit?.objects.map(({ uid }) => uid));
  return objects.every(({ uid }) => uids.has(uid));
}

function unstrippedOf({ objects }: Finding, { policy }: Context): string[] {
  const isStripped = matcher(policy.finalizers.strip);
  // A namespace's own finalizer only waits for its contents.
  const holding = objects.flatMap(({ kind, finalizers = [] }) => (kind === 'Namespace' ? [] : finalizers));
  return [...new Set(holding)].filter((finalizer) => !isKarmadaFinalizer(finalizer) && !isStripped(finalizer));
}

/** Says what became of something, or will. It writes nothing, and answers from the store even if the hub is down. */
export async function explain(query: Query, context: Context & { readonly signal: AbortSignal }): Promise<Explanation> {
  const troubles: Problem[] = [];
  const history = new History(context.store, context.clock.now(), (message) =>
    troubles.push({ cause: 'store', message }),
  );
  const orNothing = <T>(cause: Problem['cause'], read: Promise<T>) =>
    read.catch((error: unknown) => void troubles.push({ cause, message: messageOf(error) }));

  const [located = [], removals = []] = await Promise.all([
    orNothing('hub', locate(query, context.clusters.hub.until(context.signal))),
    orNothing('store', history.removals(query)),
  ]);
  const report = await inspect(scopeOf(query, [...located, ...removals], context), context);
  const present = report.findings.filter(({ action }) => action !== 'removed');
  const unfinished = present.filter(
    ({ key, verdict }) => verdict === 'stranded' && removals.some((each) => each.key === key),
  );
  const findings = [...new Set([...findingsAbout(query, present, located), ...unfinished])];

  const withAttempt = async (finding: Finding): Promise<Explained> =>
    finding.verdict === 'stranded'
      ? {
          ...finding,
          lastAttempt: await orNothing('store', history.lastAttempt(finding)),
          unstripped: unstrippedOf(finding, context),
        }
      : finding;
  const isComing = findings.some(({ action }) => action === 'due' || action === 'waiting');
  const isRelevant = ({ project }: Problem) => !project || findings.some((finding) => finding.project === project);
  const wasJudged = report.errors.length === 0;
  return {
    query,
    findings: await Promise.all(findings.map(withAttempt)),
    removals: removals.filter((removal) => !wasSpared(removal, present)),
    unjudged: wasJudged && findings.length === 0 ? located.filter(({ isPresent }) => isPresent) : [],
    lastFullSweep: isComing ? await orNothing('store', history.lastFullSweep()) : undefined,
    members: report.members,
    halts: isComing ? report.halts : [],
    paused: report.paused,
    errors: report.outcome === 'failed' ? report.errors : [...report.errors.filter(isRelevant), ...troubles],
  };
}
