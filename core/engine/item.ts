import { isAnchorName, type Marks, marksOf } from '../conventions/datum/marks.ts';
import { CLAIMS_NAMESPACE, NETWORK_CONTEXT, NETWORK_LABEL, NETWORK_UID_LABEL } from '../conventions/datum/operators.ts';
import {
  CONFIG_MAP,
  type GroupKind,
  isKind,
  type KubeObject,
  type Metadata,
  NAMESPACES,
  type OwnerReference,
  type Ref,
  type Resource,
} from '../model/kubernetes.ts';
import { KEEP, SCAFFOLD } from '../model/labels.ts';
import type { Rule } from '../model/policy.ts';
import {
  BINDINGS,
  type Cargo,
  cargoOf,
  MANAGED_LABEL,
  PROTECTED_LABEL,
  WORKS,
  workOf,
} from '../propagation/karmada.ts';

export const HUB = 'hub';

export const CLAIM_RULE: Rule = {
  name: 'hostname-claim',
  match: { namespace: CLAIMS_NAMESPACE, kind: CONFIG_MAP.kind },
  until: 'owner',
};

/** The little that a sweep keeps of one object on one cluster. */
export interface Item extends Ref {
  readonly cluster: string;
  readonly uid: string;
  readonly resourceVersion: string;
  readonly marks: Marks;
  owners?: readonly OwnerReference[];
  /** Set once it is terminating, with the `finalizers` that hold it. */
  deletedAt?: number;
  finalizers?: readonly string[];
  /** The label that holds it. */
  hold?: string;
  /** The first rule that matches it. */
  rule?: Pick<Rule, 'name' | 'until'>;
  /** On a NetworkContext. */
  network?: { readonly network: string; readonly uid?: string | undefined };
  /** On a member's copy. */
  managed?: true;
  work?: { readonly namespace: string; readonly name: string };
  /** On a Work. */
  cargo?: Cargo;
  /** On a namespace. */
  scaffold?: true;
}

export function matchesKind({ match }: Rule, { group, kind }: GroupKind): boolean {
  return match.kind === undefined || match.kind === kind || match.kind === `${kind}.${group}`;
}

function matches(rule: Rule, resource: Resource, metadata: Metadata): boolean {
  const { namespace, labels } = rule.match;
  return (
    (namespace === undefined || namespace === metadata.namespace) &&
    matchesKind(rule, resource) &&
    Object.entries(labels ?? {}).every(([key, value]) => metadata.labels?.[key] === value)
  );
}

function holdOf({ labels, annotations }: Metadata): string | undefined {
  if ([labels?.[KEEP], annotations?.[KEEP]].some((value) => value?.toLowerCase() === 'true')) return KEEP;
  return labels?.[PROTECTED_LABEL] === 'Always' ? PROTECTED_LABEL : undefined;
}

export function toItem(cluster: string, resource: Resource, object: KubeObject, rules: readonly Rule[] = []): Item {
  const { metadata } = object;
  const { namespace, name, uid, resourceVersion, labels } = metadata;
  const item: Item = { cluster, resource, namespace, name, uid, resourceVersion, marks: marksOf(metadata) };
  if (metadata.ownerReferences?.length) item.owners = metadata.ownerReferences;
  if (metadata.deletionTimestamp) {
    item.deletedAt = Date.parse(metadata.deletionTimestamp);
    item.finalizers = metadata.finalizers ?? [];
  }
  const hold = holdOf(metadata);
  if (hold) item.hold = hold;
  const rule = isClaim(item) ? CLAIM_RULE : rules.find((candidate) => matches(candidate, resource, metadata));
  if (rule && resource.namespaced) item.rule = { name: rule.name, until: rule.until };
  const network = isKind(resource, NETWORK_CONTEXT) && labels?.[NETWORK_LABEL];
  if (network) item.network = { network, uid: labels?.[NETWORK_UID_LABEL] };
  if (labels?.[MANAGED_LABEL] === 'true') item.managed = true;
  const work = cluster !== HUB && workOf(metadata);
  if (work) item.work = work;
  const cargo = isWork(item) && cargoOf(metadata);
  if (cargo) item.cargo = cargo;
  if (isShell(item) && labels?.[SCAFFOLD] === 'true') item.scaffold = true;
  return item;
}

/** A Namespace object, as opposed to what is stored under its name. */
export const isShell = (item: Ref): boolean => isKind(item.resource, NAMESPACES);
export const isWork = (item: Ref): boolean => isKind(item.resource, WORKS);
export const isClaim = (item: Ref): boolean => item.namespace === CLAIMS_NAMESPACE && isKind(item.resource, CONFIG_MAP);
export const isAnchor = (item: Ref): boolean => isKind(item.resource, CONFIG_MAP) && isAnchorName(item.name);
export const isTerminating = (item: Item): boolean => item.deletedAt !== undefined;
export const onHub = (item: { readonly cluster: string }): boolean => item.cluster === HUB;

/** Events and Karmada's bindings are left to their controllers, and Works are followed on their own terms. */
export function isSweptKind(resource: GroupKind): boolean {
  const isEvent = resource.kind === 'Event' && ['', 'events.k8s.io'].includes(resource.group);
  return !isEvent && !isKind(resource, BINDINGS) && !isKind(resource, WORKS);
}

/** The same for a hub object and its copies. */
export const idOf = ({ resource, name }: Ref): string => `${resource.group}/${resource.kind}/${name}`;

export const keyOf = ({ namespace, resource, name }: Ref): string => `${namespace}/${resource.kind}/${name}`;

export function kindOfOwner({ apiVersion, kind }: OwnerReference): GroupKind {
  return { group: apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '', kind };
}

export function describeItem(item: Ref & { readonly cluster: string }): string {
  return `${item.resource.kind} ${item.name}${onHub(item) ? '' : ` on ${item.cluster}`}`;
}

export const unique = <T>(values: Iterable<T>): T[] => [...new Set(values)];
