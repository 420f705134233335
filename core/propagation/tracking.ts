import * as z from 'zod';
import { cached } from '../model/collections.ts';
import { NAMESPACES, type OwnerReference, type Ref } from '../model/kubernetes.ts';
import { addressOf, isNamespace, isTerminating, isWork, kindOfOwner, type ObjectMeta, onHub } from '../model/object.ts';
import type { HubLookup, Tracking } from '../model/propagation.ts';
import { bindingName, bindingOf, WORKS } from './bindings.ts';

/** The object that a binding's spec names. */
const boundSchema = z
  .object({
    resource: z.object({
      apiVersion: z.string(),
      kind: z.string(),
      namespace: z.string().optional(),
      name: z.string(),
    }),
  })
  .transform(({ resource }) => [{ ...resource, uid: '' }]);

const bindingNameOf = (object: ObjectMeta) =>
  isNamespace(object) ? undefined : bindingName(object.resource.kind, object.name);

/** In doubt, an object is Karmada's to clean. */
export function track(remaining: readonly ObjectMeta[], lookup: HubLookup): Tracking {
  const hubObjects = remaining.filter((object) => onHub(object) && !isWork(object));
  const addresses = new Set(hubObjects.map(addressOf));
  const bindings = new Set(hubObjects.map(bindingNameOf));
  const carried = new Set(remaining.flatMap(({ target }) => (target ? `${target.member}/${target.binding}` : [])));
  // Fifty members' copies share one hub object, and their Works one binding.
  const answers = new Map<string, ReturnType<HubLookup>>();
  const look = (ref: Ref) => cached(answers, addressOf(ref), () => lookup(ref.resource, ref.namespace, ref.name));

  return {
    async isUntracked(copy) {
      if (carried.has(`${copy.cluster}/${bindingNameOf(copy)}`) || addresses.has(addressOf(copy))) return false;
      return !(await look(copy)) && !(copy.work && (await look({ resource: WORKS, ...copy.work })));
    },
    async hasObject({ metadata, spec }) {
      const named: (OwnerReference & { namespace?: string | undefined })[] = [
        ...(metadata.ownerReferences ?? []),
        ...(boundSchema.safeParse(spec).data ?? []),
      ];
      const found = await Promise.all(
        named.map((each) => lookup(kindOfOwner(each), each.namespace || metadata.namespace, each.name)),
      );
      return found.some(Boolean);
    },
    async isAbandoned(work) {
      if (!work.target || isTerminating(work) || bindings.has(work.target.binding)) return false;
      const { namespace, binding } = work.target;
      const holders = [
        work.target.maker ?? bindingOf(work) ?? [],
        binding ? [] : { resource: NAMESPACES, name: namespace },
      ].flat();
      if ((await Promise.all(holders.map(look))).some(Boolean)) return false;
      // A binding that has only just gone took its Works with it.
      const now = await look(work);
      return typeof now === 'object' && now.uid === work.uid && !now.deletionTimestamp;
    },
  };
}
