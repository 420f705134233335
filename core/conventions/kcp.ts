import { createHash } from 'node:crypto';
import * as z from 'zod';
import type { Convention } from '../model/convention.ts';
import { NAMESPACES } from '../model/kubernetes.ts';
import { isNamespace, type ObjectMeta } from '../model/object.ts';
import { conventionOf } from './form/convention.ts';
import type { Form } from './form/form.ts';
import { parseMatch } from './form/match.ts';

const LOCATOR = 'kcp.io/namespace-locator';
const DNS_KINDS = [
  'ConfigMap',
  'Service',
  'ServiceAccount',
  'Deployment.apps',
  'Role.rbac.authorization.k8s.io',
  'RoleBinding.rbac.authorization.k8s.io',
  'NetworkPolicy.networking.k8s.io',
];

interface KcpOptions {
  readonly syncTargetName: string;
  readonly syncTargetUID: string;
  readonly dnsNamespace: string;
}

const namespaces = (syncTargetUID: string): Form => ({
  name: 'kcp',
  with: { syncTargetUID },
  match: { kind: 'Namespace', name: 'kcp-*', annotations: LOCATOR },
  read: { locator: { from: `{annotation:${LOCATOR}}`, json: true } },
  require: [['{locator.syncTarget.uid}', '{param:syncTargetUID}']],
  source: { path: '/clusters/{locator.cluster}', kind: 'Namespace', name: '{locator.namespace}' },
  tenant: '{locator.cluster}',
});

/** The syncer gives a cluster-scoped copy a locator of its own, whose namespace is empty. */
const clusterScoped = (syncTargetUID: string): Form => ({
  ...namespaces(syncTargetUID),
  match: { annotations: LOCATOR },
  require: [
    ['{locator.syncTarget.uid}', '{param:syncTargetUID}'],
    ['{locator.namespace}', ''],
  ],
  source: { path: '/clusters/{locator.cluster}' },
});

/** As the syncer's base 36 does, it writes a 0 for each zero byte that the digest starts with. */
function hashOf(text: string): string {
  const digest = createHash('sha224').update(text).digest();
  const zeros = '0'.repeat(digest.findIndex((byte) => byte !== 0));
  return `${zeros}${BigInt(`0x${digest.toString('hex')}`).toString(36)}`.slice(0, 8);
}

function workspaceOf({ annotations }: ObjectMeta): string | undefined {
  try {
    return z.object({ cluster: z.string() }).parse(JSON.parse(annotations?.[LOCATOR] ?? '')).cluster;
  } catch {
    return undefined;
  }
}

/**
 * What the syncer of kcp before 0.20 made: namespaces, cluster-scoped copies, and the DNS objects that all the
 * namespaces of one workspace share.
 */
export function kcp({ syncTargetName, syncTargetUID, dnsNamespace }: KcpOptions): Convention {
  const ofNamespaces = conventionOf(namespaces(syncTargetUID));
  const ofClusterScoped = conventionOf(clusterScoped(syncTargetUID));
  const formOf = (object: ObjectMeta) =>
    object.resource.namespaced || isNamespace(object) ? ofNamespaces : ofClusterScoped;
  const prefix = `kcp-dns-${syncTargetName}-${hashOf(syncTargetUID)}-`;
  const dns = parseMatch({ kind: DNS_KINDS, namespace: dnsNamespace, name: `${prefix}????????` });
  const isDns = (object: ObjectMeta) => object.namespace === dnsNamespace && !dns.unmet(object);

  return {
    ...ofNamespaces,
    attribute(object, around) {
      if (!isDns(object)) return formOf(object).attribute(object, around);
      // They have no marks, and their name is a hash, so nothing upstream can be asked about them.
      return {
        tenant: `kcp-dns-${object.name.slice(prefix.length)}`,
        chains: [],
        usedBy: { kind: { group: NAMESPACES.group, kind: NAMESPACES.kind }, key: object.name },
        rule: 'kcp-dns',
      };
    },
    selects: {
      kinds: [NAMESPACES],
      keysOf(namespace) {
        const workspace = workspaceOf(namespace);
        return workspace === undefined ? [] : [`${prefix}${hashOf(workspace)}`];
      },
    },
    explain: (object, around) =>
      isDns(object)
        ? ["It serves a workspace's DNS, and goes after the last namespace of that workspace."]
        : (formOf(object).explain?.(object, around) ?? []),
    asks: [...(ofNamespaces.asks ?? []), ...(ofClusterScoped.asks ?? []).map((ask) => ({ ...ask, optional: true }))],
    writes: [...(ofNamespaces.writes ?? []), ...(ofClusterScoped.writes ?? []), ...dns.matches],
  };
}
