// Sends the deletes of one unit to one cluster. It keeps no state: what each reply shows goes into the target's log,
// and so do errors, which are never thrown.
import { retryBriefly } from '../../kube/poll.ts';
import { readObject } from '../../kube/read-object.ts';
import { isConflict, isRefusal, lacksNamespace } from '../../kube/refusals.ts';
import type { Discovery, Remains, Writer } from '../../kube/types.ts';
import { cached, chunk, inLayers } from '../../model/collections.ts';
import { type KubeObject, NAMESPACES } from '../../model/kubernetes.ts';
import { TEMPORARY } from '../../model/labels.ts';
import { isNamespace, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { Clock } from '../../model/time.ts';
import type { ToMeta } from '../observe/meta.ts';
import { type Body, differsOnlyInStatus } from './backup.ts';
import type { Proof } from './proof.ts';
import type { WriteLog } from './write-log.ts';

/** How many times a delete is sent to an object that keeps changing. */
const MAX_DELETES = 5;

/** How many objects are deleted between two checks of their Namespace for a hold. */
const CHUNK = { entries: 100, objects: 0 };

/** An object as it was just read. */
export interface Fresh {
  readonly meta: ObjectMeta;
  readonly object: KubeObject;
}

/** One cluster, with all that the writes of one unit need there. */
export interface WriteTarget {
  readonly cluster: string;
  readonly writer: Writer;
  readonly log: WriteLog;
  readonly clock: Clock;
  readonly propagation: Propagation;
  readonly toMeta: ToMeta;
  readonly finalizers: Policy['finalizers'];
  discover(): Promise<Discovery>;
  /** An object as it was read for the backup. */
  saved(uid: string): Pick<Body, 'object' | 'digest'> | undefined;
  /**
   * Given if the whole namespace goes: a changed object is then saved by this, and deleted. In a namespace that stays,
   * a change stops the unit, since operators adopt objects in place.
   */
  readonly saveAgain?: ((changed: readonly Fresh[]) => Promise<void>) | undefined;
  /** An object that was replaced under its name is left to go with the Namespace, and does not stop the unit. */
  readonly leavesReplaced?: boolean | undefined;
  /** The Namespace around the objects. A hold on it stops their deletion. */
  readonly namespace?: ObjectMeta | undefined;
  /** A namespace that is gone. It is created again if the server refuses to touch what is still stored in it. */
  readonly vanished?: string | undefined;
}

/** Deletes dependents before their owners. Gives false if any object still needs a delete. */
export async function deleteObjects(
  proof: Proof,
  objects: readonly ObjectMeta[],
  target: WriteTarget,
): Promise<boolean> {
  const byUid = new Map(objects.map((object) => [object.uid, object]));
  const layers = inLayers(objects, ({ owners = [] }) => owners.flatMap(({ uid }) => byUid.get(uid) ?? [])).reverse();
  let unchecked = 0;
  for (const some of layers.flatMap((layer) => chunk(layer, CHUNK, () => 0))) {
    if (unchecked >= CHUNK.entries) {
      await checkNamespace(target);
      unchecked = 0;
    }
    if (target.log.isStopped(target.cluster)) break;
    unchecked += some.length;
    await deleteWithRetries(proof, some, target);
  }
  return !objects.some((object) => target.log.needsDelete(object));
}

/**
 * A controller rewrites an owner's status as soon as a dependent goes, and would do so again in every run. No rule
 * reads a status, so that change alone never stops a delete.
 */
async function deleteWithRetries(proof: Proof, objects: readonly ObjectMeta[], target: WriteTarget): Promise<void> {
  const { log, cluster, saveAgain } = target;
  const isSaved = ({ meta, object }: Fresh) => differsOnlyInStatus(target.saved(meta.uid), object);
  let pending = objects;
  for (let attempt = 1; pending.length > 0; attempt++) {
    const changed: Fresh[] = [];
    await forEach(pending, target, async (meta) => {
      const conflict = await deleteOne(proof, meta, target);
      const now = conflict ? await readAfterConflict(meta, conflict, target) : undefined;
      if (!now) return;
      const mayDiffer = isNamespace(meta) ? meta.temporary : saveAgain !== undefined;
      if (!mayDiffer && !isSaved(now)) throw conflict;
      if (attempt === MAX_DELETES && (isNamespace(meta) || !saveAgain)) throw conflict;
      changed.push(now);
    });
    const unsaved = changed.filter((now) => !now.meta.temporary && !isSaved(now));
    if (unsaved.length > 0 && !log.isStopped(cluster))
      await forEach([unsaved], target, async (all) => saveAgain?.(all));
    pending = attempt === MAX_DELETES || log.isStopped(cluster) ? [] : changed.map(({ meta }) => meta);
  }
}

/** The DELETE, guarded by the UID and resourceVersion that were read. Gives the error if that guard failed. */
async function deleteOne(proof: Proof, meta: ObjectMeta, target: WriteTarget): Promise<unknown> {
  const { writer, log } = target;
  proof.require(meta);
  if (isTerminating(meta)) return void log.terminating.set(meta.uid, meta);
  const guard = { uid: meta.uid, resourceVersion: meta.resourceVersion };
  try {
    const onEffect = () => log.sent.set(meta.uid, meta);
    logRemains(meta, await writeInNamespace(() => writer.delete(meta, guard), target, onEffect), target);
  } catch (error) {
    if (isConflict(error)) return error;
    throw error;
  }
}

/** The object as it is now, if it is still the same object and still needs a delete. */
async function readAfterConflict(
  known: ObjectMeta,
  conflict: unknown,
  target: WriteTarget,
): Promise<Fresh | undefined> {
  const { writer, log, toMeta } = target;
  const object = await readObject(writer, known, true);
  // Another run's delete, which came first, is a conflict too.
  if (!object) return void log.markGone(known.uid);
  const meta = toMeta(known.cluster, known.resource, object);
  if (meta.uid !== known.uid && (!target.leavesReplaced || isNamespace(known))) throw conflict;
  if (meta.hold) return void log.held.set(meta.uid, meta);
  if (meta.uid !== known.uid) return undefined;
  return isTerminating(meta) ? void log.terminating.set(meta.uid, meta) : { meta, object };
}

/** Reads an object again, and logs it if it is gone or has gained a hold. Undefined once it is gone. */
export async function readAgain(known: ObjectMeta, target: WriteTarget, whole = false): Promise<Fresh | undefined> {
  const { writer, log, toMeta } = target;
  const object = await readObject(writer, known, whole);
  if (object?.metadata.uid !== known.uid) return void log.markGone(known.uid);
  const meta = toMeta(known.cluster, known.resource, object);
  if (meta.hold) log.held.set(meta.uid, meta);
  return { meta, object };
}

export async function checkNamespace(target: WriteTarget): Promise<void> {
  await forEach(target.namespace ? [target.namespace] : [], target, (known) => readAgain(known, target));
}

/** Acts on all at once, and logs the errors as they happen. */
export async function forEach<T>(
  things: readonly T[],
  { log, cluster }: Pick<WriteTarget, 'log' | 'cluster'>,
  act: (thing: T) => Promise<unknown>,
) {
  await Promise.all(things.map((thing) => act(thing).catch((error: unknown) => log.errors.push({ cluster, error }))));
}

export function logRemains(
  { cluster, resource, uid }: ObjectMeta,
  remains: Remains,
  { log, toMeta }: WriteTarget,
): void {
  if (remains.state === 'gone') log.markGone(uid);
  else log.terminating.set(uid, toMeta(cluster, resource, remains.object));
}

/** Any write may have taken effect, unless the server refused it. */
export async function write<T>(
  send: () => Promise<T>,
  { log, cluster }: WriteTarget,
  onEffect?: () => void,
): Promise<T> {
  let wasRefused = false;
  try {
    return await send();
  } catch (error) {
    wasRefused = isRefusal(error);
    throw error;
  } finally {
    if (!wasRefused) {
      log.touched.add(cluster);
      onEffect?.();
    }
  }
}

/** A server refuses to patch an object whose namespace is gone and, under any admission policy, to delete it. */
export async function writeInNamespace<T>(
  send: () => Promise<T>,
  target: WriteTarget,
  onEffect?: () => void,
): Promise<T> {
  const { vanished, clock, log, cluster } = target;
  try {
    return await write(send, target, onEffect);
  } catch (error) {
    if (vanished === undefined || !lacksNamespace(error)) throw error;
    await cached(log.creating, cluster, () => createTemporary(vanished, target));
    return retryBriefly(clock, () => write(send, target, onEffect), lacksNamespace);
  }
}

async function createTemporary(name: string, target: WriteTarget): Promise<void> {
  const { writer, cluster, propagation, log, toMeta } = target;
  const labels = { [TEMPORARY]: 'true', [propagation.skipLabel]: 'true' };
  const manifest = { apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } };
  const created = await write(() => writer.create(NAMESPACES, undefined, manifest), target);
  log.temporary.set(cluster, toMeta(cluster, NAMESPACES, created));
}
