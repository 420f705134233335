// A sweep is these steps in order, each a list of tasks. Any task may be killed and done again, or done twice.
import { randomUUID } from 'node:crypto';
import pMap from 'p-map';
import { readLast, readPart } from '../../engine/observe/parts.ts';
import { type Inventory, outlineSurvey, sortSurvey } from '../../engine/observe/survey.ts';
import { type Order, type Plan, plan } from '../../engine/plan/plan.ts';
import { prepare } from '../../engine/prepare.ts';
import {
  type Judge,
  type Judgement,
  joinJudgements,
  judgingEnds,
  listTenants,
  openJudge,
} from '../../engine/prove/judge.ts';
import { backendsIn, listBackends } from '../../engine/remove/backends.ts';
import { joinRemovals } from '../../engine/remove/outcome.ts';
import { phasesOf, remove } from '../../engine/remove/remove.ts';
import type { Results } from '../../engine/report/report.ts';
import type { Run } from '../../engine/run.ts';
import { batchesOf, completeJudgement } from '../../engine/steps.ts';
import { chunk, sum } from '../../model/collections.ts';
import type { Problem } from '../../model/report.ts';
import type { Sorted, StepResults, Workspace } from './workspace.ts';

export const STEPS = ['read', 'read-last', 'sort', 'judge', 'plan', 'remove', 'remove-shared'] as const;

export type Step = (typeof STEPS)[number];

/** How many processes may at once read the hub, read members, judge and remove. */
export type Width = Readonly<Record<'hub' | 'members' | 'judge' | 'remove', number>>;

/** Each process that removes lists every cluster again, and listing this many objects takes as long as removing one. */
const LISTED_PER_REMOVED = 50;

/** One process's part in a run. */
export interface Job {
  readonly run: Run;
  readonly space: Workspace;
  readonly width: Width;
}

type Known = Omit<Job, 'run'>;

interface Definition<Result> {
  /** The numbers of its tasks, in a list for each process that is to do some. */
  lanes(known: Known): Promise<number[][]>;
  /** Reads what its tasks have in common, and gives the way to do one. */
  begin(job: Job): Promise<(task: number) => Promise<Result>>;
  /** How many of its tasks a process does at once. */
  readonly atOnce?: number;
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

/** Starting a process has its cost too, so a little work gets few. */
const processesFor = (work: number, most: number) => Math.max(1, Math.min(most, Math.ceil(Math.sqrt(work))));

function dealOut(tasks: readonly number[], processes: number): number[][] {
  return [...Map.groupBy(tasks, (_, index) => index % processes).values()];
}

const single = async () => [[0]];

async function removalBatches({
  space,
  width,
}: Known): Promise<Record<'remove' | 'remove-shared', (readonly Order[])[]>> {
  const [{ orders, servesOthers }, { totals }] = await Promise.all([space.require('plan/0'), space.require('sort/0')]);
  const objects = sum(orders.map(({ unit }) => unit.objects.length));
  const worthwhile = Math.floor((objects * LISTED_PER_REMOVED) / (totals.objects + 1));
  const processes = servesOthers ? 1 : processesFor(orders.length, Math.min(width.remove, worthwhile));
  if (processes === 1) return { remove: orders.length > 0 ? [orders] : [], 'remove-shared': [] };
  const [first = [], second = []] = phasesOf(orders).map((phase) =>
    chunk(phase, { entries: Math.ceil(phase.length / processes), objects: Number.POSITIVE_INFINITY }, () => 0),
  );
  return { remove: first, 'remove-shared': second };
}

const removing = (step: 'remove' | 'remove-shared'): Definition<StepResults['remove']> => ({
  lanes: async (known) => (await removalBatches(known))[step].map((_, task) => [task]),
  async begin(job) {
    const [batches, { coverage }] = await Promise.all([removalBatches(job), job.space.require('sort/0')]);
    return (task) => remove(batches[step][task] ?? [], coverage, job.run);
  },
});

async function sort({ run, space, width }: Job): Promise<Sorted> {
  const outline = await space.take('outline');
  const names = outline.read
    ? []
    : [...upTo(outline.parts.length).map((task) => `read/${task}` as const), 'read-last/0' as const];
  const { inventory, shards } = await sortSurvey(
    outline,
    await pMap(names, (name) => space.take(name), { concurrency: 4 }),
    run,
  );
  const batches = batchesOf(shards, Math.ceil(shards.length / processesFor(shards.length, width.judge)));
  const id = randomUUID();
  const judgeUntil = judgingEnds(run);
  await space.write(`sorted/${id}/inventory`, inventory);
  await pMap(batches, (batch, task) => space.write(`sorted/${id}/batch/${task}`, batch), { concurrency: 8 });
  await space.write(`sorted/${id}/tenants`, await listTenants(shards.length, judgeUntil, run));
  const { coverage, totals } = inventory;
  return { id, coverage, totals, judgeUntil, batches: batches.map((batch) => batch.map(({ tenant }) => tenant)) };
}

/** Says what a task that gave no result leaves undone. */
type Missing = (what: string) => Problem[];

/** A batch that gave nothing is work not done, never work that found nothing. */
async function judgementIn(space: Workspace, { batches }: Sorted, missing: Missing): Promise<Judgement> {
  const read = async (undecided: readonly string[], task: number) =>
    (await space.read(`judge/${task}`)) ?? { shards: [], undecided, problems: missing('judging') };
  return joinJudgements(await pMap(batches, read, { concurrency: 8 }));
}

/** All that planning decides on. */
export async function judged({ space, run }: Job): Promise<{ inventory: Inventory; judgement: Judgement }> {
  const sorted = await space.require('sort/0');
  const inventory = await space.require(`sorted/${sorted.id}/inventory`);
  const judgement = await completeJudgement(await judgementIn(space, sorted, () => []), inventory, run);
  return { inventory, judgement };
}

export const DEFINITIONS: { readonly [Name in Step]: Definition<StepResults[Name]> } = {
  read: {
    atOnce: 16,
    async lanes({ space, width }) {
      const { parts } = await space.require('outline');
      const { hub = [], members = [] } = Object.groupBy(parts.keys(), (task) =>
        parts[task]?.kinds ? 'hub' : 'members',
      );
      const [ofHub, ofMembers] = [
        dealOut(hub, processesFor(hub.length, width.hub)),
        dealOut(members, processesFor(members.length, width.members)),
      ];
      return upTo(Math.max(ofHub.length, ofMembers.length)).map((lane) =>
        [ofHub[lane] ?? [], ofMembers[lane] ?? []].flat(),
      );
    },
    begin: async ({ space, run }) => readPart(await space.require('outline'), run),
  },
  'read-last': {
    lanes: async ({ space }) => ((await space.require('outline')).read ? [] : [[0]]),
    begin:
      async ({ space, run }) =>
      async () =>
        readLast(await space.require('outline'), run),
  },
  sort: { lanes: single, begin: async (job) => () => sort(job) },
  judge: {
    // So that a slow tenant at the end of one batch does not keep the next waiting.
    atOnce: 2,
    async lanes({ space, width }) {
      const { batches } = await space.require('sort/0');
      return dealOut(upTo(batches.length), processesFor(batches.flat().length, width.judge));
    },
    async begin({ space, run }) {
      const { id, coverage, batches, judgeUntil } = await space.require('sort/0');
      const tenantLists = await space.take(`sorted/${id}/tenants`);
      const total = sum(batches.map(({ length }) => length));
      const judge: Judge = await openJudge({ coverage, total, until: judgeUntil, tenantLists }, run);
      return async (task) => judge(await space.take(`sorted/${id}/batch/${task}`));
    },
  },
  plan: {
    lanes: single,
    begin: async (job) => async () => {
      const { inventory, judgement } = await judged(job);
      const planned = await plan(inventory, judgement, job.run);
      const units = job.width.remove > 1 ? planned.orders.map(({ unit }) => unit) : [];
      const backends = await listBackends(units, job.run);
      return { ...planned, servesOthers: units.some((unit) => backendsIn(unit, backends).length > 0) };
    },
  },
  remove: removing('remove'),
  'remove-shared': removing('remove-shared'),
};

/** What comes before the first step. */
export async function begin({ run, space }: Job): Promise<void> {
  await prepare(run);
  await space.write('outline', await outlineSurvey(run));
}

/** Does these tasks of a step, and keeps the results that `isFinal` accepts. It gives up after the first that is not. */
export async function perform(
  step: Step,
  tasks: readonly number[],
  job: Job,
  isFinal = async () => true,
): Promise<void> {
  const { begin, atOnce = 1 } = DEFINITIONS[step];
  const performOne = await begin(job);
  let goesOn = true;
  const keep = async (task: number) => {
    const result = goesOn && (await performOne(task));
    if (goesOn && !(await isFinal())) goesOn = false;
    if (result && goesOn) await job.space.write(`${step}/${task}`, result);
  };
  try {
    await pMap(tasks, keep, { concurrency: atOnce });
  } finally {
    // After one has failed, the others lose their connections, and what they then find says nothing of the servers.
    goesOn = false;
  }
}

async function removalsIn(known: Known, missing: Missing, isRepeated: (step: Step, task: number) => boolean) {
  const batches = await removalBatches(known);
  const tasks = (['remove', 'remove-shared'] as const).flatMap((step) =>
    batches[step].map((_, task) => ({ step, task })),
  );
  const read = async ({ step, task }: (typeof tasks)[number]) => {
    const removals = await known.space.read(`${step}/${task}`);
    if (!removals) return { outcomes: [], gaps: [], problems: missing('removing') };
    if (!isRepeated(step, task)) return removals;
    // The other attempt may have deleted what this one found gone, so no share of the limits is given back.
    return { ...removals, outcomes: removals.outcomes.map((outcome) => ({ ...outcome, touched: true })) };
  };
  return joinRemovals(await pMap(tasks, read, { concurrency: 8 }));
}

/** What the tasks gave, as far as they got. */
export async function resultsIn(
  known: Known,
  missing: Missing = () => [],
  isRepeated: (step: Step, task: number) => boolean = () => false,
): Promise<Results> {
  const { space } = known;
  const sorted = await space.read('sort/0');
  if (!sorted) return { problems: missing('the survey') };
  const inventory = await space.require(`sorted/${sorted.id}/inventory`);
  const judgement = await judgementIn(space, sorted, missing);
  const planned: Plan | undefined = await space.read('plan/0');
  if (!planned) return { inventory, judgement, problems: missing('planning') };
  return { inventory, judgement, plan: planned, removals: await removalsIn(known, missing, isRepeated) };
}
