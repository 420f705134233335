import type { Kind } from './kinds.ts';
import { type Entry, isTerminating, ownersOf, type Server, specFinalizersOf } from './server.ts';

/** Those of an object's owners that exist. */
export function parentsOf(entry: Entry): Entry[] {
  const parents: Entry[] = [];
  for (const { kind, uid } of ownersOf(entry)) {
    for (const each of entry.server.all(kind as Kind)) if (each.uid === uid) parents.push(each);
  }
  return parents;
}

/** One pass of Kubernetes' garbage collector. */
export function collectGarbage(server: Server): void {
  for (const entry of server.all()) {
    const owners = ownersOf(entry);
    if (owners.length === 0 || isTerminating(entry)) continue;
    const parents = parentsOf(entry);
    if (parents.length === 0) server.delete(entry);
    else if (parents.length < owners.length && server.canPatch(entry)) {
      server.patch(entry, { ownerReferences: owners.filter(({ uid }) => parents.some((each) => each.uid === uid)) });
    }
  }
}

/** One pass of Kubernetes' namespace controller. */
export function finishNamespaces(server: Server): void {
  for (const ns of server.all('Namespace')) {
    if (!isTerminating(ns) || specFinalizersOf(ns).length === 0) continue;
    const isInside = ({ namespace }: Entry) => namespace === ns.name;
    for (const entry of server.all().filter(isInside)) server.delete(entry);
    if (!server.all().some(isInside)) server.finalize(ns, []);
  }
}
