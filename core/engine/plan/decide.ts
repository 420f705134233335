import { matcher } from '../../model/globs.ts';
import type { Ledger } from '../../store/ledger.ts';
import type { Run } from '../run.ts';
import { isUnderWay, type Memory, type Unit } from '../unit.ts';

export const APPROVAL_LIFE = 7 * 24 * 60 * 60 * 1000;

/** Where one unit stands with the ledger. */
export interface Decision {
  readonly unit: Unit;
  action: 'none' | 'held' | 'waiting' | 'due';
  readonly notes: string[];
  readonly firstSeen?: number | undefined;
  readonly dueAt?: number | undefined;
  readonly isNew?: boolean;
  readonly approved?: boolean;
  /** An earlier run deleted part of it. */
  readonly started?: boolean;
  /** It counts towards the limits. */
  readonly counts?: boolean;
  /** The clusters known to have had it, some of which may be unseen now. */
  readonly clusters?: readonly string[];
  memory?: Memory | undefined;
}

/** Applies holds and grace. `before` has the keys and times of the sightings before this run recorded its own. */
export function decide(units: readonly Unit[], ledger: Ledger, before: Ledger['sightings'], run: Run, now: number) {
  const { policy, request } = run;
  const isExcluded = matcher(policy.projects.exclude);

  const decideOne = (unit: Unit): Decision => {
    const sightings = unit.keys.flatMap((key) => ledger.sightings[key] ?? []);
    const firstSeen = sightings.length > 0 ? Math.max(...sightings.map((sighting) => sighting.firstSeen)) : undefined;
    if (firstSeen === undefined || (unit.verdict !== 'stranded' && !unit.finishing)) {
      return { unit, action: 'none', notes: [], firstSeen };
    }
    const isSignalled = sightings.every(({ signalled }) => signalled);
    const dueAt = firstSeen + Math.min(policy.grace, isSignalled ? policy.graceAfterSignal : Infinity);
    const approved = sightings.every(({ approval }) => approval && now - approval.at < APPROVAL_LIFE);
    const started = unit.finishing || sightings.every(({ removal }) => removal && removal.state !== 'reserved');
    const isReserved = sightings.every(({ removal }) => removal);
    const holds = [...unit.holds, ...(isExcluded(unit.project ?? '') ? ['Its project is in projects.exclude.'] : [])];
    const isDue = request.now || isReserved || now >= dueAt;
    return {
      unit,
      action: holds.length > 0 ? 'held' : isDue ? 'due' : 'waiting',
      notes: holds,
      firstSeen,
      dueAt: isDue ? Math.min(dueAt, now) : dueAt,
      isNew: unit.keys.some((key) => before[key]?.firstSeen !== ledger.sightings[key]?.firstSeen),
      approved,
      started,
      counts: holds.length === 0 && !approved && !started && !isUnderWay(unit),
      clusters: sightings.flatMap(({ clusters }) => clusters),
      memory: sightings[0]?.removal,
    };
  };

  const decisions = units.map(decideOne);
  const due = new Set(decisions.filter(({ action }) => action === 'due').map(({ unit }) => unit.keys[0]));
  for (const decision of decisions) {
    const staying = decision.unit.needs?.find((key) => !due.has(key));
    if (decision.action !== 'due' || staying === undefined) continue;
    decision.action = 'waiting';
    decision.notes.push(`It stays as long as ${staying} does.`);
  }
  return decisions;
}
