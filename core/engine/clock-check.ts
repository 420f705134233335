// The grace, the limits' window, retention and the test for a wrong deletion all compare stored times with the clock.
import prettyMs from 'pretty-ms';
import type { Reader } from '../kube/types.ts';
import { CLOCK_SKEW } from '../model/time.ts';
import type { Context } from './context.ts';

/** A command that gets this must change nothing, in a cluster or in the store. */
export class ClockError extends Error {
  override name = 'ClockError';
}

/** A sentence, if this machine's clock is over five minutes from the server's. Rejects if the server cannot be read. */
export async function whyClockIsWrong(server: Reader): Promise<string | undefined> {
  const skew = await server.clockSkew();
  if (Math.abs(skew) <= CLOCK_SKEW) return undefined;
  const distance = prettyMs(Math.round(Math.abs(skew) / 60_000) * 60_000, { unitCount: 2 });
  return `This machine's clock is ${distance} ${skew > 0 ? 'ahead of' : 'behind'} that of ${server.name}. Set the one that is wrong.`;
}

/** For a command that is about to write. Rejects with a `ClockError` if the clock is wrong. */
export async function checkClock(server: Reader): Promise<void> {
  const why = await whyClockIsWrong(server);
  if (why) throw new ClockError(`${why} Nothing was changed.`);
}

/** For a command that only reads. A hub that does not answer is left for that command's own reads to report. */
export async function warnOfClock({
  clusters: { hub },
  signal,
  warn,
}: Pick<Context, 'clusters' | 'signal' | 'warn'>): Promise<void> {
  const why = await whyClockIsWrong(signal ? hub.until(signal) : hub).catch(() => undefined);
  if (why) warn?.(why);
}
