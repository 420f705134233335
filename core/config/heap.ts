import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

/** Both halves of V8's space for new objects. With much less, collecting garbage takes a third of a sweep's CPU. */
const MOST_NEW_SPACE = 32 * 2 ** 20;

/**
 * V8 lets a sweep's garbage grow to several times what the sweep keeps, and in a function up to all its memory. The
 * heap's limits are fixed once Node has started, but the rates at which it grows are not.
 */
export function limitHeapGrowth(): void {
  setFlagsFromString('--heap-growing-percent=10');
  const observer = new PerformanceObserver(() => {
    const newSpace = getHeapSpaceStatistics().find(({ space_name }) => space_name === 'new_space');
    if ((newSpace?.space_size ?? 0) < MOST_NEW_SPACE) return;
    setFlagsFromString('--semi-space-growth-factor=1');
    observer.disconnect();
  });
  observer.observe({ type: 'gc' });
}
