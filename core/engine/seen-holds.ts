// Some runs cannot see a hold on a member, or one outside its unit's namespace. So the store remembers each such hold,
// and it keeps its unit until a run that could have seen it finds it gone.
import { reach, uniqueBy } from '../model/collections.ts';
import { PRESERVED } from '../model/labels.ts';
import {
  describeObject,
  idOf,
  isNamespace,
  kindIdOf,
  type ObjectMeta,
  onHub,
  snapshotNameOf,
  workKeyOf,
} from '../model/object.ts';
import { isFull } from '../model/request.ts';
import type { SeenHold, TenantRecords, UnitRecord } from '../store/records.ts';
import { type Coverage, hides, hidesKind } from './coverage.ts';
import type { Run } from './run.ts';
import { allObjectsOf, heldAmong, type Unit } from './unit.ts';

/** The holds among `objects` that a later run may not see. The objects go with something in `namespace`. */
export function seenHoldsOf(namespace: string, objects: readonly ObjectMeta[], at: number): SeenHold[] {
  const isOutside = (object: ObjectMeta) => snapshotNameOf(object) !== namespace;
  const held = heldAmong(objects).filter((object) => !onHub(object) || isOutside(object));
  if (held.length === 0) return [];
  const byUid = new Map(objects.map((object) => [object.uid, object]));
  return held.map((object) => {
    const withOwners = reach([object], ({ owners = [] }) => owners.flatMap(({ uid }) => byUid.get(uid) ?? []));
    const links = [...withOwners].flatMap((each) => [idOf(each), ...(each.work ? [workKeyOf(each.work)] : [])]);
    const { cluster, uid, resource, hold } = object;
    const outlastsCause = hold === PRESERVED || undefined;
    const note = outlastsCause
      ? `${describeObject(object)} was held by ${hold} when that Work was last seen. If it should go, delete it by hand.`
      : `${describeObject(object)} was held by ${hold} when last seen, and this run cannot see it.`;
    return {
      namespace,
      cluster,
      uid,
      kind: kindIdOf(resource),
      links: isNamespace(object) && !isOutside(object) ? undefined : links,
      isOutside: isOutside(object),
      outlastsCause,
      note,
      at,
    };
  });
}

export const seenHoldsIn = (unit: Unit, at: number): SeenHold[] => seenHoldsOf(unit.namespace, allObjectsOf(unit), at);

const keyOf = ({ namespace, uid }: SeenHold) => `${namespace}/${uid}`;

/** Stores the holds that were just seen. Of those stored before, it keeps the ones for which `stands` is true. */
export function rememberHolds(
  document: TenantRecords,
  seen: readonly SeenHold[],
  stands = (_: SeenHold) => true,
): void {
  const known = new Map(document.holds?.map((hold) => [keyOf(hold), hold]));
  // The first time is kept, so that an unchanged hold costs no write.
  const fresh = seen.map((hold) => ({ ...hold, at: known.get(keyOf(hold))?.at ?? hold.at }));
  const holds = uniqueBy([...fresh, ...[...known.values()].filter(stands)], keyOf);
  document.holds = holds.length > 0 ? holds.sort((a, b) => (keyOf(a) < keyOf(b) ? -1 : 1)) : undefined;
  if (document.holds) document.emptiedAt = undefined;
}

const isHidden = ({ cluster, kind }: SeenHold, { gaps, forbiddenMembers }: Coverage) =>
  [...gaps, ...forbiddenMembers].some((gap) => hides(gap, cluster) && hidesKind(gap, kind));

/** True if this run's survey would have shown the hold, and whose it is. If it did not, the hold is gone. */
export function wouldSee(hold: SeenHold, coverage: Coverage, { request, startedAt }: Run): boolean {
  const kinds = Object.values(coverage.kinds).flatMap(Object.keys);
  const isHubHidden = coverage.gaps.some(
    (gap) => onHub(gap) && (hold.outlastsCause || kinds.some((kind) => hidesKind(gap, kind))),
  );
  return isFull(request) && hold.at < startedAt && !isHubHidden && !isHidden(hold, coverage);
}

/** The unit with the remembered holds that this run will not look at. A signal's run does not look outside at first. */
export function withSeenHolds(
  unit: Unit,
  { removal }: UnitRecord,
  { holds = [] }: TenantRecords,
  coverage: Coverage,
  { request }: Run,
): Unit {
  const unseen = holds.filter(
    (hold) =>
      hold.namespace === unit.namespace &&
      (hold.outlastsCause
        ? allObjectsOf(unit).some(({ uid }) => uid === hold.uid)
        : isHidden(hold, coverage) || (hold.isOutside && request.trigger === 'signal')),
  );
  if (unseen.length === 0 || unit.holds.length > 0) return unit;
  const own = new Set([
    ...(removal?.ids ?? []),
    ...allObjectsOf(unit).map((object) => (object.target ? workKeyOf(object) : idOf(object))),
  ]);
  const applies = ({ links }: SeenHold) => unit.unit === 'namespace' || (links?.some((link) => own.has(link)) ?? true);
  return { ...unit, holds: unseen.filter(applies).map(({ note }) => note) };
}
