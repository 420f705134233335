import pMap, { pMapSkip } from 'p-map';
import type { Problem } from '../../model/report.ts';
import { inScope } from '../../model/request.ts';
import type { Coverage } from '../coverage.ts';
import type { Run } from '../run.ts';
import type { Shard } from '../survey/survey.ts';
import type { Unit } from '../unit.ts';
import { doubtAbout } from './find.ts';
import { findIrreversible } from './irreversible.ts';
import { judgeShard, type ShardVerdicts } from './shard.ts';
import { type Listed, UpstreamReader } from './upstream-reader.ts';

const CONCURRENCY = 32;

/** Up to this many tenants are asked for one by one; for more, one list of them all is less work. */
const FEW = 10;

/** The part of the time left that judging may take. The rest is for removing, so that every run makes progress. */
const TIME_SHARE = 2 / 3;

/** The verdicts on some shards. Those of several batches are joined by `joinJudgements`. */
export interface Judgement {
  readonly shards: readonly ShardVerdicts[];
  /** The tenants that there was no time for, in order. */
  readonly undecided: readonly string[];
  readonly problems: readonly Problem[];
}

export function joinJudgements(judgements: readonly Judgement[]): Judgement {
  return {
    shards: judgements.flatMap(({ shards }) => shards),
    undecided: judgements.flatMap(({ undecided }) => undecided),
    problems: judgements.flatMap(({ problems }) => problems),
  };
}

function judgingSignal({ signal, deadline, clock }: Run): AbortSignal {
  if (deadline === undefined) return signal;
  return AbortSignal.any([signal, AbortSignal.timeout(Math.max(0, Math.floor((deadline - clock.now()) * TIME_SHARE)))]);
}

/** By convention: the list of its tenants, as plain data. */
export type TenantLists = Record<string, Listed>;

async function readTenants(count: number, run: Run, reader: UpstreamReader, given: TenantLists = {}) {
  const lists: TenantLists = {};
  const problems: Problem[] = [];
  for (const { name, tenants } of run.conventions) {
    const resource = tenants && (await reader.resolve(tenants));
    if (!tenants || !resource || 'evidence' in resource) continue;
    lists[name] = await reader.list(tenants, resource, { sample: count > FEW ? undefined : 1, given: given[name] });
    const doubt = doubtAbout(lists[name], tenants);
    if (doubt?.state === 'unknown') problems.push({ cause: 'upstream', message: doubt.why });
  }
  return { lists, problems };
}

/** Lists what judging `count` tenants needs, once for all its batches. */
export async function listTenants(count: number, run: Run): Promise<TenantLists> {
  return (await readTenants(count, run, UpstreamReader.open(run, judgingSignal(run)))).lists;
}

export interface JudgeOptions {
  /** Also returns the plainly live units. */
  readonly keepLive?: boolean;
  /** From `listTenants`. Each need hold only the tenants of these shards, and one more. */
  readonly tenantLists?: TenantLists | undefined;
}

/** Reads the sources, and writes nothing. */
export async function judge(
  shards: readonly Shard[],
  coverage: Coverage,
  run: Run,
  { keepLive = false, tenantLists }: JudgeOptions = {},
): Promise<Judgement> {
  const signal = judgingSignal(run);
  const reader = UpstreamReader.open(run, signal, { lists: true });
  const { problems } = await readTenants(shards.length, run, reader, tenantLists);
  const context = { ...run, coverage, keepLive };
  let done = 0;
  const judgeOne = async (shard: Shard) => {
    if (signal.aborted) return pMapSkip;
    const verdicts = await judgeShard(shard, reader.fork(), context);
    // Reads that were given up say nothing about upstream.
    if (signal.aborted) return pMapSkip;
    run.onProgress?.({ step: 'judge', done: ++done, total: shards.length });
    const units = verdicts.units.filter(({ tenant, namespace, sources }) =>
      inScope(run.request, tenant ?? shard.tenant, namespace, sources?.parts),
    );
    return { ...verdicts, units };
  };
  const judged = await pMap(shards, judgeOne, { concurrency: CONCURRENCY });

  const decided = new Set(judged.map(({ tenant }) => tenant));
  const undecided = shards.map(({ tenant }) => tenant).filter((tenant) => !decided.has(tenant));
  const result = { undecided, problems: signal.aborted ? [] : problems };
  const irreversible = await findIrreversible(
    judged.flatMap(({ units }) => units),
    run,
    signal,
  );
  const withLosses = (unit: Unit) =>
    irreversible.has(unit) ? { ...unit, irreversible: irreversible.get(unit) } : unit;
  return { ...result, shards: judged.map((shard) => ({ ...shard, units: shard.units.map(withLosses) })) };
}
