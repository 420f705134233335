// One unit's removal, from top to bottom. Any step may end it by throwing a `Stop`, and any run can begin it again.
import { isNamespace } from '../../model/object.ts';
import type { Looks } from '../observe/look.ts';
import { describeAddress } from '../observe/selected.ts';
import { isSelected, waitFor } from '../plan/decide.ts';
import { prove } from '../prove/prove.ts';
import { lookForUsers } from '../prove/users.ts';
import { lastDeleteOf } from '../record/record.ts';
import { transition } from '../record/transition.ts';
import { verdictOf } from '../unit.ts';
import type { Barrier } from './barrier.ts';
import { deleteNamespace, releaseTerminating } from './finalizers.ts';
import { type DeleteStep, nextWrites } from './next-writes.ts';
import { Proof } from './proof.ts';
import { putBack } from './put-back.ts';
import { partToDelete, type Removal } from './removal.ts';
import { lookAt, save } from './save.ts';
import { Stop } from './stop.ts';
import { clustersOf, onEachCluster, oursToDelete } from './targets.ts';
import { deleteObjects } from './writer.ts';

/** How long the proof after a unit's deletes waits for those of its tenant's other units, to share its lists with them. */
const SHARING_WAIT = 5000;

/** The other units that are being removed at the same time. */
export interface SharedWork {
  /** All of them. They share their looks. */
  readonly round: readonly Removal[];
  /** The unit's own tenant's. They share a backup file, a write of their records, and the lists in their proofs. */
  readonly tenant: Barrier<Removal>;
  readonly firstLooks: Looks;
  /** Resolves once all the namespaces of the round are empty. */
  lastLooks(removal: Removal): Promise<Looks>;
}

export async function reconcile(removal: Removal, sharing: SharedWork): Promise<undefined> {
  // 1. List the unit again. Stop if it has a hold, a new doubt, or a kind that cannot be listed.
  await lookAt(removal, sharing.firstLooks, sharing.round);

  // 2. Save its objects, and then its record. Nothing is deleted until both are durable.
  await save(removal, sharing.tenant, 'saved contents');
  if (removal.unit.finishing) return finishNamespace(removal);

  // 3. Prove that its source is gone, delete its objects, and prove that again. If the source is back, put them back.
  const proof = await proveAndDelete(removal, 'contents', sharing.firstLooks, sharing);

  // 4. Give what is terminating a moment to go, and strip the finalizers that may be stripped.
  await release(removal, proof);

  // 5. Delete what had to wait, and the bindings, Works and copies that the hub will not delete by itself.
  if (await sendDeletes(removal, 'abandoned', proof)) {
    await release(removal, proof);
    await proveStranded(removal);
  }

  // 6. A tree is done. A Namespace stays for a later run while every cluster still has something terminating in it.
  const clusters = clustersOf(removal);
  const isHeldUp = clusters.length > 0 && !clusters.some((cluster) => removal.log.isClear(cluster));
  if (removal.unit.unit !== 'namespace' || isHeldUp) return;

  // 7. Look and save once more, since the Namespace takes with it whatever has arrived or changed.
  const lastLooks = await sharing.lastLooks(removal);
  await lookAt(removal, lastLooks, sharing.round);
  await save(removal, sharing.tenant, 'saved namespaces');

  // 8. Prove, delete the Namespace, and prove a last time.
  await proveAndDelete(removal, 'namespaces', lastLooks, sharing);
}

/** A namespace whose deletion an earlier run began is finished whatever upstream says. It is put back if it is wanted. */
async function finishNamespace(removal: Removal): Promise<undefined> {
  await askUpstream(removal);
  const proof = Proof.deletionBegun(removal.unit, removal.record);
  await sendDeletes(removal, 'contents', proof);
  await release(removal, proof);
  await sendDeletes(removal, 'namespaces', proof);
  if (removal.log.sent.size > 0) await askUpstream(removal);
  await stopIfWanted(removal);
}

/** Gives the latest proof. Few units are between proof and delete at once, so that no proof waits long in a queue. */
async function proveAndDelete(
  removal: Removal,
  step: DeleteStep,
  looks: Looks,
  { tenant, round }: SharedWork,
): Promise<Proof> {
  const { limit, clock } = removal.context;
  const [proof, hasDeleted] = await limit.deletes(async () => {
    if (removal.look?.isStale(clock.now())) await lookAt(removal, looks, round).then(() => save(removal));
    const proof = await proveStranded(removal);
    return [proof, await sendDeletes(removal, step, proof)] as const;
  });
  const allDeleted = tenant.together(`deleted ${step}`, removal, () => {});
  if (!hasDeleted) return proof;
  const { promise: timeout, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, SHARING_WAIT);
  await Promise.race([allDeleted, timeout]);
  clearTimeout(timer);
  return proveStranded(removal);
}

/**
 * Sends one step's deletes to every cluster, and gives true if any may have reached an object. `nextWrites` says what is
 * left to delete, and `oursToDelete` leaves out what the hub deletes by itself. writer.ts sends each request.
 */
async function sendDeletes(removal: Removal, step: DeleteStep, proof: Proof): Promise<boolean> {
  const { log, context } = removal;
  throwIfStopped(removal);
  removal.isDeleting = true;
  const unit = partToDelete(removal);
  const isOurs = oursToDelete(unit, removal);
  const sentBefore = log.sent.size;
  await onEachCluster(removal, async (target) => {
    const { cluster } = target;
    if (step !== 'namespaces') log.deferred.delete(cluster);
    for (const { objects, waitsFor } of nextWrites(unit, step, target, context)) {
      const areOurs = await Promise.all(objects.map(isOurs));
      const ours = objects.filter((_, index) => areOurs[index]);
      const [first] = ours;
      if (!first) continue;
      // The first deletes wait for nothing, so that the proof after them is not delayed.
      const mayWait = step === 'abandoned' && log.sent.size > sentBefore;
      if (mayWait && log.left(cluster).some(waitsFor)) await releaseTerminating(proof, target);
      if (log.left(cluster).some(waitsFor)) return void log.deferred.set(cluster, first);
      if (isNamespace(first) && step === 'namespaces') await deleteNamespace(proof, first, target);
      else if (!(await deleteObjects(proof, ours, target)) && step !== 'namespaces') return;
    }
  });
  if (log.sent.size === sentBefore) return false;
  removal.record = transition(removal.record, { type: 'deleted', at: context.clock.now() });
  removal.since = context.reader.sharedReads.moment();
  return true;
}

const release = (removal: Removal, proof: Proof) =>
  onEachCluster(removal, (target) => releaseTerminating(proof, target));

/** Throws in a stopped or paused run, unless it has deleted part of the unit. It must then still ask upstream. */
function throwIfStopped({ log, context }: Removal): void {
  if (log.touched.size === 0) context.stop.throwIfAborted();
}

/** Gives the unit a new verdict, from reads that began after its backup and its last delete. */
async function askUpstream(removal: Removal): Promise<void> {
  const { order, unit, log, context } = removal;
  throwIfStopped(removal);
  const reader = context.reader.fork(removal.since);
  const usedBy = unit.sources?.usedBy;
  const now = usedBy && (await lookForUsers(unit, usedBy, order.peers, reader, context));
  const proven = await prove(unit, reader, context, now?.verdict);
  const isLive = proven.verdict === 'live';
  removal.unit = proven.finishing && isLive ? { ...proven, reason: 'deletion-begun' } : proven;
  // A shared object waits until its last user is really gone.
  const [user] = now?.users ?? [];
  if (!now || isLive || log.touched.size > 0 || !(user || proven.verdict === 'unknown')) return;
  removal.unit = { ...proven, ...verdictOf(order.unit) };
  throw new Stop('waiting', user ? [waitFor(describeAddress(user))] : proven.notes);
}

/** Asks upstream, and stops the removal unless the unit is still stranded and free to go. */
async function proveStranded(removal: Removal): Promise<Proof> {
  await askUpstream(removal);
  await stopIfWanted(removal);
  const { order, unit, record, isDeleting, context } = removal;
  const proof = Proof.stranded(unit);
  if (!proof) {
    const note = 'Upstream gave no proof after the deletes. The next run asks again, and puts back what is wanted.';
    throw isDeleting ? new Stop('failed', [note]) : new Stop('none');
  }
  if (unit.holds.length > 0) throw new Stop('held', unit.holds);
  if (unit.needsApproval !== undefined && !isSelected(record, context.clock.now())) throw new Stop('waiting');
  if (unit.unit === 'tree' && (unit.found?.length ?? 0) < (order.unit.found?.length ?? 0)) {
    const note = 'Its namespace is no longer live, and will be judged as a whole.';
    throw isDeleting ? new Stop(undefined) : new Stop('waiting', [note]);
  }
  return proof;
}

/** Ends the removal of a unit whose source exists after all, and puts back whatever any run has deleted of it. */
async function stopIfWanted(removal: Removal): Promise<void> {
  if (removal.unit.verdict !== 'live') return;
  throw lastDeleteOf(removal.record) === undefined ? new Stop('none') : await putBack(removal);
}
