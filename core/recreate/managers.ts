import { describeFailure } from '../kube/refusals.ts';
import type { Writer } from '../kube/types.ts';
import { unique } from '../model/collections.ts';
import type { KubeObject, Ref } from '../model/kubernetes.ts';
import type { Saved } from '../store/backups.ts';

/**
 * A create makes us the manager of every field, and a later server-side apply by the object's own manager would then
 * drop none and conflict on each change. This hands the fields back. If it cannot, it returns a sentence that says so.
 */
export async function restoreManagers(writer: Writer, saved: Saved, ref: Ref, created: KubeObject): Promise<string[]> {
  const { managedFields, ownerReferences = [] } = saved.object.metadata;
  if (!managedFields) return [];
  // An entry names an owner reference by the owner's UID, which is new.
  const entries = ownerReferences.reduce((text, { kind, name, uid }) => {
    const owner = created.metadata.ownerReferences?.find((each) => each.kind === kind && each.name === name);
    return owner ? text.replaceAll(uid, owner.uid) : text;
  }, JSON.stringify(managedFields));
  try {
    await writer.setManagers(ref, created.metadata.uid, JSON.parse(entries));
    return [];
  } catch (error) {
    const appliers = unique(
      managedFields.flatMap(({ operation, manager }) => (operation === 'Apply' && manager) || []),
    );
    return [
      `Its fields no longer belong to ${appliers.join(', ')}, whose next server-side apply will drop none of them, and may conflict. ${describeFailure(error, 'restore')}`,
    ];
  }
}
