// Tries the reads by which a sweep would prove something stranded.

import { storedKinds } from '../../engine/observe/cluster.ts';
import { doubtAbout } from '../../engine/prove/find.ts';
import { followAll } from '../../engine/prove/prove.ts';
import type { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { type Provenance, provenancesOf } from '../../engine/units/attribution.ts';
import { KubeError } from '../../kube/types.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, SourceHost, SourceRef, Verdict } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import { isKind, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import { count, listed } from '../../model/words.ts';
import { settingsNeeds, watchNeeds } from '../roles/needs.ts';
import { asksOn, type Connections } from '../setup.ts';
import { chainsOf, type Visits } from '../visit.ts';
import { type Check, type Checking, type Fix, failed, note, ok } from './check.ts';
import { checkNeeds, whoAmI } from './permissions.ts';
import { checkWitnesses } from './witness.ts';

interface Asking extends Checking, Pick<Connections, 'upstream'> {
  readonly visits: Visits;
  readonly reader: UpstreamReader;
}

/** Asked for so that a list lacks it and a GET must follow, which tries both verbs. */
const NOBODY = 'edge-sweeper-doctor';

/** How many chains are tried to reach one kind. */
const MOST_TRIES = 20;

/** A chain that ends in a source that is not there. */
interface Probe {
  readonly source: SourceRef;
  readonly before: Chain;
}

const probesOf = (chain: Chain): Probe[] => chain.map((source, index) => ({ source, before: chain.slice(0, index) }));

/** The verdict of the first probe that gets as far as its source. */
async function tryProbes(probes: readonly Probe[], reader: UpstreamReader): Promise<Verdict | undefined> {
  for (const { source, before } of uniqueBy(probes, (probe) => JSON.stringify(probe.before)).slice(0, MOST_TRIES)) {
    if ((await followAll([before], reader)).verdict !== 'live') continue;
    return followAll([[...before, { ...source, name: NOBODY, uid: undefined }]], reader);
  }
  return undefined;
}

/** A server that holds sources. */
interface Reached {
  readonly checks: readonly Check[];
  /** How to get the role to read it. Undefined if the server failed, so that no source can be asked for. */
  readonly role?: Fix | undefined;
  /** By convention, for those that list them. A read in a tenant that is gone can cost its server a cache. */
  readonly tenants?: ReadonlyMap<string, ReadonlySet<string>>;
}

/** The names of a convention's tenants, or why they cannot be listed. */
async function listTenants(tenants: SourceRef, resource: Resource, reader: UpstreamReader) {
  const list = await reader.list(tenants, resource);
  const doubt = doubtAbout(list, tenants);
  if (doubt?.state === 'unknown') return { why: doubt.why, forbidden: doubt.status === 403 };
  const { verdict, notes, forbidden } = await followAll([[{ ...tenants, name: NOBODY }]], reader);
  return verdict === 'unknown' ? { why: notes.join(' '), forbidden } : new Set(list.found?.map(({ name }) => name));
}

/** Whether the upstream answers, and has the tenants that it should. */
async function reachUpstream(asking: Asking): Promise<Reached> {
  const { upstream, conventions, reader, origin, roleFor } = asking;
  if (!upstream) return { checks: [] };
  const on = 'upstream';
  const checkServer = { fix: `Check the server and the credentials that "${on}" names in ${origin}.` };
  const served = await upstream.discover().then(storedKinds, messageOf);
  if (typeof served === 'string') return { checks: [failed(on, served, checkServer)] };
  const user = await whoAmI(upstream);
  const role = roleFor(on, 'read', user);
  const checks = [ok(on, `Connected${user ? ` as ${user}` : ''}.`)];
  const failing = (why: string, fix: Fix) => ({ checks: [...checks, failed(on, why, fix)] });

  const tenants = new Map<string, ReadonlySet<string>>();
  for (const { name, tenants: source, advice } of conventions) {
    if (source?.on !== on) continue;
    const resource = served.find((each) => isKind(each, source.kind));
    if (!resource)
      return failing(`it serves no ${source.kind.kind}s.`, { fix: advice?.unservedTenants ?? checkServer.fix });
    const names = await listTenants(source, resource, reader);
    if ('why' in names) return failing(names.why, names.forbidden ? role : checkServer);
    tenants.set(name, names);
    checks.push(ok(on, `Lists ${count(names.size, source.kind.kind)}.`));
  }
  if (tenants.size === 0 && asksOn(on, conventions).some(({ underPath }) => !underPath)) {
    await upstream.revision(NAMESPACES).catch((error: unknown) => {
      checks.push(
        failed(on, messageOf(error), error instanceof KubeError && error.status === 403 ? role : checkServer),
      );
    });
  }
  const optional = [...watchNeeds(on, asking, served), ...settingsNeeds(asking, served)];
  const refusals = await checkNeeds(on, upstream, optional, role).catch(() => []);
  return { checks: [...checks, ...refusals], role, tenants };
}

/** Reads each kind of source once. A server may authorize by path, so a review would not tell. */
async function tryReads(on: SourceHost, role: Fix, chains: readonly Chain[], { conventions, reader }: Asking) {
  const named = asksOn(on, conventions).flatMap(({ kind, underPath, optional }): Chain[] =>
    kind && !underPath && !optional ? [[{ on, kind, namespace: 'default' }]] : [],
  );
  const isListedAlready = ({ kind }: SourceRef) =>
    conventions.some(({ tenants }) => tenants && isKind(tenants.kind, kind));
  const probes = [...chains, ...named]
    .flatMap(probesOf)
    .filter(({ source }) => source.on === on && !isListedAlready(source));
  const tried = await Promise.all(
    Map.groupBy(probes, ({ source }) => kindIdOf(source.kind))
      .values()
      .map(async (same) => ({ kind: same[0]?.source.kind.kind ?? '', ...(await tryProbes(same, reader)) })),
  );
  const fix = { fix: `Until the ${on} answers this, what rests on it is judged "unknown" and stays.` };
  const read = tried.flatMap(({ kind, verdict }) => (verdict && verdict !== 'unknown' ? kind : []));
  return [
    ...tried.flatMap(({ verdict, notes = [], forbidden }) =>
      verdict === 'unknown' ? failed(on, notes.join(' '), forbidden ? role : fix) : [],
    ),
    ...(read.length > 0 ? [ok(on, `Can read ${on === 'hub' ? 'as sources ' : ''}${listed(read)}.`)] : []),
  ];
}

/** The servers that hold sources, and the witnesses. A server that no convention asks is left alone. */
export async function checkSources(asking: Asking): Promise<Check[]> {
  const { conventions, visits, hubUser, reader, policy, origin, roleFor } = asking;
  const asked = (['hub', 'upstream'] as const).filter((on) => asksOn(on, conventions).length > 0);
  const unused = asking.upstream
    ? [note('upstream', 'No convention asks it, so it can be left out of the config.')]
    : [];
  const { checks, role, tenants }: Reached = asked.includes('upstream')
    ? await reachUpstream(asking)
    : { checks: unused };
  const roles = { hub: visits.hub.reached && roleFor('hub', 'read', hubUser), upstream: role };

  const answered = conventions.filter(({ asks = [] }) => asks.every(({ on }) => roles[on]));
  const provenances = visits.copies
    .flatMap(({ attributed }) => provenancesOf(attributed))
    .filter((provenance) => answered.some(({ name }) => name === provenance.convention));
  const isIncluded = matcher(policy.projects.include);
  const names = [
    ...[...(tenants?.values() ?? [])].flatMap((each) => [...each]),
    ...provenances.map(({ tenant }) => tenant),
  ];
  if (names.length > 0 && !unique(names).some(isIncluded)) {
    const fix = `Correct it in ${origin}.`;
    return [...checks, failed(asked.at(-1) ?? 'config', 'no project matches projects.include.', { fix })];
  }

  const isAsked = ({ convention, tenant }: Provenance) =>
    isIncluded(tenant) && (tenants?.get(convention)?.has(tenant) ?? true);
  const inTenants = conventions.flatMap(({ name, advice }) => {
    const tenant = tenants?.get(name)?.values().find(isIncluded);
    return (tenant !== undefined && advice?.chainsIn(tenant)) || [];
  });
  const chains = [...provenances.filter(isAsked).flatMap(chainsOf), ...inTenants];
  const reads = asked.map((on) => (roles[on] ? tryReads(on, roles[on], chains, asking) : []));
  const witnesses = answered.map((each) => checkWitnesses(each, visits, isAsked, reader));
  return [...checks, ...(await Promise.all([...reads, ...witnesses])).flat()];
}
