import { cached } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { isWork, kindIdOf, kindOfOwner, type ObjectMeta } from '../../model/object.ts';
import type { Observations } from '../../store/observations.ts';

/** The kinds that this survey or an earlier one saw among each convention's objects, and the kinds that owned them. */
export class SeenKinds {
  readonly #kinds: Map<string, Observations['kinds'][string]>;

  constructor(known: Observations['kinds']) {
    this.#kinds = new Map(Object.entries(structuredClone(known)));
  }

  add({ name, dependentKindOf }: Convention, objects: readonly ObjectMeta[]): void {
    const kinds: Record<string, string[]> = cached(this.#kinds, name, () => ({}));
    const note = (kind: string, ...owners: string[]) => {
      kinds[kind] ??= [];
      for (const owner of owners) if (!kinds[kind].includes(owner)) kinds[kind].push(owner);
    };
    for (const object of objects.filter((each) => !isWork(each))) {
      const kind = kindIdOf(object.resource);
      note(kind, ...(object.owners ?? []).map((owner) => kindIdOf(kindOfOwner(owner))));
      const dependent = dependentKindOf?.(object);
      if (dependent) note(kindIdOf(dependent), kind);
    }
  }

  only(mayExist: (kind: string) => boolean): Observations['kinds'] {
    const existing = (kinds: object) => Object.fromEntries(Object.entries(kinds).filter(([kind]) => mayExist(kind)));
    return Object.fromEntries([...this.#kinds].map(([name, kinds]) => [name, existing(kinds)]));
  }
}
