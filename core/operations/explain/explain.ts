import pMap from 'p-map';
import { warnOfClock } from '../../engine/clock-check.ts';
import type { Context } from '../../engine/context.ts';
import { ALL_MEMBERS, type Gap } from '../../engine/coverage.ts';
import { settled } from '../../engine/doubts/lists.ts';
import { problemOfGap, silencer } from '../../engine/report/problems.ts';
import { inspect } from '../../engine/sweep.ts';
import type { Unit } from '../../engine/unit.ts';
import { cached, unique, uniqueBy } from '../../model/collections.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import { isProjectName } from '../../model/kubernetes.ts';
import { HUB, isNamespace, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { Finding, Problem, Report } from '../../model/report.ts';
import { isFull, type Scope } from '../../model/request.ts';
import { type Attempt, type FullSweep, History, type PastRemoval, type Rescue } from './history.ts';
import { Hostname } from './hostname.ts';
import { type Located, Locator, locatedOf, type Whereabouts } from './locate.ts';
import { hasNamedSources, meaningsOf, names, namesKind, namesProject, type Query, type SourceQuery } from './query.ts';
import { type ExplainedRemoval, stateOf, wasCarriedOut, wasSpared } from './removal.ts';
import { type Looking, Search } from './search.ts';
import { copiesOf, type ExplainedSource, SourceFinder } from './source.ts';

/** Upstream is asked again about so many of the latest removals. */
const MOST_RECHECKED = 20;

export interface Explained extends Finding {
  readonly lastAttempt?: Attempt | undefined;
  /** Those of its `blockingFinalizers` that already hold something that is terminating. */
  readonly unstripped?: readonly string[];
  /** What is being deleted of it, or the namespace around it, although it is not stranded. */
  readonly terminating?: readonly Located[] | undefined;
}

export interface Explanation extends Pick<Report, 'conventions' | 'members' | 'halts' | 'paused' | 'errors'> {
  readonly query: Query;
  /** Whether a sweep removed it, or any of it. `begun` if one saved it, and is not known to have finished. */
  readonly removed: 'yes' | 'begun' | 'no' | 'unknown';
  /** Whether a cluster has it now. It is `no` only if nothing is `unsearched`. */
  readonly present: 'yes' | 'no' | 'unknown';
  /** The clusters that have it. */
  readonly foundOn: readonly string[];
  /** The clusters that were asked, and what could not be read of them, even if it is silenced. */
  readonly searched: readonly string[];
  readonly unsearched: readonly Pick<Gap, 'cluster' | 'group' | 'kind'>[];
  /** For how many milliseconds a removal is remembered. Undefined if the store has no run at all. */
  readonly retention?: number | undefined;
  /** The units that it is in now, judged afresh. */
  readonly findings: readonly Explained[];
  readonly removals: readonly ExplainedRemoval[];
  readonly rescues: readonly Rescue[];
  /** The objects that were asked about, each with what the conventions make of it. */
  readonly located: readonly Located[];
  /** Those of them that no sweep judges. */
  readonly unjudged: readonly Located[];
  /** What upstream has under its names, if it has no copy or was asked about by them. */
  readonly source?: ExplainedSource | undefined;
  readonly lastFullSweep?: FullSweep | undefined;
}

/** What is known before anything is judged. */
interface Clues extends Whereabouts {
  readonly query: Query;
  readonly past: readonly PastRemoval[];
  readonly rescues: readonly Rescue[];
}

/** A plan of the projects that the clues lead to. */
interface Judged {
  readonly report: Report;
  readonly units: readonly Unit[];
  /** Its findings, but for the removals that it found finished. */
  readonly standing: readonly Finding[];
  readonly objects: readonly ObjectMeta[];
  /** Its errors, but for those of members that were not asked about. */
  readonly problems: readonly Problem[];
}

const isSameGap = ({ cluster = HUB, group }: Pick<Problem, 'cluster' | 'group'>, gap: Pick<Gap, 'cluster' | 'group'>) =>
  cluster === gap.cluster && group === gap.group;

/** The projects to judge or, for something that does not say whose it is, the whole hub. */
function scopeOf({ query, located, homes, past }: Clues, { policy, conventions }: Context): Scope {
  // No label finds the objects of an Application or a release, so the whole cluster is read in any case.
  if (conventions.some(hasNamedSources)) return {};
  if (query.about === 'project') return { projects: [query.name] };
  if (located.some(({ project }) => project === undefined)) return {};
  if (query.about === 'source') return { projects: [query.project] };
  const named = unique([...located, ...homes, ...past].flatMap(({ project }) => project ?? []));
  // A project's name may have dots too.
  if (query.about === 'hostname' && named.length === 0) named.push(query.name);
  const projects = named.filter(isProjectName).filter(matcher(policy.projects.include));
  return projects.length > 0 ? { projects } : {};
}

/** A live namespace has its trees' objects too, and says less of them than they do. */
function unitsOf(located: readonly Located[], all: readonly Finding[]): Finding[] {
  const uids = new Set(located.map(({ uid }) => uid));
  const pairs = all.flatMap((finding) => finding.objects.flatMap(({ uid }) => (uids.has(uid) ? { uid, finding } : [])));
  return [...Map.groupBy(pairs, ({ uid }) => uid).values()].flatMap((same) => {
    const trees = same.filter(({ finding }) => finding.unit !== 'namespace');
    return (trees.length > 0 ? trees : same).map(({ finding }) => finding);
  });
}

/** The units that a query names as a whole, whatever is in sight of them. */
function unitsNamed(query: Query, all: readonly Finding[], copies: readonly Located[], isScoped: boolean): Finding[] {
  if (query.about === 'object' || (query.about === 'source' && query.name !== undefined)) return [];
  if (query.about === 'source') return all.filter(({ key }) => copies.some(({ namespace }) => namespace === key));
  if (query.about === 'namespace') return all.filter(({ namespace }) => names(query.name, namespace));
  return all.filter(({ project }) => (query.about === 'project' && isScoped) || namesProject(query, project));
}

const unstrippedOf = ({ blockingFinalizers = [], objects }: Finding) =>
  blockingFinalizers.filter((name) => objects.some(({ finalizers }) => finalizers?.includes(name)));

/** One question, with all that it has read. */
class Inquiry {
  readonly #context: Looking;
  readonly #search: Search;
  readonly #locator: Locator;
  readonly #history: History;
  readonly #sources: SourceFinder;
  readonly #only: string | undefined;
  readonly #storeProblems: Problem[] = [];
  readonly #plans = new Map<string, ReturnType<typeof inspect>>();

  constructor(search: Search, only: string | undefined, context: Looking) {
    this.#context = context;
    this.#search = search;
    this.#only = only;
    this.#locator = new Locator(search, context);
    this.#history = new History(context, (message) => this.#storeProblems.push({ cause: 'store', message }));
    this.#sources = new SourceFinder(context);
  }

  async answer(asked: Query): Promise<Explanation> {
    const clues = await this.#cluesTo(asked);
    const { query, past, rescues } = clues;
    this.#checkCluster(clues);
    const judged = await this.#judge(clues);
    const { report, standing } = judged;
    const { located, foundOn, findings } = await this.#present(clues, judged);
    const source = await this.#sourceOf(clues, judged, foundOn);
    const { unsearched, sawAll, isUnjudged } = this.#coverage(query, judged);
    const seen = [...clues.located, ...located, ...standing.flatMap(({ objects }) => objects)];
    const removals = await this.#removals(past, standing, seen, sawAll);
    const isComing = findings.some(({ action }) => action === 'due' || action === 'waiting');
    const lastFullSweep = isComing ? await this.#stored(this.#history.lastFullSweep()) : undefined;
    const hasRuns = removals.length > 0 || (await this.#stored(this.#history.hasRuns()));
    return {
      query,
      removed: this.#removed(removals),
      present: foundOn.length > 0 ? 'yes' : unsearched.length > 0 ? 'unknown' : 'no',
      foundOn,
      searched: this.#search.clusters.filter((cluster) => this.#isHere({ cluster })),
      unsearched,
      retention: hasRuns ? this.#context.policy.backup.retention : undefined,
      findings,
      removals,
      rescues,
      located,
      unjudged: located.filter(isUnjudged),
      source,
      lastFullSweep,
      conventions: report.conventions,
      members: report.members,
      halts: isComing ? report.halts : [],
      paused: report.paused,
      errors: this.#errors(judged, findings, source),
    };
  }

  async #judge(clues: Clues): Promise<Judged> {
    const scope = scopeOf(clues, this.#context);
    const { report, units } = await cached(this.#plans, JSON.stringify(scope), () => inspect(scope, this.#context));
    const objects = units.flatMap((unit) => [...unit.objects, ...unit.dependents]);
    return {
      report,
      units,
      standing: report.findings.filter(({ action }) => action !== 'removed'),
      objects: uniqueBy(objects, ({ uid }) => uid),
      problems: report.errors.filter(({ cluster }) => !cluster || this.#isSearched(cluster)),
    };
  }

  /** What the clusters have of it now, and the units that this is in. */
  async #present({ query, past, homes, located: found }: Clues, { report, standing, objects }: Judged) {
    const copies = query.about === 'source' ? await this.#copiesOf(query, objects) : [];
    const named = unitsNamed(query, standing, copies, !isFull(report.scope)).filter((finding) =>
      this.#isAbout(finding),
    );
    const marked = query.about === 'project' && named.length === 0 ? await this.#locator.marked(query.name) : [];
    // For an object's customer name, all that was found so far is its namespace.
    const direct = query.about === 'source' && query.name !== undefined ? [] : found;
    const located = uniqueBy([...copies, ...direct, ...marked], ({ uid }) => uid).filter((each) => this.#isHere(each));
    const seen = [...located, ...named.flatMap((finding) => finding.objects).filter((each) => this.#isHere(each))];

    const going = objects.filter((each) => isTerminating(each) && this.#isHere(each));
    const isGoingHome = ({ key }: Finding) =>
      homes.some(({ name }) => name === key) && going.some((each) => isNamespace(each) && each.name === key);
    const isUnfinished = ({ key, verdict }: Finding) => verdict === 'stranded' && past.some((each) => each.key === key);
    const related = standing.filter((each) => isUnfinished(each) || isGoingHome(each));
    const about = unique([...named, ...unitsOf(located, standing), ...related]);
    const findings = await Promise.all(about.map((finding) => this.#explained(finding, going)));
    return { located, foundOn: unique(seen.map(({ cluster }) => cluster)), findings };
  }

  /** How far an absence can be believed. */
  #coverage({ about }: Query, { report, problems, objects }: Judged) {
    const blind = problems.filter(({ cause }) => !['upstream', 'removal', 'store'].includes(cause));
    const wasJudged = report.outcome !== 'failed' && blind.every(({ cluster }) => cluster !== undefined);
    // Only a sweep's survey finds the units of a project, or what is left stored in a namespace that is gone.
    const restsOnSurvey = about !== 'hostname' && about !== 'object';
    const ofSurvey = wasJudged ? blind : [{ cluster: HUB, group: undefined }];
    const own = this.#search.gaps.map(({ cluster, group, kind }) => ({ cluster, group, kind }));
    const others = (restsOnSurvey ? ofSurvey : [])
      .filter((problem) => !own.some((gap) => isSameGap(problem, gap)))
      .map(({ cluster = HUB, group }) => ({ cluster, group }));
    const unsearched = uniqueBy([...own, ...others]);
    const uids = new Set(objects.map(({ uid }) => uid));
    const isUnjudged = ({ uid, cluster }: Located) =>
      wasJudged && !uids.has(uid) && !blind.some((problem) => problem.cluster === cluster || problem.cluster === HUB);
    return { unsearched, sawAll: wasJudged && blind.length + unsearched.length === 0, isUnjudged };
  }

  #errors({ problems }: Judged, findings: readonly Finding[], source: ExplainedSource | undefined): Problem[] {
    const isSilenced = silencer(this.#context.policy.silence, this.#context.clock.now());
    const ofSurvey = problems.filter(({ project }) => !project || findings.some((each) => each.project === project));
    const ofSearch = this.#search.gaps
      .filter((gap) => !problems.some((problem) => isSameGap(problem, gap)))
      .map((gap) => ({ ...problemOfGap(gap), message: gap.message, silenced: isSilenced(gap) || undefined }));
    const doubts = source?.state === 'unknown' ? source.notes : [];
    const ofUpstream = doubts.map((message): Problem => ({ cause: 'upstream', message }));
    return uniqueBy([...ofUpstream, ...ofSurvey, ...ofSearch, ...this.#storeProblems], ({ message }) => message);
  }

  #isHere({ cluster }: { readonly cluster: string }): boolean {
    return cluster === (this.#only ?? cluster);
  }

  #isSearched(cluster: string): boolean {
    return this.#isHere({ cluster }) || cluster === HUB || (cluster === ALL_MEMBERS && this.#only !== HUB);
  }

  #isAbout({ objects, servedBy = [] }: Finding): boolean {
    const clusters = [...objects.map(({ cluster }) => cluster), ...servedBy.map(({ member }) => member)];
    return this.#only === undefined || clusters.includes(this.#only);
  }

  #stored<T>(read: Promise<T>): Promise<T | undefined> {
    return read.catch((error: unknown) => void this.#storeProblems.push({ cause: 'store', message: messageOf(error) }));
  }

  async #cluesTo(query: Query): Promise<Clues> {
    const hostname = query.about === 'hostname' ? new Hostname(query.name, this.#context.conventions) : undefined;
    // Before the backups are read, since a removed record's name may be relative to a zone that is still there.
    const found = hostname ? await this.#locator.hostname(hostname) : await this.#locate(query);
    const [past = [], rescues = []] = await Promise.all([
      this.#stored(this.#history.removals(query, hostname)),
      this.#stored(this.#history.rescues(query, hostname)),
    ]);
    if (query.about !== 'object') return { query, ...found, past, rescues };
    const { orSource, ...object } = query;
    const clues = { query: object, ...found, past, rescues };
    if (!orSource || found.isServed || past.length + rescues.length > 0) return clues;
    const other = await this.#cluesTo({ ...orSource, cluster: query.cluster });
    const isHubDown = this.#search.gaps.some(({ cluster, group }) => cluster === HUB && group === undefined);
    return isHubDown && other.past.length === 0 ? clues : other;
  }

  async #locate(query: Query): Promise<Whereabouts> {
    if (query.about === 'object') return this.#locator.object(query);
    if (query.about === 'namespace') return this.#locator.namespace(query.name);
    const home = query.about === 'source' ? await this.#sources.homeOf(query) : undefined;
    if (home === undefined) return { located: [], homes: [] };
    return { ...(await this.#locator.namespace(home)), homes: [{ name: home, project: undefined }] };
  }

  /** A member that has left may still be in the backups, and nothing can say what it has now. */
  #checkCluster({ past }: Clues): void {
    const { clusters, gaps } = this.#search;
    const cluster = this.#only;
    if (cluster === undefined || clusters.includes(cluster) || gaps.some((gap) => gap.cluster === ALL_MEMBERS)) return;
    const message = this.#context.clusters.members
      ? `There is no member ${cluster}. Without "@${cluster}", every member is searched.`
      : `${cluster} cannot be searched, since the hub lists no members, or the config turns them off.`;
    if (past.length === 0) throw new UsageError(message);
    this.#search.knownGaps.push({ cluster, message });
  }

  async #copiesOf(query: SourceQuery, objects: readonly ObjectMeta[]): Promise<Located[]> {
    const copies = copiesOf(query, objects, this.#context.conventions, await this.#sources.homeOf(query));
    if (copies.length > 0 || query.name === undefined) return copies.map(({ meta }) => locatedOf(meta, query.project));
    const judged = new Set(objects.map(({ uid }) => uid));
    const isNamed = ({ kind, name }: Located) =>
      name === query.name && namesKind(query.kind ?? kind, { group: '', kind });
    return (await this.#locator.marked(query.project)).filter((each) => isNamed(each) && !judged.has(each.uid));
  }

  /** Upstream is asked by name only where no verdict on a copy tells what it has. */
  async #sourceOf({ query, homes, past }: Clues, { units, objects }: Judged, foundOn: readonly string[]) {
    if (query.about === 'source') {
      const known = [...units.flatMap(({ sources }) => sources?.chains ?? []), ...past.flatMap(({ chains }) => chains)];
      const source = await this.#sources.lookUp(query, known);
      if (source?.state !== 'present') return source;
      const home = await this.#sources.homeOf(query);
      const lacksMirror = (kind: string) =>
        !copiesOf({ ...query, kind }, objects, this.#context.conventions, home).some(
          ({ meta, isMirror }) =>
            isMirror && meta.namespace === (query.name && home) && meta.cluster === (this.#only ?? HUB),
        );
      return { ...source, unmirrored: source.kinds.filter(lacksMirror) };
    }
    if (foundOn.length > 0) return undefined;
    const { tenant, names: [namespace] = [] } = units.find(({ key }) => key === homes[0]?.name)?.sources ?? {};
    const asked =
      query.about === 'project'
        ? { project: query.name }
        : query.about === 'object' && tenant && namespace && { ...query, project: tenant, namespace };
    const source = asked ? await this.#sources.lookUp(asked) : undefined;
    // Most kinds on the hub are no copies of a kind upstream, so only a find says something of an object.
    if (source?.state !== 'present') return query.about === 'project' ? source : undefined;
    return { ...source, unmirrored: source.kinds };
  }

  async #explained(finding: Finding, going: readonly ObjectMeta[]): Promise<Explained> {
    if (finding.verdict === 'stranded') {
      const lastAttempt = await this.#stored(this.#history.lastAttempt(finding));
      return { ...finding, lastAttempt, unstripped: unstrippedOf(finding) };
    }
    // What is in a tree is told of with that tree.
    const uids = new Set(finding.unit === 'namespace' ? [] : finding.objects.map(({ uid }) => uid));
    const own = going.filter((each) => uids.has(each.uid) || (isNamespace(each) && each.name === finding.namespace));
    const terminating = own.map((each) => locatedOf(each, finding.project ?? undefined));
    return { ...finding, terminating: terminating.length > 0 ? terminating : undefined };
  }

  #removals(
    past: readonly PastRemoval[],
    standing: readonly Finding[],
    present: Parameters<typeof stateOf>[1],
    sawAll: boolean,
  ): Promise<ExplainedRemoval[]> {
    const withPresent = async (each: PastRemoval, index: number): Promise<ExplainedRemoval> => {
      const { chains, ...removal } = each;
      const asked = chains.length > 0 && index < MOST_RECHECKED ? await this.#sources.follow(chains) : undefined;
      const now = asked && { verdict: asked.verdict, reason: asked.reason, evidence: [...asked.evidence] };
      return { ...removal, state: stateOf(each, present, sawAll), now };
    };
    const real = past.filter((each) => !wasSpared(each, standing));
    return pMap(real, withPresent, { concurrency: 8 });
  }

  #removed(removals: readonly ExplainedRemoval[]): Explanation['removed'] {
    if (removals.some(wasCarriedOut)) return 'yes';
    if (removals.length > 0) return 'begun';
    return this.#storeProblems.length > 0 ? 'unknown' : 'no';
  }
}

/** True if something of that name is there, or was removed. */
export const isAnswered = ({ findings, removals, rescues, located }: Explanation): boolean =>
  findings.length + removals.length + rescues.length + located.length > 0;

/** Says what became of something, or will. It writes nothing, and answers from the store even if the hub is down. */
export async function explain(query: Query, given: Looking): Promise<Explanation> {
  // If the hub is down, the plan below says so, and the store may still have an answer.
  const context = await settled(given).catch(() => given);
  await warnOfClock(context);
  const inquiry = new Inquiry(await Search.open(context, query.cluster), query.cluster, context);
  const [likeliest = query, other] = meaningsOf(query, context.conventions);
  const first = await inquiry.answer(likeliest);
  const second = other && !isAnswered(first) ? await inquiry.answer(other) : undefined;
  return second && (isAnswered(second) || second.source?.state === 'present') ? second : first;
}
