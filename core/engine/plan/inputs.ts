// Reads all that a plan depends on, so that deciding needs no request.
import { unique } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import type { Problem, Report } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import { type Ledger, readLedger } from '../../store/ledger.ts';
import { type Observations, readObservations } from '../../store/observations.ts';
import type { SeenHold } from '../../store/records.ts';
import { mayHaveDoubts } from '../doubts/doubt.ts';
import { withDoubts } from '../doubts/doubts.ts';
import { selectedBy } from '../observe/selected.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Judgement } from '../prove/judgement.ts';
import { verdictByUsers } from '../prove/users.ts';
import type { Run } from '../run.ts';
import { addressesOf, type Unit, withoutGroup } from '../unit.ts';
import { hubPoolOf } from '../units/attribution.ts';
import { loadPlan } from './review.ts';
import { readRevisions, whyRestored } from './revisions.ts';
import { conventionOfPool, findWitnesses } from './witness.ts';

export interface PlanInputs {
  readonly run: Run;
  readonly now: number;
  readonly inventory: Inventory;
  readonly judgement: Judgement;
  /** Every unit but the plainly live ones. */
  readonly units: readonly Unit[];
  readonly rechecks: Record<string, Judgement['rechecks'][number][1]>;
  /** The tenants that the run had no time to judge. */
  readonly undecided: ReadonlySet<string>;
  /** By tenant. */
  readonly holds: ReadonlyMap<string, readonly SeenHold[]>;
  /** The roots of the units that are live, and of those that are unknown. */
  readonly live: ReadonlySet<string>;
  readonly unknown: ReadonlySet<string>;
  /** The UIDs of the hub objects that a removal saved, and that are not being deleted. */
  readonly standingUids: ReadonlySet<string>;
  /** The UIDs of the objects in the units that are stranded or unknown. */
  readonly openUids: ReadonlySet<string>;
  /** The UIDs of the objects in the stranded units that a live owner has adopted. */
  readonly keptUids: ReadonlySet<string>;
  /** The pools that have a witness. */
  readonly witnessed: ReadonlySet<string>;
  hasWitness(convention: string): boolean;
  /** The ledger and the observations as they were stored before this plan. */
  readonly ledger: Ledger;
  readonly known: Observations;
  /** Undefined if they could not be read. */
  readonly revisions: Observations['revisions'] | undefined;
  /** Why upstream seems to have been restored from a backup, if this run is the one to find that. */
  readonly wentBack: string | undefined;
  /** The report that the request names as its `plan`. */
  readonly review: Report | undefined;
  /** Nothing is removed if there is one. */
  readonly problems: readonly Problem[];
}

/** True for a unit that is to be removed, now or later. */
export const isToRemove = ({ verdict, finishing }: Unit): boolean => verdict === 'stranded' || finishing === true;

const uidsOf = (units: readonly Unit[]) => new Set(units.flatMap(({ objects }) => objects.map(({ uid }) => uid)));

/** A shared object is stranded only if all its users are, which is known once every tenant is judged. */
function withUsers(units: readonly Unit[], { selected }: Inventory, now: number): Unit[] {
  const stranded = new Set(units.filter(({ verdict }) => verdict === 'stranded').flatMap(addressesOf));
  return units.map((unit) => {
    const usedBy = unit.verdict === 'stranded' && unit.sources?.usedBy;
    return usedBy
      ? { ...unit, ...verdictByUsers(unit, usedBy, selectedBy(selected, usedBy), (user) => stranded.has(user), now) }
      : unit;
  });
}

/**
 * Leaves out the sources that are back on a server which is behind the stored revisions. With no witness that may be the
 * wrong server, so it pauses nothing, but its sources must undo no removal either.
 */
async function withoutOldSources(
  rechecks: Judgement['rechecks'],
  unwitnessed: string[],
  known: Observations,
  run: Run,
) {
  const others = rechecks.filter(([, { verdict }]) => verdict.verdict !== 'live');
  if (others.length === rechecks.length) return rechecks;
  const revisions = await readRevisions(new Set(unwitnessed), run).catch(() => undefined);
  return revisions && !whyRestored(revisions, known, run.clock.now()) ? rechecks : others;
}

export async function readPlanInputs(inventory: Inventory, judgement: Judgement, run: Run): Promise<PlanInputs> {
  run.onProgress?.({ step: 'plan' });
  const judged = withUsers(judgement.units, inventory, run.clock.now());
  const stranded = judged.filter(({ verdict }) => verdict === 'stranded');
  const names = run.conventions.map(({ name }) => name);
  const isEveryPoolWanted = isFull(run.request) || judgement.rechecks.length > 0;
  const wanted = unique([
    ...stranded.flatMap(({ pools, peer }) => [...pools, ...(peer ? [peer.pool] : [])]),
    ...stranded.filter((unit) => unit.pools.length === 0 && mayHaveDoubts(unit, run)).map(hubPoolOf),
    ...(isEveryPoolWanted ? names : []),
  ]);
  const known = await readObservations(run.store);
  // A search that is cut short says nothing about upstream, and a stopped run deletes nothing either way.
  const witnessed = run.signal.aborted
    ? new Set<string>()
    : await findWitnesses(wanted, { inventory, judgement, known, run });
  const problems: Problem[] = [];
  // After the observations: a run that finds a restore writes the ledger first, so one of the two shows that restore.
  const ledger = await readLedger(run.store);
  const revisions = await readRevisions(witnessed, run).catch((error: unknown) => {
    problems.push({
      cause: 'upstream',
      message: `${messageOf(error)} Nothing is removed until it shows that it has not gone back in time.`,
    });
    return undefined;
  });
  const wentBack = revisions && whyRestored(revisions, known, run.clock.now());
  const hasWitness = (name: string) => witnessed.values().some((pool) => conventionOfPool(pool) === name);
  const unwitnessed = names.filter((name) => !hasWitness(name));
  const rechecks =
    revisions && !wentBack ? await withoutOldSources(judgement.rechecks, unwitnessed, known, run) : judgement.rechecks;
  const withPeers = judged.map((unit) =>
    unit.peer && isToRemove(unit) && !witnessed.has(unit.peer.pool)
      ? { ...unit, needsApproval: unit.needsApproval ?? unit.peer.otherwise }
      : unit,
  );
  // A dropped object's source exists, so that object is a witness too.
  const shown = new Set([...witnessed, ...stranded.filter(({ reason }) => reason === 'dropped').map(hubPoolOf)]);
  const lacksWitness = (unit: Unit) =>
    unit.pools.length === 0 && !shown.has(hubPoolOf(unit)) && !hasWitness(unit.convention);
  const units = await withDoubts(withPeers, lacksWitness, inventory.coverage, run);
  const rootsOf = (verdict: Unit['verdict']) =>
    units.filter((unit) => unit.verdict === verdict).flatMap(({ roots }) => roots);
  const asksOnlyHub = (name: string) =>
    run.conventions.some((each) => each.name === name && each.asks?.every(({ on }) => on === 'hub'));
  return {
    ...{ inventory, judgement, run, units, witnessed, ledger, known, revisions, problems },
    wentBack,
    rechecks: Object.fromEntries(rechecks),
    review: await loadPlan(run.request, run.store),
    now: run.clock.now(),
    undecided: new Set(judgement.undecided),
    holds: new Map(judgement.holds),
    live: new Set([...judgement.live, ...rootsOf('live')]),
    unknown: new Set(rootsOf('unknown').flatMap((root) => [root, withoutGroup(root)])),
    standingUids: new Set(inventory.standing),
    openUids: uidsOf(units.filter((unit) => isToRemove(unit) || unit.verdict === 'unknown')),
    keptUids: uidsOf(units.filter((unit) => isToRemove(unit) && unit.isKeptMirror)),
    hasWitness: (name) => asksOnlyHub(name) || hasWitness(name),
  };
}
