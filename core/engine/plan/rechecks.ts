// What follows from asking upstream again about a record: a recovery, the end of a removal, or forgetting the record.
import type { Verdict } from '../../model/convention.ts';
import { onHub } from '../../model/object.ts';
import { namespacesIn } from '../../model/request.ts';
import type { UnitRecord } from '../../store/records.ts';
import { blindSpots, gapOver, hides, notesOnGaps } from '../coverage.ts';
import {
  hasRoots,
  isOpen,
  isPending,
  isRecentlyRemoved,
  isRecovering,
  isSameTenant,
  isWrongDeletion,
  isWronged,
  recordedUnit,
  versionOf,
} from '../record/record.ts';
import { transition } from '../record/transition.ts';
import type { Decision } from './decide.ts';
import type { PlanInputs } from './inputs.ts';

type RecordDecision = Decision & { readonly record: UnitRecord };

/** The record to keep, if any, and what the report says of it, if anything. */
interface Conclusion {
  readonly kept?: UnitRecord | undefined;
  readonly decision?: Decision | undefined;
}

const outlineOf = (record: UnitRecord) => ({ ...record, ids: record.removal?.ids ?? [] });

const decisionOn = (
  record: UnitRecord,
  verdict: Partial<Verdict> | undefined,
  action: Decision['action'],
  notes: readonly string[] = [],
): RecordDecision => ({ unit: { ...recordedUnit(record), ...verdict }, record, action, notes: [...notes] });

/** What upstream said about a removal, unless another run has taken the removal further since. */
function recheckOf(record: UnitRecord, { rechecks }: PlanInputs): Verdict | undefined {
  const recheck = rechecks[record.id];
  return recheck?.version === versionOf(record) ? recheck.verdict : undefined;
}

/** True if this run saw all that the hub has left of a removal. */
function sawRemains(record: UnitRecord, { inventory: { coverage }, run }: PlanInputs): boolean {
  const gap = gapOver({ ...coverage, gaps: coverage.gaps.filter(onHub) }, outlineOf(record));
  return !gap && namespacesIn(run.request).length === 0;
}

/** The objects that a removal saved and that are staying after all, as when a live owner has adopted one. */
function survivorsOf(record: UnitRecord, inputs: PlanInputs): string[] {
  const [{ removal, sources }, { standingUids, openUids, keptUids }] = [record, inputs];
  if (!sawRemains(record, inputs)) return [];
  // An adopted object keeps its old marks, so it is still stranded. Only an approval lets it go now.
  const stays = (uid: string) => !openUids.has(uid) || (keptUids.has(uid) && !sources?.needsApproval);
  return removal?.uids.filter((uid) => standingUids.has(uid) && stays(uid)) ?? [];
}

function recoveryOf(record: UnitRecord, inputs: PlanInputs): RecordDecision[] {
  const verdict = recheckOf(record, inputs);
  if (!verdict || verdict.verdict === 'unknown') return [];
  const isLive = verdict.verdict === 'live';
  if (record.state === 'removed') {
    // Without its revisions, upstream may have been restored unnoticed.
    const isTrusted = inputs.revisions !== undefined && isRecentlyRemoved(record, inputs.now);
    if (!isLive || !isTrusted || !isWronged(record, verdict)) return [];
  }
  const survivors = isLive ? undefined : survivorsOf(record, inputs);
  if (survivors?.length === 0) return [];
  return [{ ...decisionOn(transition(record, { type: 'detached' }), verdict, 'none'), recover: { survivors } }];
}

/** The decisions to put back what was deleted and may be wanted, among the records of one tenant. */
export function recoveriesAmong(records: readonly UnitRecord[], inputs: PlanInputs): RecordDecision[] {
  const own = records.flatMap((record) => recoveryOf(record, inputs));
  const recovering = new Set(own.map(({ record }) => record.id));
  const namespaces = own.filter(
    ({ record, unit }) =>
      record.unit === 'namespace' && unit.verdict === 'live' && isWronged(record, unit) && isSameTenant(record, unit),
  );
  const firstWrongRemoval = Math.min(...namespaces.map(({ record }) => record.removal?.deletedAt ?? Infinity));
  // A shared object has no source to ask about. It went because its last namespace did, and comes back with that.
  const shared = records.filter(
    (record) =>
      record.sources?.usedBy &&
      (isOpen(record) || isRecentlyRemoved(record, inputs.now)) &&
      !recovering.has(record.id) &&
      (record.removal?.deletedAt ?? 0) >= firstWrongRemoval,
  );
  const live = { verdict: 'live', reason: 'exists', evidence: namespaces[0]?.unit.evidence ?? [] } as const;
  const withNamespace = (record: UnitRecord) => ({
    ...decisionOn(transition(record, { type: 'detached' }), live, 'none'),
    recover: {},
  });
  return [...own, ...shared.map(withNamespace)];
}

/** How a wrong deletion stood when a run last looked. */
export function lastKnownRecovery(record: UnitRecord): Decision {
  const action = record.state === 'recovered' ? 'none' : 'failed';
  return decisionOn(record, { verdict: 'live', reason: 'exists' }, action, record.recovery?.notes);
}

/** For a record that a run does not judge. Its page is owed all the same, as after `projects.include` was narrowed. */
export const owedPage = (record: UnitRecord): Decision | undefined =>
  isWrongDeletion(record) && !record.recovery?.paged ? lastKnownRecovery(record) : undefined;

/** A removal or a recovery that has not ended. Nothing is `removed` that upstream was not asked about again. */
function concludeOpen(record: UnitRecord, inputs: PlanInputs): Conclusion {
  const { inventory, unknown, openUids, standingUids, now } = inputs;
  const verdict = recheckOf(record, inputs);
  const isAnswered = verdict && verdict.verdict !== 'unknown';
  const isSettled = isAnswered && (hasRoots(record) || sawRemains(record, inputs));
  const hasWitness = inputs.hasWitness(record.convention);
  if (isRecovering(record)) {
    // Its source is gone again, so nothing more is wanted back. The page is owed all the same.
    if (isSettled && hasWitness && record.recovery?.paged && !isPending(record, now))
      return { kept: transition(record, { type: 'stranded-again', verdict, at: now }) };
    return { kept: record, decision: decisionOn(record, verdict, 'failed', record.recovery?.notes) };
  }
  if (!isSettled) {
    const isReported =
      verdict?.verdict !== 'unknown' ||
      [record.namespace, ...Object.keys(record.roots)].some((root) => unknown.has(root));
    return { kept: record, decision: isReported ? undefined : decisionOn(record, verdict, 'removing') };
  }
  const removed = transition(transition(record, { type: 'removed', verdict, at: now }), { type: 'detached' });
  if (!hasRoots(record)) return { kept: !hasWitness || isPending(record, now) ? record : removed };
  if (record.removal?.uids.some((uid) => openUids.has(uid) || standingUids.has(uid))) return { kept: record };

  const unseen = blindSpots(inventory.coverage, outlineOf(record));
  const notes = [...notesOnGaps(unseen), `Run ${record.removal?.runs[0]} began its removal.`];
  if (!hasWitness) notes.unshift('It is not done until a run finds a witness.');
  return unseen.length > 0 || !hasWitness
    ? { kept: record, decision: decisionOn(record, verdict, 'removing', notes) }
    : { kept: removed, decision: decisionOn(record, verdict, 'removed', notes) };
}

/** What becomes of a record when the run saw no stranded unit for it, and has nothing to put back. */
export function withoutUnit(record: UnitRecord, inputs: PlanInputs): Conclusion {
  const { inventory, live, unknown, now } = inputs;
  if (isOpen(record)) return concludeOpen(record, inputs);
  // It is kept, and reported, until `acknowledge` or `approve --unit` closes it.
  if (record.state === 'recovered') return { kept: record, decision: lastKnownRecovery(record) };
  const roots = Object.keys(record.roots);
  const isHidden = record.clusters.every((cluster) => inventory.coverage.gaps.some((gap) => hides(gap, cluster)));
  const isUnknown = [record.namespace, ...roots].some((root) => unknown.has(root));
  if (roots.length > 0 && !roots.some((root) => live.has(root)) && (isHidden || isUnknown)) return { kept: record };
  return isRecentlyRemoved(record, now) ? { kept: transition(record, { type: 'detached' }) } : {};
}
