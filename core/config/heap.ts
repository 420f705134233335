import { PerformanceObserver } from 'node:perf_hooks';
import { getHeapSpaceStatistics, setFlagsFromString } from 'node:v8';

const MEGABYTE = 2 ** 20;

/** Once one of V8's spaces has reached `size`, `flag` slows its growth. Any sooner, and a small sweep pays in CPU. */
const THRESHOLDS = [
  { space: 'new_space', size: 32 * MEGABYTE, flag: '--semi-space-growth-factor=1' },
  { space: 'old_space', size: 32 * MEGABYTE, flag: '--heap-growing-percent=10' },
];

/**
 * V8 lets a sweep's garbage grow to several times what the sweep keeps, and in a function up to all its memory. The
 * heap's limits are fixed once Node has started, but the rates at which it grows are not.
 */
export function limitHeapGrowth(): void {
  const pending = new Set(THRESHOLDS);
  const observer = new PerformanceObserver(() => {
    const sizes = new Map(getHeapSpaceStatistics().map(({ space_name, space_size }) => [space_name, space_size]));
    for (const each of pending) {
      if ((sizes.get(each.space) ?? 0) < each.size) continue;
      setFlagsFromString(each.flag);
      pending.delete(each);
    }
    if (pending.size === 0) observer.disconnect();
  });
  observer.observe({ type: 'gc' });
}
