// What passes between the state machine and the function. It names work in the store, and carries none.
import * as z from 'zod';
import { isRunId } from '../../model/request.ts';

/** The steps between the start and the report, in order. */
export const STEPS = ['read', 'sort', 'judge', 'plan', 'remove', 'removeShared'] as const;

export type Step = (typeof STEPS)[number];

export const taskSchema = z.strictObject({
  runId: z.string().refine(isRunId),
  /** `abandon` writes the report without the run's results, in case that reading them is what kills `report`. */
  step: z.enum([...STEPS, 'report', 'abandon']),
  /** Which of the step's workers this is. */
  worker: z.int().nonnegative().default(0),
});

/** One invocation's part of a run. It may be killed and done again, or done twice at once. */
export type Task = z.infer<typeof taskSchema>;

export interface TaskReply {
  readonly runId: string;
  /** The numbers of the workers to start, for each step that follows and can have several. */
  readonly workers: Partial<Record<Step, readonly number[]>>;
  /** The invocation ran out of time with work left, which another one can go on with. */
  readonly hasMore: boolean;
  /** The report lacks the results of a task that failed at every attempt. */
  readonly hasLostWork: boolean;
}

export const replyOf = (runId: string, fields: Partial<TaskReply> = {}): TaskReply => ({
  runId,
  workers: {},
  hasMore: false,
  hasLostWork: false,
  ...fields,
});
