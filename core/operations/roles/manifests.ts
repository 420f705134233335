import { createHash } from 'node:crypto';
import type { Need, RoleAccess, RoleServer } from './needs.ts';

export const DEFAULT_USER = 'edge-sweeper';

const RBAC = 'rbac.authorization.k8s.io';

export interface RoleManifest {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string };
  readonly [field: string]: unknown;
}

/** Each user's objects have their own names, so that those for one never replace the policy that confines another. */
export function nameFor(user: string, what: string): string {
  const suffix = user === DEFAULT_USER ? '' : `-${createHash('sha256').update(user).digest('hex').slice(0, 8)}`;
  return `edge-sweeper-${what}${suffix}`;
}

/** Karmada lets its proxy impersonate a service account only if a binding names it as one. */
function subjectOf(user: string): object {
  const [, namespace, name] = /^system:serviceaccount:([^:]+):([^:]+)$/.exec(user) ?? [];
  return name ? { kind: 'ServiceAccount', namespace, name } : { apiGroup: RBAC, kind: 'User', name: user };
}

/** One rule per API group and set of verbs, in an order that does not depend on discovery's. */
function rulesOf(needs: readonly Need[]): object[] {
  const alike = Map.groupBy(needs, ({ group, verbs, name = '' }) => `${group} ${verbs} ${name}`);
  return [...alike]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([, same]) => ({
      apiGroups: [same[0]?.group],
      resources: [...new Set(same.map(({ plural }) => plural))].sort(),
      ...(same[0]?.name && { resourceNames: [same[0].name] }),
      verbs: same[0]?.verbs,
    }));
}

/** A ClusterRole and its binding. */
export function roleManifests(
  server: RoleServer,
  access: RoleAccess,
  user: string,
  needs: readonly Need[],
): RoleManifest[] {
  const name = nameFor(user, `${server}-${access}`);
  const head = (kind: string) => ({ apiVersion: `${RBAC}/v1`, kind, metadata: { name } });
  return [
    { ...head('ClusterRole'), rules: rulesOf(needs) },
    {
      ...head('ClusterRoleBinding'),
      roleRef: { apiGroup: RBAC, kind: 'ClusterRole', name },
      subjects: [subjectOf(user)],
    },
  ];
}
