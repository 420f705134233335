// What every unit has, whatever its shape: its sources, what else goes with it, and its holds.
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, Sources, Verdict } from '../../model/convention.ts';
import { idOf, isNamespace, type ObjectMeta, onHub, type Snapshot, snapshotsOf } from '../../model/object.ts';
import type { Context } from '../context.ts';
import { holdsIn, rootIdOf, UNJUDGED, type Unit } from '../unit.ts';
import {
  type Attributed,
  attribute,
  type Claim,
  claimsOf,
  isRefused,
  needsWitness,
  peerPoolOf,
  poolOf,
  type Refused,
} from './attribution.ts';
import { collectedWith, type DependentsOf } from './dependents.ts';

const KEPT_BY_OWNER = 'Its own source is gone, but another owner keeps it.';

const startsWith = (chain: Chain, start: Chain) =>
  JSON.stringify(chain.slice(0, start.length)) === JSON.stringify(start);

export interface Draft
  extends Pick<Unit, 'unit' | 'roots' | 'objects' | 'spared' | 'share' | 'isAlone' | 'isKeptMirror'> {
  readonly key?: string | undefined;
  /** Those of its roots, the one that names it first. */
  readonly claims: readonly Attributed[];
  /** The chains by which its other objects are live. */
  readonly chains?: readonly Chain[];
  /** The claims on what would go with it. */
  readonly keptBy?: readonly Claim[];
  readonly carried?: readonly ObjectMeta[];
  /** Why it needs approval, whatever its claims say. */
  readonly doubt?: string | undefined;
}

function sourcesOf({ claims, chains = [], keptBy = [], isKeptMirror, doubt }: Draft, first: Claim): Sources {
  const all = claims.flatMap(claimsOf);
  const own = uniqueBy([...all.flatMap((claim) => claim.chains), ...chains]);
  const others = [...all.flatMap((claim) => claim.keptBy ?? []), ...keptBy.flatMap((claim) => claim.chains)];
  const some = <T>(values: T[]) => (values.length > 0 ? uniqueBy(values) : undefined);
  const { tenant, usedBy, names, rule } = first;
  return {
    ...{ tenant, usedBy, names, rule, chains: own },
    keptBy: some(others.filter((chain) => !own.some((start) => startsWith(chain, start)))),
    goesAfter: some(all.flatMap(({ goesAfter = [] }) => goesAfter)),
    parts: some(all.flatMap(({ parts = [] }) => parts)),
    needsApproval:
      doubt ??
      all.find(({ needsApproval }) => needsApproval)?.needsApproval ??
      (isKeptMirror ? KEPT_BY_OWNER : undefined),
  };
}

const refusal = ({ unattributed, note }: Refused): Verdict => ({
  ...UNJUDGED,
  verdict: 'unattributed',
  reason: unattributed,
  notes: [note],
});

export function unitOf(
  draft: Draft,
  snapshot: Snapshot,
  dependentsOf: DependentsOf,
  context: Pick<Context, 'conventions' | 'policy'>,
): Unit {
  const { unit, roots, objects, spared, share, isAlone, isKeptMirror, carried = [] } = draft;
  const first = draft.claims.find(isRefused) ?? draft.claims[0];
  if (!first) throw new Error(`${roots[0]} has no attribution.`);
  const dependents = [...carried, ...collectedWith([...objects, ...carried], dependentsOf)];
  const elsewhere = [...snapshotsOf(dependents.filter(onHub)).values()].flatMap((around) =>
    around.objects.flatMap((object) => claimsOf(attribute(context.conventions, object, around))),
  );
  const sources = isRefused(first)
    ? undefined
    : sourcesOf({ ...draft, keptBy: [...(draft.keptBy ?? []), ...elsewhere] }, first);
  const claims = draft.claims.flatMap(claimsOf);
  const lead =
    objects.find((object) =>
      unit === 'namespace' ? isNamespace(object) : rootIdOf(snapshot.name, idOf(object)) === roots[0],
    ) ?? objects[0];
  const otherwise = claims.find(({ needsLivePeer }) => needsLivePeer)?.needsLivePeer;
  return {
    ...(isRefused(first) ? refusal(first) : UNJUDGED),
    ...{ roots, unit, sources, objects, dependents, spared, share, isAlone, isKeptMirror },
    key: draft.key ?? roots[0] ?? snapshot.name,
    convention: first.convention,
    tenant: first.tenant ?? null,
    namespace: snapshot.name,
    holds: holdsIn({ objects, dependents, sources }, snapshot.namespaces, context),
    pools: unique(claims.filter(needsWitness).map(poolOf)),
    isApprovalBlanket: !draft.doubt && claims.find(({ needsApproval }) => needsApproval)?.isApprovalBlanket,
    peer: otherwise && lead ? { pool: peerPoolOf(first, lead), otherwise } : undefined,
  };
}
