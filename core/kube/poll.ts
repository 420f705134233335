import type { Clock } from '../model/time.ts';

/** The pauses of a bounded wait: about five seconds in all. */
const PAUSES = [50, 100, 200, 400, 750, 1000, 1250, 1250];

/** Calls `isDone` until it says so, for a few seconds at most. */
export async function poll(clock: Clock, isDone: () => Promise<boolean>): Promise<void> {
  for (const pause of PAUSES) {
    if (await isDone()) return;
    await clock.sleep(pause);
  }
  await isDone();
}

/** Tries again while `isPassing` accepts the error, for a few seconds at most. */
export async function retryBriefly<T>(clock: Clock, send: () => Promise<T>, isPassing: (error: unknown) => boolean) {
  for (const pause of PAUSES) {
    try {
      return await send();
    } catch (error) {
      if (!isPassing(error)) throw error;
    }
    await clock.sleep(pause);
  }
  return send();
}
