import {
  BINDINGS,
  CLUSTERS,
  type Config,
  NAMESPACES,
  NETWORK,
  PROJECTS,
  type Resource,
  WORKS,
} from '../../core/index.ts';

export const SERVERS = ['hub', 'upstream', 'member'] as const;
export const ACCESSES = ['read', 'apply', 'restore'] as const;

export type Server = (typeof SERVERS)[number];
export type Access = (typeof ACCESSES)[number];

/** Verbs on one resource, in every namespace. A subresource is written `namespaces/finalize`. */
export interface Need extends Pick<Resource, 'group' | 'plural'> {
  readonly verbs: readonly string[];
}

const need = ({ group, plural }: Pick<Resource, 'group' | 'plural'>, ...verbs: string[]): Need => ({
  group,
  plural,
  verbs,
});

/** The one wildcard. A kind that is forbidden stops every removal, so a new CRD must be listable at once. */
export const LIST_EVERYTHING = need({ group: '*', plural: '*' }, 'list');

export const WATCH_PROJECTS = need(PROJECTS, 'watch');
export const WATCH_NETWORKS = need({ group: NETWORK.group, plural: 'networks' }, 'watch');

/** Karmada's proxy authorizes by HTTP method, and the member then authorizes the request itself. */
const PROXY = { group: CLUSTERS.group, plural: 'clusters/proxy' };
const FINALIZE = { group: '', plural: 'namespaces/finalize' };

/** What a plan needs of the hub or a member. */
export function readNeeds(server: 'hub' | 'member', { members }: Config): Need[] {
  const everywhere = [LIST_EVERYTHING, need(NAMESPACES, 'get')];
  if (server === 'member') return everywhere;
  return [
    ...everywhere,
    WATCH_NETWORKS,
    ...(members ? [need(WORKS, 'get')] : []),
    ...(members?.via ? [need(PROXY, 'get')] : []),
  ];
}

/** `owners` are the kinds that marks name. Namespaces are read at every depth, for the witness. */
export function upstreamNeeds({ upstream }: Config, owners: readonly Resource[]): Need[] {
  const isMilo = upstream?.kind === 'milo';
  const read = [...(isMilo ? [PROJECTS] : []), NAMESPACES, ...owners].map((each) => need(each, 'get', 'list'));
  return isMilo ? [...read, WATCH_PROJECTS] : read;
}

export interface Writing {
  readonly access: Exclude<Access, 'read'>;
  /** For `sweep --force`, which strips finalizers whatever the config says. */
  readonly force?: boolean | undefined;
}

/**
 * What comes on top of `readNeeds`. `kinds` are named one by one: a wildcard would include `pods/exec`, and the
 * admission policy itself, which no policy can protect.
 */
export function writeNeeds(
  server: 'hub' | 'member',
  { members, finalizers }: Config,
  { access, force }: Writing,
  kinds: readonly Resource[],
): Need[] {
  const applies = access === 'apply';
  const strips = applies && (force === true || finalizers.strip.length > 0);
  // A sweep creates too: it puts back a tree whose owner reappears, and a vanished namespace in order to clear it.
  const verbs = ['create', ...(applies ? ['delete'] : []), ...(strips ? ['patch'] : [])];
  const isHub = server === 'hub';
  return [
    need(NAMESPACES, ...verbs),
    ...kinds.map((kind) => need(kind, 'get', ...verbs)),
    ...(strips ? [need(FINALIZE, 'update')] : []),
    ...(isHub && members && applies ? [need(WORKS, 'delete'), need(BINDINGS, 'get')] : []),
    ...(isHub && members?.via ? [need(PROXY, ...verbs, ...(strips ? ['update'] : []))] : []),
  ];
}
