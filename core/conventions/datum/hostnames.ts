import type { Convention } from '../../model/convention.ts';
import { CONFIG_MAP } from '../../model/kubernetes.ts';
import { GATEWAY } from './kinds.ts';

/** A hostname or a domain is claimed by a ConfigMap of its name in one of these namespaces. */
export const hostnamesIn = (...namespaces: readonly string[]): Convention['hostnames'] => ({
  claims: namespaces.map((namespace) => ({ kind: CONFIG_MAP, namespace })),
  servedBy: GATEWAY,
  serves({ spec }, hostname) {
    const { listeners } = (spec ?? {}) as { listeners?: readonly { hostname?: string }[] };
    const covers = (pattern: unknown) =>
      typeof pattern === 'string' &&
      (pattern.startsWith('*.') ? hostname.endsWith(pattern.slice(1)) : pattern === hostname);
    return Array.isArray(listeners) && listeners.some((each) => covers(each?.hostname));
  },
});
