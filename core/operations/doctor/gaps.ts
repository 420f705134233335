// Turns what could not be read on a cluster into checks, each with the fix for its cause.
import { ALL_MEMBERS, type Gap } from '../../engine/coverage.ts';
import { OTHER_MEMBERS } from '../../engine/members.ts';
import { silencer } from '../../engine/report/problems.ts';
import { HUB, onHub } from '../../model/object.ts';
import { count } from '../../model/words.ts';
import type { Visit } from '../visit.ts';
import { type Check, type Checking, type Fix, failed, note } from './check.ts';

export const isForbidden = ({ status }: Gap): boolean => status === 403;

const IMPERSONATOR =
  "The hub's proxy passes on our user and its groups, and no role on the hub mends this. On the member, let the ServiceAccount karmada-impersonator impersonate them all, or reach it by members.clusters.";

function fixOf(gap: Gap, { reached }: Visit, { members, origin, roleFor }: Checking, user: string | undefined): Fix {
  const { cluster, group, refusedBy, fix } = gap;
  const isMemberList = cluster === ALL_MEMBERS || cluster === OTHER_MEMBERS;
  const isProxied = !onHub(gap) && members === 'proxied';
  if (fix) return { fix };
  if (isProxied && refusedBy === 'impersonation') return { fix: IMPERSONATOR };
  if (isForbidden(gap)) {
    // Anyone may ask a member what it serves, so if even that is refused, the hub's proxy refused it.
    const isByHub = onHub(gap) || isMemberList || (isProxied && !reached && refusedBy !== 'server');
    return roleFor(isByHub ? 'hub' : 'member', 'read', user);
  }
  if (group !== undefined) {
    return { fix: 'Mend or remove its APIService or conversion webhook. Until then, no namespace is deleted.' };
  }
  if (isMemberList) {
    return { fix: 'Check that Karmada\'s aggregated API server runs. A hub without Karmada takes no "members.via".' };
  }
  if (isProxied) {
    return {
      fix: `See "kubectl describe cluster ${cluster}" on the hub. If it is gone for good, add it to members.ignore.`,
    };
  }
  const key = onHub(gap) ? HUB : `members.clusters.${cluster}`;
  return { fix: `Check the server and the credentials that "${key}" names in ${origin}.` };
}

/** All the kinds that are forbidden on a cluster take one check. */
export function checkGaps(visit: Visit, checking: Checking, user: string | undefined): Check[] {
  const { name, gaps, reached } = visit;
  const isSilenced = silencer(checking.policy.silence, Date.now());
  // Sorted, so that members with the same trouble say the same.
  const [forbidden, ...alike] = gaps
    .filter(isForbidden)
    .sort((a, b) => Number(b.forbidden) - Number(a.forbidden) || (a.message < b.message ? -1 : 1));
  const others = alike.length > 0 ? ` So it is with ${count(alike.length, 'other kind')}.` : '';
  return [...(forbidden ? [forbidden] : []), ...gaps.filter((gap) => !isForbidden(gap))].map((gap) => {
    const check = failed(name, gap.message.replace(`${HUB}: `, ''), fixOf(gap, visit, checking, user));
    const message = check.message + (gap === forbidden ? others : '');
    if (isSilenced(gap)) return note(name, `${message} It is silenced.`);
    // A sweep asks about such a member, and does not fail.
    const isOptional = checking.isProxyOptional && gap === forbidden && !onHub(gap) && !reached;
    return { ...check, message, status: isOptional ? 'note' : 'failed' };
  });
}
