import { SMALL_PAGE } from '../../kube/list.ts';
import { readObject } from '../../kube/read-object.ts';
import { describeFailure } from '../../kube/refusals.ts';
import { uniqueBy } from '../../model/collections.ts';
import { isKind, type KubeObject, type Ref } from '../../model/kubernetes.ts';
import {
  HUB,
  idOf,
  isNamespace,
  isTerminating,
  isWork,
  kindIdOf,
  kindOfOwner,
  type ObjectMeta,
  onHub,
  type Snapshot,
} from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import { type Coverage, type Gap, gapOf, hides, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import type { Look } from '../observe/look.ts';
import type { ToMeta } from '../observe/meta.ts';
import type { Run } from '../run.ts';
import { holdsIn, type Unit } from '../unit.ts';
import { unitIn } from '../units/rebuild.ts';
import { holdsByInstances } from './instances.ts';
import type { Room } from './room.ts';
import type { SharedLists } from './shared-lists.ts';
import { TooLarge, Wholes } from './wholes.ts';

export type RereadContext = Run & {
  readonly coverage: Coverage & { readonly gaps: Gap[] };
  readonly toMeta: ToMeta;
  /** Aborts when deleting must stop. */
  readonly stop: AbortSignal;
  readonly room: Room;
};

/** Reads one unit whole. */
export class Rereader {
  readonly wholes: Wholes;
  readonly #context: RereadContext;
  #refusal: TooLarge | undefined;

  constructor(context: RereadContext) {
    this.#context = context;
    this.wholes = new Wholes(context.room, context.policy.backup.secrets);
  }

  /** The unit as the look and the reads after it show it, or undefined if it has changed in a way that needs judging. */
  async read(unit: Unit, record: UnitRecord, look: Look, lists: SharedLists): Promise<Unit | undefined> {
    const { propagation } = this.#context.clusters;
    const isFollowed = (object: ObjectMeta) => isWork(object) || propagation.isBinding(object.resource);
    // A look lists neither Works nor bindings.
    const followed = await this.#readAll([...unit.objects, ...unit.dependents].filter(isFollowed));
    const around = look.around(unit);
    const snapshot = {
      ...around,
      works: followed.filter(isWork),
      objects: [...around.objects, ...followed.filter((each) => !isWork(each))],
    };
    const seen = unitIn(snapshot, unit, record, { ...this.#context, dependentsOf: look.dependentsOf });
    if (!seen || seen.holds.length > 0) return seen;

    const namespaces = snapshot.namespaces.filter((each) => onHub(each) || seen.objects.includes(each));
    const asked = uniqueBy([...namespaces, ...seen.objects, ...seen.dependents], ({ uid }) => uid).filter(
      (each) => !isFollowed(each),
    );
    const read = await this.#readAll(asked, unit.unit === 'namespace' ? unit.namespace : undefined, lists);
    const readByUid = new Map(read.map((each) => [each.uid, each]));
    const placeOf = (object: ObjectMeta) => `${object.cluster}/${object.namespace}/${idOf(object)}`;
    const replaced = new Set([...asked, ...read].map(placeOf));
    const isInside = (object: ObjectMeta) => (object.namespace ?? '') === snapshot.name && !isNamespace(object);
    const overlaid = (objects: readonly ObjectMeta[], fresh: readonly ObjectMeta[]) => [
      ...objects.filter((each) => !replaced.has(placeOf(each))),
      ...fresh,
    ];
    const current = {
      ...snapshot,
      namespaces: overlaid(
        snapshot.namespaces,
        read.filter((each) => isNamespace(each) && each.name === snapshot.name),
      ),
      objects: overlaid(snapshot.objects, read.filter(isInside)),
    };
    const dependentsOf = (owner: string) =>
      look
        .dependentsOf(owner)
        .flatMap((each) => (replaced.has(placeOf(each)) ? (readByUid.get(each.uid) ?? []) : each));
    const fresh = unitIn(current, unit, record, { ...this.#context, dependentsOf });
    const isWhole = fresh && [...fresh.objects, ...fresh.dependents].every(({ uid }) => this.wholes.get(uid));
    if (!isWhole || (unit.unit !== 'namespace' && (await this.#hasUnlistedOwner(fresh, current)))) return undefined;
    const bindings = await this.#outlivedBindings(fresh);
    // A binding is read after the look, and may be that of an object which was made since.
    const bound = bindings.flatMap(({ owners = [] }) => owners);
    if ((await this.#ownersExist(bound, unit.namespace)).includes(true)) return undefined;
    const objects = [...fresh.objects, ...bindings];
    const holds = holdsIn({ ...fresh, objects }, current.namespaces, this.#context);
    return { ...fresh, objects, holds: [...holds, ...(await holdsByInstances(fresh, this.wholes, this.#context))] };
  }

  /** The bindings that still propagate an object which is gone. */
  async #outlivedBindings({ objects, isAlone }: Unit): Promise<ObjectMeta[]> {
    const { clusters, coverage } = this.#context;
    const { bindingName, bindingOf } = clusters.propagation;
    const own = objects.filter((object) => onHub(object) && !isWork(object));
    const bound = new Set(own.map(({ resource, name }) => bindingName(resource.kind, name)));
    const refs = objects.filter((object) => !isTerminating(object)).flatMap((work) => bindingOf(work) ?? []);
    const isServed = ({ resource }: Ref) => coverage.hubKinds.some((served) => isKind(served, resource));
    const outlived =
      isAlone || coverage.gaps.some(onHub) ? [] : uniqueBy(refs).filter((ref) => !bound.has(ref.name) && isServed(ref));
    return (await Promise.all(outlived.map((ref) => this.#get(HUB, ref))))
      .flat()
      .filter((each) => !isTerminating(each));
  }

  /** Kinds are listed side by side, so an object can name an owner that was created just after its kind was listed. */
  async #hasUnlistedOwner({ objects, namespace, isKeptMirror }: Unit, snapshot: Snapshot): Promise<boolean> {
    const listed = new Set([...snapshot.namespaces, ...snapshot.objects].map(({ uid }) => uid));
    const unlisted = objects
      .filter((object) => onHub(object) && !isWork(object))
      .flatMap((object) => object.owners ?? [])
      .filter(({ uid }) => !listed.has(uid));
    return !isKeptMirror && (await this.#ownersExist(unlisted, namespace)).some((exists) => exists !== false);
  }

  /** Undefined for one whose kind the hub does not serve, or hides. */
  #ownersExist(owners: NonNullable<ObjectMeta['owners']>, namespace: string): Promise<(boolean | undefined)[]> {
    const { coverage, clusters, stop } = this.#context;
    const exists = async (owner: (typeof owners)[number]) => {
      const resource = coverage.hubKinds.find((served) => isKind(served, kindOfOwner(owner)));
      if (!resource || coverage.gaps.some((gap) => hides(gap, HUB, resource))) return undefined;
      const ref = { resource, namespace: resource.namespaced ? namespace : undefined, name: owner.name };
      return (await readObject(clusters.hub.until(stop), ref))?.metadata.uid === owner.uid;
    };
    return Promise.all(owners.map(exists));
  }

  /** The objects that have these names now. In the namespace that goes `whole`, one list serves a kind. A member that fails is a gap. */
  async #readAll(objects: readonly ObjectMeta[], whole?: string, lists?: SharedLists): Promise<ObjectMeta[]> {
    const { coverage, stop, clusters } = this.#context;
    const isRead = ({ uid, resourceVersion }: ObjectMeta) =>
      whole !== undefined && this.wholes.get(uid)?.meta.resourceVersion === resourceVersion;
    const readGroup = async (group: ObjectMeta[]) => {
      const { cluster, resource, namespace } = group[0] as ObjectMeta;
      if (isOffLimits(coverage.gaps, cluster)) return [];
      if (group.every(isRead)) return group;
      if (namespace === undefined || namespace !== whole)
        return (await Promise.all(group.map((each) => this.#get(cluster, each)))).flat();
      const keep = (object: KubeObject) => this.#keep(cluster, resource, object);
      const shared = cluster === HUB ? await lists?.take(resource, namespace) : undefined;
      const list = () =>
        clusterNamed(clusters, cluster, stop).list(resource, { namespace, whole: true, smallPages: true }, keep);
      return shared?.map(keep) ?? (await this.#inTurn(cluster, Math.min(group.length, SMALL_PAGE), list));
    };
    const groups = Map.groupBy(
      objects,
      ({ cluster, resource, namespace }) => `${cluster}/${namespace}/${kindIdOf(resource)}`,
    );
    return (await Promise.all([...groups.values()].map(readGroup))).flat();
  }

  #get(cluster: string, ref: Ref): Promise<ObjectMeta[]> {
    return this.#inTurn(cluster, 1, async () => {
      const object = await readObject(clusterNamed(this.#context.clusters, cluster, this.#context.stop), ref, true);
      return object ? [this.#keep(cluster, ref.resource, object)] : [];
    });
  }

  /** While a read waited, its unit may have proven too large, or its member to be down. */
  #inTurn(cluster: string, objects: number, read: () => Promise<ObjectMeta[]>): Promise<ObjectMeta[]> {
    const { room, coverage, stop } = this.#context;
    return room.reading(objects, async () => {
      try {
        if (this.#refusal) throw this.#refusal;
        return cluster !== HUB && isOffLimits(coverage.gaps, cluster) ? [] : await read();
      } catch (error) {
        if (error instanceof TooLarge) this.#refusal = error;
        if (cluster === HUB || stop.aborted || error instanceof TooLarge) throw error;
        if (!isOffLimits(coverage.gaps, cluster))
          coverage.gaps.push({ ...gapOf(cluster, undefined, error), message: describeFailure(error, 'apply') });
        return [];
      }
    });
  }

  #keep(cluster: string, resource: Ref['resource'], object: KubeObject): ObjectMeta {
    const meta = this.#context.toMeta(cluster, resource, object);
    if (this.#refusal) throw this.#refusal;
    this.wholes.keep(meta, object);
    return meta;
  }
}
