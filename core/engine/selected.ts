import type { Convention, Selector } from '../model/convention.ts';
import { isKind } from '../model/kubernetes.ts';
import { addressOf, kindIdOf, type Snapshot } from '../model/object.ts';
import { namespaceOf } from './attribution.ts';

/** By selector: the addresses of the objects that it selects, on any cluster. */
export type Selected = Record<string, string[]>;

const idOf = ({ kind, key }: Selector) => `${kindIdOf(kind)} ${key}`;

export function indexSelected(snapshots: Iterable<Snapshot>, conventions: readonly Convention[]): Selected {
  const index: Selected = {};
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
  return index;
}

export const selectedBy = (index: Selected, selector: Selector): readonly string[] => index[idOf(selector)] ?? [];

/** As a finding's key would name it. */
export function describeAddress(address: string): string {
  const [namespace, , kind, name = ''] = address.split('/');
  return kind === 'Namespace' ? name : `${namespace}/${kind}/${name}`;
}
