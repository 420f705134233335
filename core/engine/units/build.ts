// A unit is what is judged, saved and removed as a whole. It has one of three shapes: a whole namespace, a tree of
// owners and dependents, or one cluster's lone object. prove/prove.ts then gives each unit its verdict.
import { once, unique } from '../../model/collections.ts';
import { PRESERVED } from '../../model/labels.ts';
import {
  describeObject,
  idOf,
  isCarrier,
  isNamespace,
  isWork,
  type ObjectMeta,
  onHub,
  type Snapshot,
  workKeyOf,
} from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Context } from '../context.ts';
import { isRemoving, isSuperseded } from '../record/record.ts';
import { rootIdOf, type Unit, withoutGroup } from '../unit.ts';
import {
  type Attributed,
  attribute,
  attributeAlone,
  attributeSnapshot,
  isKnownByName,
  isRefused,
  isSystemNamespace,
  provenancesOf,
  shareOf,
} from './attribution.ts';
import type { DependentsOf } from './dependents.ts';
import { attributionOf, counts, type GraphContext, type Node, OwnerGraph } from './owner-graph.ts';
import { type Draft, unitOf } from './units.ts';

export type UnitContext = GraphContext & Pick<Context, 'policy'>;

export type Units = ReturnType<typeof buildUnits>;

/**
 * The units of one snapshot, not yet judged. The survey, judging and the re-read before a delete all get theirs here.
 * It reads nothing. Each unit is made only when asked for, since which roots go together depends on their verdicts.
 * `records` are the removals under way in the snapshot.
 */
export function buildUnits(
  snapshot: Snapshot,
  records: readonly UnitRecord[],
  context: UnitContext,
  dependentsOf: DependentsOf,
) {
  const { name, namespaces, objects, works } = snapshot;
  const { conventions } = context;
  const { propagation } = context.clusters;
  const complete = (draft: Draft) => unitOf(draft, snapshot, dependentsOf, context);
  // Indexes, so that making every unit of a large namespace takes linear time.
  const graph = once(() => new OwnerGraph(snapshot, records, context));
  const namesakes = once(() => Map.groupBy(graph().nodes, ({ id }) => withoutGroup(rootIdOf(name, id))));
  const worksByBinding = once(() => Map.groupBy(works, (work) => propagation.bindingOf(work)?.name));
  const preserving = once(() => new Set(works.filter(({ target }) => target?.preserves).map(workKeyOf)));
  const copiesByWork = once(() => Map.groupBy([...namespaces, ...objects], ({ work }) => work && workKeyOf(work)));

  /** Whose the namespace is as a whole. If an earlier run deleted the objects that said so, its record tells. */
  function attributeNamespace(): Attributed | undefined {
    const begun = records.find((record) => record.key === name && isRemoving(record));
    const recorded = begun?.sources && !isSuperseded(begun, snapshot) ? begun.sources : undefined;
    return (
      attributeSnapshot(conventions, snapshot) ?? (begun && recorded && { ...recorded, convention: begun.convention })
    );
  }

  /** Whose a copy, a Work or a binding is when it is judged apart from its hub object. */
  function attributeLone(object: ObjectMeta): Attributed | undefined {
    const isPropagated = onHub(object) ? isCarrier(object) : object.managed;
    const isSystem = isNamespace(object) && isSystemNamespace(name);
    return isPropagated && !isSystem ? attributeAlone(conventions, object, snapshot) : undefined;
  }

  function namespace(attributed: Attributed): Unit {
    // A member may have a namespace of its own by the same name. There, only what was propagated is the hub's.
    const unrelated = isKnownByName(conventions, attributed)
      ? []
      : namespaces.filter((each) => !onHub(each) && !each.managed && !each.temporary);
    const belongs = (object: ObjectMeta) =>
      object.managed || !unrelated.some(({ cluster }) => cluster === object.cluster);
    const contents = objects.filter((object) => belongs(object) && !object.isBinding);
    const [provenance] = provenancesOf(attributed);
    // Its own convention is not asked about the contents: if the namespace's source is gone, so are theirs.
    const others = conventions.filter((each) => !provenance?.encloses || each.name !== provenance.convention);
    return complete({
      unit: 'namespace',
      roots: [name],
      objects: [...namespaces.filter(belongs), ...contents, ...works],
      attributions: [attributed],
      ...keepersAmong(
        contents.filter((object) => onHub(object) || object.managed),
        (object) => attribute(others, object, snapshot),
      ),
      share: provenance && { name: shareOf(provenance, 'namespaces'), roots: 1 },
    });
  }

  /** A tree stays if any of its objects has a live source, so it has the chains of them all. */
  function tree(nodes: readonly Node[], isEnclosed: boolean): Unit {
    const isInside = new Set(nodes);
    const kept = nodes.filter((node) => node.outsider || node.keepers.some((keeper) => !isInside.has(keeper)));
    const roots = unique([...nodes.filter((node) => graph().isRoot(node)), ...kept]).sort((a, b) =>
      a.id < b.id ? -1 : 1,
    );
    const idsOf = ({ id, isLeftover, record }: Node) =>
      isLeftover && record ? Object.keys(record.roots) : [rootIdOf(name, id)];
    const ids = unique(roots.flatMap(idsOf)).sort();
    const attributions = [
      ...roots.map(attributionOf),
      ...nodes.map(({ attributed }) => attributed).filter((each) => each && isRefused(each)),
    ].flatMap((each) => each ?? []);
    const [first] = attributions.flatMap(provenancesOf);
    // A key names the API group only if a kind of another group has an object of the same name.
    const [id = ''] = ids;
    const hasNamesake = namesakes()
      .get(withoutGroup(id))
      ?.some((node) => rootIdOf(name, node.id) !== id);
    return complete({
      unit: !isEnclosed && first?.rule !== undefined ? 'shared' : 'tree',
      roots: ids,
      key: roots.find(({ record }) => record)?.record?.key ?? (hasNamesake ? id : withoutGroup(id)),
      objects: unique(nodes.flatMap((node) => node.objects)),
      spared: nodes.flatMap(({ dependents }) => dependents.filter((node) => !isInside.has(node)).map(({ id }) => id)),
      attributions,
      chains: nodes.flatMap((node) => provenancesOf(attributionOf(node))).flatMap(({ chains }) => chains),
      share: first && { name: shareOf(first, 'objects'), roots: roots.filter(counts).length },
      isKeptMirror: kept.length > 0,
    });
  }

  /** A binding takes its Works with it, a Work its copy, and a Namespace what it holds on its cluster. */
  function lone(object: ObjectMeta, attributed: Attributed): Unit {
    const named = (object.isBinding && worksByBinding().get(object.name)) || [];
    const bound = named.filter(({ bindingId }) => !bindingId || !object.bindingId || bindingId === object.bindingId);
    const withHold = (copy: ObjectMeta) =>
      copy.work && preserving().has(workKeyOf(copy.work)) ? { ...copy, hold: PRESERVED } : copy;
    const copies = (isWork(object) ? [object] : bound).flatMap((work) => copiesByWork().get(workKeyOf(work)) ?? []);
    const contents = isNamespace(object) ? objects.filter(({ cluster }) => cluster === object.cluster) : [];
    const id = isNamespace(object) ? object.name : rootIdOf(object.namespace ?? '', idOf(object));
    const root = onHub(object) ? id : `${id}@${object.cluster}`;
    const [provenance] = provenancesOf(attributed);
    return complete({
      unit: isNamespace(object) ? 'namespace' : 'tree',
      roots: [root],
      key: withoutGroup(root),
      objects: [withHold(object), ...contents],
      carried: [...bound, ...copies.map(withHold)],
      attributions: [attributed],
      ...keepersAmong(
        contents.filter(({ managed }) => managed),
        (each) => attribute(conventions, each, snapshot) ?? attributeAlone(conventions, each, snapshot),
      ),
      share: provenance && { name: shareOf(provenance, isNamespace(object) ? 'namespaces' : 'objects'), roots: 1 },
      isAlone: true,
    });
  }

  return { snapshot, dependentsOf, graph, attributeNamespace, attributeLone, namespace, tree, lone };
}

/** What among a Namespace's contents may keep it. A copy whose source cannot be told may well be live. */
function keepersAmong(
  contents: readonly ObjectMeta[],
  ask: (object: ObjectMeta) => Attributed | undefined,
): Pick<Draft, 'keptBy' | 'approvalReason'> {
  const said = contents.map((object) => ({ object, attributed: ask(object) }));
  const unclear = said.find(({ object, attributed }) => attributed && isRefused(attributed) && !object.owners);
  return {
    keptBy: said.flatMap(({ attributed }) => provenancesOf(attributed)),
    approvalReason: unclear && `It would take ${describeObject(unclear.object)} with it, whose source cannot be told.`,
  };
}
