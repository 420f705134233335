import pMap, { pMapSkip } from 'p-map';
import { PROJECTS } from '../../conventions/datum/milo.ts';
import type { Evidence, Problem } from '../../model/report.ts';
import type { Upstream } from '../context.ts';
import type { Sight } from '../forest.ts';
import { inScope } from '../request.ts';
import type { Run } from '../run.ts';
import type { Holding } from '../survey/survey.ts';
import { Catalog, type Found, Inquiry, type InquiryOptions, listedOf, Source } from './inquiry.ts';
import { judgeProject, type ProjectJudgement } from './project.ts';

const CONCURRENCY = 32;

/** Up to this many projects are asked for one by one; for more, one list of them all is less work. */
const FEW = 10;

/** The part of the time left that judging may take. The rest is for removing, so that every run makes progress. */
const TIME_SHARE = 2 / 3;

/** The verdicts on some holdings. Those of several batches are joined by `joinJudgements`. */
export interface Judgement {
  readonly projects: readonly ProjectJudgement[];
  /** The projects that there was no time for, in order. */
  readonly undecided: readonly string[];
  readonly problems: readonly Problem[];
}

export function joinJudgements(judgements: readonly Judgement[]): Judgement {
  return {
    projects: judgements.flatMap(({ projects }) => projects),
    undecided: judgements.flatMap(({ undecided }) => undecided),
    problems: judgements.flatMap(({ problems }) => problems),
  };
}

export function inquiryOptions({ upstream, clock }: Run, signal: AbortSignal): InquiryOptions {
  const limited: Upstream = { ...upstream, api: upstream.api.until(signal) };
  return { upstream: limited, clock, catalog: new Catalog() };
}

/** Upstream's Projects, as plain data. `found` is undefined if the list failed. */
export interface ProjectList {
  readonly found: readonly Found[] | undefined;
  readonly evidence: Evidence;
}

/** Lists what judging `count` projects needs, once for all its batches. A plain Kubernetes upstream has no such list. */
export async function listProjects(count: number, run: Run): Promise<ProjectList | undefined> {
  if (run.upstream.kind !== 'milo') return undefined;
  const root = new Source(run.upstream.api.until(judgingSignal(run)), '', run.clock);
  const { found, evidence } = await root.list(PROJECTS, count > FEW ? undefined : 1);
  if (found?.size !== 0) return { found: found && [...found.values()], evidence };
  // An upstream with no Project at all is more likely wrong or starting than empty, so it proves nothing.
  const detail = 'upstream: it lists no Project. Check that the config points at the right Milo.';
  return { found: undefined, evidence: { ...evidence, answer: 'unknown', detail } };
}

function judgingSignal({ signal, deadline, clock }: Run): AbortSignal {
  if (deadline === undefined) return signal;
  return AbortSignal.any([signal, AbortSignal.timeout(Math.max(0, Math.floor((deadline - clock.now()) * TIME_SHARE)))]);
}

export interface JudgeOptions {
  /** Also returns the plainly live units. */
  readonly keepLive?: boolean;
  /** From `listProjects`. It need hold only the projects of these holdings. */
  readonly projectList?: ProjectList | undefined;
}

/** Reads upstream, and nothing else. */
export async function judge(
  holdings: readonly Holding[],
  sight: Sight,
  run: Run,
  { keepLive = false, projectList }: JudgeOptions = {},
): Promise<Judgement> {
  const signal = judgingSignal(run);
  const list = projectList ?? (await listProjects(holdings.length, run));
  const listed = list && listedOf(list.found, list.evidence);
  const options = { ...inquiryOptions(run, signal), projects: listed, listOwners: true };
  let done = 0;
  const judgeOne = async (holding: Holding) => {
    if (signal.aborted) return pMapSkip;
    const inquiry = new Inquiry(holding.project, options);
    const judgement = await judgeProject(holding, { inquiry, policy: run.policy, sight, keepLive });
    // Reads that were given up say nothing about upstream.
    if (signal.aborted) return pMapSkip;
    run.onProgress?.({ step: 'judge', done: ++done, total: holdings.length });
    return { ...judgement, units: judgement.units.filter((unit) => inScope(run.request, unit)) };
  };
  const projects = await pMap(holdings, judgeOne, { concurrency: CONCURRENCY });

  const decided = new Set(projects.map(({ project }) => project));
  const undecided = holdings.map(({ project }) => project).filter((project) => !decided.has(project));
  const failure = options.projects?.found || signal.aborted ? undefined : options.projects?.evidence.detail;
  return { projects, undecided, problems: failure ? [{ cause: 'upstream', message: failure }] : [] };
}
