// Joins what the batches of a run gave. A batch that gave nothing is work not done, never work that found nothing.
import pMap from 'p-map';
import {
  type Judgement,
  joinJudgements,
  joinRemovals,
  type Plan,
  type Problem,
  type Removals,
} from '../../core/index.ts';
import { batchesToRemove } from './batches.ts';
import type { Planned, RemoveStep, Surveyed, Workspace } from './workspace.ts';

const READS = { concurrency: 8 };

export function lost(what: string): Problem {
  const message = `The workers did not finish ${what}. The next run does that work again; the function's log says why.`;
  return { cause: 'stopped', message };
}

export async function gatherVerdicts(space: Workspace, { batches }: Surveyed): Promise<Judgement> {
  const read = async (undecided: readonly string[], batch: number) =>
    (await space.read(`result/judge/${batch}`)) ?? { shards: [], undecided, problems: [lost('judging')] };
  return joinJudgements(await pMap(batches, read, READS));
}

export async function gatherRemovals(space: Workspace, plan: Plan, workers: number): Promise<Removals> {
  const batches = batchesToRemove(plan.orders, workers);
  const gather = async (step: RemoveStep) => {
    if (batches[step].length === 0) return [];
    const attempts = await space.attempts(step);
    const read = async (batch: number): Promise<Removals> => {
      const removals = await space.read(`result/${step}/${batch}`);
      if (!removals) return { outcomes: [], gaps: [], problems: [lost('removing')] };
      if (attempts(batch) <= 1) return removals;
      // The other attempt may have deleted what this one found gone, so no share of the limits is given back.
      return { ...removals, outcomes: removals.outcomes.map((outcome) => ({ ...outcome, touched: true })) };
    };
    return pMap(batches[step].keys(), read, READS);
  };
  return joinRemovals([...(await gather('remove')), ...(await gather('remove-shared'))]);
}

export function toPlanned(plan: Plan, problems: readonly Problem[]): Planned {
  const orders = plan.orders.map(({ record, peers, mayWrite }) => ({ id: record.id, peers, mayWrite }));
  return { ...plan, orders, problems: [...plan.problems, ...problems] };
}

export function toPlan(planned: Planned): Plan {
  const decisions = new Map(planned.decisions.map((decision) => [decision.record?.id, decision]));
  const orders = planned.orders.flatMap(({ id, ...order }) => {
    const { unit, record, recover } = decisions.get(id) ?? {};
    return unit && record ? [{ ...order, unit, record, recover }] : [];
  });
  return { ...planned, orders };
}
