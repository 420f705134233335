import type { Reader } from '../../kube/types.ts';
import { isKind, type KubeObject, NAMESPACES, type Ref } from '../../model/kubernetes.ts';
import { BINDINGS, bindingName, executionNamespace, WORKS } from '../../propagation/karmada.ts';
import { type Coverage, hides } from '../coverage.ts';
import { HUB, type Item, idOf, isShell, isTerminating, isWork, keyOf, onHub } from '../item.ts';

/** Tells what Karmada will clean by itself from what nothing tracks any more. In doubt, it is Karmada's. */
export class Tracking {
  readonly #hub: Reader;
  readonly #sight: Pick<Coverage, 'hubKinds' | 'gaps'>;
  readonly #hubItems: readonly Item[];
  readonly #hubIds: ReadonlySet<string>;
  readonly #works: readonly Item[];
  /** Fifty members' copies share one hub object, and their Works one binding. */
  readonly #looks = new Map<string, Promise<KubeObject | undefined>>();

  /** `items` are those of the unit that are not known to be gone. Each answer is kept, so one serves one step. */
  constructor(hub: Reader, sight: Pick<Coverage, 'hubKinds' | 'gaps'>, items: readonly Item[]) {
    this.#hub = hub;
    this.#sight = sight;
    this.#hubItems = items.filter((item) => onHub(item) && !isWork(item));
    this.#hubIds = new Set(this.#hubItems.map(idOf));
    this.#works = items.filter(isWork);
  }

  /** A member's object with neither a hub object nor a Work. */
  async isUntracked(copy: Item): Promise<boolean> {
    const binding = isShell(copy) ? undefined : bindingName(copy.resource.kind, copy.name);
    const hasWork = this.#works.some(
      (work) => work.namespace === executionNamespace(copy.cluster) && work.cargo?.binding === binding,
    );
    if (hasWork || this.#hubIds.has(idOf(copy))) return false;
    if (copy.managed && this.#sight.gaps.some((gap) => hides(gap, HUB, WORKS.group))) return false;
    return (await this.#isAbsent(copy)) && (!copy.work || (await this.#isAbsent({ resource: WORKS, ...copy.work })));
  }

  /** A live Work that nothing on the hub will ever delete. */
  async isAbandoned(work: Item): Promise<boolean> {
    if (!work.cargo || isTerminating(work)) return false;
    const { namespace, binding } = work.cargo;
    const isCarried = (item: Item) =>
      binding === undefined ? isShell(item) : bindingName(item.resource.kind, item.name) === binding;
    const holder =
      binding === undefined
        ? { resource: NAMESPACES, name: namespace }
        : { resource: BINDINGS, namespace, name: binding };
    if (this.#hubItems.some(isCarried) || !(await this.#isAbsent(holder))) return false;
    // A binding that has only just gone took its Works with it.
    const now = (await this.#look(work))?.metadata;
    return now?.uid === work.uid && !now.deletionTimestamp;
  }

  async #isAbsent(ref: Ref): Promise<boolean> {
    if (!isShell(ref) && this.#sight.gaps.some((gap) => hides(gap, HUB, ref.resource.group))) return false;
    const resource = isShell(ref) ? NAMESPACES : this.#sight.hubKinds.find((served) => isKind(served, ref.resource));
    return !resource || !(await this.#look({ resource, namespace: ref.namespace, name: ref.name }));
  }

  #look(ref: Ref): Promise<KubeObject | undefined> {
    const read = async () => {
      const found = await this.#hub.get(ref);
      if (found.state === 'unknown') throw new Error(found.why);
      return found.state === 'present' ? found.object : undefined;
    };
    const key = `${ref.resource.group}/${keyOf(ref)}`;
    const look = this.#looks.get(key) ?? read();
    this.#looks.set(key, look);
    return look;
  }
}
