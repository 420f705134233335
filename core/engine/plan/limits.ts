import prettyMs from 'pretty-ms';
import type { Policy } from '../../model/policy.ts';
import type { Halt } from '../../model/report.ts';
import type { Charge } from '../../store/ledger.ts';
import { isAnchor, onHub } from '../item.ts';
import { idsOf } from '../unit.ts';
import type { Decision } from './decide.ts';

/** Below this many, a share says little. */
const MIN_FOR_PERCENT = 5;

export const chargeIdOf = ({ unit, firstSeen }: Decision): string => `${unit.keys[0]}@${firstSeen}`;

export function chargeOf(decision: Decision, runId: string, at: number): Charge {
  const { unit } = decision;
  const namespaces = unit.unit === 'namespace' ? 1 : 0;
  return { id: chargeIdOf(decision), runId, at, namespaces, objects: idsOf(unit).length };
}

const sum = (numbers: readonly number[]) => numbers.reduce((total, number) => total + number, 0);

/** The caps that these charges would pass, on top of those already in the window. */
export function passedCaps(wanted: readonly Charge[], inWindow: readonly Charge[], limits: Policy['limits']): Halt[] {
  // A unit that a killed run half removed is charged again for less, and still counts in full.
  const units = [...Map.groupBy([...inWindow, ...wanted], ({ id }) => id).values()];
  const caps = [
    ['maxNamespaces', 'namespaces'],
    ['maxObjects', 'objects'],
  ] as const;
  return caps.flatMap(([limit, what]) => {
    const due = sum(wanted.map((charge) => charge[what]));
    const total = sum(units.map((charges) => Math.max(...charges.map((charge) => charge[what]))));
    if (due === 0 || total <= limits[limit]) return [];
    const earlier = total > due ? `, and ${total - due} went in the last ${prettyMs(limits.window)}` : '';
    return [{ limit, message: `Due ${what}: ${due}${earlier}. limits.${limit} is ${limits[limit]}.` }];
  });
}

/** The shares of the whole hub that are too large to be believed without a person's approval. */
export function passedShares(
  decisions: readonly Decision[],
  totals: { readonly namespaces: number; readonly anchors: number },
  { maxPercent }: Policy['limits'],
): Halt[] {
  const units = decisions.filter(({ counts }) => counts).map(({ unit }) => unit);
  const trees = units.filter(({ unit }) => unit === 'tree');
  const shares = [
    ['edge namespaces', units.filter(({ unit }) => unit === 'namespace').length, totals.namespaces],
    [
      'anchors',
      trees.flatMap(({ items }) => items).filter((item) => onHub(item) && isAnchor(item)).length,
      totals.anchors,
    ],
  ] as const;
  return shares
    .filter(([, stranded, all]) => stranded >= MIN_FOR_PERCENT && stranded * 100 > maxPercent * all)
    .map(([what, stranded, all]) => ({
      limit: 'maxPercent',
      message: `${stranded} of ${all} ${what} are stranded (${Math.ceil((stranded * 100) / all)}%). limits.maxPercent is ${maxPercent}.`,
    }));
}
