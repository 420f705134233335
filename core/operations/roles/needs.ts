import { uniqueBy } from '../../model/collections.ts';
import type { SourceRef } from '../../model/convention.ts';
import { isKind, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { asksOn, type Setup } from '../setup.ts';
import type { ClusterType, Reach } from './reach.ts';

export const SERVERS = ['hub', 'upstream', 'member'] as const;
export const ACCESSES = ['read', 'apply', 'restore'] as const;

export type RoleServer = (typeof SERVERS)[number];
export type RoleAccess = (typeof ACCESSES)[number];

type GroupResource = Pick<Resource, 'group' | 'plural'>;

/** Verbs on one resource, in every namespace. A subresource is written `namespaces/finalize`. */
export interface Need extends GroupResource {
  readonly verbs: readonly string[];
  /** Only the objects of this name. */
  readonly name?: string;
  /** If sweeps can do without it: the one thing that cannot. */
  readonly onlyFor?: string;
}

const need = ({ group, plural }: GroupResource, ...verbs: string[]): Need => ({ group, plural, verbs });

const onlyFor = (what: string, needs: readonly Need[]): Need[] => needs.map((each) => ({ ...each, onlyFor: what }));

/** The one wildcard. A kind that is forbidden stops every removal, so a new CRD must be listable at once. */
export const LIST_EVERYTHING = need({ group: '*', plural: '*' }, 'list');

const FINALIZE = { group: '', plural: 'namespaces/finalize' };

/** The hub's proxy authorizes by HTTP method, and the member then authorizes the request itself. */
function proxyNeeds({ propagation, members }: Setup, ...verbs: string[]): Need[] {
  if (!propagation || members !== 'proxied') return [];
  return [need({ ...propagation.members, plural: `${propagation.members.plural}/proxy` }, ...verbs)];
}

/** A config that does not mention members keeps working with roles that do not cover them. */
const forMembers = ({ isProxyOptional }: Setup, needs: Need[]) =>
  isProxyOptional ? onlyFor('checking the members', needs) : needs;

/** What RBAC calls a kind: by its own word if it gives one, else by that of discovery. */
export function resourceOf(kind: SourceRef['kind'], served: readonly Resource[]): GroupResource | undefined {
  const { group, plural } = kind;
  return plural ? { group, plural } : [NAMESPACES, ...served].find((each) => isKind(each, kind));
}

/** The servers on which a config needs a role. */
export function serversOf({ conventions, members }: Setup): RoleServer[] {
  const isUsed = { hub: true, upstream: asksOn('upstream', conventions).length > 0, member: members !== undefined };
  return SERVERS.filter((server) => isUsed[server]);
}

export function watchNeeds(on: SourceRef['on'], { conventions }: Setup, served: readonly Resource[]): Need[] {
  const signals = conventions.flatMap(({ signals = [] }) => signals.filter((signal) => signal.on === on));
  const needs = signals.flatMap(({ kind }) => resourceOf(kind, served) ?? []).map((each) => need(each, 'watch'));
  return onlyFor('"watch"', uniqueBy(needs));
}

/** On the hub, the right to list every kind covers these. */
export function settingsNeeds({ conventions }: Setup, served: readonly Resource[]): Need[] {
  return conventions.flatMap(({ settings }) => {
    const resource = settings?.on === 'upstream' && resourceOf(settings.kind, served);
    return resource ? { ...need(resource, 'list'), name: settings.name, onlyFor: `reading ${settings.name}` } : [];
  });
}

/** A wildcard would include `pods/exec`. To one who may list every kind, a get shows nothing more. */
function hubSourceNeeds({ conventions }: Setup, served: readonly Resource[]): Need[] {
  const asks = asksOn('hub', conventions);
  const named = asks.flatMap(({ kind }) => (kind && resourceOf(kind, served)) ?? []);
  const any = asks.some(({ kind }) => !kind) ? served.map((each) => need(each, 'get')) : [];
  return [...named.map((each) => need(each, 'get')), ...onlyFor('a source of that kind', any)];
}

/** What a plan needs of the hub or a member. */
export function readNeeds(cluster: ClusterType, setup: Setup, served: readonly Resource[]): Need[] {
  const everywhere = [LIST_EVERYTHING, need(NAMESPACES, 'get')];
  if (cluster === 'member') return everywhere;
  return [
    ...everywhere,
    ...hubSourceNeeds(setup, served),
    ...watchNeeds('hub', setup, served),
    ...forMembers(setup, [
      ...(setup.propagation ? [need(setup.propagation.works, 'get')] : []),
      ...proxyNeeds(setup, 'get'),
    ]),
  ];
}

/** `sources` are the kinds that the conventions ask for there. */
export function upstreamNeeds(setup: Setup, sources: readonly GroupResource[], served: readonly Resource[]): Need[] {
  const watches = watchNeeds('upstream', setup, served);
  const isRead = (one: GroupResource) =>
    sources.some(({ group, plural }) => group === one.group && plural === one.plural);
  // A watch starts with a list. So does the check that the server has not gone back in time.
  const asksAtRoot = asksOn('upstream', setup.conventions).some(({ underPath }) => !underPath);
  const listed = [...watches, ...(asksAtRoot ? [NAMESPACES] : [])].filter((each) => !isRead(each));
  return [
    ...sources.map((each) => need(each, 'get', 'list')),
    ...listed.map((each) => need(each, 'list')),
    ...watches,
    ...settingsNeeds(setup, served),
  ];
}

export interface Writing {
  readonly access: Exclude<RoleAccess, 'read'>;
  /** For `sweep --force`, which strips finalizers whatever the config says. */
  readonly force?: boolean | undefined;
}

/**
 * What comes on top of `readNeeds`. Kinds are named one by one: a wildcard would include `pods/exec`, and the
 * admission policy itself, which no policy can protect.
 */
export function writeNeeds(cluster: ClusterType, setup: Setup, { access, force }: Writing, reach: Reach): Need[] {
  const { policy, propagation } = setup;
  const applies = access === 'apply';
  const strips = applies && (force === true || policy.finalizers.strip.length > 0);
  // A sweep creates too: it puts back a tree whose owner reappears, and a vanished namespace in order to clear it.
  const verbs = ['create', ...(applies ? ['delete'] : []), ...(strips ? ['patch'] : [])];
  const collected = reach.collected
    .filter(({ resource }) => !reach.kinds.some((kind) => isKind(kind, resource)))
    .map(({ resource }) => need(resource, 'get', 'create'));
  const works = propagation && applies ? [need(propagation.works, 'delete')] : [];
  const bindings = propagation && applies ? propagation.bindings.map((each) => need(each, 'get', 'delete')) : [];
  const proxy = proxyNeeds(setup, ...verbs, ...(strips ? ['update'] : []), ...(applies ? [] : ['patch']));
  return [
    ...reach.kinds.map((kind) => (isKind(kind, NAMESPACES) ? need(kind, ...verbs) : need(kind, 'get', ...verbs))),
    ...onlyFor('restoring who applied each field', applies ? [] : reach.kinds.map((kind) => need(kind, 'patch'))),
    ...onlyFor('putting back what a Namespace owned', collected),
    ...(strips && reach.namespaces.length > 0 ? [need(FINALIZE, 'update')] : []),
    ...(cluster === 'hub'
      ? [...forMembers(setup, [...works, ...proxy]), ...onlyFor('a binding that outlived its object', bindings)]
      : []),
  ];
}
