// A removed namespace takes a while to close, and the runs in that time report it again. These count it only once.
import type { Finding, Summary } from './report.ts';
import { isFull } from './request.ts';

export const isLeft = ({ verdict, action, wasRemoved }: Finding): boolean =>
  verdict === 'stranded' && action !== 'removed' && !wasRemoved;

export function leftAndClosing(findings: readonly Finding[]): Pick<Summary, 'left' | 'closing'> {
  return {
    left: findings.filter(isLeft).length,
    closing: findings.filter(({ verdict, wasRemoved }) => verdict === 'stranded' && wasRemoved).length || undefined,
  };
}

/** What a run found and removed, without what an earlier run had removed. Releases before 0.2.0 did not tell. */
export function ownCountsOf({ totals, left, closing = 0 }: Summary): { stranded: number; removed: number } {
  const stranded = totals.stranded - closing;
  return { stranded, removed: closing > 0 && left !== undefined ? stranded - left : totals.removed };
}

/** What a run left stranded in all. A scoped run counts only its part, and a failed one nothing. */
export function leftAfter({ scope, outcome, totals, left }: Summary): number | undefined {
  return isFull(scope) && outcome !== 'failed' ? (left ?? Math.max(0, totals.stranded - totals.removed)) : undefined;
}
