// The only code that changes a record. A unit goes suspected → due → saved → deleting → removed. If it was wanted after
// all, it goes from deleting or removed to recovering, and then to recovered or lost.
import { unique } from '../../model/collections.ts';
import type { Verdict } from '../../model/convention.ts';
import { isNamespace, isWork, onHub } from '../../model/object.ts';
import type { Finding } from '../../model/report.ts';
import { isInFuture } from '../../model/time.ts';
import { LONGEST_RUN, type UnitRecord } from '../../store/records.ts';
import { idsOf, type Unit } from '../unit.ts';
import { isWrongDeletion } from './record.ts';

type RemovalProgress = NonNullable<UnitRecord['removal']>;

/** What a run found of a stranded unit, together with what its earlier records say. */
export type Sighting = Omit<UnitRecord, 'id' | 'state' | 'removal' | 'wasRemoved' | 'savedBy' | 'recovery'>;

/** How far putting a unit back has got. */
export interface RecoveryProgress {
  readonly state: NonNullable<Finding['recovery']>;
  readonly notes: readonly string[];
  /** Once all else has been back: the saved UIDs of what could not return. */
  readonly missing?: string[] | undefined;
}

export type RecordEvent =
  /** A run found the unit stranded again. */
  | { readonly type: 'stranded'; readonly sighting: Sighting }
  | { readonly type: 'grace-ended' }
  /** `latest` is the latest that it can be now. A later time was written by a machine whose clock is ahead. */
  | { readonly type: 'clock-checked'; readonly latest: number }
  /** Upstream was restored from a backup. It may have old sources again, which were rightly deleted before `at`. */
  | { readonly type: 'upstream-restored'; readonly at: number }
  | { readonly type: 'approved'; readonly approval: NonNullable<UnitRecord['approval']> }
  | { readonly type: 'revoked' }
  | { readonly type: 'excepted'; readonly by: string }
  /** A removal read the unit. `peers` are the objects that its sources select, and that are stranded too. */
  | { readonly type: 'read'; readonly unit: Unit; readonly peers: readonly string[] }
  /** Adds what one run has read and deleted, in its own copy of the record, to the stored one. */
  | { readonly type: 'merged'; readonly ours: UnitRecord }
  /** The unit's backup is durable, under this run's ID. */
  | { readonly type: 'saved'; readonly runId: string }
  /** A process may send deletes from now on. `attempt` tells it from every other process. */
  | { readonly type: 'deleting'; readonly attempt: string; readonly at: number }
  /** A delete was sent, and may have taken effect. */
  | { readonly type: 'deleted'; readonly at: number }
  /** The process will send no more deletes. */
  | { readonly type: 'stopped'; readonly attempt: string }
  /** The unit stays, and none of it was deleted. */
  | { readonly type: 'untouched' }
  /** The unit is gone, and `verdict` was proven after the last delete. */
  | { readonly type: 'removed'; readonly verdict: Verdict | undefined; readonly at: number }
  /** The record no longer stands for any object, so a later stranding of the same names begins a new record. */
  | { readonly type: 'detached' }
  /** Deletes were sent that no proof has followed, so a later run must ask upstream again. */
  | { readonly type: 'unproven' }
  /** The sources exist, and want nothing that was deleted. */
  | { readonly type: 'not-wanted' }
  | { readonly type: 'recovery'; readonly progress: RecoveryProgress; readonly at: number }
  /** A unit that was being put back has lost its source again, so it counts as removed. */
  | { readonly type: 'stranded-again'; readonly verdict: Verdict; readonly at: number }
  /** A receiver took the page for the wrong deletion. */
  | { readonly type: 'paged' };

const NOT_BEGUN: RemovalProgress = { runs: [], ids: [], uids: [], pending: {} };

export const newRecord = (id: string, sighting: Sighting): UnitRecord => ({ id, state: 'suspected', ...sighting });

/** The record after an event. It changes no argument, and reads no clock or store. */
export function transition(record: UnitRecord, event: RecordEvent): UnitRecord {
  const { state, removal = NOT_BEGUN, recovery } = record;
  const withProgress = (change: Partial<RemovalProgress>) => ({ ...record, removal: { ...removal, ...change } });
  // No removal that runs beside a recovery may hide the wrong deletion.
  const unlessWrong = (next: UnitRecord['state']) => (isWrongDeletion(record) ? state : next);
  switch (event.type) {
    case 'stranded':
      return { ...record, ...event.sighting, wasRemoved: record.wasRemoved || state === 'removed' || undefined };
    case 'grace-ended':
      return state === 'suspected' ? { ...record, state: 'due' } : record;
    case 'clock-checked':
      return withoutFutureTimes(record, event.latest);
    case 'upstream-restored':
      // No source is as old as that, so none makes the removal a wrong one, and it is not asked about again.
      return removal.ended && removal.ended.at <= event.at ? withProgress({ ended: { at: 0, absentAt: 0 } }) : record;
    case 'approved':
      return { ...record, approval: event.approval };
    case 'revoked':
      return { ...record, approval: undefined };
    case 'excepted':
      return { ...record, approval: undefined, exceptedBy: event.by };
    case 'read':
      return { ...withProgress(progressAfterRead(record, event.unit, event.peers)), sources: event.unit.sources };
    case 'merged':
      return { ...withProgress(mergedProgress(removal, event.ours.removal ?? NOT_BEGUN)), sources: event.ours.sources };
    case 'saved':
      return withProgress({ runs: unique([...removal.runs, event.runId]) });
    case 'deleting': {
      const pending = { ...removal.pending, [event.attempt]: event.at + LONGEST_RUN };
      return { ...withProgress({ pending }), state: unlessWrong('deleting') };
    }
    case 'deleted':
      return withProgress({ deletedAt: event.at });
    case 'stopped': {
      const { [event.attempt]: _, ...pending } = removal.pending;
      return withProgress({ pending });
    }
    case 'untouched': {
      const savedBy = removal.runs.at(-1) ?? record.savedBy;
      return { ...record, state: state === 'deleting' ? 'saved' : state, removal: undefined, savedBy };
    }
    case 'removed': {
      // A namespace outlasts its removal by the time its controller takes, and must be known as ours until then.
      const roots = record.unit === 'namespace' ? record.roots : {};
      return { ...withProgress({ ended: endOf(event.verdict, event.at) }), state: unlessWrong('removed'), roots };
    }
    case 'detached':
      return { ...record, roots: {} };
    case 'unproven':
      return { ...record, state: unlessWrong('deleting') };
    case 'not-wanted':
      // It is not asked about again. While its namespace closes, later runs still need to know when upstream said 404.
      return {
        ...withProgress({ ended: removal.ended && { ...removal.ended, at: 0 } }),
        state: unlessWrong('removed'),
        roots: {},
      };
    case 'recovery': {
      const { notes, missing } = event.progress;
      const progress = { at: event.at, notes: [...notes], missing, paged: recovery?.paged };
      return { ...record, state: event.progress.state, roots: {}, recovery: progress };
    }
    case 'stranded-again':
      return { ...withProgress({ ended: endOf(event.verdict, event.at) }), state: 'removed', recovery: undefined };
    case 'paged':
      return { ...record, recovery: recovery && { ...recovery, paged: true } };
  }
}

/** The first deletes take away what tied the other objects to the unit, so the record must know them all. */
function progressAfterRead({ removal }: UnitRecord, unit: Unit, peers: readonly string[]): Partial<RemovalProgress> {
  const isWholeNamespace = unit.unit === 'namespace';
  const own = unit.objects.filter((object) =>
    isWholeNamespace ? isNamespace(object) : unit.isAlone || (onHub(object) && !isWork(object)),
  );
  return {
    ids: isWholeNamespace || unit.isAlone ? [] : unique([...(removal?.ids ?? []), ...idsOf(unit)]),
    uids: unique([...(removal?.uids ?? []), ...own.map(({ uid }) => uid)]),
    tenantUid: removal ? removal.tenantUid : unit.found?.[0]?.uid,
    peers: peers.length > 0 ? [...peers] : undefined,
  };
}

/** `pending` and `ended` stay as they are stored, since other runs write them too. */
function mergedProgress(stored: RemovalProgress, ours: RemovalProgress): Partial<RemovalProgress> {
  const both = (key: 'runs' | 'ids' | 'uids') => unique([...stored[key], ...ours[key]]);
  const times = [stored.deletedAt ?? [], ours.deletedAt ?? []].flat();
  const deletedAt = times.length > 0 ? Math.max(...times) : undefined;
  const { tenantUid, peers } = ours;
  return { runs: both('runs'), ids: both('ids'), uids: both('uids'), deletedAt, tenantUid, peers };
}

/** Undefined if no server said that a source was absent, since there is then no answer that could prove false. */
function endOf(verdict: Verdict | undefined, at: number): RemovalProgress['ended'] {
  const absences = verdict?.evidence.filter(({ answer }) => answer === 'absent') ?? [];
  // A source may list a dropped object again whenever its authors like, which makes no removal wrong.
  if (absences.length === 0 || verdict?.reason === 'dropped') return undefined;
  return { at, absentAt: Math.min(...absences.map((each) => Date.parse(each.serverTime ?? each.at))) };
}

/** What is dated in the future happened by now at the latest. An approval with such a date could be of any age. */
function withoutFutureTimes(record: UnitRecord, latest: number): UnitRecord {
  const { firstSeen, roots, recovery, approval } = record;
  const past = (time: number) => (isInFuture(time, latest) ? latest : time);
  return {
    ...record,
    firstSeen: past(firstSeen),
    roots: Object.fromEntries(Object.entries(roots).map(([root, time]) => [root, past(time)])),
    recovery: recovery && { ...recovery, at: past(recovery.at) },
    approval: approval && isInFuture(approval.at, latest) ? { ...approval, at: 0 } : approval,
  };
}
