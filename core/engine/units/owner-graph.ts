import { cached, reach, unique } from '../../model/collections.ts';
import { isKind, type OwnerReference } from '../../model/kubernetes.ts';
import { HUB, idOf, isTerminating, kindOfOwner, type ObjectMeta, onHub, type Snapshot } from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Context } from '../context.ts';
import { type Coverage, hides } from '../coverage.ts';
import { isRemoving } from '../record/record.ts';
import { type Attributed, attribute, isRefused, provenancesOf } from './attribution.ts';

/** One object of a namespace: the hub's, with its copies and Works. */
export interface Node {
  readonly id: string;
  readonly objects: ObjectMeta[];
  readonly owners: Node[];
  readonly dependents: Node[];
  attributed?: Attributed | undefined;
  /** Its owners, but for those of the kinds that its convention ignores. It stays as long as one of these does. */
  keepers: Node[];
  /** An owner that may exist but is not in the graph, since its kind is unseen or has another scope. It keeps the node. */
  outsider?: OwnerReference;
  /** The removal that it was saved by. */
  record?: UnitRecord | undefined;
  /** True if that removal has deleted its hub object or its owners, so that only the record tells whose it is. */
  isLeftover?: boolean;
}

export type GraphContext = Pick<Context, 'conventions' | 'clusters'> & {
  readonly coverage: Pick<Coverage, 'hubKinds' | 'gaps'>;
};

/** Whether a root counts toward `maxPercent`. */
export const counts = ({ attributed, dependents }: Node): boolean =>
  attributed !== undefined && !isRefused(attributed) && !(attributed.role === 'placeholder' && dependents.length === 0);

/** Whose a node is. For a leftover, only the record of its removal still tells. */
export function attributionOf({ attributed, record, isLeftover }: Node): Attributed | undefined {
  return isLeftover && record?.sources ? { ...record.sources, convention: record.convention } : attributed;
}

/** Who owns whom in a namespace that stays. Of the members' objects, only the hub's copies are in it. */
export class OwnerGraph {
  readonly snapshot: Snapshot;
  readonly nodes: readonly Node[];
  readonly #context: GraphContext;

  /** `records` are the removals under way in it. */
  constructor(snapshot: Snapshot, records: readonly UnitRecord[], context: GraphContext) {
    this.snapshot = snapshot;
    this.#context = context;
    const { propagation } = context.clusters;
    const works = Map.groupBy(snapshot.works, ({ target }) => target?.binding);
    const worksOf = (id: string) => {
      const [, kind = '', name = ''] = id.split('/');
      return works.size > 0 ? (works.get(propagation.bindingName(kind, name)) ?? []) : [];
    };
    const isEligible = (object: ObjectMeta) =>
      onHub(object) ? !object.isBinding : object.managed && !this.#isHidden(object.resource);
    const byId = Map.groupBy(snapshot.objects.filter(isEligible), idOf);
    const removals = records.filter(isRemoving);
    const byUid = new Map(removals.flatMap((record) => record.removal?.uids.map((uid) => [uid, record]) ?? []));
    const recordsById = new Map(removals.flatMap((record) => record.removal?.ids.map((id) => [id, record]) ?? []));
    for (const id of recordsById.keys()) if (worksOf(id).length > 0) cached(byId, id, () => []);

    this.nodes = [...byId].map(([id, objects]) => {
      const own = objects.find(onHub);
      const lead = own ?? objects[0];
      const record = own ? byUid.get(own.uid) : recordsById.get(id);
      const isLeftover = record && (!own || isTerminating(own));
      const attributed = lead && !isLeftover ? attribute(context.conventions, lead, snapshot) : undefined;
      const links = { owners: [], dependents: [], keepers: [] };
      return { id, objects: [...objects, ...worksOf(id)], ...links, attributed, record, isLeftover };
    });
    this.#link();
    // A list from before a removal reached it shows it without its owners. That does not mean that it stays.
    for (const node of this.nodes.filter((each) => each.record && !each.outsider && !this.isRoot(each))) {
      if (node.owners.length === 0 && node.objects.some((object) => onHub(object) && !object.target && object.owners))
        Object.assign(node, { isLeftover: true, attributed: undefined });
    }
  }

  /** Whether it is judged on its own account: nothing keeps it, or only the cycle that it is on. */
  isRoot(node: Node): boolean {
    const { attributed, keepers, outsider, isLeftover } = node;
    const isJudged = isLeftover || (attributed && (isRefused(attributed) || attributed.role !== 'dependent'));
    return Boolean(isJudged) && !outsider && (keepers.length === 0 || reach(keepers, (each) => each.keepers).has(node));
  }

  /** Whether it names its own source, and is kept by an owner that we could see or that cannot exist. */
  isKeptMirror(node: Node): boolean {
    const { attributed, outsider } = node;
    const isMirror = provenancesOf(attributed)[0]?.role === 'mirror';
    return isMirror && !this.isRoot(node) && !(outsider && this.#isHidden(kindOfOwner(outsider)));
  }

  /**
   * These roots and all that would go with them: a dependent goes only when all that keep it go. The garbage collector
   * would take it then, whatever its own verdict. `despiteOwners` go whoever keeps them.
   */
  treeOf(roots: readonly Node[], despiteOwners: readonly Node[] = []): Node[] {
    const [seeds, forced] = [new Set(roots), new Set(despiteOwners)];
    let going = reach([...roots, ...despiteOwners], ({ dependents }) => dependents);
    for (let size = -1; size !== going.size; ) {
      size = going.size;
      const goes = (node: Node) => {
        const holders = node.keepers.length > 0 || seeds.has(node) ? node.keepers : node.owners;
        return forced.has(node) || (!node.outsider && holders.every((holder) => going.has(holder)));
      };
      going = new Set(going.values().filter(goes));
    }
    return [...going];
  }

  /** Splits nodes into those that hang together, by ownership or by a removal. */
  split(nodes: readonly Node[]): Node[][] {
    const byRecord = Map.groupBy(nodes, ({ record }) => record);
    const left = new Set(nodes);
    const groups: Node[][] = [];
    for (const first of left) {
      left.delete(first);
      const related = ({ owners, dependents, record }: Node) => {
        const saved = (record && byRecord.get(record)?.splice(0)) || [];
        return [...owners, ...dependents, ...saved].filter((node) => left.delete(node));
      };
      groups.push([...reach([first], related)]);
    }
    return groups;
  }

  #isHidden(kind: Parameters<typeof hides>[2]): boolean {
    return this.#context.coverage.gaps.some((gap) => hides(gap, HUB, kind));
  }

  #link(): void {
    const { hubKinds } = this.#context.coverage;
    const leadOf = ({ objects }: Node) => objects.find((object) => onHub(object) && !object.target);
    const byUid = new Map(this.nodes.map((node) => [leadOf(node)?.uid, node]));
    const isNamespaced = this.snapshot.name !== '';
    for (const node of this.nodes) {
      const ignored = provenancesOf(node.attributed)[0]?.ignoresOwners ?? [];
      for (const reference of leadOf(node)?.owners ?? []) {
        const kind = kindOfOwner(reference);
        const owner = byUid.get(reference.uid);
        const keeps = !ignored.some((each) => isKind(each, kind));
        if (owner) {
          node.owners.push(owner);
          owner.dependents.push(node);
          if (keeps) node.keepers = unique([...node.keepers, owner]);
        } else if (keeps) {
          const isListed = hubKinds.some((served) => isKind(served, kind) && served.namespaced === isNamespaced);
          if (!isListed || this.#isHidden(kind)) node.outsider = reference;
        }
      }
    }
  }
}
