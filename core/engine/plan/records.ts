// One tenant's records and units in; its new records and a decision for each unit out. It reads and writes nothing.
import { unique, uniqueBy } from '../../model/collections.ts';
import { matcher } from '../../model/globs.ts';
import { isNamespace, isWork, onHub } from '../../model/object.ts';
import { questionsOf } from '../../model/report.ts';
import { inScope, isFull } from '../../model/request.ts';
import type { SeenHold, TenantRecords, UnitRecord } from '../../store/records.ts';
import { conventionNamed } from '../context.ts';
import { hides } from '../coverage.ts';
import { openQuestions } from '../questions.ts';
import { isAnswered } from '../record/record.ts';
import { newRecord, type Sighting, transition } from '../record/transition.ts';
import { rememberHolds, seenHoldsIn, withSeenHolds, wouldSee } from '../seen-holds.ts';
import { type Unit, withoutGroup } from '../unit.ts';
import { type Decision, decide, graceEndOf } from './decide.ts';
import type { PlanInputs } from './inputs.ts';
import { owedPage, recoveriesAmong, withoutUnit } from './rechecks.ts';

/** A record that was migrated from format 1 has no group in the names of its roots. */
const firstSeenOf = ({ roots, sources, removal }: UnitRecord, root: string): number | undefined =>
  roots[root] ?? (removal || !sources?.chains.length ? roots[withoutGroup(root)] : undefined);

/** True if this is the unit of the record, and not something created since under the same name. */
function continues(unit: Unit, record: UnitRecord): boolean {
  const own = unit.objects.filter(
    (object) => (onHub(object) || unit.finishing) && !isWork(object) && !object.temporary,
  );
  const saved = new Set(record.removal?.uids);
  const isSaved = own.some(({ uid }) => saved.has(uid));
  if (unit.finishing) return isSaved;
  if (record.convention !== unit.convention || unit.roots.every((root) => firstSeenOf(record, root) === undefined))
    return false;
  return !record.removal || isSaved || !own.some((object) => unit.unit !== 'namespace' || isNamespace(object));
}

/** A unit is as old as its youngest root, and approved only if all of its roots are and no doubt has appeared since. */
function sightingOf(unit: Unit, earlier: readonly UnitRecord[], own: UnitRecord | undefined, inputs: PlanInputs) {
  const { run, now, inventory } = inputs;
  const { key, convention, namespace, reason, sources } = unit;
  const seen = unit.roots.map((root) =>
    earlier.map((record) => firstSeenOf(record, root)).find((at) => at !== undefined),
  );
  const isKnown = seen.every((at) => at !== undefined);
  const roots = Object.fromEntries(unit.roots.map((root, index) => [root, seen[index] ?? now]));
  const isHeard = run.request.trigger === 'signal' || (isKnown && earlier.every(({ signalled }) => signalled));
  const unseen = earlier
    .flatMap(({ clusters }) => clusters)
    .filter((name) => inventory.coverage.gaps.some((gap) => hides(gap, name)));
  const isStillApproved = (record: UnitRecord) =>
    record.approval && isAnswered(record, [...questionsOf(unit), ...Object.keys(openQuestions(unit, record))]);
  // The sources of what is already deleted must stay absent too.
  const chains = uniqueBy([...((own?.removal && own.sources?.chains) || []), ...(sources?.chains ?? [])]);
  return {
    ...{ key, unit: unit.unit, convention, namespace, roots, reason },
    firstSeen: Math.max(...Object.values(roots)),
    sources: sources && { ...sources, chains },
    clusters: unique([...unit.objects.map(({ cluster }) => cluster), ...unseen]).sort(),
    signalled: (isHeard && !run.request.hasWholeGrace) || undefined,
    approval: isKnown && earlier.every(isStillApproved) ? earlier[0]?.approval : undefined,
    exceptedBy: earlier.find(({ exceptedBy }) => exceptedBy)?.exceptedBy,
  } satisfies Sighting;
}

/** Gives the records that a unit continues, without searching them all for each unit. */
function indexByRoot(records: readonly UnitRecord[]): (unit: Unit) => UnitRecord[] {
  const entries = records.flatMap((record) =>
    unique([record.key, ...Object.keys(record.roots)].map(withoutGroup)).map((root) => ({ root, record })),
  );
  const byRoot = Map.groupBy(entries, ({ root }) => root);
  return (unit) =>
    unique(unit.roots.flatMap((root) => byRoot.get(withoutGroup(root)) ?? []).map(({ record }) => record)).filter(
      (record) => continues(unit, record),
    );
}

/** `units` are those of the tenant that are to be removed. */
export function planTenant(stored: TenantRecords, units: readonly Unit[], inputs: PlanInputs) {
  const { run, now, inventory } = inputs;
  const { tenant } = stored;
  if (!matcher(run.policy.projects.include)(tenant) || inputs.undecided.has(tenant))
    return { document: stored, decisions: stored.records.flatMap((record) => owedPage(record) ?? []) };
  const decisions: Decision[] = [];
  const document = { ...stored };
  const seen = [...(inputs.holds.get(tenant) ?? []), ...units.flatMap((unit) => seenHoldsIn(unit, now))];
  const stands = (hold: SeenHold) =>
    !wouldSee(hold, inventory.coverage, run) || (hold.outlastsCause === true && inputs.openUids.has(hold.uid));
  rememberHolds(document, seen, stands);
  const restoredAt = inputs.wentBack ? Infinity : (inputs.ledger.upstreamRestoredAt ?? 0);
  const records = stored.records
    .map((record) => transition(record, { type: 'clock-checked', latest: now }))
    .map((record) => transition(record, { type: 'upstream-restored', at: restoredAt }));
  /** By ID: each record that has been dealt with, or undefined for one that is forgotten. */
  const updated = new Map<string, UnitRecord | undefined>();

  // 1. Removals whose sources exist after all. A namespace that is still closing must be finished first.
  const finishing = units.filter((unit) => unit.finishing);
  for (const decision of recoveriesAmong(records, inputs)) {
    if (finishing.some((unit) => continues(unit, decision.record))) continue;
    decisions.push(decision);
    updated.set(decision.record.id, decision.record);
  }

  // 2. Units that are stranded now. Each takes over one earlier record, or gets a new one.
  const continuedBy = indexByRoot(records.map((record) => updated.get(record.id) ?? record));
  const ids = new Set(records.map(({ id }) => id));
  for (const unit of units) {
    const earlier = continuedBy(unit);
    const free = earlier.filter(({ id }) => !updated.has(id));
    const own = free.find(({ removal }) => removal) ?? free[0];
    let record = own;
    if (!unit.finishing) {
      const sighting = sightingOf(unit, earlier, own, inputs);
      const id = `${unit.roots[0]}@${sighting.firstSeen}`;
      // A record that another unit took first, or one that is detached, may have this ID.
      record = own
        ? transition(own, { type: 'stranded', sighting })
        : newRecord(ids.has(id) ? `${id}+${ids.size}` : id, sighting);
    }
    if (!record) continue;
    if (graceEndOf(record, run) <= Math.max(now, record.firstSeen))
      record = transition(record, { type: 'grace-ended' });
    for (const other of free.filter(({ removal }) => !removal)) updated.set(other.id, undefined);
    updated.set(record.id, record);
    ids.add(record.id);
    decisions.push({
      ...decide(withSeenHolds(unit, record, document, inventory.coverage, run), record, run, now),
      isNew: record.firstSeen !== own?.firstSeen && record.firstSeen === now,
    });
  }

  // 3. Records of which this run saw no stranded unit.
  for (const record of records.filter(({ id }) => !updated.has(id))) {
    const isOurs =
      conventionNamed(run, record.convention) && inScope(run.request, tenant, record.namespace, record.sources?.parts);
    const { kept, decision } = isOurs ? withoutUnit(record, inputs) : { kept: record, decision: owedPage(record) };
    updated.set(record.id, kept);
    if (decision) decisions.push(decision);
  }
  document.records = [...ids].flatMap((id) => updated.get(id) ?? []);

  const sawHub = isFull(run.request) && !inventory.coverage.gaps.some(onHub);
  document.origins = { ...(sawHub ? {} : document.origins), ...inventory.origins[tenant] };
  const isEmpty = document.records.length + Object.keys(document.origins).length === 0 && !document.holds;
  document.emptiedAt = isEmpty ? (document.emptiedAt ?? now) : undefined;
  return { document, decisions };
}
