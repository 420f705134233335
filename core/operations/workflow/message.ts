import * as z from 'zod';
import { isRunId } from '../../model/request.ts';
import { STEPS } from './steps.ts';

const count = z.int().nonnegative();

const messageSchema = z.strictObject({
  runId: z.string().refine(isRunId),
  step: z.enum([...STEPS, 'report']),
  /** Which of the step's lists of tasks, and how many there are. */
  batch: count,
  of: z.int().positive(),
  /** How often this list was handed on for lack of time, and how often any was in the chain that led here. */
  turn: count.default(0),
  turns: count.default(0),
});

/** It names work in the store and carries none, so a forged one can start nothing that was not planned. */
export type Message = z.infer<typeof messageSchema>;

export function parseMessage(body: string): Message {
  try {
    return messageSchema.parse(JSON.parse(body));
  } catch {
    throw new Error("The message is no task of edge-sweeper. Only the function may send to the workers' queue.");
  }
}
