import * as z from 'zod';
import { isRunId } from '../../core/index.ts';

/**
 * A task only ever sends tasks of a later step. So no chain of invocations is longer than this list and the schedule's
 * own, however large the hub, and Lambda stops a chain at 16.
 */
export const STEPS = ['judge', 'plan', 'remove', 'remove-shared', 'report'] as const;

export type Step = (typeof STEPS)[number];

const taskSchema = z.strictObject({
  runId: z.string().refine(isRunId),
  step: z.enum(STEPS),
  batch: z.int().nonnegative(),
  /** How many batches the step has. */
  of: z.int().positive(),
});

/** One message. It names work in the store and carries none, so a forged one can start nothing that was not planned. */
export type Task = z.infer<typeof taskSchema>;

export function tasksOf(runId: string, step: Step, of = 1): Task[] {
  return Array.from({ length: of }, (_, batch) => ({ runId, step, batch, of }));
}

export function parseTask(body: string): Task {
  try {
    return taskSchema.parse(JSON.parse(body));
  } catch {
    throw new Error("The message is no task of edge-sweeper. Only the function may send to the workers' queue.");
  }
}
