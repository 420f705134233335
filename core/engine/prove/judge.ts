import pLimit from 'p-limit';
import type { Problem } from '../../model/report.ts';
import { inScope } from '../../model/request.ts';
import type { Coverage } from '../coverage.ts';
import { inventoryChecker } from '../doubts/inventories.ts';
import { type PackedShard, type ShardEntry, unpackShards } from '../observe/shards.ts';
import { abortAt, type Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { doubtAbout } from './find.ts';
import { type Judgement, joinJudgements } from './judgement.ts';
import { judgeShard } from './shard.ts';
import { type Listed, UpstreamReader } from './upstream-reader.ts';

const CONCURRENCY = 32;

/** Up to this many tenants are asked for one by one; for more, one list of them all is less work. */
const FEW = 10;

/** The part of the time left that judging may take. The rest is for removing, so that every run makes progress. */
const TIME_SHARE = 2 / 3;

/** When judging that starts now must end. */
export const judgingEnds = ({ deadline, clock }: Run): number | undefined =>
  deadline === undefined ? undefined : clock.now() + (deadline - clock.now()) * TIME_SHARE;

const judgingSignal = (until: number | undefined, { signal, clock }: Run): AbortSignal =>
  until === undefined ? signal : AbortSignal.any([signal, abortAt(until, clock)]);

/** The lists of the conventions' tenants, as plain data, and why any of them cannot be relied on. */
export interface TenantLists {
  readonly lists: Listed[];
  readonly problems: Problem[];
}

/** Lists what judging `count` tenants needs, once for all its batches. */
export async function listTenants(count: number, until: number | undefined, run: Run): Promise<TenantLists> {
  const reader = UpstreamReader.open(run, judgingSignal(until, run));
  const found: TenantLists = { lists: [], problems: [] };
  for (const tenants of run.conventions.flatMap((convention) => convention.tenants ?? [])) {
    const resource = await reader.resolve(tenants);
    if ('evidence' in resource) continue;
    const listed = await reader.list(tenants, resource, { sample: count > FEW ? undefined : 1 });
    const doubt = doubtAbout(listed, tenants);
    found.lists.push(listed);
    if (doubt?.state === 'unknown') found.problems.push({ cause: 'upstream', message: doubt.why });
  }
  return found;
}

export interface JudgeOptions {
  readonly coverage: Coverage;
  /** How many tenants the run has, in all its batches. */
  readonly total: number;
  readonly until: number | undefined;
  readonly tenantLists: TenantLists;
  /** Also returns the plainly live units. */
  readonly keepLive?: boolean | undefined;
}

/** Gives the way to judge one batch, which reads the sources and writes nothing. Batches share the lists at the roots. */
export function openJudge({ coverage, total, until, tenantLists, keepLive = false }: JudgeOptions, run: Run) {
  const signal = judgingSignal(until, run);
  const reader = UpstreamReader.open(run, signal, { lists: true, known: tenantLists.lists });
  const context = { ...run, coverage, keepLive, checkInventories: inventoryChecker({ ...run, signal }) };
  const inTurn = pLimit(CONCURRENCY);
  let done = 0;
  const judgeOne = async (tenant: string, entries: readonly ShardEntry[] = []): Promise<Partial<Judgement>> => {
    const verdicts = !signal.aborted && (await judgeShard(tenant, entries, reader.fork(), context));
    // Reads that were given up say nothing about upstream.
    if (!verdicts || signal.aborted) return { undecided: [tenant] };
    run.onProgress?.({ step: 'judge', done: ++done, total });
    const isInScope = (unit: Unit) => inScope(run.request, unit.tenant ?? tenant, unit.namespace, unit.sources?.parts);
    return { ...verdicts, units: verdicts.units.filter(isInScope) };
  };
  return async (shards: readonly PackedShard[]): Promise<Judgement> => {
    const entries = unpackShards(signal.aborted ? [] : shards);
    const judged = await inTurn.map(shards, ({ tenant }) => judgeOne(tenant, entries.get(tenant)));
    return { ...joinJudgements(judged), problems: signal.aborted ? [] : tenantLists.problems };
  };
}
