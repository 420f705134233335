import { WIND_DOWN } from '../../core/index.ts';

/** For the ledger, the report and the notice, once requests have wound down. */
const TIME_TO_WRITE = 20_000;

export interface Deadline {
  readonly deadline: number;
  readonly signal: AbortSignal;
}

/** When a sweep must stop in order to end before Lambda kills it. middy's own early timeout leaves only 5 ms. */
export function deadlineWithin(remaining: number): Deadline {
  const left = Math.ceil(Math.max(remaining - WIND_DOWN - TIME_TO_WRITE, remaining / 2, 0));
  const controller = new AbortController();
  setTimeout(() => controller.abort(new Error('the function ran out of time')), left).unref();
  return { deadline: Date.now() + left, signal: controller.signal };
}
