import * as z from 'zod';
import { ALL_MEMBERS, type Gap } from '../../engine/coverage.ts';
import { silencer } from '../../engine/report/problems.ts';
import { KubeError, type Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { HUB } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import type { Observations } from '../../store/observations.ts';
import { LIST_EVERYTHING, readNeeds, writeNeeds } from '../roles/needs.ts';
import { OR, POLICIES, POLICY_BINDINGS, placesOf, policyNameFor } from '../roles/policy.ts';
import { type Cluster, type Reach, reachOf } from '../roles/reach.ts';
import type { Visit, Visits } from '../visit.ts';
import { type Check, type Checking, type Fix, failed, note, ok } from './check.ts';
import { checkNeeds, whoAmI } from './permissions.ts';

type Reached = NonNullable<Visit['reached']>;

const policySpec = z.object({ validations: z.array(z.object({ expression: z.string() })) });

const isForbidden = ({ status }: Gap) => status === 403;

/** The places that the user's admission policy allows, or undefined if none is bound. */
async function installedPlaces(writer: Writer, user: string): Promise<string[] | undefined> {
  const name = policyNameFor(user);
  const [bound, specs] = await Promise.all([
    writer.list(POLICY_BINDINGS, {}, ({ metadata }) => metadata.name),
    writer.list(POLICIES, { whole: true }, ({ metadata, spec }) => (metadata.name === name ? spec : undefined)),
  ]);
  return bound.includes(name) ? policySpec.safeParse(specs[0]).data?.validations[0]?.expression.split(OR) : undefined;
}

/** The checks of the hub, or of one member. */
class Examination {
  readonly #visit: Visit;
  readonly #checking: Checking;
  readonly #user: string | undefined;
  readonly #server: Cluster;
  readonly #reach: Reach;

  constructor(visit: Visit, checking: Checking, user: string | undefined, reach: Reach) {
    this.#reach = reach;
    this.#visit = visit;
    this.#checking = checking;
    this.#user = user;
    this.#server = visit.name === HUB ? 'hub' : 'member';
  }

  async checks(): Promise<Check[]> {
    const { name, reached } = this.#visit;
    if (!reached) return this.#gaps();
    const connected = ok(name, `Connected${this.#user ? ` as ${this.#user}` : ''}.`);
    const reading = await this.#reading(reached);
    const mayRead = reading.every(({ status }) => status !== 'failed');
    return [
      connected,
      ...reading,
      ...(mayRead || this.#checking.access !== 'read' ? await this.#writing(reached) : []),
    ];
  }

  #gaps(): Check[] {
    const { name, gaps, reached } = this.#visit;
    const isSilenced = silencer(this.#checking.policy.silence, Date.now());
    // Sorted, so that members with the same trouble say the same.
    const forbidden = gaps
      .filter(isForbidden)
      .sort((a, b) => Number(b.forbidden) - Number(a.forbidden) || (a.message < b.message ? -1 : 1));
    const others = forbidden.length > 1 ? ` So it is with ${count(forbidden.length - 1, 'other kind')}.` : '';
    return [...forbidden.slice(0, 1), ...gaps.filter((gap) => !forbidden.includes(gap))].map((gap) => {
      const check = failed(name, gap.message.replace(`${HUB}: `, ''), this.#fixOf(gap, reached !== undefined));
      const message = check.message + (forbidden.includes(gap) ? others : '');
      return isSilenced(gap) ? note(name, `${message} It is silenced.`) : { ...check, message };
    });
  }

  #fixOf(gap: Gap, wasReached: boolean): Fix {
    const { cluster, group } = gap;
    const { members, origin, roleFor } = this.#checking;
    const isProxied = cluster !== HUB && members === 'proxied';
    // Anyone may discover, so a refusal of that is the proxy's.
    if (isForbidden(gap)) return roleFor(isProxied && !wasReached ? 'hub' : this.#server, 'read', this.#user);
    if (group !== undefined) {
      return { fix: 'Mend or remove its APIService or conversion webhook. Until then, no namespace is deleted.' };
    }
    if (cluster === ALL_MEMBERS)
      return { fix: '"members.via" needs a Karmada hub. For another, use "members.clusters".' };
    if (isProxied)
      return { fix: `See "kubectl describe cluster ${cluster}" on the hub. If it is known, add a "silence".` };
    const key = cluster === HUB ? 'hub' : `members.clusters.${cluster}`;
    return { fix: `Check the server and the credentials that "${key}" names in ${origin}.` };
  }

  async #reading({ client: writer, served, swept }: Reached): Promise<Check[]> {
    const { name } = this.#visit;
    const gaps = this.#gaps();
    if (this.#visit.gaps.some(isForbidden)) return gaps;
    const fix = this.#checking.roleFor(this.#server, 'read', this.#user);
    const needs = readNeeds(this.#server, this.#checking, served).filter((need) => need !== LIST_EVERYTHING);
    try {
      const refusals = await checkNeeds(name, writer, needs, fix);
      const isWhole = gaps.length === 0 && refusals.every(({ status }) => status !== 'failed');
      return [...(isWhole ? [ok(name, `Can read all ${count(swept.length, 'kind')}.`)] : gaps), ...refusals];
    } catch (error) {
      return [...gaps, note(name, `Some permissions could not be checked: ${messageOf(error)}`)];
    }
  }

  /** Unless it was asked for, not being able to apply is only noted. */
  async #writing({ client: writer }: Reached): Promise<Check[]> {
    const { name } = this.#visit;
    const { roleFor, force, propagation, access: wanted } = this.#checking;
    const access = wanted === 'read' ? 'apply' : wanted;
    const fix = roleFor(this.#server, access, this.#user);
    const needs = writeNeeds(this.#server, this.#checking, { access, force }, this.#reach);
    const refusals = await checkNeeds(name, writer, needs, fix, `cannot ${access}: it `).catch((error: unknown) => {
      const isProxy = error instanceof KubeError && error.denial?.by === 'proxy';
      if (!isProxy) return [failed(name, `could not ask whether it may ${access}: ${messageOf(error)}`, fix)];
      const message = `cannot ${access}: its role on the hub lets it only read members. Their own roles are checked after that.`;
      return [failed(name, message, roleFor('hub', access, this.#user))];
    });
    const failures = refusals.filter(({ status }) => status === 'failed');
    if (failures.length > 0) {
      return wanted === 'read'
        ? [note(name, 'Can plan, but not apply. "--access apply" says what it lacks.')]
        : failures;
    }
    const allowed = this.#user && (await installedPlaces(writer, this.#user).catch(() => undefined));
    if (!allowed)
      return [note(name, `Can ${access}, but no admission policy of ours confines its writes.`), ...refusals];
    const isCurrent = placesOf(this.#reach, this.#server, propagation).every((place) => allowed.includes(place));
    return [
      ok(name, `Can ${access}, confined by its admission policy.`),
      ...(isCurrent
        ? []
        : [note(name, 'That policy is out of date, and may refuse some of what the conventions find.', fix)]),
      ...refusals,
    ];
  }
}

/** A hundred members that pass the same check take one line. */
function merged(checks: readonly Check[]): Check[] {
  const alike = Map.groupBy(checks, ({ topic: _, ...rest }) => JSON.stringify(rest)).values();
  return [...alike].flatMap((same) =>
    same.slice(0, 1).map((check) => ({ ...check, topic: same.map(({ topic }) => topic).join(', ') })),
  );
}

export async function checkClusters(
  visits: Visits,
  remembered: Observations['kinds'],
  checking: Checking,
): Promise<Check[]> {
  const { hub, members } = visits;
  const isProxied = checking.members === 'proxied';
  const reachOn = (cluster: Cluster, all: readonly Visit[]) => {
    const served = all.flatMap(({ reached }) => reached?.swept ?? []);
    return reachOf(checking.conventions, cluster, { visits, served, remembered });
  };
  const [onHub, onMembers] = [reachOn('hub', [hub]), reachOn('member', members)];
  const hubUser = hub.reached && (await whoAmI(hub.reached.client));
  const examine = async (visit: Visit) => {
    const user = visit === hub || isProxied ? hubUser : visit.reached && (await whoAmI(visit.reached.client));
    return new Examination(visit, checking, user, visit === hub ? onHub : onMembers).checks();
  };
  // Members behind a hub that is down would only repeat its failure.
  const asked = isProxied && !hub.reached ? [] : members;
  const [own = [], ...others] = await Promise.all([hub, ...asked].map(examine));
  const isEmpty = isProxied && hub.reached && members.length === 0;
  return [...own, ...(isEmpty ? [note(ALL_MEMBERS, 'The hub lists no members.')] : merged(others.flat()))];
}
