import { type Item, isShell } from './item.ts';

/** One namespace name across all clusters. It has no shell where the namespace is gone but its objects are stored. */
export interface Place {
  readonly name: string;
  readonly shells: Item[];
  readonly items: Item[];
  /** The hub's Works that carry it or its objects. */
  readonly works: Item[];
}

export const emptyPlace = (name: string): Place => ({ name, shells: [], items: [], works: [] });

export function placesOf(items: Iterable<Item>): Map<string, Place> {
  const places = new Map<string, Place>();
  for (const item of items) {
    const name = item.cargo?.namespace ?? item.namespace ?? item.name;
    const place = places.get(name) ?? emptyPlace(name);
    places.set(name, place);
    if (item.cargo) place.works.push(item);
    else if (isShell(item)) place.shells.push(item);
    else place.items.push(item);
  }
  return places;
}
