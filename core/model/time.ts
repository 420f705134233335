export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
}

/** How far the clocks of two machines that are both right may differ. */
export const CLOCK_SKEW = 5 * 60_000;

/** Such a time was written by a machine whose clock is wrong, and says nothing of when it happened. */
export const isInFuture = (time: number, now: number): boolean => time > now + CLOCK_SKEW;
