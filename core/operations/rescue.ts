import type { Context } from '../engine/context.ts';
import { HUB, type Item, isShell, isSweptKind, toItem } from '../engine/item.ts';
import { toSaved } from '../engine/redact.ts';
import { Clearing, STRIP_ALL } from '../engine/remove/clearing.ts';
import { storedKinds } from '../engine/survey/scan.ts';
import { holdsOf } from '../engine/unit.ts';
import type { Discovery, Writer } from '../kube/types.ts';
import { messageOf, UsageError } from '../model/errors.ts';
import { isKind, isNamespaceName, type KubeObject, NAMESPACES } from '../model/kubernetes.ts';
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
async function scaffoldOf(writer: Writer, name: string): Promise<Item | undefined> {
  const found = await writer.get({ resource: NAMESPACES, name });
  if (found.state === 'unknown') throw new Error(found.why);
  const shell = found.state === 'present' ? toItem(HUB, NAMESPACES, found.object) : undefined;
  if (!shell || shell.scaffold) return shell;
  throw new UsageError(`Namespace ${name} exists. rescue only clears what is left stored in one that is gone.`);
}

async function readLeftovers(writer: Writer, namespace: string) {
  const discovery = await writer.discover();
  const errors = discovery.broken.map(({ group, why }) => `The API group ${group} is broken (${why}).`);
  const wholes = new Map<Item, KubeObject>();
  const reads = storedKinds(discovery)
    .filter(isSweptKind)
    .map(async (resource) => {
      for (const object of await writer.list(resource, { namespace, whole: true }, (each) => each)) {
        wholes.set(toItem(HUB, resource, object), object);
      }
    });
  for (const read of await Promise.allSettled(reads))
    if (read.status === 'rejected') errors.push(messageOf(read.reason));
  return { discovery, wholes, errors };
}

/** They would keep our namespace from being finalized, and this server may have no namespace controller. */
async function eventsIn(writer: Writer, discovery: Discovery, namespace: string): Promise<Item[]> {
  const resource = storedKinds(discovery).find((served) => isKind(served, { group: '', kind: 'Event' }));
  return resource ? writer.list(resource, { namespace }, (event) => toItem(HUB, resource, event)) : [];
}

/** Clears the objects left stored in a namespace that no longer exists, with every finalizer but Karmada's. */
export async function rescue(
  writer: Writer,
  { namespace, apply }: { readonly namespace: string; readonly apply: boolean },
  { store, clock }: Pick<Context, 'store' | 'clock'>,
): Promise<RescueResult> {
  if (!isNamespaceName(namespace)) throw new UsageError(`${JSON.stringify(namespace)} is not a namespace name.`);
  await scaffoldOf(writer, namespace);
  const { discovery, wholes, errors } = await readLeftovers(writer, namespace);
  const items = [...wholes.keys()];
  const objects = [...wholes].map(([{ resource, name }, { metadata }]) => ({
    kind: resource.kind,
    name,
    finalizers: metadata.finalizers ?? [],
  }));
  const found = { mode: apply ? 'apply' : 'plan', namespace, objects, notes: [] } as const;
  const holds = holdsOf(items);
  if (!apply || holds.length > 0) return { ...found, errors: [...errors, ...holds] };

  const backup = items.length > 0 ? newRunId(clock.now()) : undefined;
  const saved = [...wholes].map(([{ resource }, object]) => toSaved(HUB, resource, object, false));
  if (backup) await saveBackup(store, backup, [{ key: namespace, project: null, namespace, objects: saved }]);
  // Someone may have created the namespace meanwhile, and what is in it would then be theirs.
  const earlier = await scaffoldOf(writer, namespace);

  const clearing = new Clearing({
    cluster: HUB,
    writer,
    clock,
    finalizers: STRIP_ALL,
    discover: async () => discovery,
    whole: (item) => wholes.get(item),
    vanished: earlier ? undefined : namespace,
  });
  await clearing.delete(items, true);
  await clearing.release();
  const shell = earlier ?? clearing.scaffold;
  if (shell && clearing.isClear) await clearing.delete(await eventsIn(writer, discovery, namespace), false);
  if (shell && clearing.isClear) await clearing.close(shell);
  const left = clearing.left.every(isShell) && !clearing.isOccupied ? [] : clearing.describeLeft();
  return { ...found, backup, notes: clearing.notes, errors: [...errors, ...clearing.errors.map(messageOf), ...left] };
}
