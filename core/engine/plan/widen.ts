import { unique } from '../../model/collections.ts';
import { Looks } from '../observe/look.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Judgement } from '../prove/judge.ts';
import type { Run } from '../run.ts';
import { addressesOf, heldWhile, holdsIn, type Unit } from '../unit.ts';
import { collectedWith } from '../units/units.ts';
import { holdBy } from './decide.ts';

/**
 * A scoped survey may read only its own namespaces. So that its plan tells the truth, this adds what lies beyond them:
 * what a stranded Namespace owns, and what holds a unit from elsewhere. A run that applies learns that by its last look.
 */
export async function widen(judgement: Judgement, { coverage }: Inventory, run: Run): Promise<Judgement> {
  if (!coverage.isNarrow || run.request.apply || run.request.trigger === 'signal') return judgement;
  const stranded = judgement.shards.flatMap(({ units }) => units).filter(({ verdict }) => verdict === 'stranded');
  const reaching = new Set(stranded.filter((unit) => unit.unit === 'namespace' || heldWhile(unit, run).length > 0));
  if (reaching.size === 0) return judgement;
  const look = await new Looks(
    [...reaching],
    true,
    { ...coverage, gaps: [...coverage.gaps] },
    run,
    run.signal,
  ).current();
  const going = new Set(stranded.flatMap(addressesOf));
  const widened = (unit: Unit): Unit => {
    const dependents = collectedWith(unit.objects, { ...run, dependentsOf: look.dependentsOf });
    const holders = heldWhile(unit, run).flatMap((selector) =>
      (look.selectedBy(selector) ?? [])
        .filter((address) => !going.has(address))
        .slice(0, 1)
        .map((address) => holdBy(address, selector.because)),
    );
    return {
      ...unit,
      dependents,
      holds: unique([...unit.holds, ...holdsIn({ ...unit, dependents }, [], run), ...holders]),
    };
  };
  const shards = judgement.shards.map((shard) => ({
    ...shard,
    units: shard.units.map((unit) => (reaching.has(unit) ? widened(unit) : unit)),
  }));
  return { ...judgement, shards };
}
