import { cached, unique } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { isWork, kindIdOf, kindOfOwner, type ObjectMeta } from '../../model/object.ts';
import type { Observations } from '../../store/observations.ts';
import { type Gap, hidesKind } from '../coverage.ts';

/** The kinds that a survey saw among each convention's objects, and the kinds that owned them. */
export class SeenKinds {
  readonly #seen = new Map<string, Map<string, Set<string>>>();

  add({ name, dependentKindOf }: Convention, objects: readonly ObjectMeta[]): void {
    const kinds = cached(this.#seen, name, () => new Map<string, Set<string>>());
    const ownersOf = (kind: string) => cached(kinds, kind, () => new Set<string>());
    for (const object of objects.filter((each) => !isWork(each))) {
      const kind = kindIdOf(object.resource);
      const owners = ownersOf(kind);
      for (const owner of object.owners ?? []) owners.add(kindIdOf(kindOfOwner(owner)));
      const dependent = dependentKindOf?.(object);
      if (dependent) ownersOf(kindIdOf(dependent)).add(kind);
    }
  }

  /** With those known before, but for the kinds that no cluster serves or could be hiding. */
  with(known: Observations['kinds'], served: ReadonlySet<string>, gaps: readonly Gap[]): Observations['kinds'] {
    const mayExist = (kind: string) => served.has(kind) || gaps.some((gap) => hidesKind(gap, kind));
    const merge = (convention: string) => {
      const [before = {}, now] = [known[convention], this.#seen.get(convention)];
      const kinds = unique([...Object.keys(before), ...(now?.keys() ?? [])]).filter(mayExist);
      return Object.fromEntries(
        kinds.map((kind) => [kind, unique([...(before[kind] ?? []), ...(now?.get(kind) ?? [])])]),
      );
    };
    return Object.fromEntries(unique([...Object.keys(known), ...this.#seen.keys()]).map((name) => [name, merge(name)]));
  }
}
