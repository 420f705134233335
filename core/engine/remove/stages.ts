// The order of deletes beyond owners: what something else needs in order to go, goes after it.
import { fieldsOf, valueAt } from '../../model/json.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { isTerminating, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { POD, SERVICE, WORKLOADS } from '../../recreate/kinds.ts';
import type { Backend } from './backends.ts';
import { isOverdue } from './finalizers.ts';
import type { WriteTarget } from './writer.ts';

export interface Stage {
  readonly objects: readonly ObjectMeta[];
  /** True if the stage must wait while this object, of an earlier stage, is still terminating. */
  waitsFor(left: ObjectMeta): boolean;
}

/** What is known of one cluster, with no way to write to it. */
export type ClusterState = Pick<WriteTarget, 'cluster' | 'log' | 'saved' | 'propagation' | 'clock' | 'finalizers'>;

const KUBERNETES_FINALIZER = /^(orphan|foregroundDeletion|([^/]+\.)?kubernetes\.io\/.*)$/;

/**
 * The stages, in order. `CONTROLLERS` are the workloads that may have to remove a finalizer, with what they mount.
 * `BACKENDS` serve a webhook or an aggregated API. Those that the webhook itself guards must go while it still answers:
 * first what its Pods need, then its Service and workloads. `POLICIES` are NetworkPolicies.
 */
const [REST, CONTROLLERS, GUARDED_NEEDS, GUARDED_BACKENDS, BACKENDS, POLICIES] = [0, 1, 2, 3, 4, 5];

const MOUNTED = ['/Secret', '/ConfigMap', '/PersistentVolumeClaim'];
const GRANTS = ['/ServiceAccount', 'rbac.authorization.k8s.io/Role', 'rbac.authorization.k8s.io/RoleBinding'];

const is = ({ resource }: ObjectMeta, ...kinds: string[]) => kinds.includes(kindIdOf(resource));

const textsIn = (value: unknown): string[] =>
  typeof value === 'string' ? [value] : typeof value === 'object' && value ? Object.values(value).flatMap(textsIn) : [];

/**
 * The objects of one unit on one cluster, mostly as one stage. What the Namespace needs in order to go is in none, and
 * goes with it. `backends` are those whose Services are in the unit. `isNamespaceNext` is true if the objects'
 * Namespace is yet to be deleted.
 */
export function stagesOf(
  objects: readonly ObjectMeta[],
  observed: ClusterState,
  backends: readonly Backend[],
  isNamespaceNext: boolean,
): Stage[] {
  const bodyOf = ({ uid }: ObjectMeta) => observed.saved(uid)?.object;
  // Any other finalizer may be the work of a controller that runs in this namespace.
  const isForeign = (name: string) => !observed.propagation.ownsFinalizer(name) && !KUBERNETES_FINALIZER.test(name);
  const podOf = (meta: ObjectMeta) => (is(meta, POD) ? bodyOf(meta) : valueAt(bodyOf(meta), 'spec.template'));
  const workloads = objects.filter((meta) => is(meta, POD, ...WORKLOADS));
  const needsOf = (some: readonly ObjectMeta[]) => {
    const named = new Set(some.flatMap((meta) => textsIn(valueAt(podOf(meta), 'spec'))));
    return some.length > 0
      ? objects.filter((meta) => is(meta, ...GRANTS) || (is(meta, ...MOUNTED) && named.has(meta.name)))
      : [];
  };
  const servedBy = ({ name }: Backend) => {
    const own = objects.filter((meta) =>
      is(meta, 'discovery.k8s.io/EndpointSlice')
        ? bodyOf(meta)?.metadata.labels?.['kubernetes.io/service-name'] === name
        : is(meta, SERVICE, '/Endpoints') && meta.name === name,
    );
    const selector = own
      .filter((meta) => is(meta, SERVICE))
      .flatMap((meta) => Object.entries(fieldsOf(valueAt(bodyOf(meta), 'spec.selector'))));
    const isSelected = (meta: ObjectMeta) =>
      selector.length > 0 &&
      selector.every(([key, value]) => fieldsOf(valueAt(podOf(meta), 'metadata.labels'))[key] === value);
    return [...own, ...workloads.filter(isSelected)];
  };
  const isGuarded = ({ resource }: ObjectMeta) => backends.some(({ guards }) => guards(resource));
  const isFinalized = (meta: ObjectMeta) =>
    (bodyOf(meta)?.metadata.finalizers ?? meta.finalizers ?? []).some(isForeign);

  const byUid = new Map(objects.map((meta) => [meta.uid, meta]));
  const stages = new Map<string, number>();
  const stageOf = ({ uid }: { readonly uid: string }) => stages.get(uid) ?? REST;
  // An owner takes its dependents with it, so it waits for them, unless it cannot be deleted without them.
  const delay = (meta: ObjectMeta, wanted: number, latest = GUARDED_NEEDS) => {
    const stage = isGuarded(meta) ? Math.min(wanted, latest) : wanted;
    if (stage <= stageOf(meta) || isTerminating(meta)) return;
    stages.set(meta.uid, stage);
    for (const owner of meta.owners?.flatMap(({ uid }) => byUid.get(uid) ?? []) ?? [])
      delay(owner, stage, GUARDED_BACKENDS);
  };
  const serving = backends.flatMap(servedBy);
  if (objects.some(isFinalized)) for (const meta of [...workloads, ...needsOf(workloads)]) delay(meta, CONTROLLERS);
  for (const meta of needsOf(serving.filter((each) => workloads.includes(each)))) delay(meta, BACKENDS);
  for (const meta of serving) delay(meta, BACKENDS, GUARDED_BACKENDS);
  // As in Kubernetes' own deletion of a namespace, no Pod runs on without its NetworkPolicy.
  if (workloads.length > 0)
    for (const meta of objects) if (is(meta, 'networking.k8s.io/NetworkPolicy')) delay(meta, POLICIES);

  const waitsFor = (stage: number) => (left: ObjectMeta) => {
    if (stage === POLICIES) return is(left, POD) && !isOverdue(left, observed);
    if (stage === REST || stageOf(left) > CONTROLLERS) return false;
    return (
      (stage > CONTROLLERS && isGuarded(left)) ||
      ((left.finalizers ?? []).some(isForeign) && !isOverdue(left, observed))
    );
  };
  const outlast = isNamespaceNext && backends.some(({ guards, servesGroup }) => servesGroup || guards(NAMESPACES));
  const ordered = [...Map.groupBy(objects, stageOf)].filter(([stage]) => !outlast || stage < GUARDED_BACKENDS);
  return ordered.sort(([a], [b]) => a - b).map(([stage, own]) => ({ objects: own, waitsFor: waitsFor(stage) }));
}
