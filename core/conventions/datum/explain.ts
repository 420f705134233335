// Datum's part of `explain` and `doctor`. It decides nothing.
import type { Attribution, Convention, SourceRef, Unattributed } from '../../model/convention.ts';
import { isNamespace, type ObjectMeta, snapshotNameOf } from '../../model/object.ts';
import type { Policy, Rule } from '../../model/policy.ts';
import { listed } from '../../model/words.ts';
import { Chains, type Upstream } from './chains.ts';
import { DNS_RECORD_SET, DNS_ZONE, GATEWAY, NETWORK } from './kinds.ts';
import { isEdgeNamespace, PROJECT_MARK } from './marks.ts';

const describe = ({ kind, name, uid }: SourceRef) =>
  [kind.kind, name, uid && `with UID ${uid}`].filter(Boolean).join(' ');

function whyNot(object: ObjectMeta, rule: Rule | undefined, depth: Policy['depth']): string {
  if (isNamespace(object)) return 'Its name is not ns-<UUID>.';
  if (!isEdgeNamespace(snapshotNameOf(object))) {
    return rule
      ? `It falls under the rule ${rule.name}, but has no ${PROJECT_MARK} or other mark that says whose it is.`
      : 'It is in no edge namespace, and no rule matches it.';
  }
  const why = depth === 'owner' ? 'No marks name its project and its upstream owner' : `The depth is ${depth}`;
  return `${why}, so it goes only with what owns it or with its edge namespace.`;
}

export function stepsOf(
  object: ObjectMeta,
  said: Attribution | Unattributed | undefined,
  rule: Rule | undefined,
  depth: Policy['depth'],
): string[] {
  if (!said) return [whyNot(object, rule, depth)];
  if ('unattributed' in said) return [said.note];
  return [
    `It is of the project ${said.tenant}${said.rule ? `, under the rule ${said.rule}` : ''}.`,
    ...said.chains
      .filter(({ length }) => length > 0)
      .map((chain) => `Its source is ${chain.map(describe).join(', ')}.`),
    ...(said.usedBy ? ["It goes after that project's last edge namespace."] : []),
    ...(said.role === 'dependent' ? ['It is never judged alone.'] : []),
  ];
}

/** What customers write, and operators mirror. */
const CUSTOMERS_KINDS = [
  GATEWAY,
  { ...GATEWAY, kind: 'HTTPRoute' },
  { ...NETWORK, kind: 'HTTPProxy' },
  NETWORK,
  DNS_ZONE,
  DNS_RECORD_SET,
];

export function namingFor(upstream: Upstream): Convention['naming'] {
  const chains = new Chains(upstream, 'namespace');
  return {
    kinds: CUSTOMERS_KINDS,
    chainTo: (project, namespace) =>
      chains.refuse(project) ? [] : chains.ofShared(project, namespace, undefined).flat(),
    mirrorOf: ({ uid }) => `ns-${uid}`,
  };
}

export const adviceFor = (upstream: Upstream): Convention['advice'] => ({
  unservedTenants: 'Point "upstream" at the root of Milo or, for a plain cluster, set "upstream.kind: kubernetes".',
  noWitness: (foreign) =>
    upstream.kind === 'kubernetes' && foreign.length > 0
      ? `"upstream.clusterName" is ${upstream.clusterName}, and the hub's marks say ${listed(foreign)}. Set it to this cluster's.`
      : 'Check that both are of one environment, and that upstream was not restored with new UIDs.',
  chainsIn: (project) => new Chains(upstream, 'namespace').ofShared(project, 'default', undefined),
});
