// Edge namespaces, and the mirrors in them.
import { unique } from '../../model/collections.ts';
import type { Attribution, Unattributed } from '../../model/convention.ts';
import { CONFIG_MAP, isKind, isNamespaceName, isObjectName, NAMESPACES } from '../../model/kubernetes.ts';
import { type ObjectMeta, onHub, type Snapshot } from '../../model/object.ts';
import type { Rule } from '../../model/policy.ts';
import type { Chains, Home, Owner } from './chains.ts';
import { DNS_RECORD_SET, DNS_ZONE, NETWORK_CONTEXT, NETWORK_LABEL, NETWORK_UID_LABEL } from './kinds.ts';
import { isAnchorName, type Marks, marksOf } from './marks.ts';

export const isAnchor = ({ resource, name }: ObjectMeta): boolean => isKind(resource, CONFIG_MAP) && isAnchorName(name);

export function ownerIn({ group, kind, name }: Marks): Owner | undefined {
  return group === undefined || kind === undefined || name === undefined ? undefined : { group, kind, name };
}

export function invalidMark(what: string, value: string): Unattributed {
  const note = `Its marks name the ${what} ${JSON.stringify(value)}, which cannot exist.`;
  return { unattributed: 'invalid-mark', note };
}

export const refuseOwner = ({ kind, name }: Owner): Unattributed | undefined =>
  kind !== '' && isObjectName(name) ? undefined : invalidMark('owner', `${kind}/${name}`);

const projectsOf = (objects: readonly ObjectMeta[]) => unique(objects.flatMap((each) => marksOf(each).project ?? []));

/** Whose an edge namespace is: by its own mark, else by its contents, else by what the store remembers. */
export function homeOf({ name, namespaces, objects, origin }: Snapshot, chains: Chains): Home | Unattributed {
  const named = [namespaces.filter(onHub), namespaces, objects].map(projectsOf).find(({ length }) => length > 0);
  const [project = origin?.tenant, ...others] = named ?? [];
  if (project === undefined) return { unattributed: 'no-marks', note: 'Neither it nor its contents name a project.' };
  if (others.length > 0) {
    return { unattributed: 'marks-disagree', note: `Its contents name several projects: ${named?.join(', ')}.` };
  }
  const marked = [...namespaces, ...objects].flatMap((each) => marksOf(each).namespace ?? []);
  const names = unique([...marked, ...(origin?.tenant === project ? origin.names : [])]).filter(isNamespaceName);
  return chains.refuse(project) ?? { project, uid: name.slice('ns-'.length), names: names.sort() };
}

export function attributeNamespace({ namespaces, objects }: Snapshot, home: Home, chains: Chains): Attribution {
  // A guard against a wrong mark: no other project that its contents name may have its UID.
  const rivals = projectsOf([...namespaces, ...objects]).filter(
    (each) => each !== home.project && !chains.refuse(each),
  );
  const own = marksOf(namespaces.find(onHub) ?? {});
  const asked = chains.ofNamespace(home);
  return {
    tenant: home.project,
    chains: asked,
    keptBy: rivals.flatMap((project) => chains.toNamespace({ ...home, project })),
    names: [...home.names],
    witness: asked[0]?.at(-1)?.uid ? true : chains.toNamespace(home),
    inferred: !own.project || !own.namespace,
    encloses: true,
  };
}

/** An object in a live edge namespace is judged by the upstream owner that it names, if it says enough. */
export function attributeMirror(
  object: ObjectMeta,
  home: Home,
  chains: Chains,
  rule: Rule | undefined,
): Attribution | Unattributed | undefined {
  const marks = marksOf(object);
  const { project: tenant } = home;
  const { project = tenant } = marks;
  const owner = ownerIn(marks);
  const isRoot = (marks.project !== undefined && marks.namespace !== undefined) || isAnchor(object);
  const rootOwner = isRoot || rule?.until === 'owner' ? owner : undefined;
  const network = isKind(object.resource, NETWORK_CONTEXT) ? object.labels?.[NETWORK_LABEL] : undefined;
  const dependent: Attribution | undefined =
    owner && !refuseOwner(owner) ? { tenant, chains: chains.ofMirror(home, owner), role: 'dependent' } : undefined;
  if (!rootOwner && !network) return dependent;

  const disagreement: Unattributed = {
    unattributed: 'marks-disagree',
    note: `It names the project ${project}, in a namespace of ${tenant}.`,
  };
  const isInvalid = chains.refuse(project)?.unattributed === 'invalid-mark';
  const refusal =
    project === tenant ? rootOwner && refuseOwner(rootOwner) : isInvalid ? chains.refuse(project) : disagreement;
  // A child's marks may be stale, so only an anchor's or a root's can stop a verdict.
  if (refusal) return object.owners && !isAnchor(object) ? dependent : { ...refusal, tenant };

  const isMirror = rootOwner && isKind(rootOwner, object.resource) && rootOwner.name === object.name;
  const ofNetwork =
    network && !rootOwner ? chains.ofNetworkContext(home, network, object.labels?.[NETWORK_UID_LABEL]) : [];
  return {
    tenant,
    chains: [...ofNetwork, ...(dependent?.chains ?? [])],
    rule: rule?.name,
    parts: network ? [network] : undefined,
    role: isMirror ? 'mirror' : isAnchor(object) ? 'placeholder' : undefined,
    ignoresOwners: isAnchor(object) ? [NAMESPACES] : isKind(object.resource, DNS_RECORD_SET) ? [DNS_ZONE] : undefined,
  };
}
