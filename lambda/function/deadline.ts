import { WIND_DOWN } from '../../core/index.ts';

/** For the ledger, the report and the notice, once requests have wound down. */
const TIME_TO_WRITE = 20_000;

export interface Deadline {
  readonly deadline: number;
  readonly signal: AbortSignal;
}

/** When a sweep must stop in order to end before Lambda kills it. middy's own early timeout leaves only 5 ms. */
export function deadlineWithin(remaining: number): Deadline {
  return deadlineAt(Date.now() + Math.ceil(Math.max(remaining - WIND_DOWN - TIME_TO_WRITE, remaining / 2, 0)));
}

export function deadlineAt(deadline: number): Deadline {
  const controller = new AbortController();
  const abort = () => controller.abort(new Error('the function ran out of time'));
  if (deadline <= Date.now()) abort();
  else setTimeout(abort, deadline - Date.now()).unref();
  return { deadline, signal: controller.signal };
}
