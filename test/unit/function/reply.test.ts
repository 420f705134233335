import { afterEach, expect, test, vi } from 'vitest';
import { WIND_DOWN } from '../../../core/engine/context.ts';
import { deadlineWithin } from '../../../lambda/function/deadline.ts';
import { replyWith, SweepFailed } from '../../../lambda/function/reply.ts';
import { finding, reportOf } from '../../support/aws/reports.ts';

afterEach(() => vi.useRealTimers());

test.each(['complete', 'incomplete', 'halted', 'paused'])('a run that ends %s replies with its report', (outcome) => {
  const report = reportOf({ outcome });
  expect(replyWith(report, 's3://state')).toBe(report);
});

test('a run that could not run fails the invocation', () => {
  const report = reportOf({ outcome: 'failed', errors: [{ cause: 'hub', message: 'hub: no answer.' }] });
  expect(() => replyWith(report, 's3://state')).toThrow(new SweepFailed(`Run ${report.runId} failed: hub: no answer.`));
});

test('a report of more bytes than Lambda returns is replaced by its summary and its place', () => {
  const report = reportOf({ findings: [finding('shop', { notes: ['€'.repeat(2_200_000)] })] });
  const reply = replyWith(report, 's3://state');

  expect(reply).toMatchObject({ runId: report.runId, totals: report.totals, storedIn: 's3://state' });
  expect(JSON.stringify(reply).length).toBeLessThan(1000);
});

test("a sweep is told to stop early enough to wind down and write before Lambda's deadline", () => {
  vi.useFakeTimers({ now: 0 });
  const { deadline, signal } = deadlineWithin(900_000);
  expect(900_000 - deadline).toBeGreaterThanOrEqual(WIND_DOWN + 10_000);

  vi.advanceTimersByTime(deadline - 1);
  expect(signal.aborted).toBe(false);
  vi.advanceTimersByTime(1);
  expect(signal.aborted).toBe(true);
});

test('a function with a short timeout still spends half of it sweeping', () => {
  vi.useFakeTimers({ now: 0 });
  expect(deadlineWithin(20_000).deadline).toBe(10_000);
});
