// What each step of a removal deletes, and in which order. Nothing here reads or writes a cluster.
import { idOf, isNamespace, isTerminating, isWork, type ObjectMeta, onHub } from '../../model/object.ts';
import { blindSpots, type Coverage } from '../coverage.ts';
import { outlineOf, type Unit } from '../unit.ts';
import { type Backend, backendsIn } from './backends.ts';
import { type ClusterState, type Stage, stagesOf } from './stages.ts';
import type { WriteLog } from './write-log.ts';

/**
 * `contents` are a unit's own objects. `abandoned` adds the bindings and Works that outlive those. `namespaces` are
 * the Namespace objects, with the Works that carry them to the members.
 */
export type DeleteStep = 'contents' | 'abandoned' | 'namespaces';

/** Kubernetes makes these again at once, and bare. The new one would take the saved one's place in a restore. */
const STANDARD = ['/ServiceAccount/default', '/ConfigMap/kube-root-ca.crt'];

/** The deletes that one step still has to send to one cluster, as stages to take in order. */
export function nextWrites(
  unit: Unit,
  step: DeleteStep,
  observed: ClusterState,
  { backends, coverage }: { readonly backends: readonly Backend[]; readonly coverage: Coverage },
): Stage[] {
  const { log } = observed;
  // One cluster's failure may have left an object standing, and its binding and Works must then stay too.
  if (step === 'abandoned' && log.isStopped()) return [];
  const stages =
    step === 'namespaces' ? namespaceStages(unit, observed, coverage) : contentStages(unit, step, observed, backends);
  return stages.map((stage) => ({ ...stage, objects: stage.objects.filter((object) => log.needsDelete(object)) }));
}

/** The unit's own Namespace on a cluster, or the temporary one that stands in for it. */
export const namespaceOn = ({ objects }: Unit, cluster: string, log: WriteLog): ObjectMeta | undefined =>
  objects.find((object) => isNamespace(object) && object.cluster === cluster) ?? log.temporary.get(cluster);

function contentStages(unit: Unit, step: DeleteStep, observed: ClusterState, backends: readonly Backend[]): Stage[] {
  const { cluster, log } = observed;
  const namespace = namespaceOn(unit, cluster, log);
  const isNamespaceNext = namespace !== undefined && !isTerminating(namespace);
  const goesWithNamespace = (object: ObjectMeta) =>
    isNamespaceNext && !object.managed && !object.owners && STANDARD.includes(idOf(object));
  const isInStep = (object: ObjectMeta) => {
    if (unit.isAlone || unit.finishing) return true;
    if (isWork(object)) return step === 'abandoned' && object.target?.binding !== undefined;
    return step === 'abandoned' || !object.isBinding;
  };
  const objects = unit.objects.filter(
    (object) => object.cluster === cluster && !isNamespace(object) && !goesWithNamespace(object) && isInStep(object),
  );
  return stagesOf(objects, observed, backendsIn(unit, backends), isNamespaceNext);
}

/** Deleting the hub's Namespace deletes it on every member, so all of them must have been seen, and none be stopped. */
function namespaceStages(unit: Unit, { cluster, log }: ClusterState, coverage: Coverage): Stage[] {
  if (!log.isClear(cluster)) return [];
  const sawAll = blindSpots(coverage, outlineOf(unit)).length === 0 && !log.isStopped();
  const hasGap = coverage.gaps.some((gap) => gap.cluster === cluster || onHub(gap));
  const mayGo = (namespace: ObjectMeta) => {
    if (unit.finishing || (onHub(namespace) && isTerminating(namespace))) return true;
    // A temporary namespace was never propagated, so no member loses anything with it.
    return onHub(namespace) && !namespace.temporary ? sawAll : !hasGap;
  };
  const carriers = unit.objects.filter((work) => work.cluster === cluster && isWork(work) && !work.target?.binding);
  const namespace = namespaceOn(unit, cluster, log);
  return [sawAll ? carriers : [], namespace && mayGo(namespace) ? [namespace] : []].map((objects) => ({
    objects,
    waitsFor: () => false,
  }));
}
