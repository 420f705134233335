import { NAMESPACES } from '../../model/kubernetes.ts';
import { addressOf, HUB, isNamespace, onHub } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import { isDefaultAccount, isRootCa, refOf } from '../../recreate/kinds.ts';
import type { LoadedUnit, Saved } from '../../store/backups.ts';

/** An object to create, and the removal that took it. */
export interface SelectedObject {
  readonly saved: Saved;
  readonly unit: LoadedUnit;
}

const placeOf = (saved: Saved, cluster = saved.cluster) => `${cluster}/${addressOf(refOf(saved))}`;

const removalOf = ({ unit: { key, begunBy, runId } }: SelectedObject) => `${begunBy ?? runId}/${key}`;

/**
 * A later backup wins, unless it is a poorer copy of the same object (half deleted, or without its data), or is what a
 * controller made in its place during the same removal.
 */
function better(earlier: SelectedObject | undefined, later: SelectedObject): SelectedObject {
  if (!earlier) return later;
  const { uid, deletionTimestamp } = earlier.saved.object.metadata;
  if (uid !== later.saved.object.metadata.uid)
    return removalOf(earlier) === removalOf(later) && !deletionTimestamp ? earlier : later;
  const worth = ({ saved: { redacted, sealed, object } }: SelectedObject) =>
    (redacted ? (sealed ? 2 : 0) : 4) + (object.metadata.deletionTimestamp ? 0 : 1);
  return worth(earlier) > worth(later) ? earlier : later;
}

/** Stands in for an edge namespace that was gone before its objects were. */
function bareNamespace(cluster: string, name: string): Saved {
  const metadata = { name, uid: '', resourceVersion: '' };
  return { cluster, resource: NAMESPACES, object: { apiVersion: 'v1', kind: 'Namespace', metadata } };
}

interface Chosen {
  readonly toCreate: readonly SelectedObject[];
  /** The members' copies of hub objects, which the hub propagates anew. */
  readonly copies: readonly SelectedObject[];
}

/** Chooses from some units, given oldest first. Works and bindings are left for the hub to make again. */
export function select(units: readonly LoadedUnit[], { isWork, isBinding, describe }: Propagation): Chosen {
  const merged = new Map<string, SelectedObject>();
  for (const unit of units) {
    for (const saved of unit.objects.filter(({ resource }) => !isWork(resource) && !isBinding(resource))) {
      merged.set(placeOf(saved), better(merged.get(placeOf(saved)), { saved, unit }));
    }
  }
  const roleOf = ({ saved }: SelectedObject) => {
    if (onHub(saved) || !merged.has(placeOf(saved, HUB))) return 'own';
    if (isNamespace(refOf(saved)) || isRootCa(saved) || isDefaultAccount(saved)) return 'onEveryCluster';
    return describe(saved.cluster, saved.resource, saved.object).managed ? 'copies' : 'own';
  };
  const { own = [], copies = [] } = Object.groupBy(merged.values(), roleOf);
  const chosen = new Map(own.map((each) => [placeOf(each.saved), each]));
  const namespaces = new Map(units.filter(({ key, namespace }) => key === namespace).map((unit) => [unit.key, unit]));
  for (const { saved } of own.filter((each) => !isNamespace(refOf(each.saved)))) {
    const unit = namespaces.get(saved.object.metadata.namespace ?? '');
    const bare = unit && bareNamespace(saved.cluster, unit.namespace);
    if (bare) chosen.set(placeOf(bare), merged.get(placeOf(bare)) ?? { saved: bare, unit });
  }
  return { toCreate: [...chosen.values()], copies };
}
