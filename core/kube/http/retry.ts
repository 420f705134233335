import type { Answer } from './exchange.ts';
import { codeOf } from './hop-error.ts';

/** A 500 is more often a broken webhook than a passing fault, so it gets one more try only. */
const RETRIES_BY_STATUS: Readonly<Record<number, number>> = { 429: 8, 500: 1, 502: 3, 503: 3, 504: 3 };
const RETRIES_AFTER_RESET = 3;
const RESETS = new Set(['ECONNRESET', 'ECONNREFUSED', 'EPIPE', 'EAI_AGAIN', 'UND_ERR_SOCKET']);

/** How long to wait before trying again, or undefined if that is not worth it. */
export function delayAfterAnswer({ status, retryAfter = 0 }: Answer, retries: number): number | undefined {
  return retries < (RETRIES_BY_STATUS[status] ?? 0) ? retryAfter + backOff(retries) : undefined;
}

/** A timeout, a bad certificate or an unknown host would only happen again. */
export function delayAfterError(error: unknown, retries: number): number | undefined {
  const reset = RESETS.has(codeOf(error));
  return reset && retries < RETRIES_AFTER_RESET ? backOff(retries) : undefined;
}

/** Doubles from 100 ms up to `most`, with jitter so that requests that failed together do not return together. */
export function backOff(retries: number, most = 2000): number {
  return Math.min(100 * 2 ** retries, most) * (0.5 + Math.random() / 2);
}
