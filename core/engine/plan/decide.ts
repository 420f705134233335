import { matcher } from '../../model/globs.ts';
import type { Action } from '../../model/report.ts';
import type { UnitRecord } from '../../store/records.ts';
import { describeAddress, type Selected, selectedBy } from '../observe/selected.ts';
import { openQuestions } from '../questions.ts';
import { isApproved } from '../record/record.ts';
import type { Run } from '../run.ts';
import { addressesOf, heldWhile, isUnderWay, type Unit } from '../unit.ts';

/** What the reviewed run showed of one unit. */
export interface Reviewed {
  readonly runId: string;
  readonly uids: readonly string[];
  readonly names: readonly string[];
}

/** Where one unit stands with its record. */
export interface Decision {
  readonly unit: Unit;
  readonly record?: UnitRecord | undefined;
  action: Action;
  readonly notes: string[];
  readonly dueAt?: number | undefined;
  readonly isNew?: boolean;
  readonly approved?: boolean;
  /** True if an earlier run deleted part of the unit. */
  readonly started?: boolean;
  /** True if the unit counts toward the limits. */
  counts?: boolean;
  /** With `--plan`: what the reviewed run showed of the unit. If it did not show all of it, the unit is `unreviewed`. */
  reviewed?: Reviewed;
  unreviewed?: boolean;
  /** Set if deleted objects may have to be put back. With `survivors`, only the dependents of those UIDs are. */
  readonly recover?: { readonly survivors?: readonly string[] | undefined };
}

/** True if a person has approved this very unit. Once its deletes have begun, that approval no longer expires. */
export const isSelected = (record: UnitRecord, now: number): boolean =>
  record.approval?.selected === true && (isApproved(record, now) || record.removal?.deletedAt !== undefined);

export const graceEndOf = ({ firstSeen, signalled }: UnitRecord, { policy }: Pick<Run, 'policy'>): number =>
  firstSeen + Math.min(policy.grace, signalled ? policy.graceAfterSignal : Infinity);

/** Applies holds, approvals and the grace to a stranded unit. */
export function decide(judged: Unit, record: UnitRecord, { policy, request }: Run, now: number): Decision {
  const { firstSeen, removal, exceptedBy } = record;
  const questions = openQuestions(judged, record);
  const exception = exceptedBy && !judged.finishing && `${exceptedBy} left it out of an approval.`;
  const reasons = [judged.needsApproval, ...Object.values(questions), exception].filter(Boolean);
  const unit = { ...judged, questions, needsApproval: reasons.join(' ') || undefined };
  const dueAt = graceEndOf(record, { policy });
  // A concurrent run may have stored a `firstSeen` that is later than this run's `now`.
  const isGraceOver = Math.max(now, firstSeen) >= dueAt;
  const isDue = request.now || removal !== undefined || isGraceOver;
  const isExcluded = matcher(policy.projects.exclude)(unit.tenant ?? '');
  const holds = [...unit.holds, ...(isExcluded ? ['Its project is in projects.exclude.'] : [])];
  const awaitsApproval = unit.needsApproval !== undefined && !isSelected(record, now);
  const approved = !awaitsApproval && isApproved(record, now);
  const started = unit.finishing || removal?.deletedAt !== undefined;
  // A question about what a unit holds casts no doubt on its verdict, so it must not hide a mass stranding.
  const isInDoubt = awaitsApproval && Boolean(judged.needsApproval || exception || questions['unseen-project']);
  return {
    ...{ unit, record, approved, started, notes: holds },
    action: holds.length > 0 ? 'held' : isDue && !awaitsApproval ? 'due' : 'waiting',
    dueAt: isDue ? Math.min(dueAt, now) : dueAt,
    counts: holds.length === 0 && !isInDoubt && !approved && !started && !isUnderWay(unit),
  };
}

export const holdBy = (address: string, because: string): string => `${describeAddress(address)} ${because}.`;
export const waitFor = (key: string): string => `It stays as long as ${key} does.`;

/** Holds back the units that depend on others which stay. */
export function applyDependencies(decisions: readonly Decision[], selected: Selected, run: Run): void {
  const stranded = decisions.filter(({ unit, recover }) => unit.verdict === 'stranded' && !recover);
  const owners = new Map(
    stranded.flatMap((decision) => addressesOf(decision.unit).map((address) => [address, decision])),
  );
  for (let hasChanged = true; hasChanged; ) {
    hasChanged = false;
    for (const decision of stranded.filter(({ action }) => action === 'due' || action === 'waiting')) {
      const { unit, action } = decision;
      const stays = (address: string) => ![action, 'due'].includes(owners.get(address)?.action ?? 'none');
      const holds = heldWhile(unit, run).flatMap((selector) =>
        selectedBy(selected, selector)
          .filter(stays)
          // Name a live holder if there is one. A stranded holder stays only because of some other object.
          .sort((a, b) => Number(owners.has(a)) - Number(owners.has(b)))
          .slice(0, 1)
          .map((address) => holdBy(address, selector.because)),
      );
      const selectors = action === 'due' ? [unit.sources?.goesAfter ?? [], unit.sources?.usedBy ?? []].flat() : [];
      const users = action === 'due' ? (unit.users ?? []).filter((user) => !user.stays) : [];
      const earlier = [
        ...selectors.flatMap((selector) => selectedBy(selected, selector)),
        ...users.map((user) => user.address),
      ];
      const staying = earlier.find(stays);
      if (holds.length > 0) Object.assign(decision, { action: 'held', counts: false }).notes.push(...holds);
      else if (staying)
        Object.assign(decision, { action: 'waiting' }).notes.push(
          waitFor(owners.get(staying)?.unit.key ?? describeAddress(staying)),
        );
      hasChanged ||= decision.action !== action;
    }
  }
}
