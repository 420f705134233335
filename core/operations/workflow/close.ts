import pMap from 'p-map';
import type { Removals } from '../../engine/remove/outcome.ts';
import { type Results, report } from '../../engine/report/report.ts';
import type { Run } from '../../engine/run.ts';
import type { Problem, Report } from '../../model/report.ts';
import { loadReport } from '../../store/reports.ts';
import { DEFINITIONS, isDone, type Job, judgementIn, REMOVING } from './steps.ts';
import { STEPS, type Step } from './task.ts';

const STOPPED: Problem = {
  cause: 'stopped',
  message: 'The run stopped before it was done. The next one goes on from there.',
};

const lost = (step: Step | 'report'): Problem => ({
  cause: 'stopped',
  message: `A worker failed at every attempt in the step "${step}". The next run does that work again; the function's log says why.`,
});

async function removalsIn(job: Job): Promise<Removals> {
  const read = async (step: (typeof REMOVING)[number], item: number): Promise<Removals[]> => {
    const removals = await job.workspace.read(`${step}/${item}`);
    if (!removals) return [];
    if ((await job.workspace.countAttempts(step, item)) <= 1) return [removals];
    // Another attempt may have deleted what this one found gone, so no share of the limits is given back.
    return [{ ...removals, outcomes: removals.outcomes.map((outcome) => ({ ...outcome, touched: true })) }];
  };
  const byStep = await pMap(REMOVING, async (step) =>
    pMap((await DEFINITIONS[step].assign(job)).flat(), (item) => read(step, item), { concurrency: 8 }),
  );
  const all = byStep.flat(2);
  return {
    outcomes: all.flatMap(({ outcomes }) => outcomes),
    gaps: all.flatMap(({ gaps }) => gaps),
    problems: all.flatMap(({ problems }) => problems),
  };
}

/** What the tasks gave, as far as they got. */
async function resultsIn(job: Job): Promise<Results> {
  const { workspace } = job;
  const sorted = await workspace.read('sort/0');
  if (!sorted) return {};
  return {
    inventory: await workspace.require(`sorted/${sorted.id}/inventory`),
    judgement: await judgementIn(workspace, sorted),
    plan: await workspace.read('plan/0'),
    removals: await removalsIn(job),
  };
}

async function conclude(job: Job): Promise<{ results: Results; hasLostWork: boolean }> {
  const [results, stopped] = await Promise.all([resultsIn(job), job.workspace.read('stopped')]);
  if (stopped) {
    // Without a plan, the report says by itself that the run stopped.
    const problems = results.plan ? [STOPPED] : [];
    return { results: { ...results, problems, failure: stopped.failure }, hasLostWork: false };
  }
  const problems = (await pMap(STEPS, async (step) => ((await isDone(step, job)) ? [] : [lost(step)]))).flat();
  return { results: { ...results, problems }, hasLostWork: problems.length > 0 };
}

/** Saves the report, and tells whether it lacks work that was lost. However many get here, the run is announced once. */
export async function closeRun(
  step: 'report' | 'abandon',
  problemsAtStart: readonly Problem[],
  job: Job,
  run: Run,
  announce: (report: Report) => Promise<void>,
): Promise<boolean> {
  const { results, hasLostWork } =
    step === 'report'
      ? await conclude(job)
      : { results: { problems: [lost('report')], isLost: true }, hasLostWork: true };
  const problems = [...problemsAtStart, ...(results.problems ?? [])];
  // Asked after the results were read, since whoever saved a report may have cleared them meanwhile.
  const final = (await loadReport(run.store, run.id)) ?? (await report({ ...results, problems }, run));
  if (await job.workspace.close()) await announce(final);
  await job.workspace.clear();
  return hasLostWork;
}
