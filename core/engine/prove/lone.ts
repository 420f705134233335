// A lone unit is a copy, a Work or a binding that is judged by itself. The hub may be moving it during the sweep.
import { describeObject, isTerminating, isWork, type ObjectMeta, workKeyOf } from '../../model/object.ts';
import { type Gap, hides, isOffLimits } from '../coverage.ts';
import { rereader } from '../observe/reread.ts';
import type { Run } from '../run.ts';
import { allObjectsOf, type Unit } from '../unit.ts';

/** Says of a Work that is being deleted what it waits for. Past `finalizers.after` it is a finding, even if it is live. */
export function withStuckWork(unit: Unit, { policy, clock }: Pick<Run, 'policy' | 'clock'>): Unit {
  const [work] = unit.objects;
  if (!work || !isWork(work) || work.deletedAt === undefined) return unit;
  const isStuck = clock.now() - work.deletedAt >= policy.finalizers.after;
  if (!isStuck && unit.verdict === 'live') return unit;
  const since = new Date(work.deletedAt).toISOString();
  const note = `${describeObject(work)} ${isStuck ? 'is stuck: it ' : ''}has been terminating since ${since}, kept by ${work.finalizers?.join(', ')}. Only its controller on the hub may lift that.`;
  return { ...unit, reason: unit.verdict === 'live' ? 'upstream-stuck' : unit.reason, notes: [...unit.notes, note] };
}

/**
 * The hub deletes a copy before its Work, and a Work before its binding. So what it moved after the survey looks
 * stranded, and only a second look shows that it has gone too. If that look fails, the finding stands.
 */
export async function withoutMoved(units: readonly Unit[], run: Run): Promise<Unit[]> {
  const roots = units.flatMap(
    ({ isAlone, verdict, objects }) => (isAlone && verdict === 'stranded' && objects[0]) || [],
  );
  const isUnmoved = rereader(roots, {}, run, (object, { cluster, resource }, known) => {
    const { uid, deletionTimestamp } = object.metadata;
    if (known?.uid !== uid) return undefined;
    const isReleased = known.managed && !run.clusters.propagation.describe(cluster, resource, object).managed;
    return !isReleased && isTerminating(known) === (deletionTimestamp !== undefined);
  });
  const unmoved = await Promise.all(roots.map((root) => isUnmoved(root).catch(() => true)));
  const moved = new Set(roots.filter((_, index) => !unmoved[index]));
  return units.filter(({ objects: [root] }) => !root || !moved.has(root));
}

/** A gap on a member to which a lone Work or binding reaches. Its copy there would go unsaved, whatever its holds. */
export function gapOverCopies(unit: Unit, gaps: readonly Gap[]): Gap | undefined {
  const all = unit.isAlone ? allObjectsOf(unit) : [];
  const seen = new Set(all.map(({ work }) => work && workKeyOf(work)));
  const hidesCopyOf = (gap: Gap, { target, namespace, name }: ObjectMeta) =>
    target &&
    hides(gap, target.member) &&
    (isOffLimits([gap], target.member) || !seen.has(workKeyOf({ namespace, name })));
  return gaps.find((gap) => all.some((object) => hidesCopyOf(gap, object)));
}
