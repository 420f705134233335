import { poll } from '../../kube/poll.ts';
import { readObject } from '../../kube/read-object.ts';
import { describeFailure, isConflict, isRefusal, lacksRole } from '../../kube/refusals.ts';
import type { Discovery } from '../../kube/types.ts';
import { cached, unique } from '../../model/collections.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { HUB, idOf, isNamespace, isTerminating, isWork, type ObjectMeta, onHub } from '../../model/object.ts';
import type { HubLookup, Tracking } from '../../model/propagation.ts';
import type { Action } from '../../model/report.ts';
import { blindSpots, hides, isOffLimits, notesOnGaps } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import type { ProvenUnit } from '../prove/prove.ts';
import { holdsOf, outlineOf, type Unit } from '../unit.ts';
import { type Backend, backendsIn } from './backends.ts';
import { Deleter, STRIP_ALL } from './deleter.ts';
import { fatesOf } from './fates.ts';
import type { Outcome } from './outcome.ts';
import type { RereadContext } from './reread.ts';
import type { Wholes } from './wholes.ts';

export type DeletionContext = RereadContext & {
  discover(cluster: string): Promise<Discovery>;
  readonly backends: readonly Backend[];
};

async function filterAsync<T>(things: readonly T[], test: (thing: T) => Promise<boolean>): Promise<T[]> {
  const passed = await Promise.all(things.map(test));
  return things.filter((_, index) => passed[index]);
}

/** Kubernetes makes these again at once, and bare. The new one would take the saved one's place in a restore. */
const STANDARD = ['/ServiceAccount/default', '/ConfigMap/kube-root-ca.crt'];

const describeError = (error: unknown, force: boolean | undefined) =>
  `${describeFailure(error, 'apply', force)}${isConflict(error) ? ' It changed after it was read; the next run judges it again.' : ''}`;

/** Takes one unit off all its clusters, each at its own pace. */
export class Deletion {
  /** What had gained a hold when its turn came. */
  readonly held: ObjectMeta[] = [];
  readonly #context: DeletionContext;
  readonly #wholes: Wholes;
  readonly #deleters = new Map<string, Deleter>();
  /** The UIDs of what was deleted or seen to go. The rest is the hub's to clean, or must stay for now. */
  readonly #done = new Set<string>();
  /** If the members were watched after the hub's deletes: the UIDs of the copies that went. */
  #cleared: Set<string> | undefined;

  constructor(wholes: Wholes, context: DeletionContext) {
    this.#wholes = wholes;
    this.#context = context;
  }

  /** How many deletes may have reached an object. */
  get deletes(): number {
    return this.#all.reduce((total, { deleted }) => total + deleted.length, 0);
  }

  get isTouched(): boolean {
    return this.#all.some(({ touched }) => touched);
  }

  /** Whether no cluster is ready to lose its Namespace. */
  get isHeldUp(): boolean {
    return this.#all.length > 0 && !this.#all.some(({ isClear }) => isClear);
  }

  /** In a namespace that stays, an object must be unchanged, since operators adopt objects in place. */
  async deleteObjects(unit: ProvenUnit): Promise<void> {
    const tracking = this.#track(unit);
    const { isBinding } = this.#context.clusters.propagation;
    await this.#deleteWhere(unit, async (object) =>
      unit.isAlone
        ? true
        : onHub(object)
          ? !isWork(object) && !isBinding(object.resource)
          : tracking.isUntracked(object),
    );
  }

  /** Strips the finalizers that may be stripped, and gives what was deleted a moment to go. */
  async release(unit: Unit): Promise<void> {
    await this.#onEachCluster(unit, (deleter) => deleter.release());
  }

  /** Deletes the bindings, Works and copies that the hub will not, now that their hub objects are gone. */
  async deleteAbandoned(unit: ProvenUnit): Promise<void> {
    if (this.#isStopped || this.#standing(unit).every(isNamespace)) return;
    const tracking = this.#track(unit);
    const before = this.deletes;
    await this.#deleteWhere(unit, async (object) => {
      if (isWork(object)) return Boolean(object.target?.binding) && tracking.isAbandoned(object);
      return onHub(object) || tracking.isUntracked(object);
    });
    if (this.deletes > before) await this.release(unit);
  }

  /** Deleting the hub's namespace deletes it on every member, so all of them must have been seen. */
  async deleteNamespaces(unit: ProvenUnit): Promise<void> {
    const sawAll = blindSpots(this.#context.coverage, outlineOf(unit)).length === 0 && !this.#isStopped;
    const tracking = this.#track(unit);
    await this.#onEachCluster(unit, async (deleter, cluster) => {
      if (!deleter.isClear) return;
      if (cluster === HUB && sawAll) {
        const carriers = unit.objects.filter((object) => isWork(object) && !object.target?.binding);
        await this.#delete(unit, deleter, await filterAsync(carriers, (work) => tracking.isAbandoned(work)));
      }
      const namespace = this.#namespaceOn(unit, cluster);
      const mayClose = namespace && (await this.#mayClose(unit, namespace, sawAll, tracking));
      if (mayClose && deleter.isClear) await this.#close(deleter, namespace);
    });
  }

  /** Empties and finalizes the Namespaces that have these UIDs and are terminating. */
  async finishNamespaces(unit: Unit, uids: readonly string[]): Promise<void> {
    const begun = unit.objects.filter(
      (object) => isNamespace(object) && isTerminating(object) && uids.includes(object.uid),
    );
    const isBegun = (object: ObjectMeta) => !isWork(object) && begun.some(({ cluster }) => cluster === object.cluster);
    for (const { uid } of unit.objects.filter((object) => !isBegun(object))) this.#done.add(uid);
    await this.#deleteWhere(unit, async () => true);
    await this.release(unit);
    await this.#onEachCluster(unit, async (deleter, cluster) => {
      const namespace = begun.find((each) => each.cluster === cluster);
      if (namespace && deleter.isClear) await this.#close(deleter, namespace);
    });
  }

  /** Gives the hub a moment to clear the members of what was just deleted on it. */
  async watchMembers(unit: Unit): Promise<void> {
    const { clusters, clock, stop } = this.#context;
    if (!this.#deleters.get(HUB)?.touched || !this.#deleters.get(HUB)?.isClear) return;
    this.#cleared = new Set();
    const watch = ([cluster, copies]: [string, ObjectMeta[]]) =>
      poll(clock, async () => {
        for (const copy of copies.filter(({ uid }) => !this.#done.has(uid))) {
          const found = await clusterNamed(clusters, cluster, stop).get(copy);
          if (found.state === 'unknown') return true;
          if (found.state === 'present' && found.object.metadata.uid === copy.uid) return false;
          this.#done.add(copy.uid);
          this.#cleared?.add(copy.uid);
        }
        return true;
      });
    const copies = this.#standing(unit).filter((object) => !onHub(object) && object.managed && !isNamespace(object));
    await Promise.all([...Map.groupBy(copies, ({ cluster }) => cluster)].map(watch));
  }

  /** How the unit stands by what is left of it. */
  outcome(
    unit: Unit,
  ): Pick<Outcome, 'action' | 'notes' | 'servedBy' | 'lacksRole'> & { readonly left: readonly ObjectMeta[] } {
    const { stop, coverage, clusters } = this.#context;
    // Requests that were given up on purpose are no failure of the unit's.
    const errors = this.#all.flatMap((deleter) => deleter.errors).filter((error) => !stop.aborted || isRefusal(error));
    // A namespace that was just deleted is empty, and Kubernetes finishes it by itself.
    const lingering = this.#all.filter((deleter) => !this.#isOnlyClosing(deleter));
    const left = lingering.flatMap((deleter) => deleter.left);
    const isClosing = (object: ObjectMeta) => this.#deleters.get(object.cluster)?.deleted.some(isNamespace);
    const standing = this.#standing(unit).filter((object) => !isWork(object) && !isClosing(object));
    const unseen = blindSpots(coverage, outlineOf(unit));
    const holds = holdsOf(this.held);
    const needsRoles = standing.some(({ resource }) => clusters.propagation.isBinding(resource));

    let action: Action = 'removed';
    if (left.length + standing.length + unseen.length > 0 || this.#isStopped) action = 'removing';
    if (lingering.some((deleter) => deleter.left.some((object) => deleter.isOverdue(object)))) action = 'blocked';
    if (holds.length > 0) action = 'held';
    if (errors.length > 0)
      action = errors.every((error) => isRefusal(error) && !isConflict(error)) ? 'blocked' : 'failed';
    const lacksRoles =
      needsRoles && errors.length > 0 && errors.every((error) => isRefusal(error) && error.status === 403);
    const notes = [
      ...unique(errors.map((error) => describeError(error, this.#context.request.force))),
      ...(lacksRoles
        ? ['Removing it needs newer roles. Apply what "edge-sweeper rbac --access apply" prints now.']
        : []),
      ...holds,
      ...lingering.flatMap((deleter) => deleter.describeLeft()),
      ...this.#all.flatMap((deleter) => deleter.notes),
      ...notesOnGaps(unseen),
      ...unique(
        backendsIn(unit, this.#context.backends).map(
          ({ caller, name }) => `${caller} calls Service ${name}. Delete or change it, since it fails without that.`,
        ),
      ),
    ];
    const servedBy = unique([...left, ...standing].filter((object) => !onHub(object)).map(({ cluster }) => cluster));
    return { action: lacksRoles ? 'waiting' : action, notes, left, servedBy, lacksRole: errors.some(lacksRole) };
  }

  /** How it leaves each of these objects, by UID. `unit` is as it was last read. */
  fates(objects: readonly ObjectMeta[], unit: Unit, action: Action): Outcome['fates'] {
    const { coverage, clusters } = this.#context;
    const { isBinding } = clusters.propagation;
    const sawAll = blindSpots(coverage, outlineOf(unit)).length === 0;
    return fatesOf(objects, { unit, action, sawAll, isBinding, deleters: this.#all, cleared: this.#cleared });
  }

  get #all(): Deleter[] {
    return [...this.#deleters.values()];
  }

  get #isStopped(): boolean {
    return this.#all.some(({ isStopped }) => isStopped);
  }

  #standing({ objects }: Unit): ObjectMeta[] {
    const temporary = this.#all.flatMap((deleter) => deleter.temporary ?? []);
    return [...objects, ...temporary].filter(({ uid }) => !this.#done.has(uid));
  }

  #namespaceOn({ objects }: Unit, cluster: string): ObjectMeta | undefined {
    return (
      objects.find((object) => isNamespace(object) && object.cluster === cluster) ??
      this.#deleters.get(cluster)?.temporary
    );
  }

  #isOnlyClosing({ left, deleted, isOccupied }: Deleter): boolean {
    const isPlain = (object: ObjectMeta) =>
      isNamespace(object) && (object.finalizers ?? []).every((name) => name === 'kubernetes');
    return !isOccupied && deleted.some(isNamespace) && left.every(isPlain);
  }

  #track(unit: Unit): Tracking {
    const { clusters, coverage, stop } = this.#context;
    const left = new Set(this.#all.flatMap((deleter) => deleter.left.map(({ uid }) => uid)));
    const remains = (object: ObjectMeta) =>
      isNamespace(object) || isWork(object) || !this.#done.has(object.uid) || left.has(object.uid);
    const lookup: HubLookup = async (kind, namespace, name) => {
      const isNamespaceKind = isKind(kind, NAMESPACES);
      if (!isNamespaceKind && coverage.gaps.some((gap) => hides(gap, HUB, kind))) return 'unseen';
      const resource = isNamespaceKind ? NAMESPACES : coverage.hubKinds.find((served) => isKind(served, kind));
      return resource && (await readObject(clusters.hub.until(stop), { resource, namespace, name }))?.metadata;
    };
    return clusters.propagation.track(unit.objects.filter(remains), lookup);
  }

  async #deleteWhere(unit: Unit, isOurs: (object: ObjectMeta) => Promise<boolean>): Promise<void> {
    await this.#onEachCluster(unit, async (deleter, cluster) => {
      const namespace = this.#namespaceOn(unit, cluster);
      const goesWithNamespace = (object: ObjectMeta) =>
        namespace && !isTerminating(namespace) && !object.managed && !object.owners && STANDARD.includes(idOf(object));
      const objects = this.#standing(unit).filter(
        (object) => object.cluster === cluster && !isNamespace(object) && !goesWithNamespace(object),
      );
      await this.#delete(unit, deleter, await filterAsync(objects, isOurs));
    });
  }

  async #delete({ unit }: Unit, deleter: Deleter, objects: readonly ObjectMeta[]): Promise<void> {
    const { isBinding } = this.#context.clusters.propagation;
    const deferred = new Set((await deleter.delete(objects, unit !== 'namespace')).map(({ uid }) => uid));
    const isDone = ({ uid }: ObjectMeta) => (deleter.isStopped ? deleter.gone.has(uid) : !deferred.has(uid));
    for (const { uid } of objects.filter(isDone)) this.#done.add(uid);
    // A deleted Work or binding is the hub's to finish.
    deleter.left = deleter.left.filter((object) => !isWork(object) && !isBinding(object.resource));
  }

  async #close(deleter: Deleter, namespace: ObjectMeta): Promise<void> {
    this.#done.add(namespace.uid);
    await deleter.close(namespace);
  }

  async #mayClose(unit: Unit, namespace: ObjectMeta, sawAll: boolean, tracking: Tracking): Promise<boolean> {
    const { gaps } = this.#context.coverage;
    // A temporary namespace was never propagated, so no member loses anything with it.
    if (onHub(namespace)) return isTerminating(namespace) || (namespace.temporary ? !gaps.some(onHub) : sawAll);
    const { cluster } = namespace;
    const hasGap = gaps.some((gap) => gap.cluster === cluster || onHub(gap));
    const holdsCopies = this.#standing(unit).some(
      (object) => object.cluster === cluster && object.managed && !isNamespace(object),
    );
    return !hasGap && !holdsCopies && (namespace.temporary || unit.isAlone || tracking.isUntracked(namespace));
  }

  async #onEachCluster(unit: Unit, act: (deleter: Deleter, cluster: string) => Promise<void>): Promise<void> {
    const { clusters, coverage, clock, stop, toMeta, request, policy, discover } = this.#context;
    const actOn = async (cluster: string) => {
      const namespace = this.#namespaceOn(unit, cluster);
      const deleter = cached(this.#deleters, cluster, () => {
        const around =
          namespace ??
          [...this.#wholes.values()].find(({ meta }) => isNamespace(meta) && meta.cluster === cluster)?.meta;
        return new Deleter({
          ...{ cluster, clock, toMeta, namespace: around, held: this.held, propagation: clusters.propagation },
          writer: clusterNamed(clusters, cluster, stop),
          finalizers: request.force ? STRIP_ALL : policy.finalizers,
          discover: () => discover(cluster),
          backends: backendsIn(unit, this.#context.backends),
          whole: ({ uid }) => this.#wholes.get(uid)?.object,
          differsOnlyInStatus: (meta, now) => this.#wholes.differsOnlyInStatus(meta, now),
          vanished: unit.unit === 'namespace' && !namespace ? unit.namespace : undefined,
        });
      });
      await act(deleter, cluster).catch((error: unknown) => deleter.errors.push(error));
    };
    const names = unique([...unit.objects.map(({ cluster }) => cluster), ...this.#deleters.keys()]);
    await Promise.all(names.filter((cluster) => !isOffLimits(coverage.gaps, cluster)).map(actOn));
  }
}
