// Helps along what is terminating: strips the finalizers that the config allows, and finalizes empty namespaces.
import * as z from 'zod';
import { poll } from '../../kube/poll.ts';
import { isConflict } from '../../kube/refusals.ts';
import type { Discovery, Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import type { KubeObject, Resource } from '../../model/kubernetes.ts';
import { describeObject, isNamespace, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { Clock } from '../../model/time.ts';
import { storedKinds } from '../observe/cluster.ts';
import type { Proof } from './proof.ts';
import { Stop } from './stop.ts';
import {
  checkNamespace,
  deleteObjects,
  forEach,
  logRemains,
  readAgain,
  type WriteTarget,
  write,
  writeInNamespace,
} from './writer.ts';

/** The namespace controller, or a kubelet that is stopping a Pod, takes its time however low `finalizers.after` is. */
const CONTROLLER_TIME = 5 * 60 * 1000;

const namespaceSpec = z.object({ finalizers: z.array(z.string()) });

const specFinalizersOf = ({ spec }: KubeObject) => namespaceSpec.safeParse(spec).data?.finalizers ?? [];

/** True if it has been terminating for too long to expect its controllers to finish. */
export function isOverdue(meta: ObjectMeta, { clock, finalizers }: Pick<WriteTarget, 'clock' | 'finalizers'>): boolean {
  const holders = meta.finalizers?.filter((name) => !isNamespace(meta) || name !== 'kubernetes') ?? [];
  const wait = Math.max(finalizers.after, holders.length === 0 || meta.target ? CONTROLLER_TIME : 0);
  return wait === 0 || clock.now() - (meta.deletedAt ?? Infinity) > wait;
}

export function describeTerminating(meta: ObjectMeta): string {
  const holders = meta.finalizers?.join(', ') || (isNamespace(meta) ? 'kubernetes' : 'its grace period');
  return `${describeObject(meta)} is terminating, kept by ${holders}.`;
}

const mayStrip = (finalizer: string, { finalizers, propagation }: WriteTarget) =>
  matcher(finalizers.strip)(finalizer) && !propagation.ownsFinalizer(finalizer);

const strippable = (meta: ObjectMeta, target: WriteTarget) =>
  isOverdue(meta, target) ? (meta.finalizers ?? []).filter((finalizer) => mayStrip(finalizer, target)) : [];

/** Strips the finalizers that are overdue and allowed, and gives what was just deleted or patched a moment to go. */
export async function releaseTerminating(proof: Proof, target: WriteTarget): Promise<void> {
  const { log, cluster, clock } = target;
  const hasStrippable = () => log.left(cluster).some((meta) => strippable(meta, target).length > 0);
  if (hasStrippable()) await checkNamespace(target);
  if (log.isStopped(cluster)) return;
  await poll(clock, async () => {
    await forEach(log.left(cluster), target, (meta) => strip(proof, meta, target).catch(unlessConflict));
    return log.isClear(cluster) || log.isStopped(cluster) || !(log.touched.has(cluster) || hasStrippable());
  });
}

/** Another controller may write to a terminating object at the same moment. The next attempt reads it again. */
function unlessConflict(error: unknown): undefined {
  if (!isConflict(error)) throw error;
}

/** In a namespace that stays, an owner that an object has gained since its backup may be live. */
function wasAdopted({ uid, owners = [] }: ObjectMeta, { saved, saveAgain }: WriteTarget): boolean {
  const before = saved(uid)?.object.metadata.ownerReferences ?? [];
  return !saveAgain && owners.some((owner) => !before.some((each) => each.uid === owner.uid));
}

async function strip(proof: Proof, known: ObjectMeta, target: WriteTarget): Promise<void> {
  const { writer, log } = target;
  proof.require(known);
  const { meta } = (await readAgain(known, target)) ?? {};
  if (!meta) return;
  log.terminating.set(meta.uid, meta);
  const stripped = strippable(meta, target);
  if (stripped.length === 0 || log.isStoppedEverywhere) return;
  if (wasAdopted(meta, target)) throw Stop.changed();
  const kept = (meta.finalizers ?? []).filter((finalizer) => !stripped.includes(finalizer));
  const { uid, resourceVersion } = meta;
  const remains = await writeInNamespace(() => writer.setFinalizers(meta, { uid, resourceVersion }, kept), target);
  log.notes.push(`Stripped ${stripped.join(', ')} from ${describeObject(meta)}.`);
  logRemains(meta, remains, target);
}

/** Deletes a namespace whose known contents are gone, and finalizes it if that is allowed and it is empty. */
export async function deleteNamespace(proof: Proof, namespace: ObjectMeta, target: WriteTarget): Promise<void> {
  await deleteObjects(proof, [namespace], target);
  const terminating = target.log.terminating.get(namespace.uid);
  if (terminating && (isTerminating(namespace) || target.finalizers.strip.length > 0))
    await forEach([terminating], target, (known) => finalize(proof, known, target));
}

async function finalize(proof: Proof, known: ObjectMeta, target: WriteTarget): Promise<void> {
  const { writer, log } = target;
  const before = await readAgain(known, target, true);
  if (!before) return;
  const mayClearSpec = specFinalizersOf(before.object).some((name) => mayStrip(name, target));
  // With its spec already cleared, the last finalizer in its metadata is all that keeps the namespace.
  const isEmpty = (mayClearSpec || strippable(known, target).length > 0) && (await becomesEmpty(known.name, target));
  if (isEmpty) await strip(proof, known, target);

  const now = isEmpty ? !log.gone.has(known.uid) && (await readAgain(known, target, true)) : before;
  if (!now || now.meta.hold) return void log.terminating.delete(known.uid);
  const kept = specFinalizersOf(now.object).filter((name) => !(isEmpty && mayStrip(name, target)));
  log.terminating.set(known.uid, { ...now.meta, finalizers: [...(now.meta.finalizers ?? []), ...kept] });
  if (!isEmpty || !mayClearSpec || log.isStoppedEverywhere) return;
  const remains = await write(() => writer.finalize(now.object, kept), target).catch(unlessConflict);
  if (remains?.state === 'gone') log.markGone(known.uid);
}

/** True once the namespace is seen to be empty. Otherwise the log says why it was not. */
async function becomesEmpty(
  namespace: string,
  { writer, clock, discover, log, cluster }: WriteTarget,
): Promise<boolean> {
  const obstacles = await obstaclesToFinalizing(namespace, writer, await discover(), clock);
  if (obstacles.length === 0) return true;
  log.occupied.add(cluster);
  log.notes.push(`Namespace ${namespace} was not finalized: ${obstacles.join('; ')}.`);
  return false;
}

/**
 * Waits for a fresh list of every kind to show nothing in the namespace, and says why if that does not happen.
 * Nothing can be created in a terminating namespace, so a kind that was seen empty stays empty.
 */
export async function obstaclesToFinalizing(namespace: string, reader: Reader, discovery: Discovery, clock: Clock) {
  let occupied = storedKinds(discovery).filter(({ namespaced }) => namespaced);
  const unseen = discovery.broken.map(({ group }) => `the API group ${group} is broken`);
  const stillHolds = async (resource: Resource) => {
    try {
      return (await reader.list(resource, { namespace, sample: 1 }, () => resource)).slice(0, 1);
    } catch (error) {
      unseen.push(messageOf(error));
      return [];
    }
  };
  await poll(clock, async () => {
    occupied = (await Promise.all(occupied.map(stillHolds))).flat();
    return occupied.length === 0 || unseen.length > 0;
  });
  return [...unseen, ...new Set(occupied.map(({ plural }) => `it still holds ${plural}`))];
}
