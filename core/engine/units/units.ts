// What every unit has, whatever its shape: its sources, what else goes with it, and its holds.
import { unique, uniqueBy } from '../../model/collections.ts';
import type { Chain, Sources, Verdict } from '../../model/convention.ts';
import { idOf, isNamespace, type ObjectMeta, onHub, type Snapshot, snapshotsOf } from '../../model/object.ts';
import type { Context } from '../context.ts';
import { holdsIn, rootIdOf, UNJUDGED, type Unit } from '../unit.ts';
import {
  type Attributed,
  attribute,
  isRefused,
  needsWitness,
  type Provenance,
  peerPoolOf,
  poolOf,
  provenancesOf,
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
  readonly attributions: readonly Attributed[];
  /** The chains by which its other objects are live. */
  readonly chains?: readonly Chain[];
  /** The provenances of what would go with it. */
  readonly keptBy?: readonly Provenance[];
  readonly carried?: readonly ObjectMeta[];
  /** Why it needs approval, whatever its provenances say. */
  readonly approvalReason?: string | undefined;
}

function sourcesOf(
  { attributions, chains = [], keptBy = [], isKeptMirror, approvalReason }: Draft,
  first: Provenance,
): Sources {
  const all = attributions.flatMap(provenancesOf);
  const own = uniqueBy([...all.flatMap((provenance) => provenance.chains), ...chains]);
  const others = [
    ...all.flatMap((provenance) => provenance.keptBy ?? []),
    ...keptBy.flatMap((provenance) => provenance.chains),
  ];
  const some = <T>(values: T[]) => (values.length > 0 ? uniqueBy(values) : undefined);
  const { tenant, usedBy, names, rule } = first;
  return {
    ...{ tenant, usedBy, names, rule, chains: own },
    keptBy: some(others.filter((chain) => !own.some((start) => startsWith(chain, start)))),
    goesAfter: some(all.flatMap(({ goesAfter = [] }) => goesAfter)),
    parts: some(all.flatMap(({ parts = [] }) => parts)),
    needsApproval:
      approvalReason ??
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
  const first = draft.attributions.find(isRefused) ?? draft.attributions[0];
  if (!first) throw new Error(`${roots[0]} has no attribution.`);
  const dependents = [...carried, ...collectedWith([...objects, ...carried], dependentsOf)];
  const elsewhere = [...snapshotsOf(dependents.filter(onHub)).values()].flatMap((around) =>
    around.objects.flatMap((object) => provenancesOf(attribute(context.conventions, object, around))),
  );
  const sources = isRefused(first)
    ? undefined
    : sourcesOf({ ...draft, keptBy: [...(draft.keptBy ?? []), ...elsewhere] }, first);
  const provenances = draft.attributions.flatMap(provenancesOf);
  const lead =
    objects.find((object) =>
      unit === 'namespace' ? isNamespace(object) : rootIdOf(snapshot.name, idOf(object)) === roots[0],
    ) ?? objects[0];
  const otherwise = provenances.find(({ needsLivePeer }) => needsLivePeer)?.needsLivePeer;
  return {
    ...(isRefused(first) ? refusal(first) : UNJUDGED),
    ...{ roots, unit, sources, objects, dependents, spared, share, isAlone, isKeptMirror },
    key: draft.key ?? roots[0] ?? snapshot.name,
    convention: first.convention,
    tenant: first.tenant ?? null,
    namespace: snapshot.name,
    holds: holdsIn({ objects, dependents, sources }, snapshot.namespaces, context),
    pools: unique(provenances.filter(needsWitness).map(poolOf)),
    isApprovalBlanket:
      !draft.approvalReason && provenances.find(({ needsApproval }) => needsApproval)?.isApprovalBlanket,
    peer: otherwise && lead ? { pool: peerPoolOf(first, lead), otherwise } : undefined,
  };
}
