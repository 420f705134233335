// A unit's clusters as the writer sees them, and which of its objects the hub will clean up by itself.
import { poll } from '../../kube/poll.ts';
import { readObject } from '../../kube/read-object.ts';
import { unique } from '../../model/collections.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { HUB, isNamespace, isWork, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import type { HubLookup } from '../../model/propagation.ts';
import { hides, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { namespaceOn } from './next-writes.ts';
import type { Removal, RemovalContext } from './removal.ts';
import { saveAgain } from './save.ts';
import { Stop } from './stop.ts';
import { forEach, type WriteTarget } from './writer.ts';

const STRIP_ALL: Policy['finalizers'] = { strip: ['*'], after: 0 };

export const finalizersOf = ({ request, policy }: RemovalContext) => (request.force ? STRIP_ALL : policy.finalizers);

/** The clusters that have a part of the unit, or that its removal has written to, and that can be seen. */
export function clustersOf({ unit, log, context }: Removal): string[] {
  const names = unique([...unit.objects.map(({ cluster }) => cluster), ...log.touched]);
  return names.filter((cluster) => !isOffLimits(context.coverage.gaps, cluster));
}

/** Acts on all the unit's clusters at once, each at its own pace. Errors go into the log. */
export async function onEachCluster(removal: Removal, act: (target: WriteTarget) => Promise<void>): Promise<void> {
  const { order, unit, log, backup, around, context } = removal;
  const { clusters, clock, stop, toMeta } = context;
  const isNamespaceUnit = unit.unit === 'namespace';
  const targetOf = (cluster: string): WriteTarget => {
    const own = namespaceOn(unit, cluster, log);
    return {
      ...{ cluster, log, clock, toMeta, propagation: clusters.propagation, finalizers: finalizersOf(context) },
      writer: clusterNamed(clusters, cluster, stop),
      discover: () => context.discover(cluster),
      saved: (uid) => backup.get(uid),
      saveAgain: isNamespaceUnit ? (changed) => saveAgain(removal, changed) : undefined,
      // A replaced object stops one run, so that the unit is judged again. It must not stop every run.
      leavesReplaced: isNamespaceUnit && (order.record.removal ?? order.record.savedBy) !== undefined,
      namespace: own ?? around?.find((each) => each.cluster === cluster),
      vanished: isNamespaceUnit && !own ? unit.namespace : undefined,
    };
  };
  await Promise.all(
    clustersOf(removal).map((cluster) => forEach([cluster], { log, cluster }, () => act(targetOf(cluster)))),
  );
}

/**
 * Gives the test for whether an object is the sweeper's to delete. The rest the hub deletes by itself, once the unit's
 * hub objects are gone. The test asks the hub afresh, and keeps its answers for one step.
 */
export function oursToDelete(unit: Unit, { log, backup, context }: Removal): (object: ObjectMeta) => Promise<boolean> {
  const { clusters, coverage, stop } = context;
  const lookup: HubLookup = async (kind, namespace, name) => {
    const isNamespaceKind = isKind(kind, NAMESPACES);
    if (!isNamespaceKind && coverage.gaps.some((gap) => hides(gap, HUB, kind))) return 'unseen';
    const resource = isNamespaceKind ? NAMESPACES : coverage.hubKinds.find((served) => isKind(served, kind));
    return resource && (await readObject(clusters.hub.until(stop), { resource, namespace, name }))?.metadata;
  };
  const remaining = unit.objects.filter((object) => isNamespace(object) || isWork(object) || !log.gone.has(object.uid));
  const tracking = clusters.propagation.track(remaining, lookup);
  return async (object) => {
    if (unit.isAlone || unit.finishing) return true;
    if (isWork(object)) return tracking.isAbandoned(object);
    if (object.isBinding) {
      const body = backup.get(object.uid)?.object;
      if (!body || (await tracking.hasObject(body))) throw Stop.changed();
    }
    if (onHub(object)) return true;
    if (!isNamespace(object)) return tracking.isUntracked(object);
    // A member's Namespace also waits for the copies in it that the hub has yet to delete.
    const copies = remaining.filter((each) => each.cluster === object.cluster && each.managed && !isNamespace(each));
    const all = await Promise.all([...copies, ...(object.temporary ? [] : [object])].map(tracking.isUntracked));
    return all.every(Boolean);
  };
}

/** What the hub has yet to remove for the unit: its copies on the members, and their Works and bindings. */
export function propagatedLeft({ unit, log, context: { coverage } }: Removal): ObjectMeta[] {
  const isPropagated = (object: ObjectMeta) => {
    const { target, isBinding, managed } = object;
    // A Namespace's own Work goes only after the Namespace has.
    if (target) return (unit.isAlone || target.binding) && coverage.members?.includes(target.member);
    return onHub(object) ? isBinding : managed && log.needsDelete(object);
  };
  const all = unit.finishing ? [] : allObjectsOf(unit);
  return all.filter((object) => isPropagated(object) && !log.gone.has(object.uid));
}

/** Gives the hub a moment to clear the members of what was just deleted on it. False if there is nothing to wait for. */
export async function watchCopies(removal: Removal): Promise<boolean> {
  const { log, context } = removal;
  const { clusters, clock, stop, coverage } = context;
  if (!log.touched.has(HUB) || !log.isClear(HUB)) return false;
  const watch = ([cluster, objects]: [string, ObjectMeta[]]) =>
    poll(clock, async () => {
      for (const known of objects.filter(({ uid }) => !log.gone.has(uid))) {
        const found = await clusterNamed(clusters, cluster, stop).get(known);
        if (found.state === 'unknown') return true;
        if (found.state === 'present' && found.object.metadata.uid === known.uid) return false;
        log.markGone(known.uid);
      }
      return true;
    });
  // A Namespace takes too long to wait for, and so does a Work whose member cannot be reached.
  const goesSoon = (object: ObjectMeta) =>
    object.target ? !isOffLimits(coverage.gaps, object.target.member) : !isNamespace(object);
  await Promise.all([...Map.groupBy(propagatedLeft(removal).filter(goesSoon), ({ cluster }) => cluster)].map(watch));
  return true;
}
