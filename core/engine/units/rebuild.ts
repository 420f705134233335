import { uniqueBy } from '../../model/collections.ts';
import { objectsOf, type Snapshot } from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import { rootIdOf, type Unit, verdictOf } from '../unit.ts';
import { buildUnits, type UnitContext } from './build.ts';
import type { DependentsOf } from './dependents.ts';

type RebuildContext = UnitContext & { readonly dependentsOf: DependentsOf };

function rebuild(unit: Unit, record: UnitRecord, snapshot: Snapshot, context: RebuildContext): Unit | undefined {
  // A record speaks for a namespace that has lost its marks only if our own deletes may have taken them.
  const records = unit.unit !== 'namespace' || record.removal?.deletedAt ? [record] : [];
  const units = buildUnits(snapshot, records, context, context.dependentsOf);
  const gone = { ...unit, objects: [], dependents: [], holds: [] };
  if (unit.isAlone) {
    const object = objectsOf(snapshot).find(({ uid }) => uid === unit.objects[0]?.uid);
    const attributed = object && units.attributeLone(object);
    return object ? attributed && units.lone(object, attributed) : gone;
  }
  if (unit.unit === 'namespace') {
    const judged = unit.sources && { ...unit.sources, convention: unit.convention };
    const attributed = unit.finishing ? judged : units.attributeNamespace();
    if (attributed) return units.namespace(attributed);
    return snapshot.namespaces.length === 0 ? gone : undefined;
  }
  const graph = units.graph();
  const named = graph.nodes.filter((node) => node.isLeftover || unit.roots.includes(rootIdOf(snapshot.name, node.id)));
  const nodes = graph.treeOf(
    named.filter((node) => graph.isRoot(node)),
    unit.isKeptMirror ? named : [],
  );
  if (nodes.length > 0) return units.tree(nodes, unit.unit === 'tree');
  return snapshot.objects.some(({ uid }) => record.removal?.uids.includes(uid)) ? undefined : gone;
}

/** A unit as a snapshot shows it: with no objects if it is gone, and undefined if it is no longer the one that was judged. */
export function unitIn(snapshot: Snapshot, unit: Unit, record: UnitRecord, context: RebuildContext): Unit | undefined {
  const origin = { tenant: unit.tenant ?? '', names: unit.sources?.names ?? [] };
  const fresh = rebuild(unit, record, { ...snapshot, origin }, context);
  if (!fresh?.sources || fresh.tenant !== unit.tenant || fresh.convention !== unit.convention) return undefined;
  // The other owner may be going too, as a unit of its own. What they share would then go with neither's backup.
  if (new Set(fresh.spared).difference(new Set(unit.spared)).size > 0) return undefined;
  const chains = uniqueBy([...(record.sources?.chains ?? []), ...fresh.sources.chains]);
  const { key, roots, finishing, peer } = unit;
  return { ...fresh, ...verdictOf(unit), key, roots, finishing, peer, sources: { ...fresh.sources, chains } };
}
