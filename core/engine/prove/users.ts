// A unit with `usedBy` has no source of its own. It is live while an object that uses it is not stranded too.
import type { Found, Selector, Verdict } from '../../model/convention.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind, NAMESPACES } from '../../model/kubernetes.ts';
import { addressOf, HUB, type ObjectMeta, snapshotsOf } from '../../model/object.ts';
import { conventionNamed } from '../context.ts';
import { type Coverage, describeGap, hidesKind } from '../coverage.ts';
import { type ClusterReader, listingsOf } from '../observe/cluster.ts';
import { Fleet } from '../observe/fleet.ts';
import { describeAddress, indexSelected, selectedBy } from '../observe/selected.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { namespaceOf } from '../units/attribution.ts';
import { followAll } from './prove.ts';
import type { UpstreamReader } from './upstream-reader.ts';

const readOf = ({ kind }: Selector, { tenant }: Unit, now: number) => ({
  server: HUB,
  request: `LIST ${kind.kind.toLowerCase()}s of project ${tenant}`,
  at: new Date(now).toISOString(),
});

/** `users` are the addresses of those that there are. While a stranded one is left, the notes say so. */
export function verdictByUsers(
  unit: Unit,
  usedBy: Selector,
  users: readonly string[],
  isStranded: (user: string) => boolean,
  now: number,
): Verdict {
  const read = readOf(usedBy, unit, now);
  const staying = users.find((user) => !isStranded(user));
  if (staying) {
    const evidence = { ...read, answer: 'present', detail: `has ${describeAddress(staying)}` } as const;
    return {
      verdict: 'live',
      reason: 'exists',
      evidence: [evidence],
      notes: [`${describeAddress(staying)} still uses it.`],
    };
  }
  const left = new Set(users).size;
  const evidence =
    left > 0
      ? ({ ...read, answer: 'present', detail: `${left} left, all stranded` } as const)
      : ({ ...read, answer: 'absent' } as const);
  return { verdict: 'stranded', reason: 'last-edge-namespace-gone', evidence: [evidence], notes: [] };
}

const foundOf = ({ namespace, name, uid, createdAt }: ObjectMeta): Found[] => [
  { namespace, name, uid, createdAt, deletedAt: undefined, finalizers: undefined },
];

export interface UsersNow {
  readonly verdict: Verdict;
  readonly users: readonly string[];
}

/** Lists a unit's users afresh on every cluster. `peers` are those that were judged stranded. Any other is in use. */
export async function lookForUsers(
  unit: Unit,
  usedBy: Selector,
  peers: readonly string[],
  reader: UpstreamReader,
  run: Run & { readonly coverage: Coverage },
): Promise<UsersNow> {
  const convention = conventionNamed(run, unit.convention);
  const { locate } = convention ?? {};
  const tenant = unit.tenant ?? '';
  const selectors = locate ? [locate.selector([tenant]) ?? [], locate.unlabelled].flat() : [undefined];
  const listOn = async (cluster: ClusterReader) => {
    const kinds = cluster.served.filter((resource) => isKind(resource, usedBy.kind));
    if (!isKind(usedBy.kind, NAMESPACES)) return cluster.list(listingsOf(kinds), (object) => object);
    const lists = selectors.map((labelSelector) => cluster.listNamespaces({ labelSelector }, (object) => object));
    return (await Promise.all(lists)).flat();
  };
  let listed: ObjectMeta[];
  try {
    const fleet = Fleet.of(run.coverage, { ...run, signal: run.lastCall });
    listed = await fleet.each(listOn);
    run.lastCall.throwIfAborted();
    const gap = [...run.coverage.gaps, ...fleet.gaps].find(
      (each) => each.forbidden || hidesKind(each, `${usedBy.kind.group}/${usedBy.kind.kind}`),
    );
    if (gap) throw new Error(`${describeGap(gap)} cannot be checked.`);
  } catch (error) {
    const evidence = { ...readOf(usedBy, unit, reader.now), answer: 'unknown' } as const;
    const notes = [`It stays until its users can be listed: ${messageOf(error)}`];
    return { verdict: { verdict: 'unknown', reason: 'no-proof', evidence: [evidence], notes }, users: [] };
  }

  const snapshots = [...snapshotsOf(listed).values()];
  const users = [...selectedBy(indexSelected(snapshots, run.conventions), usedBy)];
  for (const snapshot of snapshots) {
    // Only upstream can say whose a namespace is that does not say so itself.
    const namespace = namespaceOf(snapshot);
    const said = convention?.attribute(namespace, snapshot);
    if (!said || !('unattributed' in said)) continue;
    const supposed = convention?.attribute(namespace, { ...snapshot, origin: { tenant, names: [] } });
    if (!supposed || 'unattributed' in supposed) continue;
    const verdict = await followAll(Array.isArray(supposed.witness) ? supposed.witness : supposed.chains, reader);
    // Its sources are among what was found, since a new tenant's would not make a removal wrong.
    if (verdict.verdict === 'live' || verdict.verdict === 'unknown')
      return { verdict: { ...verdict, found: [...(verdict.found ?? []), ...foundOf(namespace)] }, users };
    if (peers.includes(addressOf(namespace))) users.push(addressOf(namespace));
  }
  const verdict = verdictByUsers(unit, usedBy, users, (user) => peers.includes(user), reader.now);
  const inUse = listed.filter((each) => users.includes(addressOf(each)) && !peers.includes(addressOf(each)));
  const [oldest] = inUse.sort((a, b) => a.createdAt - b.createdAt);
  return { verdict: { ...verdict, found: oldest && foundOf(oldest) }, users };
}
