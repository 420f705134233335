// What projects have outside their edge namespaces: claims on hostnames and domains, and what a rule matches.
import type { Attribution, Place, Selector, Unattributed } from '../../model/convention.ts';
import { isNamespaceName, NAMESPACES, namesGroupKind } from '../../model/kubernetes.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Rule } from '../../model/policy.ts';
import type { Chains, Owner } from './chains.ts';
import { invalidMark, ownerIn, refuseOwner } from './edge.ts';
import { DNS_ZONE, DOMAIN_OWNER_FIELD, GATEWAY } from './kinds.ts';
import { type Marks, marksOf } from './marks.ts';

/** A configured rule, or the built-in one for the claims on hostnames or on domains. */
export type SharedRule = Rule & { readonly claims?: 'hostname' | 'domain' };

export function matchesRule({ match }: Rule, { resource, namespace, labels }: ObjectMeta): boolean {
  return (
    resource.namespaced &&
    (match.namespace === undefined || match.namespace === namespace) &&
    (match.kind === undefined || namesGroupKind(match.kind, resource)) &&
    Object.entries(match.labels ?? {}).every(([key, value]) => labels?.[key] === value)
  );
}

export function placeOf({ match: { namespace, kind, labels = {} }, claims }: SharedRule): Place {
  const terms = Object.entries(labels).map(([key, value]) => `${key}=${value}`);
  return { namespace, kind, selector: terms.join(',') || undefined, flat: claims !== undefined };
}

/** A claim may lack any mark but the project, and then waits for every Gateway that fits the rest. */
export const gatewayKey = ({ project, namespace = '*', name = '*' }: Marks): string =>
  `${project}/${namespace}/${name}`;

export const zonesOf = (domain: string): Selector => ({ kind: DNS_ZONE, key: domain.toLowerCase().replace(/\.$/, '') });

export const namespacesOf = (project: string): Selector => ({ kind: NAMESPACES, key: project });

/** A domain claim has no marks, only `<project>/<namespace>/<zone>`, where the project may have a leading slash. */
export function domainOwnerOf({ fields }: ObjectMeta): Marks | undefined {
  const [project, namespace, name, ...rest] = fields?.[DOMAIN_OWNER_FIELD]?.replace(/^\//, '').split('/') ?? [];
  return name === undefined || rest.length > 0 ? undefined : { project, namespace, name, ...DNS_ZONE };
}

function byNames(
  marks: Marks,
  project: string,
  chains: Chains,
  more: Partial<Attribution>,
): Attribution | Unattributed {
  const { namespace } = marks;
  const owner: Owner | undefined = ownerIn(marks);
  const isInvalid = namespace !== undefined && !isNamespaceName(namespace);
  const refusal =
    chains.refuse(project) ?? (isInvalid ? invalidMark('namespace', namespace) : owner && refuseOwner(owner));
  return refusal ?? { ...more, tenant: project, chains: chains.ofShared(project, namespace, owner) };
}

/** dns-operator makes the shared zone an owner of each record, which must not keep the record. */
export const attributeIrohRecord = (connector: Marks, chains: Chains): Attribution | Unattributed =>
  byNames(connector, connector.project ?? '', chains, { rule: 'iroh-dns', ignoresOwners: [DNS_ZONE] });

export function attributeShared(
  object: ObjectMeta,
  rule: SharedRule,
  chains: Chains,
): Attribution | Unattributed | undefined {
  if (rule.claims === 'domain') {
    const marks = domainOwnerOf(object);
    const more = { rule: rule.name, goesAfter: [zonesOf(object.name)] };
    if (marks?.project !== undefined) return byNames(marks, marks.project, chains, more);
    const written = object.fields?.[DOMAIN_OWNER_FIELD];
    return written === undefined ? undefined : invalidMark('owner', written);
  }
  const marks = marksOf(object);
  const { project } = marks;
  if (project === undefined) return undefined;
  if (rule.claims === 'hostname') {
    // Freeing a hostname that a Gateway still serves would let another tenant take it.
    const goesAfter = [{ kind: GATEWAY, key: gatewayKey(marks) }];
    return byNames({ ...marks, ...GATEWAY }, project, chains, { rule: rule.name, goesAfter });
  }
  if (rule.until === 'owner') return byNames(marks, project, chains, { rule: rule.name });
  return chains.refuse(project) ?? { tenant: project, chains: [], usedBy: namespacesOf(project), rule: rule.name };
}
