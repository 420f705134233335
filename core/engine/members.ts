import pMap from 'p-map';
import { findServed } from '../kube/discovery.ts';
import { KubeError, type Writer } from '../kube/types.ts';
import { matcher } from '../model/globs.ts';
import { type GroupKind, isKind, NAMESPACES } from '../model/kubernetes.ts';
import { HUB } from '../model/object.ts';
import type { Member } from '../model/propagation.ts';
import type { Clusters } from './context.ts';
import { ALL_MEMBERS, type Coverage, type Gap, gapOf } from './coverage.ts';

/** `gaps` are the members that are not worth asking. */
export type Members = Pick<Coverage, 'members' | 'gaps' | 'forbiddenMembers'>;

/** The most members that a sweep reads. */
export const MAX_MEMBERS = 2000;

/** How long a member has for its first answer, so that a silent one does not hold up the run. */
export const MEMBER_TIMEOUT = 10_000;

const PROBES_AT_ONCE = 32;

/** Stands for the members that `members.clusters` may leave out, when the hub's list of them cannot be read. */
export const OTHER_MEMBERS = 'other members';

const NONE: Members = { members: null, gaps: [], forbiddenMembers: [] };

/** The members that a run must check. Never rejects. */
export async function listMembers(clusters: Clusters): Promise<Members> {
  const { members, isProxyOptional } = clusters;
  if (!members) return NONE;
  const found = await findMembers(members, clusters);
  const count = found.members?.length ?? 0;
  if (count <= MAX_MEMBERS) return isProxyOptional ? withoutForbidden(found, clusters) : found;
  const message = `members: there are ${count}, and a sweep reads at most ${MAX_MEMBERS}, so none was checked.`;
  const fix = 'Leave some out with members.ignore.';
  return { ...NONE, members: [], gaps: [{ cluster: ALL_MEMBERS, message, fix }] };
}

/** The members that the hub lists. Undefined if it serves no such kind, and need not. */
async function listOnHub({ hub, propagation }: Clusters, isOptional = false): Promise<Member[] | undefined> {
  try {
    return await hub.list(propagation.members, { whole: true }, propagation.memberOf);
  } catch (error) {
    // A server authorizes before it looks for the kind, so only discovery tells a 403 from a kind that is not there.
    if (!isOptional || findServed(await hub.discover(), propagation.members)) throw error;
    return undefined;
  }
}

/** Deleting a hub namespace also reaches a member that has no connection in the config. */
const LEFT_OUT: Member['unreachable'] = {
  why: 'the hub lists it, and members.clusters leaves it out.',
  fix: 'Add it there, or to members.ignore if it is gone for good.',
};

async function findMembers(members: string | readonly Writer[], clusters: Clusters): Promise<Members> {
  const isDirect = typeof members !== 'string';
  const isIgnored = matcher(clusters.ignoredMembers ?? []);
  const connected = isDirect ? members.map(({ name }) => name).filter((name) => !isIgnored(name)) : [];
  try {
    const listed = await listOnHub(clusters, isDirect || clusters.isProxyOptional);
    if (!listed && !isDirect) return NONE;
    const others = (listed ?? []).filter(({ name }) => !isIgnored(name) && !connected.includes(name));
    const gaps = others.flatMap(({ name, unreachable }) => {
      const cause = isDirect ? LEFT_OUT : unreachable;
      return cause ? { cluster: name, message: `${name}: ${cause.why}`, fix: cause.fix } : [];
    });
    return { ...NONE, members: [...connected, ...others.map(({ name }) => name)], gaps };
  } catch (error) {
    return { ...NONE, members: connected, gaps: [gapOf(isDirect ? OTHER_MEMBERS : ALL_MEMBERS, undefined, error)] };
  }
}

/** Roles that were printed for a config without members may not read them. That is a question, and no failure. */
async function withoutForbidden(found: Members, { hub, propagation }: Clusters): Promise<Members> {
  if (!found.members) return found;
  const probe = async (name: string): Promise<Gap[]> => {
    const member = hub.proxied(name, propagation.proxyPath(name)).withTimeout(MEMBER_TIMEOUT);
    return member.revision(NAMESPACES).then(
      () => [],
      (error: unknown) => [gapOf(name, undefined, error)],
    );
  };
  const asked = found.members.filter((name) => !found.gaps.some(({ cluster }) => cluster === name));
  const failures = [...found.gaps, ...(await pMap(asked, probe, { concurrency: PROBES_AT_ONCE })).flat()];
  const forbiddenMembers = failures.filter(({ status }) => status === 403);
  const members = found.members.filter((name) => !forbiddenMembers.some(({ cluster }) => cluster === name));
  return {
    members: members.length === 0 && forbiddenMembers.length > 0 ? null : members,
    gaps: failures.filter(({ status }) => status !== 403),
    forbiddenMembers,
  };
}

/** True for a 403 that `listMembers` has already turned into a question, so that it is no gap in a survey either. */
export const isMemberListForbidden = (
  resource: GroupKind,
  error: unknown,
  { isProxyOptional, propagation }: Pick<Clusters, 'isProxyOptional' | 'propagation'>,
): boolean =>
  isProxyOptional === true &&
  isKind(resource, propagation.members) &&
  error instanceof KubeError &&
  error.status === 403;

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
