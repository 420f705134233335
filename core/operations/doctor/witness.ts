// A witness is one copy whose source is there. It shows that the copies and the sources belong together.

import { followAll } from '../../engine/prove/prove.ts';
import type { UpstreamReader } from '../../engine/prove/upstream-reader.ts';
import { type Claim, claimsOf, isRefused, needsWitness, poolOf } from '../../engine/units/attribution.ts';
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Convention } from '../../model/convention.ts';
import { describeObject, isNamespace, type ObjectMeta } from '../../model/object.ts';
import { count, listed } from '../../model/words.ts';
import { asksOn } from '../setup.ts';
import { isOf, type Visits } from '../visit.ts';
import { type Check, failed, note, ok } from './check.ts';

const TOPIC = 'witness';
const MOST_TRIES = 200;

type Claimed = Claim & { readonly object: ObjectMeta };

const serversOf = ({ pool }: Pick<Claim, 'pool'>) => (pool ? `hub and ${pool}` : 'hub and upstream');

const open = (name: string, servers: string, why: string) =>
  note(TOPIC, `${name}: whether ${servers} belong together is open: ${why}`);

function missing({ name, advice }: Convention, servers: string, among: number, foreign: readonly string[]): Check {
  const fix =
    advice?.noWitness(foreign) ??
    `Check that ${servers} are of one environment. "edge-sweeper explain" shows the source that a copy is taken to have.`;
  const message = `${name}: no source was found for ${count(among, 'object')} that could show that ${servers} belong together, so a sweep that would delete halts.`;
  return { ...failed(TOPIC, message, { fix }), message };
}

async function checkPool(
  convention: Convention,
  claims: readonly [Claimed, ...Claimed[]],
  isAsked: (claim: Claim) => boolean,
  reader: UpstreamReader,
): Promise<Check> {
  const { name } = convention;
  const servers = serversOf(claims[0]);
  const candidates = claims.filter(({ witness }) => witness);
  if (candidates.length === 0) return open(name, servers, 'none of its copies can show it.');
  // One for each tenant comes before a second of any.
  const asked = candidates.filter(isAsked);
  const tried = unique([...uniqueBy(asked, ({ tenant }) => tenant), ...asked]).slice(0, MOST_TRIES);
  let answered = tried.length === 0;
  for (const { object, tenant, witness, chains } of tried) {
    const { found, verdict } = await followAll(Array.isArray(witness) ? witness : chains, reader);
    if (verdict === 'live') {
      const source = found?.at(-1)?.name;
      const proof =
        isNamespace(object) && chains.some((chain) => chain.length > 1 || chain[0]?.uid)
          ? `${object.name} is namespace ${source} of ${tenant}`
          : `${describeObject(object)} of ${tenant} has its source, ${source}`;
      return ok(TOPIC, `${name}: ${servers} belong together: ${proof}.`);
    }
    answered ||= verdict !== 'unknown';
  }
  return answered
    ? missing(convention, servers, candidates.length, [])
    : open(name, servers, 'there was no answer about its sources.');
}

/** One check for each pool that needs a witness, but one for all those that have it. */
export async function checkWitnesses(
  convention: Convention,
  { hub, copies }: Visits,
  isAsked: (claim: Claim) => boolean,
  reader: UpstreamReader,
): Promise<Check[]> {
  const { name } = convention;
  const own = copies.filter((copy) => isOf(copy, convention));
  const claims = own
    .flatMap(({ object, attributed }) => claimsOf(attributed).map((claim) => ({ ...claim, object })))
    .filter((claim) => claim.convention === name && needsWitness(claim));
  if (claims.length === 0) {
    if (asksOn('upstream', [convention]).length === 0) return [];
    const foreign = own.flatMap(({ attributed }) =>
      isRefused(attributed) && attributed.unattributed === 'other-upstream' ? (attributed.tenant ?? []) : [],
    );
    if (foreign.length > 0) return [missing(convention, serversOf({}), foreign.length, unique(foreign))];
    return [open(name, serversOf({}), hub.gaps.length > 0 ? 'the hub could not be read.' : 'the hub has no copy.')];
  }

  const pools = [...Map.groupBy(claims, poolOf).values()].flatMap(([first, ...rest]) =>
    first ? { pool: first.pool ?? '', check: checkPool(convention, [first, ...rest], isAsked, reader) } : [],
  );
  const checked = await Promise.all(pools.map(async ({ pool, check }) => ({ pool, check: await check })));
  const [first, ...others] = checked.filter(({ check }) => check.status === 'ok');
  const also = others.length > 0 ? ` So it is with ${listed(others.map(({ pool }) => pool))}.` : '';
  return [
    ...(first ? [{ ...first.check, message: first.check.message + also }] : []),
    ...checked.flatMap(({ check }) => (check.status === 'ok' ? [] : check)),
  ];
}
