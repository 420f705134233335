import prettyMs from 'pretty-ms';
import { sum } from '../../model/collections.ts';
import type { Policy } from '../../model/policy.ts';
import type { Halt } from '../../model/report.ts';
import type { Reservation } from '../../store/ledger.ts';
import { idsOf } from '../unit.ts';
import type { Decision } from './decide.ts';

/** `limits.maxPercent` is not applied to fewer stranded roots than this, or one of two would halt a sweep. */
const MIN_FOR_PERCENT = 5;

export function reservationOf({ unit, record }: Decision, runId: string, at: number): Reservation {
  const namespaces = Number(unit.unit === 'namespace');
  return { id: record?.id ?? '', runId, at, namespaces, objects: idsOf(unit).length, share: unit.share };
}

/** A unit that a killed run half removed is reserved again for less, and still counts in full. */
function totalOf(reservations: readonly Reservation[], amountOf: (each: Reservation) => number): number {
  return sum([...Map.groupBy(reservations, ({ id }) => id).values()].map((same) => Math.max(...same.map(amountOf))));
}

/** A halt for each limit that these reservations would exceed, on top of those already in the window. */
export function passedCaps(
  wanted: readonly Reservation[],
  inWindow: readonly Reservation[],
  limits: Policy['limits'],
): Halt[] {
  const caps = [
    ['maxNamespaces', 'namespaces'],
    ['maxObjects', 'objects'],
  ] as const;
  return caps.flatMap(([limit, what]) => {
    const due = sum(wanted.map((each) => each[what]));
    const total = totalOf([...inWindow, ...wanted], (each) => each[what]);
    if (due === 0 || total <= limits[limit]) return [];
    const earlier = total > due ? `, and ${total - due} went in the last ${prettyMs(limits.window)}` : '';
    return [{ limit, message: `Due ${what}: ${due}${earlier}. limits.${limit} is ${limits[limit]}.` }];
  });
}

/** A halt for each share of the hub of which more than `limits.maxPercent` is stranded. */
export function passedShares(
  stranded: readonly Reservation[],
  inWindow: readonly Reservation[],
  totals: Readonly<Record<string, number>>,
  { maxPercent, window }: Policy['limits'],
): Halt[] {
  return [...Map.groupBy(stranded, ({ share }) => share?.name)].flatMap(([name, own]) => {
    if (name === undefined) return [];
    const earlier = inWindow.filter(({ share }) => share?.name === name);
    const count = totalOf([...earlier, ...own], ({ share }) => share?.roots ?? 0);
    const all = Math.max(totals[name] ?? 0, count);
    if (count < MIN_FOR_PERCENT || count * 100 <= maxPercent * all) return [];
    const state = earlier.length > 0 ? `are stranded or went in the last ${prettyMs(window)}` : 'are stranded';
    const percent = Math.ceil((count * 100) / all);
    const message = `${count} of ${all} ${name} ${state} (${percent}%). limits.maxPercent is ${maxPercent}.`;
    return [{ limit: 'maxPercent', message }];
  });
}
