// Makes units, not yet judged, of a namespace, of a tree, or of one cluster's object.
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, Sources, Verdict } from '../../model/convention.ts';
import {
  describeObject,
  idOf,
  isNamespace,
  isWork,
  kindIdOf,
  type ObjectMeta,
  onHub,
  type Snapshot,
  snapshotNameOf,
  snapshotsOf,
} from '../../model/object.ts';
import { type Context, conventionNamed } from '../context.ts';
import { holdsIn, rootIdOf, UNJUDGED, type Unit, withoutGroup } from '../unit.ts';
import {
  type Attributed,
  attribute,
  attributeAlone,
  type Claim,
  claimsOf,
  isKnownByName,
  isRefused,
  needsWitness,
  poolOf,
  type Refused,
} from './attribution.ts';
import type { Node, OwnerGraph } from './owner-graph.ts';

export type UnitContext = Pick<Context, 'conventions' | 'clusters' | 'policy'> & {
  /** The objects, in any namespace, that name the object with this UID as an owner. */
  dependentsOf(uid: string): readonly ObjectMeta[];
};

const HOLDS_DATA = /^(CustomResourceDefinition|PersistentVolume|PersistentVolumeClaim)$/;

const KEPT_BY_OWNER = 'Its own source is gone, but another owner keeps it.';

/** Each object that names an owner, by that owner's UID. */
export function indexByOwner(objects: Iterable<ObjectMeta>): UnitContext['dependentsOf'] {
  const index = new Map<string, ObjectMeta[]>();
  for (const object of objects) {
    for (const { uid } of object.owners ?? []) index.get(uid)?.push(object) ?? index.set(uid, [object]);
  }
  return (uid) => index.get(uid) ?? [];
}

/**
 * What the garbage collector would take with these, beyond their owner graph. One that has another owner too is among
 * them, since that owner may be in a unit of its own.
 */
export function collectedWith(objects: readonly ObjectMeta[], context: Pick<UnitContext, 'dependentsOf' | 'clusters'>) {
  const { propagation } = context.clusters;
  const reached = new Map(objects.map((object) => [object.uid, object]));
  const home = objects[0] && snapshotNameOf(objects[0]);
  for (const owner of reached.values()) {
    for (const object of context.dependentsOf(owner.uid)) {
      const isInGraph = onHub(object) && snapshotNameOf(object) === home;
      if (!isInGraph && !isWork(object) && !propagation.isBinding(object.resource)) reached.set(object.uid, object);
    }
  }
  return [...reached.values()].slice(objects.length);
}

const startsWith = (chain: Chain, start: Chain) =>
  JSON.stringify(chain.slice(0, start.length)) === JSON.stringify(start);

interface Draft extends Pick<Unit, 'unit' | 'roots' | 'objects' | 'share' | 'isAlone' | 'isKeptMirror'> {
  readonly snapshot: Snapshot;
  readonly key?: string | undefined;
  /** Those of its roots, the one that names it first. */
  readonly claims: readonly Attributed[];
  /** The chains by which its other objects are live. */
  readonly chains?: readonly Chain[];
  /** The claims on what would go with it. */
  readonly keptBy?: readonly Claim[];
  readonly carried?: readonly ObjectMeta[];
  /** Why it needs approval, whatever its claims say. */
  readonly doubt?: string | undefined;
}

function sourcesOf({ claims, chains = [], keptBy = [], isKeptMirror, doubt }: Draft, first: Claim): Sources {
  const all = claims.flatMap(claimsOf);
  const own = uniqueBy([...all.flatMap((claim) => claim.chains), ...chains]);
  const others = [...all.flatMap((claim) => claim.keptBy ?? []), ...keptBy.flatMap((claim) => claim.chains)];
  const some = <T>(values: T[]) => (values.length > 0 ? uniqueBy(values) : undefined);
  const { tenant, usedBy, names, rule } = first;
  return {
    ...{ tenant, usedBy, names, rule, chains: own },
    keptBy: some(others.filter((chain) => !own.some((start) => startsWith(chain, start)))),
    goesAfter: some(all.flatMap(({ goesAfter = [] }) => goesAfter)),
    parts: some(all.flatMap(({ parts = [] }) => parts)),
    needsApproval:
      doubt ??
      all.find(({ needsApproval }) => needsApproval)?.needsApproval ??
      (isKeptMirror ? KEPT_BY_OWNER : undefined),
  };
}

const refusal = ({ unattributed, note }: Refused): Verdict => ({
  ...UNJUDGED,
  verdict: 'unattributed',
  reason: unattributed,
  notes: [note],
});

function unitOf(draft: Draft, context: UnitContext): Unit {
  const { snapshot, unit, roots, objects, share, isAlone, isKeptMirror, carried = [] } = draft;
  const first = draft.claims.find(isRefused) ?? draft.claims[0];
  if (!first) throw new Error(`${roots[0]} has no attribution.`);
  const dependents = [...carried, ...collectedWith([...objects, ...carried], context)];
  const elsewhere = [...snapshotsOf(dependents.filter(onHub)).values()].flatMap((around) =>
    around.objects.flatMap((object) => claimsOf(attribute(context.conventions, object, around))),
  );
  let sources = isRefused(first)
    ? undefined
    : sourcesOf({ ...draft, keptBy: [...(draft.keptBy ?? []), ...elsewhere] }, first);
  const removesVolumes = conventionNamed(context, first.convention)?.removesVolumes;
  const data = [...objects, ...dependents].find(
    ({ resource }) => HOLDS_DATA.test(resource.kind) && !(resource.namespaced && removesVolumes),
  );
  if (sources && data) {
    sources = {
      ...sources,
      needsApproval: sources.needsApproval ?? `Deleting its ${data.resource.kind} destroys data.`,
    };
  }
  const claims = draft.claims.flatMap(claimsOf);
  const lead =
    objects.find((object) =>
      unit === 'namespace' ? isNamespace(object) : rootIdOf(snapshot.name, idOf(object)) === roots[0],
    ) ?? objects[0];
  const otherwise = claims.find(({ needsLivePeer }) => needsLivePeer)?.needsLivePeer;
  return {
    ...(isRefused(first) ? refusal(first) : UNJUDGED),
    ...{ roots, unit, sources, objects, dependents, share, isAlone, isKeptMirror },
    key: draft.key ?? roots[0] ?? snapshot.name,
    convention: first.convention,
    tenant: first.tenant ?? null,
    namespace: snapshot.name,
    holds: holdsIn({ objects, dependents, sources }, snapshot.namespaces, context),
    pools: unique(claims.filter(needsWitness).map(poolOf)),
    peer: otherwise && lead ? { pool: peerPoolOf(first, lead), otherwise } : undefined,
  };
}

/** The pool of one convention's roots of one kind. */
export const peerPoolOf = ({ convention }: Attributed, { resource }: ObjectMeta): string =>
  `${convention} ${kindIdOf(resource)}`;

/** Which share of `maxPercent` a root counts toward. */
export const shareOf = (claim: Claim, what: 'namespaces' | 'objects'): string => `${what} of ${poolOf(claim)}`;

/** What a Namespace's contents say about it. A copy whose source cannot be told may well be live. */
function sayOf(
  contents: readonly ObjectMeta[],
  ask: (object: ObjectMeta) => Attributed | undefined,
): Pick<Draft, 'keptBy' | 'doubt'> {
  const said = contents.map((object) => ({ object, attributed: ask(object) }));
  const unclear = said.find(({ object, attributed }) => attributed && isRefused(attributed) && !object.owners);
  return {
    keptBy: said.flatMap(({ attributed }) => claimsOf(attributed)),
    doubt: unclear && `It would take ${describeObject(unclear.object)} with it, whose source cannot be told.`,
  };
}

export function namespaceUnit(snapshot: Snapshot, attributed: Attributed, context: UnitContext): Unit {
  const { name, namespaces, objects, works } = snapshot;
  const { conventions, clusters } = context;
  // A member may have a namespace of its own by the same name. There, only what was propagated is the hub's.
  const unrelated = isKnownByName(conventions, attributed)
    ? []
    : namespaces.filter((each) => !onHub(each) && !each.managed && !each.temporary);
  const belongs = (object: ObjectMeta) =>
    object.managed || !unrelated.some(({ cluster }) => cluster === object.cluster);
  const contents = objects.filter((object) => belongs(object) && !clusters.propagation.isBinding(object.resource));
  const claim = isRefused(attributed) ? undefined : attributed;
  // What an enclosing namespace holds has its chains for a start, and so cannot outlive it.
  const others = conventions.filter((each) => !claim?.encloses || each.name !== claim.convention);
  const said = sayOf(
    contents.filter((object) => onHub(object) || object.managed),
    (object) => attribute(others, object, snapshot),
  );
  const share = claim && { name: shareOf(claim, 'namespaces'), roots: 1 };
  const all = [...namespaces.filter(belongs), ...contents, ...works];
  return unitOf(
    { unit: 'namespace', snapshot, roots: [name], objects: all, claims: [attributed], ...said, share },
    context,
  );
}

/** Whether a root counts toward `maxPercent`. */
export const counts = ({ attributed, dependents }: Node): boolean =>
  attributed !== undefined && !isRefused(attributed) && !(attributed.placeholder && dependents.length === 0);

/** A leftover answers to the record of its removal. */
export function claimOn({ attributed, record, isLeftover }: Node): Attributed | undefined {
  return isLeftover && record?.sources ? { ...record.sources, convention: record.convention } : attributed;
}

/** A tree stays if any of its objects has a live source, so its chains are those of them all. */
export function treeUnit(graph: OwnerGraph, nodes: readonly Node[], isEnclosed: boolean, context: UnitContext): Unit {
  const { snapshot } = graph;
  const isInside = new Set(nodes);
  const kept = nodes.filter((node) => node.outsider || node.keepers.some((keeper) => !isInside.has(keeper)));
  const roots = unique([...nodes.filter((node) => graph.isRoot(node)), ...kept]).sort((a, b) => (a.id < b.id ? -1 : 1));
  const idsOf = ({ id, isLeftover, record }: Node) =>
    isLeftover && record ? Object.keys(record.roots) : [rootIdOf(snapshot.name, id)];
  const ids = unique(roots.flatMap(idsOf)).sort();
  const claims = [
    ...roots.map(claimOn),
    ...nodes.map(({ attributed }) => attributed).filter((each) => each && isRefused(each)),
  ].flatMap((each) => each ?? []);
  const [first] = claims.flatMap(claimsOf);
  const [id = ''] = ids;
  const hasNamesake = () =>
    graph.nodes.some((node) => {
      const other = rootIdOf(snapshot.name, node.id);
      return other !== id && withoutGroup(other) === withoutGroup(id);
    });
  const draft: Draft = {
    snapshot,
    unit: !isEnclosed && first?.rule !== undefined ? 'shared' : 'tree',
    roots: ids,
    key:
      roots.find(({ record }) => record)?.record?.key ??
      (id !== withoutGroup(id) && hasNamesake() ? id : withoutGroup(id)),
    objects: unique(nodes.flatMap(({ objects }) => objects)),
    claims,
    chains: nodes.flatMap((node) => claimsOf(claimOn(node))).flatMap(({ chains }) => chains),
    share: first && { name: shareOf(first, 'objects'), roots: roots.filter(counts).length },
    isKeptMirror: kept.length > 0,
  };
  return unitOf(draft, context);
}

/** A binding takes its Works with it, a Work its copy, and a Namespace what it holds on its cluster. */
export function loneUnit(object: ObjectMeta, attributed: Attributed, snapshot: Snapshot, context: UnitContext): Unit {
  const { propagation } = context.clusters;
  const isBinding = propagation.isBinding(object.resource);
  const works = snapshot.works.filter(
    (work) => work === object || (isBinding && propagation.bindingOf(work)?.name === object.name),
  );
  const isCopy = ({ work }: ObjectMeta) =>
    works.some(({ namespace, name }) => work?.name === name && work.namespace === namespace);
  const carried = [
    ...works.filter((work) => work !== object),
    ...[...snapshot.namespaces, ...snapshot.objects].filter(isCopy),
  ];
  const contents = isNamespace(object) ? snapshot.objects.filter(({ cluster }) => cluster === object.cluster) : [];
  const id = isNamespace(object) ? object.name : rootIdOf(object.namespace ?? '', idOf(object));
  const root = onHub(object) ? id : `${id}@${object.cluster}`;
  const [claim] = claimsOf(attributed);
  const draft: Draft = {
    snapshot,
    unit: isNamespace(object) ? 'namespace' : 'tree',
    roots: [root],
    key: withoutGroup(root),
    objects: [object, ...contents],
    carried,
    claims: [attributed],
    ...sayOf(
      contents.filter(({ managed }) => managed),
      (each) => attribute(context.conventions, each, snapshot) ?? attributeAlone(context.conventions, each, snapshot),
    ),
    share: claim && { name: shareOf(claim, isNamespace(object) ? 'namespaces' : 'objects'), roots: 1 },
    isAlone: true,
  };
  return unitOf(draft, context);
}
