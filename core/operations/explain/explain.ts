import type { Context } from '../../engine/context.ts';
import { inspect } from '../../engine/sweep.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import { isProjectName } from '../../model/kubernetes.ts';
import type { Finding, Problem, Report } from '../../model/report.ts';
import type { Scope } from '../../model/request.ts';
import { type Attempt, type FullSweep, History, type Removal } from './history.ts';
import { type Located, type Looking, locate } from './locate.ts';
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
  /** The objects that were asked about, each with what the conventions make of it. */
  readonly located?: readonly Located[];
  /** Those of them that no sweep judges. */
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

function findingsAbout(
  query: Query,
  all: readonly Finding[],
  located: readonly Located[],
  { conventions }: Context,
): Finding[] {
  if (query.about === 'project') return [...all];
  if (query.about === 'namespace') return all.filter(({ namespace }) => names(query.name, namespace));
  const claims = conventions
    .flatMap(({ hostnames }) => hostnames?.claims ?? [])
    .map(({ kind, namespace }) => ({ kind: kind.kind, namespace, name: query.name }));
  const smallestUnits = [...(query.about === 'object' ? [query] : claims), ...located].flatMap((sought) => {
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

function unstrippedOf({ objects }: Finding, { policy, clusters }: Context): string[] {
  const isStripped = matcher(policy.finalizers.strip);
  // A namespace's own finalizer only waits for its contents.
  const holding = objects.flatMap(({ kind, finalizers = [] }) => (kind === 'Namespace' ? [] : finalizers));
  return [...new Set(holding)].filter(
    (finalizer) => !clusters.propagation.ownsFinalizer(finalizer) && !isStripped(finalizer),
  );
}

/** Says what became of something, or will. It writes nothing, and answers from the store even if the hub is down. */
export async function explain(query: Query, context: Looking): Promise<Explanation> {
  const troubles: Problem[] = [];
  const history = new History(context, (message) => troubles.push({ cause: 'store', message }));
  const orNothing = <T>(cause: Problem['cause'], read: Promise<T>) =>
    read.catch((error: unknown) => {
      if (error instanceof UsageError) throw error;
      troubles.push({ cause, message: messageOf(error) });
      return undefined;
    });

  const [located = [], removals = []] = await Promise.all([
    orNothing('hub', locate(query, context)),
    orNothing('store', history.removals(query)),
  ]);
  const report = await inspect(scopeOf(query, [...located, ...removals], context), context);
  const present = report.findings.filter(({ action }) => action !== 'removed');
  const unfinished = present.filter(
    ({ key, verdict }) => verdict === 'stranded' && removals.some((each) => each.key === key),
  );
  const findings = [...new Set([...findingsAbout(query, present, located, context), ...unfinished])];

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
  const existing = located.filter(({ isPresent }) => isPresent);
  const wasJudged = report.errors.length === 0;
  return {
    query,
    findings: await Promise.all(findings.map(withAttempt)),
    removals: removals.filter((removal) => !wasSpared(removal, present)),
    located: existing,
    unjudged: wasJudged && findings.length === 0 ? existing : [],
    lastFullSweep: isComing ? await orNothing('store', history.lastFullSweep()) : undefined,
    members: report.members,
    halts: isComing ? report.halts : [],
    paused: report.paused,
    errors: report.outcome === 'failed' ? report.errors : [...report.errors.filter(isRelevant), ...troubles],
  };
}
