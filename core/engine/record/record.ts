// Questions about a record. Only transition.ts changes one.
import type { Verdict } from '../../model/convention.ts';
import { onHub, type Snapshot } from '../../model/object.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Run } from '../run.ts';
import { UNJUDGED, type Unit } from '../unit.ts';

const DAY = 24 * 60 * 60 * 1000;

export const APPROVAL_LIFE = 7 * DAY;

/** A source that is created this long after our last delete is an ordinary re-creation. */
const RE_CREATION = 5 * 60_000;

export const hasRoots = ({ roots }: UnitRecord): boolean => Object.keys(roots).length > 0;

/** True if the unit was wrongly deleted, and is not all back. */
export const isRecovering = ({ state }: UnitRecord): boolean => state === 'recovering' || state === 'lost';

/** True if the unit was wrongly deleted, whether or not it is back. */
export const isWrongDeletion = (record: UnitRecord): boolean => isRecovering(record) || record.state === 'recovered';

/** True if a removal or a recovery has begun and not ended. */
export const isOpen = (record: UnitRecord): boolean => record.state === 'deleting' || isRecovering(record);

/** True if a removal has begun, and the record still lists some of the unit's root objects. */
export const isRemoving = (record: UnitRecord): boolean => record.removal !== undefined && hasRoots(record);

/** True if the unit was removed in the last day. Upstream may have been wrong, so the record is kept for that long. */
export const isRecentlyRemoved = ({ state, removal }: UnitRecord, now: number): boolean =>
  state === 'removed' && removal?.ended !== undefined && now - removal.ended.at < DAY;

/** True if this run must ask upstream about the record's sources, even if no object of the unit is left. */
export const needsRecheck = (record: UnitRecord, { request, startedAt }: Pick<Run, 'request' | 'startedAt'>): boolean =>
  isOpen(record) || (request.trigger !== 'signal' && isRecentlyRemoved(record, startedAt));

/** True if the hub has another namespace under the name of the one that the record removes. */
export const isSuperseded = ({ removal }: UnitRecord, { namespaces }: Snapshot): boolean =>
  namespaces.some((each) => onHub(each) && !each.temporary && !removal?.uids.includes(each.uid));

export const isApproved = ({ approval }: UnitRecord, now: number): boolean =>
  approval !== undefined && now - approval.at < APPROVAL_LIFE;

/** True if a run that has not said how it ended may still send a delete. */
export const isPending = ({ removal }: UnitRecord, now: number): boolean =>
  Object.values(removal?.pending ?? {}).some((until) => now < until);

/** The latest time at which one of our deletes may have reached the unit. Undefined if none can have. */
export function lastDeleteOf({ removal }: UnitRecord): number | undefined {
  const times = [removal?.deletedAt ?? [], Object.values(removal?.pending ?? {})].flat();
  return times.length > 0 ? Math.max(...times) : undefined;
}

/**
 * Given a `live` verdict: true if its sources are old enough to make the removal a wrong one. A finished removal was
 * wrong only if they all existed when upstream said that one was absent.
 */
export function isWronged(record: UnitRecord, { found = [] }: Verdict): boolean {
  const latest = record.removal?.ended?.absentAt ?? (lastDeleteOf(record) ?? 0) + RE_CREATION;
  return isRecovering(record) || found.every(({ createdAt }) => createdAt <= latest);
}

/**
 * Given a `live` verdict: false for a new tenant under the old name. The old one was created before it seemed absent, and
 * before one of the unit's `objects`, if those are at hand.
 */
export function isSameTenant(
  { sources, removal, firstSeen }: UnitRecord,
  { found: [tenant, ...below] = [] }: Verdict,
  objects?: readonly { readonly createdAt: number }[],
): boolean {
  const isOwnSource = below.length === 0 && !sources?.chains.some(([first]) => first?.expects);
  if (!tenant || isOwnSource) return true;
  if (removal?.tenantUid) return removal.tenantUid === tenant.uid;
  const isOlderThanObjects = objects?.some(({ createdAt }) => tenant.createdAt <= createdAt) ?? true;
  // Kubernetes gives times in whole seconds.
  return tenant.createdAt + 1000 <= firstSeen && isOlderThanObjects;
}

/** A unit with no objects, by which a record's sources can be proven and reported. */
export function recordedUnit({ key, roots, unit, convention, namespace, sources }: UnitRecord): Unit {
  const nothing = { objects: [], dependents: [], holds: [], pools: [] };
  return {
    ...UNJUDGED,
    ...nothing,
    key,
    roots: Object.keys(roots),
    unit,
    convention,
    namespace,
    sources,
    tenant: sources?.tenant ?? null,
  };
}

/** Changes whenever a run takes the record's removal further. */
export const versionOf = ({ state, removal }: UnitRecord): string =>
  JSON.stringify([state, removal?.uids, removal?.pending, removal?.deletedAt]);

/** True if its approval was given in view of all these doubts. */
export const isAnswered = ({ approval }: UnitRecord, questions: readonly string[]): boolean =>
  questions.every((question) => approval?.answers?.includes(question));
