// Some units depend on objects in other namespaces, as a reserved name does on the objects that use it. A convention
// names those objects by a `Selector`, and this index finds them after the snapshots are freed.
import { cached } from '../../model/collections.ts';
import type { Convention, Selector } from '../../model/convention.ts';
import { isKind } from '../../model/kubernetes.ts';
import { addressOf, kindIdOf, type Snapshot } from '../../model/object.ts';
import { namespaceOf } from '../units/attribution.ts';
import { type Packed, pack, unpack } from './packed.ts';

/** By selector: the addresses of the objects that it selects, on any cluster. */
type Index = Record<string, string[]>;

/** An index for each group of snapshots. Few of their selectors are ever asked for, so they stay packed. */
export type Selected = readonly Packed<Index>[];

const answers = new WeakMap<Selected, Map<string, string[]>>();

const idOf = ({ kind, key }: Selector) => `${kindIdOf(kind)} ${key}`;

export function indexSelected(snapshots: Iterable<Snapshot>, conventions: readonly Convention[]): Selected {
  const index: Index = {};
  for (const snapshot of snapshots) {
    const isThere = snapshot.name !== '' && snapshot.namespaces.length + snapshot.objects.length > 0;
    for (const object of isThere ? [namespaceOf(snapshot), ...snapshot.objects] : snapshot.objects) {
      for (const { selects } of conventions) {
        if (!selects?.kinds.some((kind) => isKind(kind, object.resource))) continue;
        for (const id of selects.keysOf(object, snapshot).map((key) => idOf({ kind: object.resource, key }))) {
          index[id] ??= [];
          index[id].push(addressOf(object));
        }
      }
    }
  }
  return [pack(index)];
}

/** Looks up many selectors in one pass, which `selectedBy` would make for each. */
export function preload(selected: Selected, selectors: readonly Selector[]): ReadonlyMap<string, readonly string[]> {
  const known = cached(answers, selected, () => new Map<string, string[]>());
  const asked = new Set(selectors.map(idOf).filter((id) => !known.has(id)));
  for (const id of asked) known.set(id, []);
  for (const packed of asked.size > 0 ? selected : []) {
    const found = Object.entries(unpack(packed)).filter(([id]) => asked.has(id));
    for (const [id, addresses] of found) known.set(id, known.get(id)?.concat(addresses) ?? addresses);
  }
  return known;
}

export const selectedBy = (selected: Selected, selector: Selector): readonly string[] =>
  preload(selected, [selector]).get(idOf(selector)) ?? [];

/** As a finding's key would name it. */
export function describeAddress(address: string): string {
  const [namespace, , kind, name = ''] = address.split('/');
  return kind === 'Namespace' ? name : `${namespace}/${kind}/${name}`;
}
