import { KubeError, type Writer } from '../kube/types.ts';
import { HUB } from '../model/object.ts';
import type { Clusters } from './context.ts';
import { ALL_MEMBERS, type Gap, gapOf } from './coverage.ts';

export interface Members {
  /** Null when members are off. */
  readonly members: readonly string[] | null;
  /** The members that are not worth asking. */
  readonly gaps: readonly Gap[];
}

/** The most members that a sweep reads. */
export const MAX_MEMBERS = 2000;

export async function listMembers(clusters: Clusters): Promise<Members> {
  const found = await findMembers(clusters);
  const count = found.members?.length ?? 0;
  if (count <= MAX_MEMBERS) return found;
  const message = `members: there are ${count}, and a sweep reads at most ${MAX_MEMBERS}, so none was checked. Name those to check in members.clusters.`;
  return { members: [], gaps: [{ cluster: ALL_MEMBERS, message }] };
}

async function findMembers({ hub, members, propagation }: Clusters): Promise<Members> {
  if (typeof members !== 'string') return { members: members?.map(({ name }) => name) ?? null, gaps: [] };
  try {
    const found = await hub.list(propagation.members, { whole: true }, (member) => ({
      cluster: member.metadata.name,
      why: propagation.whyUnready(member),
    }));
    const gaps = found.flatMap(({ cluster, why }) => (why ? { cluster, message: `${cluster}: ${why}` } : []));
    return { members: found.map(({ cluster }) => cluster), gaps };
  } catch (error) {
    return { members: [], gaps: [gapOf(ALL_MEMBERS, undefined, error)] };
  }
}

/** The hub or a member by name, or undefined if the config has no way to it. */
export function findCluster({ hub, members, propagation }: Clusters, name: string): Writer | undefined {
  if (name === HUB) return hub;
  if (typeof members === 'string') return hub.proxied(name, propagation.proxyPath(name));
  return members?.find((member) => member.name === name);
}

export function clusterNamed(clusters: Clusters, name: string, signal: AbortSignal): Writer {
  const cluster = findCluster(clusters, name);
  if (!cluster) throw new KubeError(`${name}: this member is not in the config.`, undefined, { server: name });
  return cluster.until(signal);
}
