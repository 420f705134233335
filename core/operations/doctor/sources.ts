// Tries the reads by which a sweep would prove something stranded.

import { storedKinds } from '../../engine/observe/cluster.ts';
import { doubtAbout } from '../../engine/prove/find.ts';
import { followAll } from '../../engine/prove/prove.ts';
import type { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { type Claim, claimsOf } from '../../engine/units/attribution.ts';
import { KubeError } from '../../kube/types.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, Convention, SourceRef, Verdict } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { matcher } from '../../model/globs.ts';
import { isKind, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { kindIdOf } from '../../model/object.ts';
import { count, listed } from '../../model/words.ts';
import { watchNeeds } from '../roles/needs.ts';
import { asksOn, type Connection } from '../setup.ts';
import { chainsOf, type Visits } from '../visit.ts';
import { type Check, type Checking, type Fix, failed, note, ok } from './check.ts';
import { checkNeeds, whoAmI } from './permissions.ts';
import { checkWitnesses } from './witness.ts';

type Server = SourceRef['on'];

interface Asking extends Checking, Pick<Connection, 'upstream'> {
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

class SourceChecks {
  readonly checks: Check[] = [];
  readonly #asking: Asking;
  readonly #users: Partial<Record<Server, string | undefined>> = {};
  /** By convention, for those that list them. A read in a tenant that is gone can cost its server a cache. */
  readonly #tenants = new Map<string, ReadonlySet<string>>();

  constructor(asking: Asking) {
    this.#asking = asking;
  }

  /** Whether the server answers, and has the tenants that it should. */
  async reach(on: Server): Promise<boolean> {
    const { visits, upstream, conventions } = this.#asking;
    if (on === 'hub') {
      this.#users.hub = visits.hub.reached && (await whoAmI(visits.hub.reached.client));
      return visits.hub.reached !== undefined;
    }
    if (!upstream) return false;
    let served: Resource[];
    try {
      served = storedKinds(await upstream.discover());
    } catch (error) {
      return this.#fail(on, messageOf(error), false);
    }
    const user = await whoAmI(upstream);
    this.#users.upstream = user;
    this.checks.push(ok(on, `Connected${user ? ` as ${user}` : ''}.`));
    for (const convention of conventions) if (!(await this.#listTenants(convention, served))) return false;
    if (this.#tenants.size === 0 && asksOn(on, conventions).some(({ underPath }) => !underPath)) {
      await upstream
        .revision(NAMESPACES)
        .catch((error: unknown) =>
          this.#fail(on, messageOf(error), error instanceof KubeError && error.status === 403),
        );
    }
    const watches = watchNeeds(on, this.#asking, served);
    this.checks.push(...(await checkNeeds(on, upstream, watches, this.#roleOn(on)).catch(() => [])));
    return true;
  }

  isLive({ convention, tenant }: Pick<Claim, 'convention' | 'tenant'>): boolean {
    return this.#tenants.get(convention)?.has(tenant) ?? true;
  }

  /** Reads each kind of source once. A server may authorize by path, so a review would not tell. */
  async tryReads(on: Server, claims: readonly Claim[]): Promise<void> {
    const { conventions, reader, policy } = this.#asking;
    const isListedAlready = ({ source }: Probe) =>
      conventions.some(({ tenants }) => tenants && isKind(tenants.kind, source.kind));
    const inTenants = conventions.flatMap(({ name, advice }) => {
      const tenant = this.#tenants.get(name)?.values().find(matcher(policy.projects.include));
      return (tenant !== undefined && advice?.chainsIn(tenant)) || [];
    });
    const probes = [
      ...claims.flatMap((claim) => chainsOf(claim).flatMap((chain) => probesOf(chain))),
      ...inTenants.flatMap((chain) => probesOf(chain)),
      ...asksOn(on, conventions).flatMap(({ kind, underPath, optional }) =>
        kind && !underPath && !optional ? probesOf([{ on, kind, namespace: 'default' }]) : [],
      ),
    ].filter((probe) => probe.source.on === on && !isListedAlready(probe));

    const byKind = [...Map.groupBy(probes, ({ source }) => kindIdOf(source.kind)).values()];
    const verdicts = await Promise.all(byKind.map((same) => tryProbes(same, reader)));
    const fix = { fix: `Until the ${on} answers this, what rests on it is judged "unknown" and stays.` };
    const read: string[] = [];
    for (const [index, same] of byKind.entries()) {
      const verdict = verdicts[index];
      if (verdict?.verdict === 'unknown') {
        const check = failed(on, verdict.notes.join(' '), verdict.forbidden ? this.#roleOn(on) : fix);
        this.checks.push(check);
      } else if (verdict) read.push(same[0]?.source.kind.kind ?? '');
    }
    if (read.length > 0) this.checks.push(ok(on, `Can read ${on === 'hub' ? 'as sources ' : ''}${listed(read)}.`));
  }

  async #listTenants({ name, tenants, advice }: Convention, served: readonly Resource[]): Promise<boolean> {
    if (tenants?.on !== 'upstream') return true;
    const { reader } = this.#asking;
    const { on, kind } = tenants;
    const resource = served.find((each) => isKind(each, kind));
    if (!resource) return this.#fail(on, `it serves no ${kind.kind}s.`, false, advice?.unservedTenants);
    const list = await reader.list(tenants, resource);
    const doubt = doubtAbout(list, tenants);
    if (doubt?.state === 'unknown') return this.#fail(on, doubt.why, doubt.status === 403);
    const { verdict, notes, forbidden = false } = await followAll([[{ ...tenants, name: NOBODY }]], reader);
    if (verdict === 'unknown') return this.#fail(on, notes.join(' '), forbidden);
    const names = new Set(list.found?.map((found) => found.name));
    this.#tenants.set(name, names);
    this.checks.push(ok(on, `Lists ${count(names.size, kind.kind)}.`));
    return true;
  }

  /** Whether `projects.include` leaves out all that is there. */
  excludesAll(claims: readonly Claim[]): boolean {
    const tenants = [...[...this.#tenants.values()].flatMap((names) => [...names]), ...claims.map((c) => c.tenant)];
    return tenants.length > 0 && !unique(tenants).some(matcher(this.#asking.policy.projects.include));
  }

  #roleOn(on: Server): Fix {
    return this.#asking.roleFor(on, 'read', this.#users[on]);
  }

  #fail(on: Server, error: string, isForbidden: boolean, advice?: string): false {
    const fix = advice ?? `Check the server and the credentials that "${on}" names in ${this.#asking.origin}.`;
    this.checks.push(failed(on, error, isForbidden ? this.#roleOn(on) : { fix }));
    return false;
  }
}

/** The servers that hold sources, and the witnesses. A server that no convention asks is left alone. */
export async function checkSources(asking: Asking): Promise<Check[]> {
  const { conventions, visits, reader, policy, origin } = asking;
  const sources = new SourceChecks(asking);
  const down: Server[] = [];
  const asked = (['hub', 'upstream'] as const).filter((on) => asksOn(on, conventions).length > 0);
  for (const on of asked) if (!(await sources.reach(on))) down.push(on);

  const answered = conventions.filter((each) => down.every((on) => asksOn(on, [each]).length === 0));
  const claims = visits.copies
    .flatMap(({ attributed }) => claimsOf(attributed))
    .filter((claim) => answered.some(({ name }) => name === claim.convention));
  if (sources.excludesAll(claims)) {
    const topic = asked.at(-1) ?? 'config';
    return [
      ...sources.checks,
      failed(topic, 'no project matches projects.include.', { fix: `Correct it in ${origin}.` }),
    ];
  }
  const isIncluded = matcher(policy.projects.include);
  const isAsked = (claim: Claim) => isIncluded(claim.tenant) && sources.isLive(claim);
  for (const on of asked.filter((each) => !down.includes(each))) await sources.tryReads(on, claims.filter(isAsked));
  const witnesses = await Promise.all(answered.map((each) => checkWitnesses(each, visits, isAsked, reader)));
  const unused = asking.upstream && !asked.includes('upstream');
  return [
    ...sources.checks,
    ...(unused ? [note('upstream', 'No convention asks it, so it can be left out of the config.')] : []),
    ...witnesses.flat(),
  ];
}
