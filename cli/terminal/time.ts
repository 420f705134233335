import prettyMs from 'pretty-ms';

export function utc(time: string): string {
  return `${time.slice(0, 19).replace('T', ' ')} UTC`;
}

export function span(milliseconds: number): string {
  return prettyMs(milliseconds, { unitCount: 2, secondsDecimalDigits: milliseconds < 10_000 ? 1 : 0 });
}

/** In its largest unit only, such as 41d. */
export const age = (milliseconds: number): string => prettyMs(Math.max(1000, milliseconds), { compact: true });

export function relative(time: string, now: number): string {
  const ahead = Math.round((Date.parse(time) - now) / 1000) * 1000;
  if (ahead === 0) return 'just now';
  return ahead > 0 ? `in ${span(ahead)}` : `${span(-ahead)} ago`;
}

export function moment(time: string, now: number): string {
  return `${utc(time)} (${relative(time, now)})`;
}
