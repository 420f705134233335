// The steps of `sweep`, each cut into numbered items that workers can do apart.

import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { observeLast, sortSurvey } from '../../engine/observe/survey.ts';
import { type Order, plan } from '../../engine/plan/plan.ts';
import { judgingEnds, listTenants, openJudge } from '../../engine/prove/judge.ts';
import { type Judgement, joinJudgements } from '../../engine/prove/judgement.ts';
import { backendsIn, listBackends } from '../../engine/remove/backends.ts';
import { remove } from '../../engine/remove/remove.ts';
import type { Run } from '../../engine/run.ts';
import { BATCHES_AT_ONCE, batchesOf, completeJudgement } from '../../engine/steps.ts';
import { sum } from '../../model/collections.ts';
import { dealOrders } from './orders.ts';
import { PARTS_AT_ONCE, partReader } from './parts.ts';
import type { Step } from './task.ts';
import { type Width, workersFor } from './width.ts';
import type { Sorted, StepResults, Workspace } from './workspace.ts';

/** Each worker that removes lists every cluster again, and listing this many objects takes as long as removing one. */
const LISTED_PER_REMOVED = 50;

export interface Job {
  readonly workspace: Workspace;
  readonly width: Width;
}

interface Definition<Result> {
  /** The items of each worker. There are none if an earlier step gave no result. */
  assign(job: Job): Promise<number[][]>;
  /** Reads what its items have in common, and gives the way to do one. */
  begin(job: Job, run: Run): Promise<(item: number) => Promise<Result>>;
  /** How many of its items a worker does at once. */
  readonly atOnce?: number;
}

export const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

function dealOut(items: readonly number[], workers: number): number[][] {
  return [...Map.groupBy(items, (_, index) => index % workers).values()];
}

/** The hub's parts and the members' are dealt out apart, since each has its own width. */
async function assignParts({ workspace, width }: Job): Promise<number[][]> {
  const { parts } = await workspace.require('outline');
  const { hub = [], members = [] } = Object.groupBy(parts.keys(), (item) => (parts[item]?.kinds ? 'hub' : 'members'));
  const ofHub = dealOut(hub, workersFor(hub.length, width.hub));
  const ofMembers = dealOut(members, workersFor(members.length, width.members));
  return upTo(Math.max(ofHub.length, ofMembers.length)).map((worker) =>
    [ofHub[worker] ?? [], ofMembers[worker] ?? []].flat(),
  );
}

export async function isDone(step: Step, job: Job): Promise<boolean> {
  const items = (await DEFINITIONS[step].assign(job)).flat();
  return (await job.workspace.undone(step, items)).length === 0;
}

async function sort({ workspace, width }: Job, run: Run): Promise<Sorted> {
  const outline = await workspace.require('outline');
  const last = await observeLast(outline, run);
  const parts = await pMap(outline.parts.keys(), (item) => workspace.require(`read/${item}`), { concurrency: 4 });
  const { inventory, shards } = await sortSurvey(outline, [...parts, last], run);
  const batches = batchesOf(shards, Math.ceil(shards.length / workersFor(shards.length, width.judge)));
  const id = randomUUID();
  const judgeUntil = judgingEnds(run);
  await workspace.write(`sorted/${id}/inventory`, inventory);
  await pMap(batches, (batch, item) => workspace.write(`sorted/${id}/batch/${item}`, batch), { concurrency: 8 });
  await workspace.write(`sorted/${id}/tenants`, await listTenants(shards.length, judgeUntil, run));
  const { coverage, totals } = inventory;
  return { id, coverage, totals, judgeUntil, batches: batches.map((batch) => batch.map(({ tenant }) => tenant)) };
}

/** The tenants of a batch that has no result are undecided. They are never taken to have nothing. */
export async function judgementIn(workspace: Workspace, { batches }: Sorted): Promise<Judgement> {
  const read = async (undecided: readonly string[], item: number) =>
    (await workspace.read(`judge/${item}`)) ?? { undecided };
  return joinJudgements(await pMap(batches, read, { concurrency: 8 }));
}

async function planAll({ workspace, width }: Job, run: Run): Promise<StepResults['plan']> {
  const sorted = await workspace.require('sort/0');
  const inventory = await workspace.require(`sorted/${sorted.id}/inventory`);
  const judgement = await completeJudgement(await judgementIn(workspace, sorted), inventory, run);
  const planned = await plan(inventory, judgement, run);
  const units = width.remove > 1 ? planned.orders.map(({ unit }) => unit) : [];
  const backends = await listBackends(units, run);
  return { ...planned, servesOthers: units.some((unit) => backendsIn(unit, backends).length > 0) };
}

export const REMOVING = ['remove', 'removeShared'] as const;

type Removing = (typeof REMOVING)[number];

async function ordersByWorker(step: Removing, { workspace, width }: Job): Promise<(readonly Order[])[]> {
  const [planned, sorted] = await Promise.all([workspace.read('plan/0'), workspace.read('sort/0')]);
  if (!sorted || !planned?.orders.length) return [];
  const { orders, servesOthers } = planned;
  const objects = sum(orders.map(({ unit }) => unit.objects.length));
  const worthwhile = Math.floor((objects * LISTED_PER_REMOVED) / (sorted.totals.objects + 1));
  const workers = servesOthers ? 1 : workersFor(orders.length, Math.min(width.remove, worthwhile));
  return dealOrders(orders, workers)[REMOVING.indexOf(step)] ?? [];
}

const removing = (step: Removing): Definition<StepResults[Removing]> => ({
  assign: async (job) => (await ordersByWorker(step, job)).map((_, item) => [item]),
  begin: async (job, run) => async (item) => {
    const [orders, { coverage }] = await Promise.all([ordersByWorker(step, job), job.workspace.require('sort/0')]);
    await job.workspace.noteAttempt(step, item);
    return remove(orders[item] ?? [], coverage, run);
  },
});

export const DEFINITIONS: { readonly [Name in Step]: Definition<StepResults[Name]> } = {
  read: {
    atOnce: PARTS_AT_ONCE,
    assign: assignParts,
    begin: async ({ workspace }, run) => partReader(await workspace.require('outline'), run),
  },
  sort: {
    assign: async (job) => ((await isDone('read', job)) ? [[0]] : []),
    begin: async (job, run) => () => sort(job, run),
  },
  judge: {
    atOnce: BATCHES_AT_ONCE,
    async assign({ workspace, width }) {
      const { batches = [] } = (await workspace.read('sort/0')) ?? {};
      return dealOut(upTo(batches.length), workersFor(batches.flat().length, width.judge));
    },
    async begin({ workspace }, run) {
      const { id, coverage, batches, judgeUntil: until } = await workspace.require('sort/0');
      const tenantLists = await workspace.require(`sorted/${id}/tenants`);
      const judge = openJudge({ coverage, total: batches.flat().length, until, tenantLists }, run);
      return async (item) => judge(await workspace.require(`sorted/${id}/batch/${item}`));
    },
  },
  plan: {
    assign: async ({ workspace }) => ((await workspace.read('sort/0')) ? [[0]] : []),
    begin: async (job, run) => () => planAll(job, run),
  },
  remove: removing('remove'),
  removeShared: removing('removeShared'),
};
