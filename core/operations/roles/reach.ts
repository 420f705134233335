// How far the conventions' removals reach: by what they declare and, where that is open, by what was seen.
import { isSystemNamespace } from '../../engine/units/attribution.ts';
import type { DependentsOf } from '../../engine/units/dependents.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Convention, Match } from '../../model/convention.ts';
import { NAMESPACES, namesGroupKind, type Resource } from '../../model/kubernetes.ts';
import { isNamespace, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import type { Observations } from '../../store/observations.ts';
import { isOf, type Visits } from '../visit.ts';

export type ClusterType = NonNullable<Match['on']>;

/** Objects of one kind that an object of another kind owns. Both are `group/Kind`. */
interface Ownership {
  readonly kind: string;
  readonly owner: string;
}

export interface Reach {
  /** The roots that may go. */
  readonly roots: readonly Match[];
  /** The Namespaces among them, which go with their contents. */
  readonly namespaces: readonly Match[];
  /** What the other roots own, and the patterns of the namespaces that they can be in, if they are bound to any. */
  readonly dependents: readonly (Ownership & { readonly within: readonly string[] | undefined })[];
  /** What those Namespaces own elsewhere. The garbage collector deletes it, so it is only ever put back. */
  readonly collected: readonly { resource: Resource; namespace: string | undefined; owners: readonly Match[] }[];
  /** The kinds of the roots, the contents and the dependents. */
  readonly kinds: readonly Resource[];
}

/** No admission policy applies to admission policies, and a webhook can rewrite anybody's request. */
const isGrantable = ({ group }: Resource) => group !== 'admissionregistration.k8s.io';

const namesNamespaces = ({ kind }: Match) => kind !== undefined && namesGroupKind(kind, NAMESPACES);

/** Whether only a look at its copies tells which kinds it removes. */
export const dependsOnCopies = ({ writes = [] }: Convention): boolean =>
  writes.length > 0 && !writes.some(namesNamespaces);

function ownershipsUnder(roots: readonly ObjectMeta[], dependentsOf: DependentsOf): Ownership[] {
  const reached = new Set(roots);
  const found: Ownership[] = [];
  for (const owner of reached) {
    for (const object of dependentsOf(owner.uid).filter(({ namespace }) => namespace === owner.namespace)) {
      reached.add(object);
      found.push({ kind: kindIdOf(object.resource), owner: kindIdOf(owner.resource) });
    }
  }
  return found;
}

/** Deleting it takes no right of ours, so a right to create it must be worth no more than the object. */
function canPutBack({ resource, namespace = '' }: ObjectMeta): boolean {
  return isGrantable(resource) && !isSystemNamespace(namespace);
}

interface Seen {
  readonly visits: Visits;
  readonly served: readonly Resource[];
  readonly remembered: Observations['kinds'];
}

function reachOfOne(convention: Convention, cluster: ClusterType, { visits, served, remembered }: Seen): Reach {
  const { dependentsOf } = visits;
  const roots = (convention.writes ?? []).filter(({ on = cluster }) => on === cluster);
  const copies = visits.copies.filter((copy) => !copy.isEnclosed && isOf(copy, convention)).map(({ object }) => object);
  // What was removed is seen no more, and may have to be restored.
  const known = Object.entries((dependsOnCopies(convention) && remembered[convention.name]) || {});
  const seen = new Set([...copies.map(({ resource }) => kindIdOf(resource)), ...known.map(([kind]) => kind)]);

  const fits = ({ kind, namespace }: Match, resource: Resource) =>
    (resource.namespaced || namespace === undefined) &&
    (kind === undefined ? seen.has(kindIdOf(resource)) : namesGroupKind(kind, resource));
  const namespaces = roots.filter((match) => fits(match, NAMESPACES));
  const others = roots.filter((match) => !namesNamespaces(match));

  // A fallback deletes one object at a time, and leaves what that owns to the garbage collector.
  const ownerships =
    convention.isFallback || others.length === 0
      ? []
      : [
          ...ownershipsUnder(
            copies.filter((copy) => !isNamespace(copy)),
            dependentsOf,
          ),
          ...known.flatMap(([kind, owners]) => owners.flatMap((owner) => (seen.has(owner) ? { kind, owner } : []))),
        ].filter(({ owner }) => owner !== kindIdOf(NAMESPACES));
  const patterns = unique(others.flatMap(({ namespace }) => namespace ?? []));
  const within = others.every(({ namespace }) => namespace) ? patterns : undefined;
  const owned = new Set(ownerships.map(({ kind }) => kind));

  const owners = namespaces.filter(({ name }) => name !== undefined);
  const outside = (namespace: ObjectMeta) =>
    dependentsOf(namespace.uid).filter((each) => each.namespace !== namespace.name && canPutBack(each));
  return {
    roots,
    namespaces,
    dependents: ownerships.map((each) => ({ ...each, within })),
    collected: (owners.length > 0 ? copies.filter(isNamespace) : [])
      .flatMap(outside)
      .map(({ resource, namespace }) => ({ resource, namespace, owners })),
    kinds: [NAMESPACES, ...served].filter(
      (resource) =>
        (namespaces.length > 0 && resource.namespaced) ||
        owned.has(kindIdOf(resource)) ||
        roots.some((match) => fits(match, resource)),
    ),
  };
}

const distinct = <T>(values: readonly T[]) =>
  uniqueBy(values).sort((a, b) => (JSON.stringify(a) < JSON.stringify(b) ? -1 : 1));

/** `served` are the swept kinds of the cluster, or of all members. */
export function reachOf(
  conventions: readonly Convention[],
  cluster: ClusterType,
  { visits, served, remembered }: Seen,
): Reach {
  const seen = { visits, served: served.filter(isGrantable), remembered };
  const all = conventions.map((convention) => reachOfOne(convention, cluster, seen));
  return {
    roots: all.flatMap(({ roots }) => roots),
    namespaces: all.flatMap(({ namespaces }) => namespaces),
    dependents: distinct(all.flatMap(({ dependents }) => dependents)),
    collected: distinct(all.flatMap(({ collected }) => collected)),
    kinds: uniqueBy(
      all.flatMap(({ kinds }) => kinds),
      kindIdOf,
    ),
  };
}
