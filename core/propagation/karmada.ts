import * as z from 'zod';
import { textAt } from '../model/json.ts';
import { isKind, type KubeObject, type Resource } from '../model/kubernetes.ts';
import type { Member, Propagation } from '../model/propagation.ts';
import { BINDINGS, bindingName, bindingOf, CLUSTER_BINDINGS, EXECUTION_PREFIX, WORKS } from './bindings.ts';
import { describe, MANAGED_LABEL } from './marks.ts';
import { track } from './tracking.ts';

export const CLUSTERS: Resource = {
  group: 'cluster.karmada.io',
  version: 'v1alpha1',
  plural: 'clusters',
  kind: 'Cluster',
  namespaced: false,
};

export const proxyPath = (member: string): string =>
  `/apis/${CLUSTERS.group}/${CLUSTERS.version}/clusters/${member}/proxy`;

export const isKarmadaFinalizer = (finalizer: string): boolean => /^([^/]+\.)?karmada\.io\//.test(finalizer);

const clusterStatus = z.object({ conditions: z.array(z.object({ type: z.string(), status: z.string() })) });

function whyUnreachable(cluster: KubeObject): Member['unreachable'] {
  // The agent of a member in pull mode calls the hub, so the hub need not know how to call the member.
  if (textAt(cluster, 'spec.syncMode') === 'Pull' && !textAt(cluster, 'spec.apiEndpoint')) {
    return {
      why: "it is in pull mode and has no API endpoint, so the hub's proxy cannot reach it.",
      fix: 'Give each member its own connection in members.clusters.',
    };
  }
  const conditions = clusterStatus.safeParse(cluster.status).data?.conditions ?? [];
  if (conditions.some(({ type, status }) => type === 'Ready' && status === 'True')) return undefined;
  return {
    why: 'Karmada reports it as not ready.',
    fix: `See "kubectl describe cluster ${cluster.metadata.name}" on the hub. If it is gone for good, add it to members.ignore.`,
  };
}

export const karmada: Propagation = {
  members: CLUSTERS,
  memberOf: (cluster) => ({ name: cluster.metadata.name, unreachable: whyUnreachable(cluster) }),
  proxyPath,
  works: WORKS,
  worksPrefix: EXECUTION_PREFIX,
  bindings: [BINDINGS, CLUSTER_BINDINGS],
  copies: { labels: [{ key: MANAGED_LABEL, values: ['true'] }] },
  isWork: (kind) => isKind(kind, WORKS),
  isBinding: (kind) => isKind(kind, BINDINGS) || isKind(kind, CLUSTER_BINDINGS),
  describe,
  bindingName,
  bindingOf,
  track,
  ownsFinalizer: isKarmadaFinalizer,
  isClaimMark: (key) => /^(cluster)?propagationpolicy\.karmada\.io\//.test(key),
  skipLabel: 'namespace.karmada.io/skip-auto-propagation',
};
