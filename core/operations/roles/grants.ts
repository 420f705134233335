import { storedKinds } from '../../engine/observe/cluster.ts';
import { claimsOf } from '../../engine/units/attribution.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { SourceKind } from '../../model/convention.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import type { Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import { type Observations, readObservations } from '../../store/observations.ts';
import { asksOn, type Connection, type Setup, withConnection } from '../setup.ts';
import { chainsOf, isOf, type Visit, type Visits, visitAll } from '../visit.ts';
import { type Manifest, roleManifests } from './manifests.ts';
import { type Access, type RoleServer, readNeeds, resourceOf, serversOf, upstreamNeeds, writeNeeds } from './needs.ts';
import { placesOf, policyManifests } from './policy.ts';
import { dependsOnCopies, reachOf } from './reach.ts';

export interface GrantRequest {
  /** By default, each that the config needs a role on. */
  readonly server?: RoleServer | undefined;
  readonly user: string;
  readonly access: Access;
  readonly force?: boolean | undefined;
}

export interface Grants {
  readonly parts: readonly { readonly server: RoleServer; readonly manifests: readonly Manifest[] }[];
  /** Why the roles may lack a kind. */
  readonly unseen: readonly string[];
}

interface Seen extends Pick<Grants, 'unseen'> {
  readonly visits: Visits;
  readonly upstream: readonly Resource[];
  readonly remembered: Observations['kinds'];
}

const NOTHING: Seen = {
  visits: { hub: { name: 'hub', gaps: [] }, members: [], copies: [], dependentsOf: () => [] },
  upstream: [],
  remembered: {},
  unseen: [],
};

/** The kinds that earlier runs saw, if any convention's roles rest on them. */
export async function rememberedKinds({ conventions, store }: Setup): Promise<Observations['kinds']> {
  return conventions.some(dependsOnCopies) ? (await readObservations(store)).kinds : {};
}

/** Reads no more than the roles for these servers rest on, and connects only if they rest on something. */
async function look(setup: Setup, servers: readonly RoleServer[], access: Access): Promise<Seen> {
  const { conventions } = setup;
  const isOpenOn = (on: SourceKind['on']) =>
    servers.includes(on) &&
    conventions
      .flatMap(({ asks = [], signals = [] }) => [...asks, ...signals])
      .some((each) => each.on === on && !(each.kind && resourceOf(each.kind, [])));
  const writes = access !== 'read' && servers.some((server) => server !== 'upstream');
  const readsMarks = servers.includes('upstream') && asksOn('upstream', conventions).some(({ kind }) => !kind);
  if (!writes && !isOpenOn('hub') && !isOpenOn('upstream')) return NOTHING;

  return withConnection(setup, async ({ clusters, upstream }: Connection) => {
    const withMembers = readsMarks || (writes && servers.includes('member'));
    const members = withMembers ? clusters.members : undefined;
    const visits = await visitAll({ clusters: { ...clusters, members }, conventions }, writes || readsMarks);
    if (!visits.hub.reached) throw new Error(visits.hub.gaps[0]?.message);
    const needsLists = readsMarks || conventions.some(dependsOnCopies);
    const firstGap = ({ reached, gaps }: Visit) =>
      gaps.find(({ status }) => needsLists || !reached || status !== 403)?.message ?? [];
    const unseen = [visits.hub, ...visits.members].flatMap(firstGap);
    const remembered = writes ? await rememberedKinds(setup).catch((error) => void unseen.push(messageOf(error))) : {};
    const served = upstream && isOpenOn('upstream') ? storedKinds(await upstream.discover()) : [];
    return { visits, upstream: served, remembered: remembered ?? {}, unseen };
  });
}

/** The kinds that are asked for on a server: those that the conventions name, and those that their copies do. */
function sourceKindsOn(on: SourceKind['on'], { conventions }: Setup, { copies }: Visits) {
  const named = asksOn(on, conventions).flatMap(({ kind, optional }) => (kind ? { kind, optional } : []));
  const marked = copies
    .flatMap(({ attributed }) => claimsOf(attributed).flatMap(chainsOf).flat())
    .flatMap((source) => (source.on === on ? { kind: source.kind, optional: false } : []));
  return uniqueBy([...named, ...marked], ({ kind }) => kindIdOf(kind));
}

/** The least roles for a config. It only reads. */
export async function grantsFor(setup: Setup, { server, user, access, force }: GrantRequest): Promise<Grants> {
  if (server === 'upstream' && !serversOf(setup).includes(server)) {
    throw new UsageError(`No convention in ${setup.origin} asks an upstream, so it needs no role there.`);
  }
  const servers = server ? [server] : serversOf(setup);
  const { visits, upstream, remembered, ...seen } = await look(setup, servers, access);
  const onHub = visits.hub.reached?.served ?? [];
  const unseen = new Set(seen.unseen);

  function sourcesOn(on: SourceKind['on'], served: readonly Resource[]) {
    return sourceKindsOn(on, setup, visits).flatMap(({ kind, optional }) => {
      const resource = resourceOf(kind, served);
      const name = `${kind.kind} of ${kind.group || 'the core group'}`;
      if (!resource && !optional) unseen.add(`${on}: the kind ${name} is asked for, and is not served.`);
      return resource ?? [];
    });
  }

  function manifestsFor(server: RoleServer): Manifest[] {
    if (server === 'upstream') {
      // Upstream's root may not show a kind that it serves under a path, and a copy has the same plural as its source.
      const served = [...upstream, ...onHub];
      return roleManifests(server, 'read', user, upstreamNeeds(setup, sourcesOn(server, served), served));
    }
    if (server === 'hub') sourcesOn(server, onHub);
    const reading = roleManifests(server, 'read', user, readNeeds(server, setup, onHub));
    if (access === 'read') return reading;
    // A member that is away, or joins later, gets what the hub propagates.
    const clusters = server === 'hub' ? [visits.hub] : [visits.hub, ...visits.members];
    const served = clusters.flatMap(({ reached }) => reached?.swept ?? []);
    const reach = reachOf(setup.conventions, server, { visits, served, remembered });
    for (const convention of setup.conventions.filter(dependsOnCopies)) {
      const isOpen = convention.writes?.some(({ kind, on = server }) => !kind && on === server);
      if (isOpen && !remembered[convention.name] && !visits.copies.some((copy) => isOf(copy, convention))) {
        unseen.add(`the convention ${convention.name} matches nothing, so its kinds are not known.`);
      }
    }
    const writing = roleManifests(server, access, user, writeNeeds(server, setup, { access, force }, reach));
    // The policy comes first, so that the right to write never exists without it.
    return [...policyManifests(user, placesOf(reach, server, setup.propagation)), ...reading, ...writing];
  }

  const parts = servers.map((server) => ({ server, manifests: manifestsFor(server) }));
  return { parts, unseen: [...unseen] };
}
