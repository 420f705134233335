import type { Context } from '../engine/context.ts';
import { metaReader, type ToMeta } from '../engine/meta.ts';
import { toSaved } from '../engine/redact.ts';
import { Deleter, STRIP_ALL } from '../engine/remove/deleter.ts';
import { isSweptKind, storedKinds } from '../engine/survey/scan.ts';
import { holdsOf } from '../engine/unit.ts';
import type { Discovery, Writer } from '../kube/types.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { isKind, isNamespaceName, type KubeObject, NAMESPACES } from '../model/kubernetes.ts';
import { HUB, isNamespace, type ObjectMeta } from '../model/object.ts';
import type { Propagation } from '../model/propagation.ts';
import { saveBackup } from '../store/backups.ts';
import { newRunId } from '../store/run-id.ts';

export interface RescueResult {
  readonly mode: 'plan' | 'apply';
  readonly namespace: string;
  /** What was found stored under the namespace's name. */
  readonly objects: readonly { readonly kind: string; readonly name: string; readonly finalizers: readonly string[] }[];
  /** The run under which they were saved, without Secret data. */
  readonly backup?: string | undefined;
  readonly notes: readonly string[];
  /** What could not be seen or cleared. */
  readonly errors: readonly string[];
}

/** The namespace that an interrupted rescue left, if there is one. Any other is refused. */
async function temporaryOf(writer: Writer, name: string, toMeta: ToMeta): Promise<ObjectMeta | undefined> {
  const found = await writer.get({ resource: NAMESPACES, name });
  if (found.state === 'unknown') throw new Error(found.why);
  const own = found.state === 'present' ? toMeta(HUB, NAMESPACES, found.object) : undefined;
  if (!own || own.temporary) return own;
  throw new UsageError(`Namespace ${name} exists. rescue only clears what is left stored in one that is gone.`);
}

async function readLeftovers(writer: Writer, namespace: string, propagation: Propagation, toMeta: ToMeta) {
  const discovery = await writer.discover();
  const errors = discovery.broken.map(({ group, why }) => `The API group ${group} is broken (${why}).`);
  const wholes = new Map<ObjectMeta, KubeObject>();
  const reads = storedKinds(discovery)
    .filter((resource) => resource.namespaced && isSweptKind(resource, propagation))
    .map(async (resource) => {
      for (const object of await writer.list(resource, { namespace, whole: true }, (each) => each)) {
        wholes.set(toMeta(HUB, resource, object), object);
      }
    });
  for (const read of await Promise.allSettled(reads))
    if (read.status === 'rejected') errors.push(messageOf(read.reason));
  return { discovery, wholes, errors };
}

/** They would keep our namespace from being finalized, and this server may have no namespace controller. */
async function eventsIn(
  writer: Writer,
  discovery: Discovery,
  namespace: string,
  toMeta: ToMeta,
): Promise<ObjectMeta[]> {
  const resource = storedKinds(discovery).find((served) => isKind(served, { group: '', kind: 'Event' }));
  return resource ? writer.list(resource, { namespace }, (event) => toMeta(HUB, resource, event)) : [];
}

/** Clears the objects left stored in a namespace that no longer exists, with every finalizer but Karmada's. */
export async function rescue(
  writer: Writer,
  { namespace, apply }: { readonly namespace: string; readonly apply: boolean },
  { store, clock, propagation }: Pick<Context, 'store' | 'clock'> & { readonly propagation: Propagation },
): Promise<RescueResult> {
  const toMeta = metaReader([], propagation);
  if (!isNamespaceName(namespace)) throw new UsageError(`${JSON.stringify(namespace)} is not a namespace name.`);
  await temporaryOf(writer, namespace, toMeta);
  const { discovery, wholes, errors } = await readLeftovers(writer, namespace, propagation, toMeta);
  const metas = [...wholes.keys()];
  const objects = [...wholes].map(([{ resource, name }, { metadata }]) => ({
    kind: resource.kind,
    name,
    finalizers: metadata.finalizers ?? [],
  }));
  const found = { mode: apply ? 'apply' : 'plan', namespace, objects, notes: [] } as const;
  const holds = holdsOf(metas);
  if (!apply || holds.length > 0) return { ...found, errors: [...errors, ...holds] };

  const backup = metas.length > 0 ? newRunId(clock.now()) : undefined;
  const saved = [...wholes].map(([meta, object]) => toSaved(meta, object, false));
  if (backup) await saveBackup(store, backup, [{ key: namespace, project: null, namespace, objects: saved }]);
  // Someone may have created the namespace meanwhile, and what is in it would then be theirs.
  const earlier = await temporaryOf(writer, namespace, toMeta);

  const deleter = new Deleter({
    cluster: HUB,
    writer,
    clock,
    propagation,
    toMeta,
    finalizers: STRIP_ALL,
    discover: async () => discovery,
    whole: ({ uid }) => [...wholes.values()].find(({ metadata }) => metadata.uid === uid),
    vanished: earlier ? undefined : namespace,
  });
  await deleter.delete(metas, true);
  await deleter.release();
  const own = earlier ?? deleter.temporary;
  if (own && deleter.isClear) await deleter.delete(await eventsIn(writer, discovery, namespace, toMeta), false);
  if (own && deleter.isClear) await deleter.close(own);
  const left = deleter.left.every(isNamespace) && !deleter.isOccupied ? [] : deleter.describeLeft();
  return { ...found, backup, notes: deleter.notes, errors: [...errors, ...deleter.errors.map(messageOf), ...left] };
}
