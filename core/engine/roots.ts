import type { Marks } from '../conventions/datum/marks.ts';
import { GATEWAY } from '../conventions/datum/operators.ts';
import { isKind, isNamespaceName, isObjectName, isProjectName, SECRET } from '../model/kubernetes.ts';
import type { Policy } from '../model/policy.ts';
import { type Branch, keysOf, type Rooter } from './forest.ts';
import { type Item, isAnchor, isClaim, unique } from './item.ts';
import type { Place } from './place.ts';
import { type About, type NamedOwner, type Owner, type Question, type Ruling, unattributed } from './question.ts';
import { invalidProject } from './survey/attribute.ts';
import { holdsOf, type Subject } from './unit.ts';

function namedOwner({ group, kind, name }: Marks): NamedOwner | undefined {
  return group === undefined || kind === undefined || name === undefined ? undefined : { group, kind, name };
}

const canBeAsked = ({ kind, name }: NamedOwner) => kind !== '' && isObjectName(name);

function invalidMark(what: string, value: string): Ruling {
  return unattributed('invalid-mark', `Its marks name the ${what} ${JSON.stringify(value)}, which cannot exist.`);
}

/** The upstream owner that an object in an edge namespace names, if it says enough to be judged by. */
function ownerOf(item: Item): Owner | undefined {
  const { marks, rule } = item;
  const hasAllMarks = marks.project !== undefined && marks.namespace !== undefined;
  return (hasAllMarks || isAnchor(item) || rule?.until === 'owner' ? namedOwner(marks) : undefined) ?? item.network;
}

/** Finds the roots inside a live edge namespace. */
export function treeRooter({ project, uid, names }: Pick<About<'tree'>, 'project' | 'uid' | 'names'>): Rooter {
  return (item) => {
    const owner = ownerOf(item);
    if (!owner) return undefined;
    const marked = item.marks.project ?? project;
    if (!isProjectName(marked)) return invalidProject(marked);
    if (marked !== project) {
      return unattributed('marks-disagree', `It names the project ${marked}, in a namespace of ${project}.`);
    }
    if ('kind' in owner && !canBeAsked(owner)) return invalidMark('owner', `${owner.kind}/${owner.name}`);
    return { about: 'tree', project, uid, names, owners: [owner] };
  };
}

/** Finds the roots outside edge namespaces: what a rule matches and a project has marked. */
export const sharedRooter: Rooter = (item) => {
  const { project, namespace } = item.marks;
  if (!item.rule || project === undefined) return undefined;
  if (!isProjectName(project)) return invalidProject(project);
  if (item.rule.until === 'last-edge-namespace') return { about: 'last-edge-namespace', project };
  const owner = namedOwner(isClaim(item) ? { ...item.marks, ...GATEWAY } : item.marks);
  if (namespace !== undefined && !isNamespaceName(namespace)) return invalidMark('namespace', namespace);
  if (owner && !canBeAsked(owner)) return invalidMark('owner', `${owner.kind}/${owner.name}`);
  return { about: 'shared', project, namespace, owner };
};

/** A tree stays if any of its objects names a live owner, so its question covers every owner that is named. */
function questionOf(tree: readonly Branch[], items: readonly Item[]): Question | undefined {
  const asked = tree.flatMap(({ root }) => (root && 'about' in root.ask ? [root.ask] : []));
  const [first] = asked;
  if (first?.about !== 'tree') return first;
  // An anchor in it that is nobody's cannot be proven stranded.
  if (tree.some(({ root }) => root && 'verdict' in root.ask)) return undefined;
  const named = [
    ...asked.flatMap((question) => (question.about === 'tree' ? question.owners : [])),
    ...items.flatMap(({ marks }) => namedOwner(marks) ?? []).filter(canBeAsked),
  ];
  return { ...first, owners: [...new Map(named.map((owner) => [JSON.stringify(owner), owner])).values()] };
}

/** Makes a unit of a tree. `project` is that of its edge namespace, and undefined for a shared object. */
export function subjectOf(tree: readonly Branch[], place: Place, policy: Policy, project?: string): Subject {
  const items = unique(tree.flatMap((branch) => branch.items));
  const question = questionOf(tree, items);
  const [key = place.name, ...otherKeys] = keysOf(tree);
  const holds = holdsOf([...place.shells, ...items]);
  const hasSecret = items.some(({ resource }) => isKind(resource, SECRET));
  if (question?.about === 'last-edge-namespace' && hasSecret && !policy.backup.secrets) {
    holds.push('It has a Secret, which could not be put back while backup.secrets is false.');
  }
  const networks = unique(items.flatMap(({ network }) => network?.network ?? []));
  return {
    keys: [key, ...otherKeys],
    unit: project === undefined ? 'shared' : 'tree',
    project: project ?? question?.project ?? null,
    namespace: place.name,
    question,
    items,
    holds,
    rule: items.find(({ rule }) => rule)?.rule?.name,
    networks: networks.length > 0 ? networks : undefined,
  };
}
