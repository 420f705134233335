import { availableParallelism } from 'node:os';
import { type Figure, figure } from './measure.ts';
import { sweepSynthetic } from './synthetic/sweep.ts';

const QPS = 50;

/** How far the requests ever got ahead of the rate. One process may be a second's worth ahead. */
function burstOf(times: readonly number[]): number {
  let [most, ahead, last] = [0, 0, 0];
  for (const at of times) {
    ahead = Math.max(0, ahead - ((at - last) / 1000) * QPS) + 1;
    [most, last] = [Math.max(most, ahead), at];
  }
  return most;
}

/** Workers beside one invocation: where upstream's `qps` sets the pace, and where latency does. */
export async function* workers(): AsyncGenerator<Figure> {
  const alone = await sweepSynthetic({ projects: 250 }, { qps: QPS });
  yield figure(`250 projects at ${QPS} qps, one invocation`, alone.seconds, 's');
  yield figure('  requests ahead of the rate', burstOf(alone.upstreamTimes), '');
  for (const running of [1, 10]) {
    const { seconds, upstreamTimes } = await sweepSynthetic({ projects: 250 }, { qps: QPS, workers: 40, running });
    yield figure(`40 workers, ${running} of them running`, seconds, 's', { most: alone.seconds + 5 });
    yield figure('  requests ahead of the rate', burstOf(upstreamTimes), '');
  }
  const slow = { projects: 10_000, latency: 50 };
  let before = (await sweepSynthetic(slow)).seconds;
  yield figure('10,000 projects at 50 ms and no cap, one invocation', before, 's');
  for (const workers of [2, 4]) {
    const { seconds } = await sweepSynthetic(slow, { workers });
    yield figure(`${workers} workers`, seconds, 's', workers <= availableParallelism() ? { most: before } : undefined);
    before = seconds;
  }
}
