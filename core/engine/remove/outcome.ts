// Says how a removal ended, from its log. Nothing is read for this, so only what a reply has shown counts as deleted.
import { describeFailure, isConflict, isRefusal, lacksRole } from '../../kube/refusals.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import {
  addressOf,
  describeObject,
  isCarrier,
  isNamespace,
  isTerminating,
  isWork,
  type ObjectMeta,
  onHub,
  workKeyOf,
} from '../../model/object.ts';
import type { Action, Fate, Problem } from '../../model/report.ts';
import { blindSpots, type Gap, isOffLimits, notesOnGaps } from '../coverage.ts';
import { allObjectsOf, holdsOf, outlineOf, verdictOf } from '../unit.ts';
import { backendsIn } from './backends.ts';
import { describeTerminating, isOverdue } from './finalizers.ts';
import { type Outcome, partToDelete, type Removal } from './removal.ts';
import { Stop } from './stop.ts';
import { finalizersOf, propagatedLeft } from './targets.ts';

/** What became of some orders. */
export interface Removals {
  readonly outcomes: readonly Outcome[];
  /** What could not be seen after the survey. */
  readonly gaps: readonly Gap[];
  readonly problems: readonly Problem[];
}

/** What any error means for the unit whose removal it ended. */
export function stopFor(error: unknown, { context: { stop, request } }: Removal): Stop {
  if (error instanceof Stop) return error;
  if (stop.aborted) return new Stop('due', ['The run stopped before it.']);
  const note = describeFailure(error, 'apply', request.force);
  return new Stop(isRefusal(error) ? 'blocked' : 'failed', [note], { lacksRole: lacksRole(error) });
}

/** A `Stop` says how the unit ended. Without one, what is left of the unit does. */
export function outcomeOf(removal: Removal): Outcome {
  const { order, unit, record, log, backup, stop, recovery } = removal;
  const { left, ...progress } = progressOf(removal);
  const read = unit === order.unit ? [] : allObjectsOf(unit);
  const objects = uniqueBy(
    [...(recovery?.objects ?? []), ...backup.saved.values(), ...read, ...left],
    ({ uid }) => uid,
  );
  const touched = log.touched.size > 0;
  const action = touched && (stop?.action === 'waiting' || stop?.action === 'due') ? 'removing' : stop?.action;
  const isRemoved = (action ?? progress.action) === 'removed';
  const fates = touched || isRemoved ? fatesOf(objects, removal, isRemoved) : {};
  const common = { id: record.id, touched, objects, fates, verdict: verdictOf(unit), recovery: recovery?.state };
  const notes = stop?.notes ?? [];
  if (!action || (unit.finishing && removal.isDeleting && !recovery?.state))
    return { ...common, ...progress, notes: [...notes, ...progress.notes] };
  const isProgressTold = touched && (action !== 'none' || unit.verdict !== 'live');
  return {
    ...common,
    ...stop?.flags,
    action,
    notes: unique([...notes, ...(isProgressTold ? progress.notes : [])]),
    servedBy: touched ? progress.servedBy : undefined,
  };
}

/** The clusters on which the unit's Namespace was deleted. */
const closingOf = ({ log }: Removal) =>
  new Set([...log.sent.values()].filter(isNamespace).map(({ cluster }) => cluster));

/** What is left of the unit: the objects that are terminating, and those that no delete has reached. */
function remainsOf(removal: Removal): { left: ObjectMeta[]; standing: ObjectMeta[] } {
  const { log, context } = removal;
  const [unit, closing] = [partToDelete(removal), closingOf(removal)];
  // A namespace that was just deleted is empty, and Kubernetes finishes it by itself.
  const isOnlyClosing = (object: ObjectMeta) =>
    isNamespace(object) &&
    closing.has(object.cluster) &&
    !log.occupied.has(object.cluster) &&
    (object.finalizers ?? []).every((name) => name === 'kubernetes');
  const clusters = unique([...log.terminating.values()].map(({ cluster }) => cluster));
  const left = clusters.flatMap((cluster) => log.left(cluster)).filter((object) => !isOnlyClosing(object));

  // A copy serves until it is gone, and a Work can make it again. Anything else goes with its Namespace.
  const propagated = propagatedLeft(removal).filter((object) => !isNamespace(object) || !closing.has(object.cluster));
  const others = [...unit.objects, ...log.temporary.values()].filter(
    (object) => !isWork(object) && !closing.has(object.cluster) && log.needsDelete(object),
  );
  // A Work waits for its copy, and a binding for its Works. With nothing left to wait for, it may be stuck.
  const carrying = new Set(propagated.flatMap(({ work }) => (work ? workKeyOf(work) : [])));
  const waitsForNothing = (object: ObjectMeta) =>
    object.target
      ? !carrying.has(workKeyOf(object)) && !isOffLimits(context.coverage.gaps, object.target.member)
      : !propagated.some(isWork);
  const stuck = propagated
    .map((object) => log.terminating.get(object.uid) ?? object)
    .filter((object) => onHub(object) && isTerminating(object) && waitsForNothing(object));
  return { left: [...left, ...stuck], standing: [...propagated, ...others] };
}

/** How the unit stands by what is left of it. */
function progressOf(removal: Removal) {
  const { unit, log, context } = removal;
  const { stop, coverage, clock, request } = context;
  const { left, standing } = remainsOf(removal);
  // Requests that were given up on purpose are no failure of the unit's.
  const errors = log.errors
    .map(({ error }) => error)
    .filter((error) => !(error instanceof Stop) && (!stop.aborted || isRefusal(error)));
  const unseen = blindSpots(coverage, outlineOf(unit));
  const holds = holdsOf([...log.held.values()]);

  let action: Action = 'removed';
  if (left.length + standing.length + unseen.length > 0 || log.isStopped()) action = 'removing';
  if (left.some((object) => isOverdue(object, { clock, finalizers: finalizersOf(context) }))) action = 'blocked';
  if (holds.length > 0) action = 'held';
  if (errors.length > 0)
    action = errors.every((error) => isRefusal(error) && !isConflict(error)) ? 'blocked' : 'failed';

  const describeError = (error: unknown) =>
    `${describeFailure(error, 'apply', request.force)}${isConflict(error) ? ' It changed after it was read; the next run judges it again.' : ''}`;
  const deferred = [...log.deferred.values()].filter(({ cluster }) => !log.isStopped(cluster) && !log.isClear(cluster));
  const notes = unique([
    ...errors.map(describeError),
    ...holds,
    ...left.map(describeTerminating),
    ...deferred.map((next) => `${describeObject(next)} goes later, since what is terminating may need it.`),
    ...log.notes,
    ...notesOnGaps(unseen),
    ...backendsIn(unit, context.backends).map(
      ({ caller, name }) => `${caller} calls Service ${name}. Delete or change it, since it fails without that.`,
    ),
  ]);
  const servedBy = unique([...left, ...standing].filter((object) => !onHub(object)).map(({ cluster }) => cluster));
  return { action: action as Action, notes, left, servedBy, lacksRole: errors.some(lacksRole) };
}

/** What became of each object, by UID. */
function fatesOf(objects: readonly ObjectMeta[], removal: Removal, isRemoved: boolean) {
  const { unit, log, wasWatched, context } = removal;
  const uidsOf = (some: readonly ObjectMeta[]) => new Set(some.map(({ uid }) => uid));
  const [lastRead, dependents, closing] = [uidsOf(unit.objects), uidsOf(unit.dependents), closingOf(removal)];
  const goneFromHub = new Set(objects.filter((object) => onHub(object) && log.gone.has(object.uid)).map(addressOf));
  const sawAll = blindSpots(context.coverage, outlineOf(unit)).length === 0;
  /** The hub, the garbage collector or the namespace controller takes it, in its own time. */
  const follows = (object: ObjectMeta) =>
    isCarrier(object) ||
    dependents.has(object.uid) ||
    closing.has(object.cluster) ||
    (!wasWatched && object.managed && goneFromHub.has(addressOf(object)));
  const fateOf = (object: ObjectMeta): Fate => {
    const { uid } = object;
    if (log.gone.has(uid)) return 'deleted';
    if (log.terminating.has(uid)) return 'terminating';
    // An object also drops out of a tree when another owner adopts it.
    if (!lastRead.has(uid) && !dependents.has(uid))
      return unit.unit === 'namespace' && sawAll ? 'deleted' : 'unconfirmed';
    if (isTerminating(object)) return 'terminating';
    return isRemoved || log.sent.has(uid) || follows(object) ? 'unconfirmed' : 'present';
  };
  return Object.fromEntries(objects.map((object) => [object.uid, fateOf(object)]));
}
