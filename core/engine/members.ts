import type { Writer } from '../kube/types.ts';
import { CLUSTERS, isReady, proxyPath } from '../propagation/karmada.ts';
import type { Clusters } from './context.ts';
import { ALL_MEMBERS, type Gap, gapOf } from './coverage.ts';
import { HUB } from './item.ts';

export interface Roster {
  /** Null when members are off. */
  readonly members: readonly string[] | null;
  /** The members that are not worth asking. */
  readonly gaps: readonly Gap[];
}

export async function listMembers({ hub, members }: Clusters): Promise<Roster> {
  if (members !== 'karmada') return { members: members?.map(({ name }) => name) ?? null, gaps: [] };
  try {
    const found = await hub.list(CLUSTERS, { whole: true }, (cluster) => cluster);
    const gaps = found
      .filter((cluster) => !isReady(cluster))
      .map(({ metadata: { name } }) => ({ cluster: name, message: `${name}: Karmada reports it as not ready.` }));
    return { members: found.map(({ metadata }) => metadata.name), gaps };
  } catch (error) {
    return { members: [], gaps: [gapOf(ALL_MEMBERS, undefined, error)] };
  }
}

/** The hub or a member by name, or undefined if the config has no way to it. */
export function findCluster({ hub, members }: Clusters, name: string): Writer | undefined {
  if (name === HUB) return hub;
  return members === 'karmada' ? hub.proxied(name, proxyPath(name)) : members?.find((member) => member.name === name);
}

export function clusterNamed(clusters: Clusters, name: string, signal: AbortSignal): Writer {
  const cluster = findCluster(clusters, name);
  if (!cluster) throw new Error(`${name}: this member is not in the config.`);
  return cluster.until(signal);
}
