import type { Admin } from '../admin.ts';
import { crdOf } from '../crds.ts';
import type { Stored } from '../objects.ts';
import { bindingOf, CLUSTER_BINDINGS, POLICY_MARKS, workOf } from './shapes.ts';

export interface PropagateOptions {
  /** @default every member */
  readonly members?: readonly string[];
  /** With `false`, Works whose binding is gone: nothing deletes them when the hub object goes. */
  readonly binding?: boolean;
  /** With `false`, copies that nothing tracks: neither Work nor binding. */
  readonly work?: boolean;
  /** Their Works have `preserveResourcesOnDeletion`. */
  readonly preserve?: boolean;
}

export interface Propagated {
  readonly bindings: Stored[];
  readonly works: Stored[];
  /** By member, in the order of the objects. */
  readonly copies: Record<string, Stored[]>;
}

/** Leaves what Karmada would after propagating the hub objects. A namespace must come before its contents. */
export async function propagate(
  hub: Admin,
  members: ReadonlyMap<string, Admin>,
  objects: readonly Stored[],
  { work: tracked = true, binding: bound = tracked, preserve }: PropagateOptions,
): Promise<Propagated> {
  const result: Propagated = { bindings: [], works: [], copies: {} };
  for (const given of objects) {
    const claimed = given.kind !== 'Namespace';
    const object = claimed && bound ? await hub.patch(given, { metadata: POLICY_MARKS }) : given;
    let binding = claimed ? bindingOf(object, [...members.keys()]) : undefined;
    if (binding && bound) {
      if (!object.metadata.namespace && !(await hub.exists(crdOf(CLUSTER_BINDINGS))))
        await hub.installKinds(CLUSTER_BINDINGS);
      const stored = await hub.ensure(binding);
      result.bindings.push(stored);
      binding = stored;
    }
    for (const [name, member] of members) {
      const work = workOf(object, name, binding, preserve);
      if (tracked) result.works.push(await hub.ensure(work));
      const copies = await Promise.all(work.spec.workload.manifests.map((copy) => member.ensure(copy)));
      result.copies[name] = [...(result.copies[name] ?? []), ...copies];
    }
  }
  return result;
}
