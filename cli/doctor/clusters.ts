import { ALL_MEMBERS, type Config, type Gap, HUB, messageOf, silencer, type Writer } from '../../core/index.ts';
import { LIST_EVERYTHING, readNeeds, WATCH_NETWORKS, writeNeeds } from '../rbac/needs.ts';
import type { AccessOptions } from '../rbac/options.ts';
import { POLICY_BINDINGS, policyNameFor } from '../rbac/policy.ts';
import type { Tour, Visit } from '../rbac/tour.ts';
import { count } from '../terminal/text.ts';
import { type Check, type Fix, failed, isForbidden, note, ok, type Prescribe } from './check.ts';
import { lacking, whoAmI } from './permissions.ts';

export interface Brief extends AccessOptions {
  readonly config: Config;
  readonly prescribe: Prescribe;
}

/** The checks of the hub, or of one member. */
class Examination {
  readonly #visit: Visit;
  readonly #brief: Brief;
  readonly #user: string | undefined;
  readonly #server: 'hub' | 'member';

  constructor(visit: Visit, brief: Brief, user: string | undefined) {
    this.#visit = visit;
    this.#brief = brief;
    this.#user = user;
    this.#server = visit.name === HUB ? 'hub' : 'member';
  }

  async checks(): Promise<Check[]> {
    const { name, reached } = this.#visit;
    if (!reached) return this.#gaps();
    const connected = ok(name, `Connected${this.#user ? ` as ${this.#user}` : ''}.`);
    const reading = await this.#reading(reached.writer);
    const mayRead = reading.every(({ status }) => status !== 'failed');
    return [connected, ...reading, ...(mayRead || this.#brief.access !== 'read' ? await this.#writing(reached) : [])];
  }

  #gaps(): Check[] {
    const { name, gaps, reached } = this.#visit;
    const isSilenced = silencer(this.#brief.config.silence, Date.now());
    // Sorted, so that members with the same trouble say the same.
    const forbidden = gaps
      .filter(({ message }) => isForbidden(message))
      .sort((a, b) => (a.message < b.message ? -1 : 1));
    const others = forbidden.length > 1 ? ` So it is with ${count(forbidden.length - 1, 'other kind')}.` : '';
    return [...forbidden.slice(0, 1), ...gaps.filter((gap) => !forbidden.includes(gap))].map((gap) => {
      const check = failed(name, gap.message.replace(`${HUB}: `, ''), this.#fixOf(gap, reached !== undefined));
      const message = check.message + (forbidden.includes(gap) ? others : '');
      return isSilenced(gap) ? note(name, `${message} It is silenced.`) : { ...check, message };
    });
  }

  #fixOf({ cluster, group, message }: Gap, wasReached: boolean): Fix {
    const { config, prescribe } = this.#brief;
    const isProxied = cluster !== HUB && config.members?.via !== undefined;
    // Anyone may discover, so a refusal of that is the proxy's.
    if (isForbidden(message)) return prescribe(isProxied && !wasReached ? 'hub' : this.#server, 'read', this.#user);
    if (group !== undefined) {
      return { fix: 'Mend or remove its APIService or conversion webhook. Until then, no namespace is deleted.' };
    }
    if (cluster === ALL_MEMBERS)
      return { fix: '"members.via" needs a Karmada hub. For another, use "members.clusters".' };
    if (isProxied)
      return { fix: `See "kubectl describe cluster ${cluster}" on the hub. If it is known, add a "silence".` };
    const key = cluster === HUB ? 'hub' : `members.clusters.${cluster}`;
    return { fix: `Check the server and the credentials that "${key}" names in ${config.origin}.` };
  }

  async #reading(writer: Writer): Promise<Check[]> {
    const { name, reached } = this.#visit;
    const gaps = this.#gaps();
    if (gaps.some(({ message }) => isForbidden(message))) return gaps;
    const fix = this.#brief.prescribe(this.#server, 'read', this.#user);
    const needs = readNeeds(this.#server, this.#brief.config).filter((need) => need !== LIST_EVERYTHING);
    try {
      const [refused, unwatched] = await Promise.all(
        [false, true].map((isWatch) =>
          lacking(
            writer,
            needs.filter((need) => (need === WATCH_NETWORKS) === isWatch),
          ),
        ),
      );
      const kinds = count(reached?.scan.kinds.length ?? 0, 'kind');
      return [
        ...(gaps.length > 0 || refused ? gaps : [ok(name, `Can read all ${kinds}.`)]),
        ...(refused ? [failed(name, `may not ${refused}.`, fix)] : []),
        ...(unwatched ? [note(name, `May not ${unwatched}, which only "watch" needs.`, fix)] : []),
      ];
    } catch (error) {
      return [...gaps, note(name, `Some permissions could not be checked: ${messageOf(error)}`)];
    }
  }

  /** Unless it was asked for, not being able to apply is only noted. */
  async #writing({ writer, scan }: NonNullable<Visit['reached']>): Promise<Check[]> {
    const { name } = this.#visit;
    const { config, prescribe, force, access: wanted } = this.#brief;
    const access = wanted === 'read' ? 'apply' : wanted;
    const refusal = await lacking(writer, writeNeeds(this.#server, config, { access, force }, scan.kinds)).then(
      (refused) => refused && `it may not ${refused}.`,
      (error) => (isForbidden(messageOf(error)) ? "the hub's proxy lets it only read." : messageOf(error)),
    );
    const fix = prescribe(this.#server, access, this.#user);
    if (refusal && wanted === 'read')
      return [note(name, 'Can plan, but not apply. "--access apply" says what it lacks.')];
    if (refusal) return [failed(name, `cannot ${access}: ${refusal}`, fix)];
    const policies = await writer.list(POLICY_BINDINGS, {}, ({ metadata }) => metadata.name).catch(() => undefined);
    const isConfined = this.#user !== undefined && policies?.includes(policyNameFor(this.#user));
    return isConfined
      ? [ok(name, `Can ${access}, confined by its admission policy.`)]
      : [note(name, `Can ${access}, but no admission policy of ours confines its writes.`)];
  }
}

/** A hundred members that pass the same check take one line. */
function merged(checks: readonly Check[]): Check[] {
  const alike = Map.groupBy(checks, ({ topic: _, ...rest }) => JSON.stringify(rest)).values();
  return [...alike].flatMap((same) =>
    same.slice(0, 1).map((check) => ({ ...check, topic: same.map(({ topic }) => topic).join(', ') })),
  );
}

export async function checkClusters({ hub, members }: Tour, brief: Brief): Promise<{ hub: Check[]; members: Check[] }> {
  const isProxied = brief.config.members?.via !== undefined;
  const hubUser = hub.reached && (await whoAmI(hub.reached.writer));
  const examine = async (visit: Visit) => {
    const user = visit === hub || isProxied ? hubUser : visit.reached && (await whoAmI(visit.reached.writer));
    return new Examination(visit, brief, user).checks();
  };
  // Members behind a hub that is down would only repeat its failure.
  const asked = isProxied && !hub.reached ? [] : members;
  const [own = [], ...others] = await Promise.all([hub, ...asked].map(examine));
  const isEmpty = isProxied && hub.reached && members.length === 0;
  return { hub: own, members: isEmpty ? [note(ALL_MEMBERS, 'The hub lists no members.')] : merged(others.flat()) };
}
