import { execFileSync } from 'node:child_process';
import { getEventListeners } from 'node:events';
import { expect, test } from 'vitest';
import { abortable } from '../../../core/kube/http/abort.ts';

test('a signal has one listener while work waits on it, and none after, so that it can be collected', async () => {
  const { signal } = new AbortController();
  const { promise, resolve } = Promise.withResolvers();
  const waiting = Array.from({ length: 100 }, () => abortable(promise, signal));
  expect(getEventListeners(signal, 'abort')).toHaveLength(1);

  resolve('done');
  await Promise.all(waiting);

  expect(getEventListeners(signal, 'abort')).toEqual([]);
});

test('a signal that was idle still ends the work that comes later', async () => {
  const stop = new AbortController();
  await abortable(Promise.resolve(), stop.signal);
  const waiting = abortable(new Promise(() => {}), stop.signal);

  stop.abort(new Error('stopped'));

  await expect(waiting).rejects.toThrow('stopped');
});

test('a long-lived signal does not keep finished replies until a full collection', () => {
  const script = `
    import { onAbort } from '${new URL('../../../core/kube/http/abort.ts', import.meta.url)}';
    const { signal } = new AbortController();
    const request = (reply) => onAbort(signal, () => reply);
    request();
    gc();
    gc();
    for (let round = 0; round < 20; round++) {
      for (const forget of Array.from({ length: 32 }, () => request(Buffer.alloc(2 ** 16)))) forget();
    }
    for (let round = 0; round < 3; round++) gc({ type: 'minor' });
    process.stdout.write(String(process.memoryUsage().arrayBuffers));
  `;

  const flags = ['--expose-gc', '--no-concurrent-array-buffer-sweeping', '--input-type=module'];
  const held = execFileSync(process.execPath, [...flags, '-e', script], {
    encoding: 'utf8',
  });

  // The replies come to 40 MB.
  expect(Number.parseInt(held, 10)).toBeLessThan(4 * 2 ** 20);
});
