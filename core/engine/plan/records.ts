// Writes a run's verdicts into one tenant's records.

import { unique, uniqueBy } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { isNamespace, isWork, onHub } from '../../model/object.ts';
import { inScope, isFull, namespacesIn } from '../../model/request.ts';
import { isInFuture } from '../../model/time.ts';
import type { SeenHold, TenantRecords, UnitRecord } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import { blindSpots, gapOver, hides, notesOnGaps } from '../coverage.ts';
import type { TimeBounds } from '../hub-time.ts';
import type { Inventory } from '../observe/survey.ts';
import type { ShardVerdicts } from '../prove/shard.ts';
import { isOpen, isPending, isRecovering, recordedUnit, versionOf, withSources } from '../record/record.ts';
import type { Run } from '../run.ts';
import { rememberHolds, seenHoldsIn, withSeenHolds, wouldSee } from '../seen-holds.ts';
import { type Unit, withoutGroup } from '../unit.ts';
import { type Decision, decide } from './decide.ts';

/** A recovery that nobody has acknowledged is reported for this long, and an empty document is kept as long. */
export const LINGER = 24 * 60 * 60 * 1000;

/** What a run found, over all tenants. */
export interface Findings {
  readonly inventory: Inventory;
  readonly rechecks: ShardVerdicts['rechecks'];
  readonly undecided: ReadonlySet<string>;
  /** By tenant. */
  readonly holds: ReadonlyMap<string, readonly SeenHold[]>;
  /** The roots of the units that are live, and of those that are unknown. */
  readonly live: ReadonlySet<string>;
  readonly unknown: ReadonlySet<string>;
  /** The UIDs of the objects in the units that are stranded or unknown. */
  readonly openUids: ReadonlySet<string>;
  /** Those of them that another owner keeps. */
  readonly keptUids: ReadonlySet<string>;
  hasWitness(convention: string): boolean;
  readonly run: Run;
  readonly now: number;
  readonly time: TimeBounds;
}

/** Format 1 left the group out of a root's name, and kept no chains for a mere sighting. */
const firstSeenOf = ({ roots, sources, removal }: UnitRecord, root: string): number | undefined =>
  roots[root] ?? (removal || !sources?.chains.length ? roots[withoutGroup(root)] : undefined);

/** Whether this is the unit of the record, and not something created since under the same name. */
function continues(unit: Unit, record: UnitRecord): boolean {
  const own = unit.objects.filter(
    (object) => (onHub(object) || unit.finishing) && !isWork(object) && !object.temporary,
  );
  const isSaved = own.some(({ uid }) => record.removal?.uids.includes(uid));
  if (unit.finishing) return isSaved;
  if (record.convention !== unit.convention || unit.roots.every((root) => firstSeenOf(record, root) === undefined))
    return false;
  return !record.removal || isSaved || !own.some((object) => unit.unit !== 'namespace' || isNamespace(object));
}

/** The record of a stranded unit. It is as old as its youngest root, and approved only if all of them are. */
function recordOf(
  unit: Unit,
  earlier: readonly UnitRecord[],
  own: UnitRecord | undefined,
  findings: Findings,
): UnitRecord {
  const { run, now, inventory } = findings;
  const { key, convention, namespace, reason, sources } = unit;
  const seen = unit.roots.map((root) =>
    earlier.map((record) => firstSeenOf(record, root)).find((at) => at !== undefined),
  );
  const isKnown = seen.every((at) => at !== undefined);
  const roots = Object.fromEntries(unit.roots.map((root, index) => [root, seen[index] ?? now]));
  const firstSeen = Math.max(...Object.values(roots));
  const isHeard = run.request.trigger === 'signal' && !run.request.relisted;
  const unseen = earlier
    .flatMap(({ clusters }) => clusters)
    .filter((name) => inventory.coverage.gaps.some((gap) => hides(gap, name)));
  // What is deleted already must stay wanted by nothing, too.
  const chains = uniqueBy([...((own?.removal && own.sources?.chains) || []), ...(sources?.chains ?? [])]);
  return {
    id: own?.id ?? `${unit.roots[0]}@${firstSeen}`,
    ...{ key, unit: unit.unit, convention, namespace, roots, firstSeen, reason, removal: own?.removal },
    state: own?.state ?? 'suspected',
    wasRemoved: own?.wasRemoved || own?.state === 'removed' || undefined,
    savedBy: own?.savedBy,
    sources: sources && { ...sources, chains },
    clusters: unique([...unit.objects.map(({ cluster }) => cluster), ...unseen]).sort(),
    signalled: isHeard || (isKnown && earlier.every(({ signalled }) => signalled)) || undefined,
    approval: isKnown && earlier.every(({ approval }) => approval) ? earlier[0]?.approval : undefined,
    exceptedBy: earlier.find(({ exceptedBy }) => exceptedBy)?.exceptedBy,
  };
}

const outlineOf = (record: UnitRecord) => ({ ...record, ids: record.removal?.ids ?? [] });

/** Whether this run saw all that the hub has left of a removal. */
function sawRemains(record: UnitRecord, { inventory: { coverage }, run }: Findings): boolean {
  const gap = gapOver({ ...coverage, gaps: coverage.gaps.filter(onHub) }, outlineOf(record));
  return !gap && namespacesIn(run.request).length === 0;
}

/** The objects that a removal saved and that are staying after all, as when a live owner has adopted one. */
function survivorsOf(record: UnitRecord, findings: Findings): string[] {
  const [{ removal, sources }, { inventory, openUids, keptUids }] = [record, findings];
  if (!sawRemains(record, findings)) return [];
  // An adopted object keeps its old marks, so it is still stranded. Only an approval lets it go now.
  const stays = (uid: string) => !openUids.has(uid) || (keptUids.has(uid) && !sources?.needsApproval);
  return removal?.uids.filter((uid) => inventory.standing.includes(uid) && stays(uid)) ?? [];
}

/** What upstream said about a removal, unless another run has taken it further since. */
function recheckOf(record: UnitRecord, { rechecks }: Findings) {
  const recheck = rechecks[record.id];
  return recheck?.version === versionOf(record) ? recheck.verdict : undefined;
}

/** The decision to recover, if something that was deleted may be wanted. */
function recoveryOf(record: UnitRecord, findings: Findings): Decision | undefined {
  const verdict = recheckOf(record, findings);
  if (!verdict || verdict.verdict === 'unknown') return undefined;
  const survivors = verdict.verdict === 'live' ? undefined : survivorsOf(record, findings);
  if (survivors?.length === 0) return undefined;
  record.roots = {};
  return { unit: { ...recordedUnit(record), ...verdict }, record, action: 'none', notes: [], recover: { survivors } };
}

interface Fate {
  readonly isKept: boolean;
  readonly decision?: Decision;
}

/** What becomes of an unfinished removal that no unit continues. Nothing is `removed` that upstream was not asked about. */
function fateOfRemoval(record: UnitRecord, findings: Findings): Fate {
  const { inventory, unknown, openUids, now } = findings;
  const verdict = recheckOf(record, findings);
  const say = (action: Decision['action'], notes: string[]): Decision => ({
    unit: { ...recordedUnit(record), ...verdict },
    record,
    action,
    notes,
  });
  const isDetached = Object.keys(record.roots).length === 0;
  if (!verdict || verdict.verdict === 'unknown' || (isDetached && !sawRemains(record, findings))) {
    if (isRecovering(record)) return { isKept: true, decision: say('failed', record.recovery?.notes ?? []) };
    const isSaid =
      verdict?.verdict !== 'unknown' ||
      [record.namespace, ...Object.keys(record.roots)].some((root) => unknown.has(root));
    return isSaid ? { isKept: true } : { isKept: true, decision: say('removing', []) };
  }
  const isProven = findings.hasWitness(record.convention);
  if (isDetached) return { isKept: !isProven || isPending(record, now) };
  if (record.removal?.uids.some((uid) => openUids.has(uid) || inventory.standing.includes(uid)))
    return { isKept: true };

  const unseen = blindSpots(inventory.coverage, outlineOf(record));
  const notes = [...notesOnGaps(unseen), `Run ${record.removal?.runs[0]} began its removal.`];
  if (!isProven) notes.unshift('It is not done until a run finds a witness.');
  const isKept = unseen.length > 0 || !isProven;
  const decision = say(isKept ? 'removing' : 'removed', notes);
  return { isKept, decision };
}

/** What becomes of a record that no unit continues. */
function fateOf(record: UnitRecord, findings: Findings): Fate {
  const { inventory, live, unknown, now } = findings;
  if (isOpen(record)) return fateOfRemoval(record, findings);
  if (record.state === 'recovered') {
    const unit: Unit = { ...recordedUnit(record), verdict: 'live', reason: 'exists' };
    const decision: Decision = { unit, record, action: 'none', notes: [...(record.recovery?.notes ?? [])] };
    return now - (record.recovery?.at ?? 0) < LINGER ? { isKept: true, decision } : { isKept: false };
  }
  const roots = Object.keys(record.roots);
  if (roots.some((root) => live.has(root))) return { isKept: false };
  const isHidden = record.clusters.every((cluster) => inventory.coverage.gaps.some((gap) => hides(gap, cluster)));
  return { isKept: isHidden || [record.namespace, ...roots].some((root) => unknown.has(root)) };
}

/** What a machine whose clock is ahead has dated happened by now at the latest. Its approval could be of any age. */
function distrustFuture(record: UnitRecord, now: number): void {
  const past = (time: number) => (isInFuture(time, now) ? now : time);
  record.firstSeen = past(record.firstSeen);
  for (const [root, time] of Object.entries(record.roots)) record.roots[root] = past(time);
  if (record.recovery) record.recovery.at = past(record.recovery.at);
  if (record.approval && isInFuture(record.approval.at, now)) record.approval.at = 0;
}

/** `units` are the tenant's stranded ones. It reads nothing, so it can run again on a newer document. */
export function recordVerdicts(document: TenantRecords, units: readonly Unit[], findings: Findings): Decision[] {
  const { run, now, inventory } = findings;
  const { tenant, records } = withSources(document, run);
  if (!matcher(run.policy.projects.include)(tenant) || findings.undecided.has(tenant)) return [];
  for (const record of records) distrustFuture(record, findings.time.latest);
  const seen = [...(findings.holds.get(tenant) ?? []), ...units.flatMap((unit) => seenHoldsIn(unit, now))];
  rememberHolds(document, seen, (hold) => !wouldSee(hold, inventory.coverage, run));
  const decisions: Decision[] = [];
  const updated = new Map<UnitRecord, UnitRecord | undefined>();

  const finishing = units.filter((unit) => unit.finishing);
  for (const record of records.filter((each) => !finishing.some((unit) => continues(unit, each)))) {
    const decision = recoveryOf(record, findings);
    if (!decision) continue;
    decisions.push(decision);
    updated.set(record, record);
  }

  const added: UnitRecord[] = [];
  const byRoot = Map.groupBy(
    records.flatMap((record) =>
      unique([record.key, ...Object.keys(record.roots)].map(withoutGroup)).map((root) => ({ root, record })),
    ),
    ({ root }) => root,
  );
  for (const unit of units) {
    const named = unique(
      unit.roots.flatMap((root) => byRoot.get(withoutGroup(root)) ?? []).map(({ record }) => record),
    );
    const earlier = named.filter((record) => continues(unit, record));
    const free = earlier.filter((record) => !updated.has(record));
    const own = free.find(({ removal }) => removal) ?? free[0];
    const record = unit.finishing ? own : recordOf(unit, earlier, own, findings);
    if (!record) continue;
    // A record that another unit took first, or one that is detached, may have had this name.
    if (!own && records.some(({ id }) => id === record.id)) record.id += `+${records.length + added.length}`;
    for (const other of free.filter(({ removal }) => !removal)) updated.set(other, undefined);
    if (own) updated.set(own, record);
    else added.push(record);
    decisions.push({
      ...decide(withSeenHolds(unit, record, document, inventory.coverage, run), record, run, now),
      isNew: record.firstSeen !== own?.firstSeen && record.firstSeen === now,
    });
  }

  for (const record of records.filter((each) => !updated.has(each))) {
    const isOurs =
      conventionNamed(run, record.convention) && inScope(run.request, tenant, record.namespace, record.sources?.parts);
    const { isKept, decision } = isOurs ? fateOf(record, findings) : { isKept: true };
    updated.set(record, isKept ? record : undefined);
    if (decision) decisions.push(decision);
  }
  document.records = [...records.flatMap((record) => updated.get(record) ?? []), ...added];

  const sawHub = isFull(run.request) && !inventory.coverage.gaps.some(onHub);
  document.origins = { ...(sawHub ? {} : document.origins), ...inventory.origins[tenant] };
  const isEmpty = document.records.length + Object.keys(document.origins).length === 0 && !document.holds;
  document.emptiedAt = isEmpty ? (document.emptiedAt ?? now) : undefined;
  return decisions;
}
