import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { inflateText } from '../../../core/kube/http/inflate.ts';

const MEGABYTE = 2 ** 20;

test.each([0, 1, 3000, 500_000])('%i groups of wide characters come back whole', async (count) => {
  const text = 'é€😀'.repeat(count);

  expect((await inflateText(gzipSync(text), 64 * MEGABYTE)) === text).toBe(true);
});

test('a stream whose end states the size of only its last part comes back whole', async () => {
  const parts = ['a'.repeat(MEGABYTE), 'b'];

  const text = await inflateText(Buffer.concat(parts.map((part) => gzipSync(part))), 64 * MEGABYTE);

  expect(text === parts.join('')).toBe(true);
});

test('a stream that inflates past the limit is refused', async () => {
  await expect(inflateText(gzipSync(Buffer.alloc(MEGABYTE + 1)), MEGABYTE)).rejects.toThrow(RangeError);
});

test.each([1, 4, 20])('a stream cut after %i bytes is an error, not a shorter text', async (length) => {
  const cut = gzipSync('some text '.repeat(1000)).subarray(0, length);

  await expect(inflateText(cut, MEGABYTE)).rejects.toMatchObject({ code: 'Z_BUF_ERROR' });
});

test('a large page leaves nothing outside the heap', async () => {
  const page = gzipSync('x'.repeat(16 * MEGABYTE));
  const before = process.memoryUsage().external;

  const text = await inflateText(page, 64 * MEGABYTE);

  expect(text).toHaveLength(16 * MEGABYTE);
  expect(process.memoryUsage().external - before).toBeLessThan(4 * MEGABYTE);
});

test('a few bytes that state a huge size do not reserve it', async () => {
  const before = process.memoryUsage().external;

  const inflating = inflateText(Buffer.alloc(500, 0xff), 64 * MEGABYTE);

  expect(process.memoryUsage().external - before).toBeLessThan(4 * MEGABYTE);
  await expect(inflating).rejects.toMatchObject({ code: 'Z_DATA_ERROR' });
});
