import { cached } from '../model/collections.ts';
import type { SweepRequest } from '../model/request.ts';
import type { Clock } from '../model/time.ts';
import { newRunId } from '../store/run-id.ts';
import { type Context, WIND_DOWN } from './context.ts';

/** What identifies one sweep, wherever its steps run. */
export interface RunHeader {
  readonly id: string;
  readonly startedAt: number;
  readonly request: SweepRequest;
}

export interface Run extends Context, RunHeader {
  readonly signal: AbortSignal;
  /** Aborts `WIND_DOWN` after `signal`. What must follow a delete, such as putting it back, runs until then. */
  readonly lastCall: AbortSignal;
}

export function newRunHeader(request: SweepRequest, now: number): RunHeader {
  return { id: request.runId ?? newRunId(now), startedAt: now, request };
}

/** One per signal, since a watcher passes the same signal to every run. */
const lastCalls = new WeakMap<AbortSignal, AbortSignal>();

function lastCallOf(signal: AbortSignal): AbortSignal {
  const controller = new AbortController();
  const windDown = () => setTimeout(() => controller.abort(signal.reason), WIND_DOWN).unref();
  if (signal.aborted) windDown();
  else signal.addEventListener('abort', windDown, { once: true });
  return controller.signal;
}

export function openRun(header: RunHeader, context: Context): Run {
  const signal = context.signal ?? new AbortController().signal;
  return { ...context, ...header, signal, lastCall: cached(lastCalls, signal, () => lastCallOf(signal)) };
}

export function abortAt(time: number, clock: Clock): AbortSignal {
  const left = Math.floor(time - clock.now());
  return left > 0 ? AbortSignal.timeout(left) : AbortSignal.abort(new Error('the run is out of time'));
}
