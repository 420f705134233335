import { isKind } from '../model/kubernetes.ts';
import { bindingName } from '../propagation/karmada.ts';
import { type Coverage, hides } from './coverage.ts';
import { HUB, type Item, idOf, isAnchor, isTerminating, keyOf, kindOfOwner, onHub, unique } from './item.ts';
import type { Place } from './place.ts';
import type { Question, Ruling } from './question.ts';
import type { Memory } from './unit.ts';

/** An object that is judged on its own account: what to ask about it, or why nothing can be asked. */
export interface Root {
  readonly keys: readonly string[];
  readonly ask: Question | Ruling;
}

/** One object in a namespace's owner graph: the hub's, with its copies and Works. */
export interface Branch {
  readonly items: Item[];
  readonly parents: Branch[];
  readonly children: Branch[];
  /** It has an owner that cannot be seen, so it stays. */
  pinned: boolean;
  root?: Root | undefined;
}

export type Sight = Pick<Coverage, 'hubKinds' | 'gaps'>;

/** What to ask about an object with no owner, or undefined if it is never judged alone. */
export type Rooter = (item: Item) => Question | Ruling | undefined;

const unseenOnHub = ({ gaps }: Sight, group: string) => gaps.some((gap) => hides(gap, HUB, group));

function bindingOfId(id: string): string {
  const [, kind = '', name = ''] = id.split('/');
  return bindingName(kind, name);
}

function linkOwners(branches: readonly Branch[], sight: Sight): void {
  const byUid = new Map(branches.flatMap((branch) => branch.items.filter(onHub).map(({ uid }) => [uid, branch])));
  for (const branch of branches) {
    for (const owner of branch.items.find(onHub)?.owners ?? []) {
      const parent = byUid.get(owner.uid);
      if (parent) {
        branch.parents.push(parent);
        parent.children.push(branch);
        continue;
      }
      const kind = kindOfOwner(owner);
      const wasListed = sight.hubKinds.some((served) => isKind(served, kind)) && !unseenOnHub(sight, kind.group);
      if (!wasListed) branch.pinned = true;
    }
  }
}

/** A leftover of a removal answers to that removal: a hub object still terminating, or what outlived its hub object. */
function rememberedRoot(id: string, hubItem: Item | undefined, memories: readonly Memory[]): Root | undefined {
  const memory = memories.find(({ ids, uids }) =>
    hubItem ? isTerminating(hubItem) && uids.includes(hubItem.uid) : ids.includes(id),
  );
  return memory && { keys: memory.keys, ask: memory.question };
}

function rootOf(id: string, branch: Branch, rooter: Rooter, memories: readonly Memory[]): Root | undefined {
  const hubItem = branch.items.find(onHub);
  const lead = hubItem ?? branch.items[0];
  const isOwned = branch.parents.length > 0;
  if (branch.pinned || (isOwned && !(lead && isAnchor(lead)))) return undefined;
  const remembered = rememberedRoot(id, hubItem, memories);
  if (remembered || !lead) return remembered;
  const ask = rooter(lead);
  return ask && { keys: [keyOf(lead)], ask };
}

/** The owner graph of a namespace that stays. Of the members' objects, only Karmada's copies are in it. */
export function forestOf(place: Place, sight: Sight, rooter: Rooter, memories: readonly Memory[]): Branch[] {
  const eligible = place.items.filter(
    (item) => onHub(item) || (item.managed && !unseenOnHub(sight, item.resource.group)),
  );
  const byId = Map.groupBy(eligible, idOf);
  const works = Map.groupBy(place.works, ({ cargo }) => cargo?.binding);
  for (const id of memories.flatMap(({ ids }) => ids)) {
    if (!byId.has(id) && works.has(bindingOfId(id))) byId.set(id, []);
  }
  const entries = [...byId].map(([id, items]): [string, Branch] => [
    id,
    { items, parents: [], children: [], pinned: false },
  ]);
  const branches = entries.map(([, branch]) => branch);
  linkOwners(branches, sight);
  for (const [id, branch] of entries) {
    branch.root = rootOf(id, branch, rooter, memories);
    if (works.size > 0) branch.items.push(...(works.get(bindingOfId(id)) ?? []));
  }
  return branches;
}

/**
 * These roots and all that would go with them: a dependent goes only when all its owners go. That includes one that is
 * itself a root, since the garbage collector would take it whatever its own verdict.
 */
export function treeOf(roots: readonly Branch[]): Branch[] {
  const going = new Set(roots.filter(({ parents }) => parents.length === 0));
  for (const branch of going) {
    for (const child of branch.children) {
      if (!child.pinned && child.parents.every((parent) => going.has(parent))) going.add(child);
    }
  }
  return [...going];
}

/** Splits branches into units: those that share an object or a key are one. */
export function splitTrees(branches: readonly Branch[]): Branch[][] {
  const byKey = new Map<string, Branch[]>();
  for (const branch of branches) {
    for (const key of branch.root?.keys ?? []) byKey.set(key, [...(byKey.get(key) ?? []), branch]);
  }
  const left = new Set(branches);
  const trees: Branch[][] = [];
  for (const first of left) {
    const tree = [first];
    left.delete(first);
    for (const { parents, children, root } of tree) {
      const sameKey = root?.keys.flatMap((key) => byKey.get(key) ?? []) ?? [];
      for (const next of [...parents, ...children, ...sameKey]) if (left.delete(next)) tree.push(next);
    }
    trees.push(tree);
  }
  return trees;
}

export const keysOf = (tree: readonly Branch[]): string[] =>
  unique(tree.flatMap(({ root }) => root?.keys ?? [])).sort();
