import prettyMs from 'pretty-ms';
import { sum } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { Halt } from '../../model/report.ts';
import type { Charge } from '../../store/ledger.ts';
import { idsOf } from '../unit.ts';
import type { Decision } from './decide.ts';

/** Below this many, a share says little. */
const MIN_FOR_PERCENT = 5;

/** A release of format 1 drops the keys that it does not know, so a charge's share is part of its `id`. */
export function chargeOf({ unit, record }: Decision, runId: string, at: number): Charge {
  const id = [record?.id, unit.share?.name, unit.share?.roots].join('\t');
  return { id, runId, at, namespaces: Number(unit.unit === 'namespace'), objects: idsOf(unit).length };
}

export const recordIdOf = ({ id }: Charge): string => id.split('\t')[0] ?? id;

/** A unit that a killed run half removed is charged again for less, and still counts in full. */
function totalOf(charges: readonly Charge[], amountOf: (charge: Charge) => number): number {
  return sum([...Map.groupBy(charges, recordIdOf).values()].map((same) => Math.max(...same.map(amountOf))));
}

/** The caps that these charges would pass, on top of those already in the window. */
export function passedCaps(wanted: readonly Charge[], inWindow: readonly Charge[], limits: Policy['limits']): Halt[] {
  const caps = [
    ['maxNamespaces', 'namespaces'],
    ['maxObjects', 'objects'],
  ] as const;
  return caps.flatMap(([limit, what]) => {
    const due = sum(wanted.map((charge) => charge[what]));
    const total = totalOf([...inWindow, ...wanted], (charge) => charge[what]);
    if (due === 0 || total <= limits[limit]) return [];
    const earlier = total > due ? `, and ${total - due} went in the last ${prettyMs(limits.window)}` : '';
    return [{ limit, message: `Due ${what}: ${due}${earlier}. limits.${limit} is ${limits[limit]}.` }];
  });
}

/** The shares of the whole hub that are too large to be believed without a person's approval. */
export function passedShares(
  stranded: readonly Charge[],
  inWindow: readonly Charge[],
  totals: Readonly<Record<string, number>>,
  { maxPercent, window }: Policy['limits'],
): Halt[] {
  const shareOf = ({ id }: Charge) => id.split('\t')[1] ?? '';
  return [...Map.groupBy(stranded, shareOf)].flatMap(([share, charges]) => {
    const earlier = inWindow.filter((charge) => shareOf(charge) === share);
    const count = totalOf([...earlier, ...charges], ({ id }) => Number(id.split('\t')[2]));
    const all = Math.max(totals[share] ?? 0, count);
    if (share === '' || count < MIN_FOR_PERCENT || count * 100 <= maxPercent * all) return [];
    const state = earlier.length > 0 ? `are stranded or went in the last ${prettyMs(window)}` : 'are stranded';
    const percent = Math.ceil((count * 100) / all);
    const message = `${count} of ${all} ${share} ${state} (${percent}%). limits.maxPercent is ${maxPercent}.`;
    return [{ limit: 'maxPercent', message }];
  });
}
