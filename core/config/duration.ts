import * as z from 'zod';

const UNITS: readonly (readonly [pattern: string, milliseconds: number])[] = [
  ['ms|milliseconds?', 1],
  ['s|secs?|seconds?', 1000],
  ['m|mins?|minutes?', 60_000],
  ['h|hrs?|hours?', 3_600_000],
  ['d|days?', 86_400_000],
  ['w|weeks?', 604_800_000],
];

// Duration libraries guess at "1M", "1h30" and "1,5h", and a wrong guess here shortens the grace.
const DURATION = new RegExp(`^(\\d{1,9}(\\.\\d+)? ?(${UNITS.map(([pattern]) => pattern).join('|')}) ?)+$`);

function toMilliseconds(written: string): number {
  let total = 0;
  for (const [, amount, unit = ''] of written.matchAll(/([\d.]+) ?([a-z]+)/g)) {
    const [, size = Number.NaN] = UNITS.find(([pattern]) => new RegExp(`^(${pattern})$`).test(unit)) ?? [];
    total += Number(amount) * size;
  }
  return Math.round(total);
}

function complain({ input }: { readonly input?: unknown }): string {
  const written = typeof input === 'string' || typeof input === 'number' ? String(input).slice(0, 40) : '';
  if (/^[\d.]+$/.test(written))
    return `is ${written}, which has no unit. Write ${written}s, ${written}m or ${written}h.`;
  if (/\d ?M$/.test(written)) return `is "${written}", which could be minutes or months. Write m, or d for days.`;
  return `${written && `is "${written}", but `}must be a duration such as 90s, 1h30m or 30d (units: ms, s, m, h, d, w).`;
}

/** Text such as `1h30m`, read as milliseconds. */
export const duration = z.string({ error: complain }).regex(DURATION, { error: complain }).transform(toMilliseconds);

export function durationWithin(least: string, most?: string) {
  return duration.refine(
    (value) => value >= toMilliseconds(least) && (!most || value <= toMilliseconds(most)),
    most ? `must be between ${least} and ${most}.` : `must be at least ${least}.`,
  );
}
