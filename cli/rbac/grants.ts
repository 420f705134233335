import { type Config, type Connected, GATEWAY, isKind, NETWORK, type Resource } from '../../core/index.ts';
import { whileConnected } from '../source.ts';
import { type Access, readNeeds, type Server, upstreamNeeds, writeNeeds } from './needs.ts';
import { policyManifests } from './policy.ts';
import { type Manifest, roleManifests } from './roles.ts';
import { ownerKindsOf, type Tour, tour } from './tour.ts';

export interface Wish {
  readonly servers: readonly Server[];
  readonly user: string;
  readonly access: Access;
  readonly force?: boolean | undefined;
}

export interface Grants {
  readonly parts: readonly { readonly server: Server; readonly manifests: readonly Manifest[] }[];
  /** Why the roles may lack a kind. */
  readonly unseen: readonly string[];
}

/** The kinds that each server's role names. */
type Kinds = Record<Server, readonly Resource[]> & Pick<Grants, 'unseen'>;

/** Upstream's root may not show a kind that its projects serve, and a mirror has the same plural as its owner. */
async function ownersOn({ upstream, conventions }: Connected, seen: Tour) {
  const served = [...((await upstream?.discover())?.resources ?? []), ...(seen.hub.reached?.scan.served ?? [])];
  const marked = ownerKindsOf(seen, conventions);
  const owners = [GATEWAY, NETWORK, ...marked].flatMap((kind) => served.find((each) => isKind(each, kind)) ?? []);
  const unserved = marked.filter((kind) => !owners.some((each) => isKind(each, kind)));
  const describe = ({ kind, group }: (typeof marked)[number]) => `${kind} of ${group || 'the core group'}`;
  return {
    owners,
    unseen: unserved.map((kind) => `upstream: marks name the kind ${describe(kind)}, which is not served.`),
  };
}

async function kindsOn(connected: Connected, withOwners: boolean, withMembers: boolean): Promise<Kinds> {
  const { clusters, conventions } = connected;
  const seen = await tour(withMembers ? clusters : { ...clusters, members: undefined }, conventions, withOwners);
  const { hub, members } = seen;
  if (!hub.reached) throw new Error(hub.gaps[0]?.message);
  const { owners = [], unseen = [] } = withOwners ? await ownersOn(connected, seen) : {};
  return {
    hub: hub.reached.scan.kinds,
    // A member that is away, or joins later, gets what the hub propagates.
    member: [hub, ...members].flatMap(({ reached }) => reached?.scan.kinds ?? []),
    upstream: owners,
    unseen: [...[hub, ...members].flatMap(({ gaps }) => gaps[0]?.message ?? []), ...unseen],
  };
}

/** The least roles for a wish. It connects only when a role has to name kinds, and then only reads. */
export async function grantsFor(config: Config, { servers, user, access, force }: Wish): Promise<Grants> {
  const withOwners = servers.includes('upstream') && config.depth === 'owner';
  const writesTo = (server: Server) => access !== 'read' && servers.includes(server);
  const kinds: Kinds =
    withOwners || writesTo('hub') || writesTo('member')
      ? await whileConnected(config, (connected) => kindsOn(connected, withOwners, withOwners || writesTo('member')))
      : { hub: [], member: [], upstream: [], unseen: [] };

  function manifestsFor(server: Server): Manifest[] {
    if (server === 'upstream') return roleManifests(server, 'read', user, upstreamNeeds(config, kinds.upstream));
    const reading = roleManifests(server, 'read', user, readNeeds(server, config));
    if (access === 'read') return reading;
    const writing = roleManifests(server, access, user, writeNeeds(server, config, { access, force }, kinds[server]));
    // The policy comes first, so that the right to write never exists without it.
    return [...policyManifests(user, config.rules), ...reading, ...writing];
  }

  return { parts: servers.map((server) => ({ server, manifests: manifestsFor(server) })), unseen: kinds.unseen };
}
