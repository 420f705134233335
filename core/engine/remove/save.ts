// The look and the backup that come before every delete.
import { messageOf } from '../../model/errors.ts';
import { HUB, kindIdOf, type ObjectMeta, onHub } from '../../model/object.ts';
import { saveBackup } from '../../store/backups.ts';
import { describeGap, gapOver, hidesKind, isOffLimits } from '../coverage.ts';
import type { Look, Looks } from '../observe/look.ts';
import { describeAddress } from '../observe/selected.ts';
import { holdBy, waitFor } from '../plan/decide.ts';
import { gainedSince } from '../plan/review.ts';
import { gapOverCopies } from '../prove/lone.ts';
import { unapprovedLoss } from '../questions.ts';
import { transition } from '../record/transition.ts';
import { addressesOf, allObjectsOf, heldWhile, outlineOf, type Unit } from '../unit.ts';
import { Barrier } from './barrier.ts';
import { readUnit } from './read.ts';
import { recordDeleting } from './records.ts';
import type { Removal, RemovalContext } from './removal.ts';
import { Stop } from './stop.ts';
import type { Fresh } from './writer.ts';

/** Reads the unit again by a recent look, into its backup. Throws a `Stop` if anything keeps the unit. */
export async function lookAt(removal: Removal, looks: Looks, round: readonly Removal[]): Promise<void> {
  const { order, backup, context } = removal;
  context.stop.throwIfAborted();
  const look = await looks.current();
  removal.look = look;
  checkGaps(removal.unit, context);
  const unit = await readUnit(removal, look, round);
  await checkUnit(removal, unit, look);
  removal.unit = unit;
  removal.record = transition(removal.record, { type: 'read', unit, peers: order.peers });
  const hasBegun = Boolean(removal.record.removal?.runs.length);
  if (!backup.settleOn(allObjectsOf(unit), hasBegun)) await lookAt(removal, looks, round);
}

/**
 * Every check of a unit as it is just before its deletes. It runs after each look, and `removal.backup` has the body of
 * each object by then. A new reason to keep a unit belongs here.
 */
async function checkUnit(removal: Removal, unit: Unit, look: Look): Promise<void> {
  const { order, context } = removal;
  const going = new Set([...order.peers, ...addressesOf(unit)]);
  const [holders, goesAfter] = [heldWhile(unit, context), unit.sources?.goesAfter ?? []];
  const holds = holders.flatMap((selector) => {
    const holder = look.selectedBy(selector)?.find((address) => !going.has(address));
    return holder ? holdBy(holder, selector.because) : [];
  });
  if (unit.holds.length + holds.length > 0) {
    // The record remembers the holds of the unit as it was last read.
    removal.unit = unit;
    throw new Stop('held', [...unit.holds, ...holds]);
  }
  const [first] = goesAfter.flatMap((selector) => look.selectedBy(selector) ?? []);
  if (first) throw new Stop('waiting', [waitFor(describeAddress(first))]);
  if ([...holders, ...goesAfter].some((selector) => !look.selectedBy(selector))) throw Stop.changed();
  checkGaps(unit, context);
  const gain = order.reviewed && gainedSince(order.reviewed, unit, removal.record);
  if (gain) throw new Stop('waiting', [gain], { unreviewed: true });
  if (!unit.finishing) checkLosses(removal, allObjectsOf(unit));
  const objection = await context.recheckDoubts(order.unit, unit);
  if (!objection) return;
  removal.unit = { ...removal.unit, doubts: [...(order.unit.doubts ?? []), ...objection.doubts] };
  throw new Stop(objection.action, objection.notes);
}

/** Stops a unit for data that it has gained since the survey, and whose loss nobody has approved. */
function checkLosses({ backup, record, context }: Removal, objects: readonly ObjectMeta[]): void {
  for (const { meta, object } of objects.flatMap(({ uid }) => backup.get(uid) ?? [])) {
    const loss = unapprovedLoss(meta, object, record, context.policy);
    if (loss) throw new Stop('waiting', [loss]);
  }
}

/** Stops a unit if something that could not be listed may be a part of it, hold it, or have to go before it. */
function checkGaps(unit: Unit, context: RemovalContext): void {
  const { coverage } = context;
  const before = (unit.sources?.goesAfter ?? []).map(({ kind }) => kindIdOf(kind));
  const holders = heldWhile(unit, context).map(({ kind }) => kindIdOf(kind));
  const gap =
    coverage.gaps.find(
      (each) =>
        isOffLimits([each], HUB) ||
        before.some((kind) => each.forbidden || hidesKind(each, kind)) ||
        (onHub(each) && holders.some((kind) => hidesKind(each, kind))),
    ) ??
    gapOverCopies(unit, coverage.gaps) ??
    (unit.finishing ? undefined : gapOver(coverage, outlineOf(unit)));
  if (gap) throw new Stop('waiting', [`It stays until ${describeGap(gap)} can be checked.`]);
}

/**
 * Makes the backups of one tenant's units durable, and then their records. Sets `stop` on each unit that may not be
 * deleted. The next proof of the others uses no read that began before this ended.
 */
async function saveTogether(removals: readonly Removal[], context: RemovalContext): Promise<void> {
  const { store, id, limit, problems, reader } = context;
  const write = async () => {
    const parts = await Promise.all(removals.map(({ backup, unit }) => backup.takeUnsaved(allObjectsOf(unit))));
    const unsaved = parts.filter(({ objects }) => objects.length > 0);
    await saveBackup(store, id, unsaved);
    const isChanged = ({ recorded, backup }: Removal, index: number) =>
      !recorded || recorded.savedBy !== backup.savedBy || parts[index]?.objects.length;
    await recordDeleting(removals.filter(isChanged), context);
  };
  await limit.saves(write).catch((error: unknown) => {
    const message = `No backup could be saved: ${messageOf(error)}`;
    if (!problems.some(({ cause }) => cause === 'store')) problems.push({ cause: 'store', message });
    for (const removal of removals) removal.stop = new Stop('failed', ['It stays, since no backup could be saved.']);
  });
  await context.checkPause();
  for (const removal of removals) removal.since = reader.sharedReads.moment();
}

/** Resolves once the unit's backup and record are durable. The units of a `barrier` wait for each other at `point`. */
export async function save(removal: Removal, barrier = new Barrier([removal]), point = 'saved'): Promise<void> {
  await barrier.together(point, removal, (all) => saveTogether(all, removal.context));
  if (removal.stop) throw removal.stop;
}

/** Saves the objects that changed between their backup and their delete. */
export async function saveAgain(removal: Removal, changed: readonly Fresh[]): Promise<void> {
  for (const { meta, object } of changed) removal.backup.add(meta, object);
  const objects = changed.map(({ meta }) => meta);
  if (!removal.unit.finishing) checkLosses(removal, objects);
  await save(removal);
}
