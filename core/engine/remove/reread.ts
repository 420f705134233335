import {
  type GroupKind,
  isKind,
  type KubeObject,
  NAMESPACES,
  type OwnerReference,
  type Ref,
  type Resource,
} from '../../model/kubernetes.ts';
import { WORKS } from '../../propagation/karmada.ts';
import { type Coverage, type Gap, gapOf, isOffLimits } from '../coverage.ts';
import { forestOf, treeOf } from '../forest.ts';
import { HUB, type Item, isClaim, isShell, isSweptKind, isWork, kindOfOwner, onHub, toItem, unique } from '../item.ts';
import { clusterNamed } from '../members.ts';
import { emptyPlace, type Place, placesOf } from '../place.ts';
import type { Order } from '../plan/plan.ts';
import { sharedRooter, subjectOf, treeRooter } from '../roots.ts';
import type { Run } from '../run.ts';
import { attribute, namespaceSubject } from '../survey/attribute.ts';
import type { Subject, Unit } from '../unit.ts';

const distinctKinds = (kinds: readonly Resource[]) => [
  ...new Map(kinds.map((kind) => [`${kind.group}/${kind.kind}`, kind])).values(),
];

/** Reads the units of one batch whole, each list once however many units it serves. */
export class Rereader {
  readonly #run: Run;
  readonly #hubKinds: Coverage['hubKinds'];
  readonly #gaps: Gap[];
  readonly #signal: AbortSignal;
  readonly #reads = new Map<string, Promise<Item[]>>();
  readonly #wholes = new Map<Item, KubeObject>();

  /** A member that fails is added to `gaps`. */
  constructor(run: Run, hubKinds: Coverage['hubKinds'], gaps: Gap[], signal: AbortSignal) {
    this.#run = run;
    this.#hubKinds = hubKinds;
    this.#gaps = gaps;
    this.#signal = signal;
  }

  whole(item: Item): KubeObject {
    const object = this.#wholes.get(item);
    if (!object) throw new Error(`${item.name} was not read whole.`);
    return object;
  }

  /** The unit as it is now: with no items if it is gone, and undefined if it is no longer the unit that was judged. */
  async read({ unit, memory }: Order): Promise<Subject | undefined> {
    const hubKinds = this.#hubKindsOf(unit);
    const place = await this.#readPlace(unit, hubKinds);
    const { question } = memory;
    if (question.about === 'namespace') {
      const fresh = attribute(place, question);
      if (unit.finishing) return namespaceSubject(place, question);
      return 'about' in fresh && fresh.project === question.project ? namespaceSubject(place, fresh) : undefined;
    }
    const rooter = question.about === 'tree' ? treeRooter(question) : sharedRooter;
    const roots = forestOf(place, { hubKinds, gaps: this.#gaps }, rooter, [memory]).filter(
      ({ root }) => root?.keys.some((key) => unit.keys.includes(key)) && 'about' in root.ask,
    );
    const project = question.about === 'tree' ? question.project : undefined;
    const subject = subjectOf(treeOf(roots), place, this.#run.policy, project);
    if (subject.items.length > 0) {
      if (await this.#hasUnlistedOwner(subject, place)) return undefined;
      return subject.project === unit.project && subject.question?.about === question.about ? subject : undefined;
    }
    return place.items.some(({ uid }) => memory.uids.includes(uid)) ? undefined : subject;
  }

  /** Kinds are listed side by side, so an object can name an owner that was created just after its kind was listed. */
  async #hasUnlistedOwner({ items, namespace }: Subject, place: Place): Promise<boolean> {
    const owners = items.filter((item) => onHub(item) && !isWork(item)).flatMap((item) => item.owners ?? []);
    const listed = new Set(place.items.map(({ uid }) => uid));
    const exists = async (owner: OwnerReference) => {
      const resource = this.#hubKinds.find((served) => isKind(served, kindOfOwner(owner)));
      if (!resource) return true;
      const found = await this.#cluster(HUB).get({ resource, namespace, name: owner.name });
      if (found.state === 'unknown') throw new Error(found.why);
      return found.state === 'present' && found.object.metadata.uid === owner.uid;
    };
    return (await Promise.all(owners.filter(({ uid }) => !listed.has(uid)).map(exists))).includes(true);
  }

  /** Also the kinds of its copies and of its objects' owners, whose absence from the hub the unit rests on. */
  #hubKindsOf({ items }: Unit): Resource[] {
    const named = items.flatMap((item): GroupKind[] => [
      item.resource,
      ...(onHub(item) ? (item.owners ?? []).map(kindOfOwner) : []),
    ]);
    const isListable = (served: Resource) =>
      items.some((item) => onHub(item) && isKind(item.resource, served)) ||
      !this.#gaps.some((gap) => onHub(gap) && gap.group === served.group);
    return this.#hubKinds.filter(
      (served) => isSweptKind(served) && named.some((kind) => isKind(served, kind)) && isListable(served),
    );
  }

  async #readPlace(unit: Unit, hubKinds: readonly Resource[]): Promise<Place> {
    const members = unique(unit.items.filter((item) => !onHub(item)).map(({ cluster }) => cluster));
    const readMember = async (member: string) => {
      if (isOffLimits(this.#gaps, member)) return [];
      const own = unit.items.filter((item) => item.cluster === member && !isShell(item));
      try {
        return await this.#readCluster(member, unit, distinctKinds(own.map(({ resource }) => resource)));
      } catch (error) {
        this.#signal.throwIfAborted();
        if (!isOffLimits(this.#gaps, member)) this.#gaps.push(gapOf(member, undefined, error));
        return [];
      }
    };
    const items = (await Promise.all([this.#readCluster(HUB, unit, hubKinds), ...members.map(readMember)])).flat();
    const works = await this.#readWorks(unit);
    return placesOf([...items, ...works]).get(unit.namespace) ?? emptyPlace(unit.namespace);
  }

  async #readCluster(cluster: string, { namespace, items }: Unit, kinds: readonly Resource[]): Promise<Item[]> {
    // All projects share the namespace of the claims, so one is read by name.
    const claim = items.find(isClaim);
    const reads = kinds.map((resource) =>
      claim ? this.#get(cluster, { ...claim, resource }) : this.#list(cluster, resource, namespace),
    );
    return (await Promise.all([this.#get(cluster, { resource: NAMESPACES, name: namespace }), ...reads])).flat();
  }

  async #readWorks({ items }: Unit): Promise<Item[]> {
    const works = await Promise.all(items.filter(isWork).map((work) => this.#get(HUB, { ...work, resource: WORKS })));
    return works.flat().filter(({ cargo }) => cargo);
  }

  #list(cluster: string, resource: Resource, namespace: string): Promise<Item[]> {
    return this.#once(cluster, { resource, namespace, name: '' }, () =>
      this.#cluster(cluster).list(resource, { namespace, whole: true }, (object) => object),
    );
  }

  #get(cluster: string, ref: Ref): Promise<Item[]> {
    return this.#once(cluster, ref, async () => {
      const found = await this.#cluster(cluster).get(ref, { whole: true });
      if (found.state === 'unknown') throw new Error(found.why);
      return found.state === 'present' ? [found.object] : [];
    });
  }

  #cluster(name: string) {
    return clusterNamed(this.#run.clusters, name, this.#signal);
  }

  #once(cluster: string, { resource, namespace, name }: Ref, read: () => Promise<KubeObject[]>): Promise<Item[]> {
    const key = [cluster, resource.group, resource.plural, namespace, name].join('/');
    const keep = (object: KubeObject) => {
      const item = toItem(cluster, resource, object, this.#run.policy.rules);
      this.#wholes.set(item, object);
      return item;
    };
    const items = this.#reads.get(key) ?? read().then((objects) => objects.map(keep));
    this.#reads.set(key, items);
    return items;
  }
}
