// Chooses the units that go: decisions, the ledger and the policy in, orders out. It reads and writes nothing.
import { tally, unique } from '../../model/collections.ts';
import { HUB } from '../../model/object.ts';
import type { Halt } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import { isInFuture } from '../../model/time.ts';
import type { Ledger, Reservation } from '../../store/ledger.ts';
import type { Observations } from '../../store/observations.ts';
import type { UnitRecord } from '../../store/records.ts';
import { isOffLimits } from '../coverage.ts';
import { selectedBy } from '../observe/selected.ts';
import { isWronged } from '../record/record.ts';
import { addressesOf, heldWhile } from '../unit.ts';
import type { Decision } from './decide.ts';
import type { PlanInputs } from './inputs.ts';
import { passedCaps, passedShares, reservationOf } from './limits.ts';
import { ownPause } from './revisions.ts';
import { noWitness } from './witness.ts';

/** A unit that the plan has reserved, or whose removal is to be undone. Removal accepts nothing else. */
export interface Order extends Pick<Decision, 'unit' | 'recover' | 'reviewed'> {
  readonly record: UnitRecord;
  /** The addresses of the objects that use or hold the unit, and that are stranded too. They do not keep it. */
  readonly peers: readonly string[];
  /** False in a plan or a paused run, which only reports what it would put back. */
  readonly mayWrite: boolean;
}

export interface Orders {
  readonly orders: readonly Order[];
  readonly halts: readonly Halt[];
  readonly haltsAhead: readonly Halt[];
  /** With this run's reservations. It must be stored before any order to remove is carried out. */
  readonly ledger: Ledger;
}

/** How many roots a run judged, for each share that `limits.maxPercent` applies to. */
export function totalsOf({ judgement, inventory }: PlanInputs): Observations['totals'] {
  const unattributed = inventory.unattributed
    .filter(({ unit }) => unit === 'namespace')
    .map(({ convention }) => [`namespaces of ${convention}`, 1] as const);
  return Object.fromEntries(tally([...judgement.totals, ...unattributed]));
}

function passedLimits(decisions: readonly Decision[], inWindow: readonly Reservation[], inputs: PlanInputs): Halt[] {
  const { run, now, known } = inputs;
  const { limits } = run.policy;
  const reserve = (some: readonly Decision[]) => some.map((decision) => reservationOf(decision, run.id, now));
  const counted = decisions.filter(({ counts }) => counts);
  const wanted = counted.filter(({ action }) => action === 'due');
  if (wanted.length === 0) return [];
  const caps = passedCaps(reserve(wanted), inWindow, limits);
  if (isFull(run.request)) return [...caps, ...passedShares(reserve(counted), [], totalsOf(inputs), limits)];
  // A signal's run sees a small part of the hub. Whoever names a project by hand has decided that it may all go.
  return run.request.trigger === 'signal'
    ? [...caps, ...passedShares(reserve(counted), inWindow, known.totals, limits)]
    : caps;
}

/** The limits that a sweep will pass once these units' graces have ended. */
function limitsAhead(decisions: readonly Decision[], inWindow: readonly Reservation[], inputs: PlanInputs): Halt[] {
  const { now, run } = inputs;
  const isInGrace = ({ action, counts, unreviewed, dueAt = now }: Decision) =>
    action === 'waiting' && counts && !unreviewed && dueAt > now;
  const end = decisions.filter(isInGrace).reduce((latest, { dueAt = now }) => Math.max(latest, dueAt), now);
  if (end === now) return [];
  return passedLimits(
    decisions.map((decision) => (isInGrace(decision) ? { ...decision, action: 'due' } : decision)),
    inWindow.filter(({ at }) => end - at < run.policy.limits.window),
    inputs,
  );
}

function ordersOf(
  going: readonly Decision[],
  all: readonly Decision[],
  mayWrite: boolean,
  inputs: PlanInputs,
): Order[] {
  const { inventory, run } = inputs;
  const goingAddresses = new Set(going.flatMap(({ unit }) => addressesOf(unit)));
  // A namespace that must be finished before it can come back is a wrong deletion even while that has to wait.
  // What can return meanwhile does, as on a hub where only a member's copy is still closing.
  const stalled = all.flatMap((decision) => {
    const { unit, record } = decision;
    const isWanted = unit.finishing && unit.verdict === 'live' && record && isWronged(record, unit);
    return isWanted && !going.includes(decision) ? { unit, record, recover: {}, peers: [], mayWrite } : [];
  });
  const orders = [...all.filter(({ recover }) => recover), ...going].flatMap(({ unit, record, recover, reviewed }) => {
    const users = unit.sources?.usedBy ? selectedBy(inventory.selected, unit.sources.usedBy) : [];
    const holders = heldWhile(unit, run).flatMap((selector) => selectedBy(inventory.selected, selector));
    const peers = unique([...users, ...holders.filter((address) => goingAddresses.has(address))]);
    return record ? [{ unit, record, recover, reviewed, peers, mayWrite }] : [];
  });
  return [...stalled, ...orders];
}

export function chooseOrders(decisions: readonly Decision[], stored: Ledger, inputs: PlanInputs): Orders {
  const { inventory, judgement, run, now, witnessed, wentBack, problems } = inputs;
  const paused = wentBack ? ownPause(wentBack, stored.paused, now) : stored.paused;
  const mayWrite = run.request.apply && !paused && !run.signal.aborted;
  const dated = stored.reservations.map((each) => (isInFuture(each.at, now) ? { ...each, at: now } : each));
  const inWindow = dated.filter(({ at }) => now - at < run.policy.limits.window);

  const poolsWithoutWitness = ({ unit }: Decision) =>
    unit.finishing || run.signal.aborted ? [] : unit.pools.filter((pool) => !witnessed.has(pool));
  const proven = decisions.filter((decision) => poolsWithoutWitness(decision).length === 0);
  const limits = passedLimits(proven, inWindow, inputs);
  const reserved = Map.groupBy(inWindow, ({ id }) => id);
  // A unit that has grown since it was reserved needs more than it has.
  const isReserved = (decision: Decision) => {
    const { id, objects } = reservationOf(decision, run.id, now);
    return reserved.get(id)?.some((each) => each.objects >= objects);
  };
  const isDue = ({ action }: Decision) => action === 'due';
  const mayGo = (decision: Decision) =>
    isDue(decision) && (limits.length === 0 || decision.approved || decision.started || isReserved(decision));

  const removes = mayWrite && problems.length === 0 && !isOffLimits(inventory.coverage.gaps, HUB);
  // What is new goes first, so that units which stay blocked cannot use up every run's time.
  const going = (removes ? proven.filter(mayGo) : []).sort((a, b) => Number(a.started) - Number(b.started));
  const added = going.filter(({ counts }) => counts).map((decision) => reservationOf(decision, run.id, now));
  const unwitnessed = unique(decisions.filter(isDue).flatMap(poolsWithoutWitness));
  const waiting = decisions.filter(({ action, unit }) => action === 'waiting' && unit.verdict === 'stranded');
  const unwitnessedAhead = unique(waiting.flatMap(poolsWithoutWitness)).filter((pool) => !unwitnessed.includes(pool));
  return {
    orders: ordersOf(going, decisions, mayWrite, inputs),
    halts: [...unwitnessed.map((pool) => noWitness(pool, run)), ...limits],
    haltsAhead: [
      ...unwitnessedAhead.map((pool) => noWitness(pool, run)),
      ...(limits.length > 0 ? [] : limitsAhead(proven, inWindow, inputs)),
    ],
    ledger: {
      ...stored,
      paused,
      upstreamRestoredAt: wentBack ? now : stored.upstreamRestoredAt,
      cursor: isFull(run.request) ? judgement.undecided[0] : stored.cursor,
      // A plan under a config with a shorter window must not empty the window of the sweeper that applies.
      reservations: mayWrite ? [...inWindow, ...added] : dated,
    },
  };
}
