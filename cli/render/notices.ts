// What a run has to say beside its findings. The terminal and the page show the same notices.
import type { Finding, Problem, Report } from '../../core/index.ts';
import { wrap } from '../terminal/layout.ts';
import { bad, caution, dim, plain } from '../terminal/style.ts';
import { count, numeral } from '../terminal/text.ts';
import { utc } from '../terminal/time.ts';

/** The page has a CSS class for each tone. */
const TONES = { failed: bad, halted: caution, held: dim, '': plain };

export type RunNotice = readonly [tone: keyof typeof TONES, label: string, text: string];

export const noticeLines = ([tone, label, text]: RunNotice): string[] =>
  wrap(text, TONES[tone](`${label.toLowerCase()}: `));

/** Each message once, with the silenced ones last. */
export function errorNotices(errors: readonly Problem[]): RunNotice[] {
  const loudFirst = errors.toSorted((a, b) => Number(a.silenced ?? false) - Number(b.silenced ?? false));
  return [...Map.groupBy(loudFirst, ({ message }) => message)].map(([message, same]) => {
    const text = same.length > 1 ? `${message} (${count(same.length, 'time')})` : message;
    return same[0]?.silenced ? ['held', 'Silenced', text] : ['failed', 'Error', text];
  });
}

export const haltNotices = ({ mode, halts, haltsAhead = [] }: Pick<Report, 'mode' | 'halts' | 'haltsAhead'>) => [
  ...halts.map(({ message }): RunNotice => ['halted', mode === 'apply' ? 'Halt' : 'Would halt', message]),
  ...haltsAhead.map(({ message }): RunNotice => ['halted', 'Will halt after the grace', message]),
];

export function wrongDeletionNotices({ findings }: Report): RunNotice[] {
  const wrong = findings.filter(({ recovery }) => recovery);
  if (wrong.length === 0) return [];
  const missing = wrong.filter(({ recovery }) => recovery !== 'recovered').length;
  const state = missing > 0 ? `Not back: ${numeral(missing)}.` : 'All of it is back.';
  const text = `${count(wrong.length, 'unit')} turned out to be wanted after deletion began. ${state}`;
  return [['failed', 'Wrong deletion', text]];
}

/** One for each approval that stands behind some of these findings. */
export function approvalNotices(findings: readonly Finding[]): RunNotice[] {
  const approvals = findings.flatMap(({ approval }) => approval ?? []);
  return [...Map.groupBy(approvals, ({ by, at }) => `by ${by} at ${utc(at)}`)].map(([stamp, same]) => {
    const reason = same[0]?.reason ? `: ${same[0].reason}` : '';
    return ['', 'Approved', `${count(same.length, 'unit')}, ${stamp}${reason}`];
  });
}

export function omissionNotices({ omittedFindings }: Report): RunNotice[] {
  if (!omittedFindings) return [];
  const omitted = count(omittedFindings, 'finding');
  return [['', 'Shortened', `This old report no longer has ${omitted} that its run did not act on.`]];
}
