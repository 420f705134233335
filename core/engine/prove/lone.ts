// A lone unit is a copy, a Work or a binding that is judged by itself. Karmada may be at work on it during the sweep.
import pMap from 'p-map';
import { describeObject, isTerminating, isWork, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import { type Gap, hides, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import type { Judgement } from './judge.ts';

/** A kind is listed namespace by namespace in up to this many. For more, one list over the cluster is less work. */
const FEW_NAMESPACES = 20;

/** Says of a Work that is being deleted what it waits for. Past `finalizers.after` it is a finding, even if it is live. */
export function withStuckWork(unit: Unit, { policy, clock }: Pick<Run, 'policy' | 'clock'>): Unit {
  const [work] = unit.objects;
  if (!work || !isWork(work) || work.deletedAt === undefined) return unit;
  const isStuck = clock.now() - work.deletedAt >= policy.finalizers.after;
  if (!isStuck && unit.verdict === 'live') return unit;
  const since = new Date(work.deletedAt).toISOString();
  const note = `${describeObject(work)} ${isStuck ? 'is stuck: it ' : ''}has been terminating since ${since}, kept by ${work.finalizers?.join(', ')}. Only Karmada lifts that.`;
  return { ...unit, reason: unit.verdict === 'live' ? 'upstream-stuck' : unit.reason, notes: [...unit.notes, note] };
}

/** Of these objects, which are all of one kind on one cluster: those that have gone, begun to go or lost their marks. */
async function goneSince(objects: readonly ObjectMeta[], { clusters, signal }: Run): Promise<ObjectMeta[]> {
  const places = Map.groupBy(objects, ({ namespace }) => namespace);
  const goneIn = async ([namespace, own]: [string | undefined, readonly ObjectMeta[]]) => {
    const [first] = own;
    if (!first) return [];
    const listed = await clusterNamed(clusters, first.cluster, signal).list(first.resource, { namespace }, (object) => {
      const { uid, deletionTimestamp } = object.metadata;
      const isReleased = first.managed && !clusters.propagation.describe(first.cluster, first.resource, object).managed;
      return isReleased ? undefined : ([uid, deletionTimestamp !== undefined] as const);
    });
    const isEnding = new Map(listed);
    return own.filter((object) => isEnding.get(object.uid) !== isTerminating(object));
  };
  const lists = places.size > FEW_NAMESPACES ? new Map([[undefined, objects]]) : places;
  return (await pMap(lists, goneIn, { concurrency: 4 })).flat();
}

/**
 * Karmada deletes a copy before its Work, and a Work before its binding. So what it moved after the survey looks
 * stranded, and only a second look shows that it has gone too. If that look fails, the finding stands.
 */
export async function withoutMoved(judgement: Judgement, run: Run): Promise<Judgement> {
  const isCandidate = ({ isAlone, verdict }: Unit) => isAlone && verdict === 'stranded';
  const roots = judgement.shards.flatMap(({ units }) =>
    units.filter(isCandidate).flatMap((unit) => unit.objects[0] ?? []),
  );
  const byKind = Map.groupBy(roots, ({ cluster, resource }) => `${cluster} ${kindIdOf(resource)}`).values();
  const gone = await pMap(byKind, (objects) => goneSince(objects, run).catch(() => []), { concurrency: 8 });
  const moved = new Set(gone.flat().map(({ uid }) => uid));
  const stays = (unit: Unit) => !isCandidate(unit) || !moved.has(unit.objects[0]?.uid ?? '');
  return { ...judgement, shards: judgement.shards.map((shard) => ({ ...shard, units: shard.units.filter(stays) })) };
}

/** A gap on a member to which a lone Work or binding reaches. Its copy there would go unsaved, whatever its holds. */
export function gapOverCopies({ isAlone, objects, dependents }: Unit, gaps: readonly Gap[]): Gap | undefined {
  const all = isAlone ? [...objects, ...dependents] : [];
  const seen = new Set(all.map(({ work }) => work && `${work.namespace}/${work.name}`));
  const hidesCopyOf = (gap: Gap, { target, namespace, name }: ObjectMeta) =>
    target && hides(gap, target.member) && (isOffLimits([gap], target.member) || !seen.has(`${namespace}/${name}`));
  return gaps.find((gap) => all.some((object) => hidesCopyOf(gap, object)));
}
