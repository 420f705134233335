import { expect, vi } from 'vitest';

/**
 * Gives a function that ends the latest timer of a given length at once. A short deadline would also end on a machine
 * that stalls, and fake timers would catch undici's, which the later tests of this process need.
 */
export function timerEnder() {
  const { mock } = vi.spyOn(globalThis, 'setTimeout');
  return (length: number) => {
    const [end] = mock.calls.findLast(([, delay]) => delay === length) ?? expect.fail(`no timer of ${length} ms`);
    end();
  };
}
