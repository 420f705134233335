import { expect, test } from 'vitest';
import { Throttle } from '../../../core/kube/http/throttle.ts';

test("one second's requests go at once, and the rest at the rate", () => {
  let now = 0;
  const throttle = new Throttle(4, () => now);
  const reserve = () => Array.from({ length: 6 }, () => throttle.reserve());

  expect(reserve()).toEqual([0, 0, 0, 0, 250, 500]);
  now += 3_600_000;
  expect(reserve()).toEqual([0, 0, 0, 0, 250, 500]);
});

test('a burst of 429s halves the rate once, and it climbs back', () => {
  let now = 0;
  const throttle = new Throttle(100, () => now);

  throttle.slowDown();
  throttle.slowDown();
  expect([throttle.rate, throttle.reserve()]).toEqual([50, 20]);
  now += 4000;
  expect(throttle.rate).toBe(70);
  now += 60_000;
  expect(throttle.rate).toBe(100);
});

test('lasting overload never stops requests altogether', () => {
  let now = 0;
  const throttle = new Throttle(160, () => now);
  for (; now < 60_000; now += 1000) throttle.slowDown();
  throttle.slowDown();

  expect(throttle.rate).toBe(10);
});

test('a qps of 0 makes nothing wait, and one below 1 still lets requests go', () => {
  const uncapped = new Throttle(0, () => 0);
  uncapped.slowDown();
  const slow = new Throttle(0.5, () => 0);

  expect([uncapped.reserve(), uncapped.reserve()]).toEqual([0, 0]);
  expect([slow.reserve(), slow.reserve()]).toEqual([0, 2000]);
});
