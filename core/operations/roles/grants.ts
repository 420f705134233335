import { settled } from '../../engine/doubts/lists.ts';
import { storedKinds } from '../../engine/observe/cluster.ts';
import { provenancesOf } from '../../engine/units/attribution.ts';
import { uniqueBy } from '../../model/collections.ts';
import type { SourceKind } from '../../model/convention.ts';
import { messageOf, UsageError } from '../../model/errors.ts';
import type { Resource } from '../../model/kubernetes.ts';
import { HUB, kindIdOf } from '../../model/object.ts';
import { listed } from '../../model/words.ts';
import { type Observations, readObservations } from '../../store/observations.ts';
import { asksOn, fittedTo, type Setup, withConnection } from '../setup.ts';
import { chainsOf, isOf, type Visit, type Visits, visitAll } from '../visit.ts';
import { type RoleManifest, roleManifests } from './manifests.ts';
import {
  type RoleAccess,
  type RoleServer,
  readNeeds,
  resourceOf,
  serversOf,
  upstreamNeeds,
  writeNeeds,
} from './needs.ts';
import { placesOf, policyManifests, servesPolicies } from './policy.ts';
import { dependsOnCopies, reachOf } from './reach.ts';

interface GrantRequest {
  /** By default, each that the config needs a role on. */
  readonly server?: RoleServer | undefined;
  readonly user: string;
  readonly access: RoleAccess;
  readonly force?: boolean | undefined;
  /** Grants writes even on a cluster that serves no admission policies, where nothing confines them. */
  readonly unconfined?: boolean | undefined;
}

export interface Grants {
  readonly parts: readonly { readonly server: RoleServer; readonly manifests: readonly RoleManifest[] }[];
  /** Why the roles may lack a kind. */
  readonly unseen: readonly string[];
}

/** What was read of the servers and the store. */
interface Surveyed extends Pick<Grants, 'unseen'> {
  /** The setup, fitted to what the servers showed. */
  readonly setup: Setup;
  readonly visits: Visits;
  readonly upstream: readonly Resource[];
  readonly remembered: Observations['kinds'];
}

const NO_VISITS: Visits = { hub: { name: HUB, gaps: [] }, members: [], copies: [], dependentsOf: () => [] };

/** The kinds that earlier runs saw, if any convention's roles rest on them. */
export async function rememberedKinds({ conventions, store }: Setup): Promise<Observations['kinds']> {
  return conventions.some(dependsOnCopies) ? (await readObservations(store)).kinds : {};
}

/** For roles that rest on nothing else. A hub that cannot be asked yet is taken to have Karmada. */
async function fittedToHub(setup: Setup): Promise<Setup> {
  const discovery = await withConnection(setup, ({ clusters }) => clusters.hub.discover()).catch(() => undefined);
  return fittedTo(discovery, setup);
}

/** Reads no more than the roles for these servers rest on, and connects only if they rest on something. */
async function look(given: Setup, servers: readonly RoleServer[], access: RoleAccess): Promise<Surveyed> {
  const needsDiscovery = (on: SourceKind['on']) =>
    servers.includes(on) &&
    given.conventions
      .flatMap(({ asks = [], signals = [] }) => [...asks, ...signals])
      .some((each) => each.on === on && !(each.kind && resourceOf(each.kind, [])));
  const writes = access !== 'read' && servers.some((server) => server !== 'upstream');
  const readsMarks = servers.includes('upstream') && asksOn('upstream', given.conventions).some(({ kind }) => !kind);
  if (!writes && !needsDiscovery('hub') && !needsDiscovery('upstream')) {
    const setup = given.propagation && servers.includes('hub') ? await fittedToHub(given) : given;
    return { setup, visits: NO_VISITS, upstream: [], remembered: {}, unseen: [] };
  }

  return withConnection(given, async (connection) => {
    const { clusters, upstream } = connection;
    const unseen: string[] = [];
    const withoutIt = (error: unknown) => void unseen.push(messageOf(error));
    const needsObjects = writes || readsMarks;
    const { conventions } = (needsObjects && (await settled(connection).catch(withoutIt))) || connection;
    const members = readsMarks || (writes && servers.includes('member')) ? clusters.members : undefined;
    const visits = await visitAll({ clusters: { ...clusters, members }, conventions }, needsObjects);
    if (!visits.hub.reached) throw new Error(visits.hub.gaps[0]?.message);

    // A kind that we may not list is still known from discovery, which is enough unless the roles rest on the copies.
    const needsLists = readsMarks || conventions.some(dependsOnCopies);
    const firstGap = ({ reached, gaps }: Visit) =>
      gaps.find(({ status }) => needsLists || !reached || status !== 403)?.message ?? [];
    unseen.push(...[visits.hub, ...visits.members].flatMap(firstGap));
    const remembered = (writes && (await rememberedKinds(given).catch(withoutIt))) || {};
    const served = upstream && needsDiscovery('upstream') ? storedKinds(await upstream.discover()) : [];
    const setup = fittedTo(visits.hub.reached.discovery, { ...given, conventions });
    return { setup, visits, upstream: served, remembered, unseen };
  });
}

/** Whether the admission policy is to be printed. Refuses if a cluster would get writes that nothing confines. */
function canConfine(visits: readonly Visit[], { access, unconfined }: GrantRequest): boolean {
  const lacking = visits.filter(({ reached }) => reached && !servesPolicies(reached.served)).map(({ name }) => name);
  if (lacking.length === 0 || unconfined) return lacking.length === 0 || lacking.length < visits.length;
  throw new UsageError(
    `${listed(lacking)}: admission policies are not served (they need Kubernetes 1.30), so nothing would keep the roles of --access ${access} to what the conventions match. They could write to every object of their kinds. Add --unconfined to print them all the same.`,
  );
}

/** The kinds that are asked for on a server: those that the conventions name, and those that their copies do. */
function sourceKindsOn(on: SourceKind['on'], { conventions }: Setup, { copies }: Visits) {
  const named = asksOn(on, conventions).flatMap(({ kind, optional }) => (kind ? { kind, optional } : []));
  const marked = copies
    .flatMap(({ attributed }) => provenancesOf(attributed).flatMap(chainsOf).flat())
    .flatMap((source) => (source.on === on ? { kind: source.kind, optional: false } : []));
  return uniqueBy([...named, ...marked], ({ kind }) => kindIdOf(kind));
}

/** The least roles for a config. It only reads. */
export async function grantsFor(given: Setup, request: GrantRequest): Promise<Grants> {
  const { server: only, user, access, force } = request;
  if (only === 'upstream' && !serversOf(given).includes(only)) {
    throw new UsageError(`No convention in ${given.origin} asks an upstream, so it needs no role there.`);
  }
  const { setup, visits, upstream, remembered, ...seen } = await look(given, only ? [only] : serversOf(given), access);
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

  function manifestsFor(server: RoleServer): RoleManifest[] {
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
    const isConfined = canConfine(server === 'hub' ? [visits.hub] : visits.members, request);
    const policy = isConfined ? policyManifests(user, placesOf(reach, server, setup.propagation)) : [];
    // The policy comes first, so that the right to write never exists without it.
    return [...policy, ...reading, ...writing];
  }

  const parts = (only ? [only] : serversOf(setup)).map((server) => ({ server, manifests: manifestsFor(server) }));
  return { parts, unseen: [...unseen] };
}
