// Whether the credentials may read and write on the hub and on each member.
import * as z from 'zod';
import { ALL_MEMBERS } from '../../engine/coverage.ts';
import { OTHER_MEMBERS } from '../../engine/members.ts';
import { KubeError, type Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { count } from '../../model/words.ts';
import type { Observations } from '../../store/observations.ts';
import { LIST_EVERYTHING, readNeeds, writeNeeds } from '../roles/needs.ts';
import { OR, POLICIES, POLICY_BINDINGS, placesOf, policyNameFor, servesPolicies } from '../roles/policy.ts';
import { type ClusterType, type Reach, reachOf } from '../roles/reach.ts';
import type { Visit, Visits } from '../visit.ts';
import { type Check, type Checking, failed, hasFailed, note, ok } from './check.ts';
import { checkGaps, isForbidden } from './gaps.ts';
import { checkNeeds, whoAmI } from './permissions.ts';

/** A cluster that answered, and whom it takes us for. */
interface Subject extends Visit {
  readonly reached: NonNullable<Visit['reached']>;
  readonly server: ClusterType;
  readonly reach: Reach;
  readonly user: string | undefined;
}

const policySpec = z.object({ validations: z.array(z.object({ expression: z.string() })) });

/** The places that the user's admission policy allows, or undefined if none is bound. */
async function installedPlaces(client: Writer, user: string): Promise<string[] | undefined> {
  const name = policyNameFor(user);
  const [bound, specs] = await Promise.all([
    client.list(POLICY_BINDINGS, {}, ({ metadata }) => metadata.name),
    client.list(POLICIES, { whole: true }, ({ metadata, spec }) => (metadata.name === name ? spec : undefined)),
  ]);
  return bound.includes(name) ? policySpec.safeParse(specs[0]).data?.validations[0]?.expression.split(OR) : undefined;
}

async function checkReading(subject: Subject, checking: Checking): Promise<Check[]> {
  const { name, reached, server, user } = subject;
  const gaps = checkGaps(subject, checking, user);
  if (subject.gaps.some(isForbidden)) return gaps;
  const needs = readNeeds(server, checking, reached.served).filter((need) => need !== LIST_EVERYTHING);
  try {
    const refusals = await checkNeeds(name, reached.client, needs, checking.roleFor(server, 'read', user));
    const readsAll = gaps.length === 0 && !hasFailed(refusals);
    return [...(readsAll ? [ok(name, `Can read all ${count(reached.swept.length, 'kind')}.`)] : gaps), ...refusals];
  } catch (error) {
    return [...gaps, note(name, `Some permissions could not be checked: ${messageOf(error)}`)];
  }
}

const writeAccessOf = ({ access }: Checking) => (access === 'read' ? 'apply' : access);

/** A check for the writes that the roles do not allow. */
function checkWriteRoles({ name, reached, server, reach, user }: Subject, checking: Checking): Promise<Check[]> {
  const { roleFor, force } = checking;
  const access = writeAccessOf(checking);
  const fix = roleFor(server, access, user);
  const needs = writeNeeds(server, checking, { access, force }, reach);
  return checkNeeds(name, reached.client, needs, fix, `cannot ${access}: it `).catch((error: unknown) => {
    const isByProxy = error instanceof KubeError && error.denial?.by === 'proxy';
    if (!isByProxy) return [failed(name, `could not ask whether it may ${access}: ${messageOf(error)}`, fix)];
    const message = `cannot ${access}: its role on the hub lets it only read members. Their own roles are checked after that.`;
    return [failed(name, message, roleFor('hub', access, user))];
  });
}

/** For credentials that may write: whether an admission policy keeps them to what the conventions match. */
async function checkConfinement({ name, reached, server, reach, user }: Subject, checking: Checking): Promise<Check[]> {
  const access = writeAccessOf(checking);
  try {
    const allowed = user && servesPolicies(reached.served) && (await installedPlaces(reached.client, user));
    if (!allowed) return [note(name, `Can ${access}, but no admission policy of ours confines its writes.`)];
    const confined = ok(name, `Can ${access}, confined by its admission policy.`);
    if (placesOf(reach, server, checking.propagation).every((place) => allowed.includes(place))) return [confined];
    const outdated = 'That policy is out of date, and may refuse some of what the conventions find.';
    return [confined, note(name, outdated, checking.roleFor(server, access, user))];
  } catch (error) {
    return [note(name, `Its admission policy could not be read: ${messageOf(error)}`)];
  }
}

/** Unless it was asked for, not being able to write is only noted. With `wasRefused`, some read of a sweep is forbidden. */
async function checkCluster(subject: Subject, checking: Checking, wasRefused: boolean): Promise<Check[]> {
  const { name, user } = subject;
  const reading = [ok(name, `Connected${user ? ` as ${user}` : ''}.`), ...(await checkReading(subject, checking))];
  const mayRead = !wasRefused && !hasFailed(reading);
  if (checking.access === 'read' && !mayRead) return reading;
  const refusals = await checkWriteRoles(subject, checking);
  if (!hasFailed(refusals))
    return [...reading, ...(mayRead ? await checkConfinement(subject, checking) : []), ...refusals];
  return checking.access === 'read'
    ? [...reading, note(name, 'Can plan, but not apply. "--access apply" says what it lacks.')]
    : [...reading, ...refusals.filter(({ status }) => status === 'failed')];
}

/** A hundred members that pass the same check take one line. */
function merged(checks: readonly Check[]): Check[] {
  const alike = Map.groupBy(checks, ({ topic: _, ...rest }) => JSON.stringify(rest)).values();
  return [...alike].flatMap((same) =>
    same.slice(0, 1).map((check) => ({ ...check, topic: same.map(({ topic }) => topic).join(', ') })),
  );
}

/** `lacksSourceRole` is true if a read of some source was forbidden. */
export async function checkClusters(
  visits: Visits,
  remembered: Observations['kinds'],
  lacksSourceRole: boolean,
  checking: Checking,
): Promise<Check[]> {
  const { hub, members } = visits;
  const isProxied = checking.members === 'proxied';
  const wasRefused = lacksSourceRole || [hub, ...members].some(({ gaps }) => gaps.some(isForbidden));
  const checkAll = async (server: ClusterType, all: readonly Visit[]) => {
    const served = all.flatMap(({ reached }) => reached?.swept ?? []);
    const reach = reachOf(checking.conventions, server, { visits, served, remembered });
    const checkOne = async (visit: Visit) => {
      const { reached } = visit;
      const user = visit === hub || isProxied || !reached ? checking.hubUser : await whoAmI(reached.client);
      if (!reached) return checkGaps(visit, checking, user);
      return checkCluster({ ...visit, reached, server, reach, user }, checking, wasRefused);
    };
    return (await Promise.all(all.map(checkOne))).flat();
  };
  // Members behind a hub that is down would only repeat its failure.
  const asked = hub.reached ? members : members.filter(({ name }) => !isProxied && name !== OTHER_MEMBERS);
  const [own, others] = await Promise.all([checkAll('hub', [hub]), checkAll('member', asked)]);
  const isEmpty = isProxied && hub.reached && members.length === 0;
  return [...own, ...(isEmpty ? [note(ALL_MEMBERS, 'The hub lists no members.')] : merged(others))];
}
