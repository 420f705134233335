import * as z from 'zod';
import { describeResource } from '../../kube/paths.ts';
import type { Writer } from '../../kube/types.ts';
import { uniqueBy } from '../../model/collections.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { listed } from '../../model/words.ts';
import type { Need } from '../roles/needs.ts';
import { type Check, type Fix, failed, note } from './check.ts';

type Reviewer = Pick<Writer, 'get' | 'create'>;

const identity = z.object({ userInfo: z.object({ username: z.string() }) });
const decision = z.object({ allowed: z.boolean() });

/** A review is a question in the form of a create. The server stores nothing. */
async function review(server: Reviewer, group: string, kind: string, spec?: object): Promise<unknown> {
  const resource = { group, version: 'v1', plural: `${kind.toLowerCase()}s`, kind, namespaced: false };
  return (await server.create(resource, undefined, { apiVersion: `${group}/v1`, kind, spec })).status;
}

/** Whom the server takes us for. One before Kubernetes 1.28 does not say. */
export async function whoAmI(server: Reviewer): Promise<string | undefined> {
  const status = await review(server, 'authentication.k8s.io', 'SelfSubjectReview').catch(() => undefined);
  return identity.safeParse(status).data?.userInfo.username;
}

async function isAllowed(server: Reviewer, verb: string, { group, plural, name }: Need): Promise<boolean> {
  // This is tried, not asked about: through Karmada's proxy, one who may only read may not post a review.
  if (verb === 'get' && plural === NAMESPACES.plural) {
    return (await server.get({ resource: NAMESPACES, name: 'default' })).state !== 'unknown';
  }
  const [resource, subresource] = plural.split('/');
  const spec = { resourceAttributes: { verb, group, resource, subresource, name } };
  const status = await review(server, 'authorization.k8s.io', 'SelfSubjectAccessReview', spec);
  return decision.safeParse(status).data?.allowed === true;
}

/** What is not allowed, such as "create/delete secrets, pods and 4 more; update namespaces/finalize", or else undefined. */
async function lacking(server: Reviewer, needs: readonly Need[]): Promise<string | undefined> {
  const asked = uniqueBy(needs).flatMap((need) => need.verbs.map((verb) => ({ verb, need })));
  const answers = await Promise.all(asked.map(({ verb, need }) => isAllowed(server, verb, need)));
  const refused = asked.filter((_, index) => !answers[index]);
  const byVerb = [...Map.groupBy(refused, ({ verb }) => verb)].map(([verb, same]) => ({
    verb,
    what: listed(
      same.map(({ need }) => describeResource(need)),
      2,
    ),
  }));
  const alike = [...Map.groupBy(byVerb, ({ what }) => what)];
  return alike.map(([what, same]) => `${same.map(({ verb }) => verb).join('/')} ${what}`).join('; ') || undefined;
}

/** A failure for the needs that are refused, and a note for those that sweeps can do without. `lead` starts the former. */
export async function checkNeeds(
  topic: string,
  server: Reviewer,
  needs: readonly Need[],
  fix: Fix,
  lead = '',
): Promise<Check[]> {
  const check = async ([onlyFor, same]: [string | undefined, Need[]]) => {
    const refused = await lacking(server, same);
    if (!refused) return [];
    return onlyFor
      ? note(topic, `May not ${refused}, which only ${onlyFor} needs.`, fix)
      : failed(topic, `${lead}may not ${refused}.`, fix);
  };
  return (await Promise.all([...Map.groupBy(needs, ({ onlyFor }) => onlyFor)].map(check))).flat();
}
