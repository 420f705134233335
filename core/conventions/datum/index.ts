import type { Convention, Signal, Unattributed } from '../../model/convention.ts';
import { CONFIG_MAP, isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { isNamespace, type ObjectMeta, type Snapshot } from '../../model/object.ts';
import type { Policy } from '../../model/policy.ts';
import { Chains, type Home, PROJECT_SOURCE, type Upstream } from './chains.ts';
import { attributeMirror, attributeNamespace, homeOf, isAnchor, ownerIn } from './edge.ts';
import { adviceFor, namingFor, stepsOf } from './explain.ts';
import { HOSTNAME_KINDS } from './hostnames.ts';
import { connectorOf, IROH_KEYS, IROH_MATCH, IROH_PLACE } from './iroh.ts';
import * as kinds from './kinds.ts';
import { isEdgeNamespace, MARK_KEYS, marksOf, PROJECT_MARK, projectSelector } from './marks.ts';
import { review } from './review.ts';
import {
  attributeIrohRecord,
  attributeShared,
  domainOwnerOf,
  gatewayKey,
  matchesRule,
  placeOf,
  type SharedRule,
  zonesOf,
} from './shared.ts';
import { writesUnder } from './writes.ts';

export interface DatumOptions extends Pick<Policy, 'depth' | 'rules'> {
  readonly upstream: Upstream;
  readonly claimsNamespace?: string | undefined;
  readonly domainsNamespace?: string | undefined;
}

/** The kinds of upstream owners: those that claims and Datum's own operators name, and whichever other a mark does. */
const OWNERS = [kinds.GATEWAY, kinds.NETWORK, kinds.DNS_ZONE, kinds.DNS_RECORD_SET, kinds.CONNECTOR, undefined];

const PROJECT_DELETED: Signal = { on: 'upstream', kind: kinds.PROJECTS, scopeOf: ({ name }) => ({ projects: [name] }) };

const NETWORK_DELETED: Signal = {
  on: 'hub',
  kind: { ...kinds.NETWORK, plural: 'networks' },
  scopeOf(mirror) {
    const { namespace = '' } = mirror;
    const { kind, name } = marksOf(mirror);
    const network = { namespace, name: kind === kinds.NETWORK.kind && name ? name : mirror.name };
    return isEdgeNamespace(namespace) ? { networks: [network] } : {};
  },
};

/** Datum's operators mirror each of Milo's namespaces into `ns-<its UID>` on the hub. */
export function datum(options: DatumOptions): Convention {
  const { upstream, depth, claimsNamespace = kinds.CLAIMS_NAMESPACE } = options;
  const { domainsNamespace = kinds.DOMAINS_NAMESPACE } = options;
  const isMilo = upstream.kind === 'milo';
  const chains = new Chains(upstream, depth);
  const claimsOn = (claims: 'hostname' | 'domain', namespace: string): SharedRule => ({
    name: `${claims}-claim`,
    match: { namespace, kind: CONFIG_MAP.kind },
    until: 'owner',
    claims,
  });
  const rules: SharedRule[] = [
    claimsOn('hostname', claimsNamespace),
    claimsOn('domain', domainsNamespace),
    ...options.rules,
  ];
  const ruleOf = (object: ObjectMeta) => rules.find((rule) => matchesRule(rule, object));

  const homes = new WeakMap<Snapshot, Home | Unattributed>();
  function homeAround(snapshot: Snapshot): Home | Unattributed {
    const home = homes.get(snapshot) ?? homeOf(snapshot, chains);
    homes.set(snapshot, home);
    return home;
  }

  function attribute(object: ObjectMeta, around: Snapshot): ReturnType<Convention['attribute']> {
    const connector = connectorOf(object);
    if (connector) return attributeIrohRecord(connector, chains);
    const rule = ruleOf(object);
    if (!isEdgeNamespace(around.name)) return rule && attributeShared(object, rule, chains);
    const home = homeAround(around);
    if ('unattributed' in home) return isNamespace(object) ? home : undefined;
    if (isNamespace(object)) return attributeNamespace(around, home, chains);
    return depth === 'owner' ? attributeMirror(object, home, chains, rule) : undefined;
  }

  function keysOf(object: ObjectMeta, around: Snapshot): string[] {
    if (isNamespace(object)) {
      const home = isEdgeNamespace(object.name) ? homeAround(around) : undefined;
      return home && 'project' in home ? [home.project] : [];
    }
    const domain = object.fields?.[kinds.DOMAIN_FIELD];
    if (isKind(object.resource, kinds.DNS_ZONE)) return domain ? [zonesOf(domain).key] : [];
    const { project, namespace, name } = marksOf(object);
    const claimed = [{ namespace, name }, { namespace }, { name }, {}];
    return project === undefined ? [] : claimed.map((marks) => gatewayKey({ project, ...marks }));
  }

  return {
    name: 'datum',
    reads: {
      keys: [
        ...MARK_KEYS,
        ...IROH_KEYS,
        kinds.NETWORK_LABEL,
        kinds.NETWORK_UID_LABEL,
        ...rules.flatMap(({ match }) => Object.keys(match.labels ?? {})),
      ],
      fields: [
        { kind: kinds.DNS_ZONE, path: kinds.DOMAIN_FIELD },
        { kind: CONFIG_MAP, namespace: domainsNamespace, path: kinds.DOMAIN_OWNER_FIELD },
      ],
    },
    attribute,
    explain: (object, around) => stepsOf(object, attribute(object, around), ruleOf(object), depth),
    selects: { kinds: [NAMESPACES, kinds.GATEWAY, kinds.DNS_ZONE], keysOf },
    heldWhile({ resource, fields }) {
      const domain = isKind(resource, kinds.DNS_ZONE) ? fields?.[kinds.DOMAIN_FIELD] : undefined;
      const because = `has the domain ${domain} too, which deleting this DNSZone would stop serving`;
      return domain ? { ...zonesOf(domain), because } : undefined;
    },
    dependentKindOf: (object) => (isAnchor(object) ? ownerIn(marksOf(object)) : undefined),
    review,
    locate: {
      selector: projectSelector,
      unlabelled: `!${PROJECT_MARK}`,
      places: [...rules.map(placeOf), IROH_PLACE],
      tenantOf: (object) => (domainOwnerOf(object) ?? connectorOf(object) ?? marksOf(object)).project,
    },
    tenants: isMilo ? PROJECT_SOURCE : undefined,
    asks: [
      ...(isMilo ? [PROJECT_SOURCE] : []),
      { on: 'upstream', kind: NAMESPACES, underPath: isMilo },
      ...(depth === 'owner'
        ? OWNERS.map((kind) => ({ on: 'upstream' as const, kind, underPath: isMilo, optional: true }))
        : []),
    ],
    writes: [...writesUnder(rules), IROH_MATCH],
    hostnames: {
      kinds: HOSTNAME_KINDS,
      claims: [claimsNamespace, domainsNamespace].map((namespace) => ({ kind: CONFIG_MAP, namespace })),
    },
    naming: namingFor(upstream),
    advice: adviceFor(upstream),
    signals: isMilo ? [PROJECT_DELETED, NETWORK_DELETED] : [NETWORK_DELETED],
    noWitness: 'No edge namespace matches upstream by UID',
  };
}
