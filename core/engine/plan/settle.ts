import { type Ledger, type Removal, updateLedger } from '../../store/ledger.ts';
import type { Outcome } from '../remove/outcome.ts';
import type { Run } from '../run.ts';
import { chargeIdOf } from './limits.ts';
import type { Plan } from './plan.ts';

const isBegun = ({ touched, action }: Outcome) => touched || action === 'removing';

/** `isOurs` tells whether a reservation is this run's alone to give up. */
function settleSighting(ledger: Ledger, key: string, outcome: Outcome, isOurs: (removal: Removal) => boolean): void {
  const sighting = ledger.sightings[key];
  if (!sighting?.removal) return;
  const { removal } = sighting;
  // A namespace outlasts its removal by the time its controller takes, and must be known as ours until then.
  const isOver = outcome.action === 'removed' ? sighting.unit !== 'namespace' : outcome.ruling?.verdict === 'live';
  if (isOver) delete ledger.sightings[key];
  else if (outcome.action === 'removed') removal.state = 'removed';
  else if (removal.state === 'reserved' && isBegun(outcome)) removal.state = 'started';
  else if (removal.state === 'reserved' && isOurs(removal)) sighting.removal = undefined;
}

/**
 * Records what became of the reserved units, and gives back the share of the limits of those that were not touched.
 * A unit with no outcome stays reserved, since nobody knows how far it got.
 */
export async function settle(plan: Plan, outcomes: readonly Outcome[], run: Run): Promise<void> {
  if (outcomes.length === 0) return;
  const decisions = new Map(plan.decisions.map((decision) => [decision.unit.keys[0], decision]));
  await updateLedger(run.store, (ledger) => {
    const unused = new Set<string>();
    for (const outcome of outcomes) {
      const decision = decisions.get(outcome.key);
      if (!decision) continue;
      if (!isBegun(outcome)) unused.add(chargeIdOf(decision));
      const isOurs = ({ runId }: Removal) => runId === run.id && !decision.memory;
      for (const key of decision.unit.keys) settleSighting(ledger, key, outcome, isOurs);
    }
    ledger.charges = ledger.charges.filter(({ id, runId }) => runId !== run.id || !unused.has(id));
  });
}
