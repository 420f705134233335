// What a worker does for each step, and what follows it. Any of it may be killed and done again.
import pMap from 'p-map';
import { judge, type Problem, plan, type Run, remove } from '../../core/index.ts';
import type { Audience } from '../function/settings.ts';
import { batchesToRemove } from './batches.ts';
import { closeRun } from './close.ts';
import { gatherVerdicts, toPlan, toPlanned } from './gather.ts';
import { type Task, tasksOf } from './task.ts';
import type { Charter, RemoveStep, Workspace } from './workspace.ts';

export interface Job {
  readonly task: Task;
  readonly charter: Charter;
  readonly space: Workspace;
}

function stoppedEarly({ signal }: Run): Problem[] {
  const message = 'The run stopped before it was done. The next one goes on from there.';
  return signal.aborted ? [{ cause: 'stopped', message }] : [];
}

/** Does the task, and stores its result. */
export async function perform({ task, charter, space }: Job, run: Run, audience: Audience): Promise<void> {
  const { step, batch } = task;
  switch (step) {
    case 'judge': {
      const { shards, tenantLists } = await space.require(`input/judge/${batch}`);
      return space.write(`result/judge/${batch}`, await judge(shards, charter.coverage, run, { tenantLists }));
    }
    case 'plan': {
      const surveyed = await space.require('survey');
      const planned = await plan(surveyed.inventory, await gatherVerdicts(space, surveyed), run);
      return space.write('result/plan/0', toPlanned(planned, stoppedEarly(run)));
    }
    case 'remove':
    case 'remove-shared': {
      const removals = await remove(await space.require(`input/${step}/${batch}`), charter.coverage, run);
      const problems = [...removals.problems, ...stoppedEarly(run)];
      return space.write(`result/${step}/${batch}`, { ...removals, problems });
    }
    case 'report':
      return closeRun(space, charter, run, audience);
  }
}

/** The first of these steps that has orders, or else the report. They are cut from the plan that was stored first. */
async function startRemoving({ charter, space }: Job, steps: readonly RemoveStep[]): Promise<Task[]> {
  const batches = batchesToRemove(toPlan(await space.require('result/plan/0')).orders, charter.workers);
  const step = steps.find((each) => batches[each].length > 0);
  if (!step) return tasksOf(space.runId, 'report');
  await pMap(batches[step], (orders, batch) => space.write(`input/${step}/${batch}`, orders), { concurrency: 4 });
  return tasksOf(space.runId, step, batches[step].length);
}

/** The tasks that are due once this one has its result. Workers that finish together may each send them. */
export async function tasksAfter(job: Job): Promise<Task[]> {
  const { task, space } = job;
  if (task.step === 'report' || !(await space.isStepDone(task))) return [];
  switch (task.step) {
    case 'judge':
      return tasksOf(task.runId, 'plan');
    case 'plan':
      return startRemoving(job, ['remove', 'remove-shared']);
    case 'remove':
      return startRemoving(job, ['remove-shared']);
    case 'remove-shared':
      return tasksOf(task.runId, 'report');
  }
}
