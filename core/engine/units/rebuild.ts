import { uniqueBy } from '../../model/collections.ts';
import type { Snapshot } from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import { isSuperseded } from '../record/record.ts';
import { rootIdOf, type Unit, verdictOf } from '../unit.ts';
import { attributeAlone, attributeSnapshot } from './attribution.ts';
import { type GraphContext, OwnerGraph } from './owner-graph.ts';
import { loneUnit, namespaceUnit, treeUnit, type UnitContext } from './units.ts';

function rebuild(
  unit: Unit,
  record: UnitRecord,
  snapshot: Snapshot,
  context: UnitContext & GraphContext,
): Unit | undefined {
  const { conventions } = context;
  const recorded = unit.sources && { ...unit.sources, convention: unit.convention };
  const gone = { ...unit, objects: [], dependents: [], holds: [] };
  if (unit.isAlone) {
    const object = [...snapshot.namespaces, ...snapshot.objects, ...snapshot.works].find(
      ({ uid }) => uid === unit.objects[0]?.uid,
    );
    const attributed = object && attributeAlone(conventions, object, snapshot);
    return object ? attributed && loneUnit(object, attributed, snapshot, context) : gone;
  }
  if (unit.unit === 'namespace') {
    const attributed = unit.finishing
      ? recorded
      : (attributeSnapshot(conventions, snapshot) ??
        (record.removal?.deletedAt && !isSuperseded(record, snapshot) ? recorded : undefined));
    return attributed
      ? namespaceUnit(snapshot, attributed, context)
      : snapshot.namespaces.length === 0
        ? gone
        : undefined;
  }
  const graph = new OwnerGraph(snapshot, [record], context);
  const named = graph.nodes.filter((node) => node.isLeftover || unit.roots.includes(rootIdOf(snapshot.name, node.id)));
  const nodes = graph.treeOf(
    named.filter((node) => graph.isRoot(node)),
    unit.isKeptMirror ? named : [],
  );
  if (nodes.length > 0) return treeUnit(graph, nodes, unit.unit === 'tree', context);
  return snapshot.objects.some(({ uid }) => record.removal?.uids.includes(uid)) ? undefined : gone;
}

/** A unit as a snapshot shows it: with no objects if it is gone, and undefined if it is no longer the one that was judged. */
export function unitIn(
  snapshot: Snapshot,
  unit: Unit,
  record: UnitRecord,
  context: Parameters<typeof rebuild>[3],
): Unit | undefined {
  const origin = { tenant: unit.tenant ?? '', names: unit.sources?.names ?? [] };
  const fresh = rebuild(unit, record, { ...snapshot, origin }, context);
  if (!fresh?.sources || fresh.tenant !== unit.tenant || fresh.convention !== unit.convention) return undefined;
  const chains = uniqueBy([...(record.sources?.chains ?? []), ...fresh.sources.chains]);
  const { key, roots, finishing, peer } = unit;
  return { ...fresh, ...verdictOf(unit), key, roots, finishing, peer, sources: { ...fresh.sources, chains } };
}
