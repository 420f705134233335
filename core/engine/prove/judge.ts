import pLimit from 'p-limit';
import { unique } from '../../model/collections.ts';
import type { Problem } from '../../model/report.ts';
import { inScope } from '../../model/request.ts';
import type { Coverage } from '../coverage.ts';
import { Inventories } from '../doubts/inventories.ts';
import { type PackedShard, unpackShard } from '../observe/shards.ts';
import { abortAt, type Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { findConsequences } from './consequences.ts';
import { doubtAbout } from './find.ts';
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

/** When judging that starts now must end. */
export const judgingEnds = ({ deadline, clock }: Run): number | undefined =>
  deadline === undefined ? undefined : clock.now() + (deadline - clock.now()) * TIME_SHARE;

const judgingSignal = (until: number | undefined, { signal, clock }: Run): AbortSignal =>
  until === undefined ? signal : AbortSignal.any([signal, abortAt(until, clock)]);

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
export async function listTenants(count: number, until: number | undefined, run: Run): Promise<TenantLists> {
  return (await readTenants(count, run, UpstreamReader.open(run, judgingSignal(until, run)))).lists;
}

/** Most tenants have nothing but live roots to show, and their verdicts take far less room as one. */
function compact(shards: readonly ShardVerdicts[]): ShardVerdicts[] {
  const isPlain = ({ tenant, live, liveTenants, totals, witnessed, ...rest }: ShardVerdicts) =>
    Object.values(rest).every((part) => Object.keys(part).length === 0);
  const plain = shards.filter(isPlain);
  const totals: ShardVerdicts['totals'] = {};
  for (const [share, count] of plain.flatMap((shard) => Object.entries(shard.totals)))
    totals[share] = (totals[share] ?? 0) + count;
  const [live, witnessed] = [plain.flatMap(({ live }) => live), unique(plain.flatMap(({ witnessed }) => witnessed))];
  const liveTenants = plain.flatMap((shard) => shard.liveTenants);
  return [
    ...plain.slice(0, 1).map((first) => ({ ...first, live, liveTenants, totals, witnessed })),
    ...shards.filter((shard) => !isPlain(shard)),
  ];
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

/** Judges one batch. It reads the sources, and writes nothing. */
export type Judge = (shards: readonly PackedShard[]) => Promise<Judgement>;

/** Its batches share what was listed at the servers' roots. */
export async function openJudge(
  { coverage, total, until, tenantLists, keepLive = false }: JudgeOptions,
  run: Run,
): Promise<Judge> {
  const signal = judgingSignal(until, run);
  const reader = UpstreamReader.open(run, signal, { lists: true });
  const { problems } = await readTenants(total, run, reader, tenantLists);
  const context = { ...run, coverage, keepLive, inventories: new Inventories(run, signal) };
  const inTurn = pLimit(CONCURRENCY);
  let done = 0;
  const judgeOne = async (shard: PackedShard) => {
    if (signal.aborted) return [];
    const verdicts = await judgeShard(unpackShard(shard), reader.fork(), context);
    // Reads that were given up say nothing about upstream.
    if (signal.aborted) return [];
    run.onProgress?.({ step: 'judge', done: ++done, total });
    const units = verdicts.units.filter(({ tenant, namespace, sources }) =>
      inScope(run.request, tenant ?? shard.tenant, namespace, sources?.parts),
    );
    return [{ ...verdicts, units }];
  };
  return async (shards) => {
    const judged = (await Promise.all(shards.map((shard) => inTurn(judgeOne, shard)))).flat();
    const decided = new Set(judged.map(({ tenant }) => tenant));
    const undecided = shards.map(({ tenant }) => tenant).filter((tenant) => !decided.has(tenant));
    return { shards: compact(judged), undecided, problems: signal.aborted ? [] : problems };
  };
}

/** Adds what each stranded unit's removal would take. It lists whole kinds, so it is done once for all batches. */
export async function withConsequences(judgement: Judgement, run: Run): Promise<Judgement> {
  const units = judgement.shards.flatMap((shard) => shard.units);
  const consequences = await findConsequences(units, run, run.signal);
  const noted = (unit: Unit) => (consequences.has(unit) ? { ...unit, ...consequences.get(unit) } : unit);
  return { ...judgement, shards: judgement.shards.map((shard) => ({ ...shard, units: shard.units.map(noted) })) };
}
