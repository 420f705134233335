// A removal is a record that any run can carry on:
// suspected → due → saved → deleting → removed, or from deleting to recovering → recovered or lost.
import type { Verdict } from '../../model/convention.ts';
import { onHub, type Snapshot } from '../../model/object.ts';
import type { TenantRecords, UnitRecord } from '../../store/records.ts';
import { type Context, conventionNamed } from '../context.ts';
import { UNJUDGED, type Unit } from '../unit.ts';

export const APPROVAL_LIFE = 7 * 24 * 60 * 60 * 1000;

export const isRecovering = ({ state }: UnitRecord): boolean => state === 'recovering' || state === 'lost';

/** Whether upstream must be asked again before it can be closed. */
export const isOpen = (record: UnitRecord): boolean => record.state === 'deleting' || isRecovering(record);

/** Whether what is left of its objects still answers to it. */
export const isRemoving = ({ removal, roots }: UnitRecord): boolean =>
  removal !== undefined && Object.keys(roots).length > 0;

/** Whether the hub has another namespace under the name of the one that it removes. */
export const isSuperseded = ({ removal }: UnitRecord, { namespaces }: Snapshot): boolean =>
  namespaces.some((each) => onHub(each) && !each.temporary && !removal?.uids.includes(each.uid));

export const isApproved = ({ approval }: UnitRecord, now: number): boolean =>
  approval !== undefined && now - approval.at < APPROVAL_LIFE;

/** The latest time at which one of our deletes may have reached it, if any may have. */
export function lastDeleteOf({ removal }: UnitRecord): number | undefined {
  const times = [removal?.deletedAt ?? [], Object.values(removal?.pending ?? {})].flat();
  return times.length > 0 ? Math.max(...times) : undefined;
}

/** A source that is created this long after our last delete is an ordinary re-creation. */
const RE_CREATION = 5 * 60_000;

/** Whether the source that a verdict found makes its removal a wrong one. */
export const isWronged = (record: UnitRecord, { found = [] }: Verdict): boolean =>
  isRecovering(record) || found.every(({ createdAt }) => createdAt <= (lastDeleteOf(record) ?? 0) + RE_CREATION);

/** Gives the removals of format 1 their sources. */
export function withSources(document: TenantRecords, context: Pick<Context, 'conventions'>): TenantRecords {
  for (const record of document.records.filter(({ removal }) => removal?.question)) {
    const sources = conventionNamed(context, record.convention)?.sourcesOfQuestion?.(record.removal?.question);
    if (!sources || !record.removal) continue;
    record.sources = { ...sources, parts: record.sources?.parts };
    record.removal.question = undefined;
  }
  return document;
}

/** Stands for a recorded unit of which no object is in sight. */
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

/** Differs once another run has taken its removal further. */
export const versionOf = ({ state, removal }: UnitRecord): string =>
  JSON.stringify([state, removal?.uids, removal?.pending, removal?.deletedAt]);

/** Whether a run that has not said how it ended may still send a delete. */
export const isPending = ({ removal }: UnitRecord, now: number): boolean =>
  Object.values(removal?.pending ?? {}).some((until) => now < until);

/** For so long after its last delete, every run asks again about a removal whose proof rests on a list. */
const RECHECK = 24 * 60 * 60 * 1000;

/** A list that leaves things out misleads the proof after a delete just as it did the one before. */
export const mayBeMisled = (record: UnitRecord, verdict: Verdict | undefined, now: number): boolean =>
  verdict?.restsOnList === true && now - (lastDeleteOf(record) ?? -Infinity) < RECHECK;
