import type { Setup } from '../operations/setup.ts';
import { karmada } from '../propagation/karmada.ts';
import { openStore } from '../store/open.ts';
import { connect, isProxyOptional } from './connect.ts';
import { conventionsOf } from './conventions.ts';
import { urlOf } from './notify.ts';
import type { Config } from './schema.ts';

/** Reads no kubeconfig until `connect` is called. */
export function setupOf(config: Config): Setup {
  const { origin, members, store } = config;
  return {
    origin,
    policy: config,
    conventions: conventionsOf(config),
    propagation: members && karmada,
    members: members && (members.clusters ? 'direct' : 'proxied'),
    isProxyOptional: isProxyOptional(config),
    mayShareMembers: config.conventions.some(({ use, remove }) => use === 'karmada' && !remove),
    store: openStore(store),
    receivers: config.notify.map((receiver) => () => urlOf(receiver)),
    connect: () => connect(config),
  };
}
