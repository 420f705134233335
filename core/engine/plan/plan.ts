import pMap from 'p-map';
import { unique } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { HUB } from '../../model/object.ts';
import type { Halt, Problem, Report } from '../../model/report.ts';
import { isFull } from '../../model/request.ts';
import { isInFuture } from '../../model/time.ts';
import { actionEntry, recordAction } from '../../store/actions.ts';
import { skipUnreadable } from '../../store/document.ts';
import { type Ledger, readLedger, updateLedger } from '../../store/ledger.ts';
import { loadRecords } from '../../store/migrate.ts';
import { type Observations, readObservations, updateObservations } from '../../store/observations.ts';
import {
  listRecordKeys,
  noRecords,
  readRecords,
  recordsKeyOf,
  type UnitRecord,
  updateRecords,
} from '../../store/records.ts';
import { isOffLimits } from '../coverage.ts';
import { readTimeBounds, type TimeBounds } from '../hub-time.ts';
import { selectedBy } from '../observe/selected.ts';
import type { Inventory } from '../observe/survey.ts';
import type { Judgement } from '../prove/judge.ts';
import { verdictByUsers } from '../prove/users.ts';
import { isWronged } from '../record/record.ts';
import type { Run } from '../run.ts';
import { addressesOf, heldWhile, type Unit, withoutGroup } from '../unit.ts';
import { applyDependencies, type Decision } from './decide.ts';
import { chargeOf, passedCaps, passedShares, recordIdOf } from './limits.ts';
import { type Findings, LINGER, recordVerdicts } from './records.ts';
import { applyReview, loadPlan } from './review.ts';
import { isLower, ownPause, readRevisions, SELF, whyWentBack } from './revisions.ts';
import { conventionOfPool, findWitnesses, noWitness } from './witness.ts';

/** A unit that the plan has reserved, or whose removal is to be undone. Removal accepts nothing else. */
export interface Order extends Pick<Decision, 'unit' | 'recover' | 'reviewed'> {
  readonly record: UnitRecord;
  /** The addresses of the objects that its selectors name and that are going too. */
  readonly peers: readonly string[];
  /** False if it may only be looked at. */
  readonly mayWrite: boolean;
}

export interface Plan {
  readonly decisions: readonly Decision[];
  readonly orders: readonly Order[];
  /** How many units are plainly live, and so have no decision. */
  readonly live: number;
  readonly halts: readonly Halt[];
  readonly haltsAhead: readonly Halt[];
  readonly paused: Ledger['paused'];
  readonly problems: readonly Problem[];
  readonly time: TimeBounds;
}

/** All that deciding needs, read beforehand. */
interface Draft extends Findings {
  readonly units: readonly Unit[];
  readonly witnessed: ReadonlySet<string>;
  readonly judgement: Judgement;
  readonly known: Observations;
  readonly revisions: Observations['revisions'];
  /** The report that the request names as its `plan`. */
  readonly review: Report | undefined;
  readonly damaged: ReadonlyMap<string, Problem>;
  readonly problems: readonly Problem[];
}

const isOpen = ({ verdict, finishing }: Unit) => verdict === 'stranded' || finishing === true;

const uidsOf = (units: readonly Unit[]) => new Set(units.flatMap(({ objects }) => objects.map(({ uid }) => uid)));

/** The verdicts that only all tenants' together can give. */
function withUsers(units: readonly Unit[], { selected }: Inventory, now: number): Unit[] {
  const stranded = new Set(units.filter(({ verdict }) => verdict === 'stranded').flatMap(addressesOf));
  return units.map((unit) => {
    const usedBy = unit.verdict === 'stranded' && unit.sources?.usedBy;
    return usedBy
      ? { ...unit, ...verdictByUsers(unit, usedBy, selectedBy(selected, usedBy), (user) => stranded.has(user), now) }
      : unit;
  });
}

async function draftOf(inventory: Inventory, judgement: Judgement, run: Run): Promise<Draft> {
  run.onProgress?.({ step: 'plan' });
  const { shards } = judgement;
  const judged = withUsers(
    shards.flatMap((shard) => shard.units),
    inventory,
    run.clock.now(),
  );
  const rechecks = Object.assign({}, ...shards.map((shard) => shard.rechecks));
  const stranded = judged.filter(({ verdict }) => verdict === 'stranded');
  const isEveryPoolWanted = isFull(run.request) || Object.keys(rechecks).length > 0;
  const wanted = unique([
    ...stranded.flatMap(({ pools, peer }) => [...pools, ...(peer ? [peer.pool] : [])]),
    ...(isEveryPoolWanted ? run.conventions.map(({ name }) => name) : []),
  ]);
  // A search that is cut short says nothing about upstream, and a stopped run deletes nothing either way.
  const witnessed = run.signal.aborted ? new Set<string>() : await findWitnesses(wanted, inventory, judgement, run);
  const problems: Problem[] = [];
  const known = await readObservations(run.store);
  const revisions = await readRevisions(witnessed, run).catch((error: unknown) => {
    problems.push({
      cause: 'upstream',
      message: `${messageOf(error)} Nothing is removed until it shows that it has not gone back in time.`,
    });
    return {};
  });
  const units = judged.map((unit) =>
    unit.peer && isOpen(unit) && !witnessed.has(unit.peer.pool)
      ? { ...unit, needsApproval: unit.needsApproval ?? unit.peer.otherwise }
      : unit,
  );
  const rootsOf = (verdict: Unit['verdict']) =>
    units.filter((unit) => unit.verdict === verdict).flatMap(({ roots }) => roots);
  const asksHubAlone = (name: string) =>
    run.conventions.some((each) => each.name === name && each.asks?.every(({ on }) => on === 'hub'));
  return {
    ...{ inventory, judgement, run, units, rechecks, witnessed, known, revisions, problems },
    time: await readTimeBounds(inventory.coverage, run),
    review: await loadPlan(run.request, run.store),
    damaged: await findDamaged(inventory, run),
    now: run.clock.now(),
    undecided: new Set(judgement.undecided),
    holds: new Map(shards.flatMap(({ tenant, holds }) => (holds.length > 0 ? [[tenant, holds]] : []))),
    live: new Set([...shards.flatMap(({ live }) => live), ...rootsOf('live')]),
    unknown: new Set(rootsOf('unknown').flatMap((root) => [root, withoutGroup(root)])),
    openUids: uidsOf(units.filter((unit) => isOpen(unit) || unit.verdict === 'unknown')),
    keptUids: uidsOf(units.filter((unit) => isOpen(unit) && unit.isKeptMirror)),
    hasWitness: (name) => asksHubAlone(name) || witnessed.values().some((pool) => conventionOfPool(pool) === name),
  };
}

/** By share: how many roots a run judged. */
function totalsOf({ judgement, inventory }: Draft): Observations['totals'] {
  const totals: Observations['totals'] = {};
  const unattributed = inventory.unattributed
    .filter(({ unit }) => unit === 'namespace')
    .map(({ convention }) => [`namespaces of ${convention}`, 1] as const);
  for (const [share, count] of [
    ...judgement.shards.flatMap((shard) => Object.entries(shard.totals)),
    ...unattributed,
  ]) {
    totals[share] = (totals[share] ?? 0) + count;
  }
  return totals;
}

function passedLimits(decisions: readonly Decision[], charges: Ledger['charges'], draft: Draft): Halt[] {
  const { run, now, known } = draft;
  const { limits } = run.policy;
  const chargesOf = (some: readonly Decision[]) => some.map((decision) => chargeOf(decision, run.id, now));
  const counted = decisions.filter(({ counts }) => counts);
  const wanted = counted.filter(({ action }) => action === 'due');
  if (wanted.length === 0) return [];
  const caps = passedCaps(chargesOf(wanted), charges, limits);
  if (isFull(run.request)) return [...caps, ...passedShares(chargesOf(counted), [], totalsOf(draft), limits)];
  // A signal's run sees a small part of the hub. Whoever names a project by hand has decided that it may all go.
  return run.request.trigger === 'signal'
    ? [...caps, ...passedShares(chargesOf(counted), charges, known.totals, limits)]
    : caps;
}

/** The limits that a sweep will pass once these units' graces have ended. */
function limitsAhead(decisions: readonly Decision[], charges: Ledger['charges'], draft: Draft): Halt[] {
  const { now, run } = draft;
  const isInGrace = ({ action, counts, unreviewed, dueAt = now }: Decision) =>
    action === 'waiting' && counts && !unreviewed && dueAt > now;
  const end = decisions.filter(isInGrace).reduce((latest, { dueAt = now }) => Math.max(latest, dueAt), now);
  if (end === now) return [];
  return passedLimits(
    decisions.map((decision) => (isInGrace(decision) ? { ...decision, action: 'due' } : decision)),
    charges.filter(({ at }) => end - at < run.policy.limits.window),
    draft,
  );
}

function ordersOf(
  going: readonly Decision[],
  all: readonly Decision[],
  mayWrite: boolean,
  { inventory, run }: Draft,
): Order[] {
  const goingAddresses = new Set(going.flatMap(({ unit }) => addressesOf(unit)));
  // A namespace that must be finished before it can come back is a wrong deletion even while that has to wait.
  const stalled = all.flatMap((decision) => {
    const { unit, record } = decision;
    const isWanted = unit.finishing && unit.verdict === 'live' && record && isWronged(record, unit);
    return isWanted && !going.includes(decision) ? { unit, record, recover: {}, peers: [], mayWrite: false } : [];
  });
  const orders = [...all.filter(({ recover }) => recover), ...going].flatMap(({ unit, record, recover, reviewed }) => {
    const users = unit.sources?.usedBy ? selectedBy(inventory.selected, unit.sources.usedBy) : [];
    const holders = heldWhile(unit, run).flatMap((selector) => selectedBy(inventory.selected, selector));
    const peers = unique([...users, ...holders.filter((address) => goingAddresses.has(address))]);
    return record ? [{ unit, record, recover, reviewed, peers, mayWrite }] : [];
  });
  return [...stalled, ...orders];
}

/** Chooses the units that go and charges them to `ledger`. It reads nothing, so it can run again on a newer ledger. */
function reserve(ledger: Ledger, decisions: readonly Decision[], draft: Draft): Omit<Plan, 'decisions' | 'live'> {
  const { inventory, judgement, run, now, time, witnessed, problems } = draft;
  const wentBack = whyWentBack(draft.revisions, draft.known.revisions);
  if (wentBack) ledger.paused = ownPause(wentBack, ledger.paused, now);
  if (isFull(run.request)) ledger.cursor = judgement.undecided[0];
  const mayWrite = run.request.apply && !ledger.paused && !run.signal.aborted;
  for (const charge of ledger.charges) if (isInFuture(charge.at, time.latest)) charge.at = time.latest;
  const charges = ledger.charges.filter(({ at }) => now - at < run.policy.limits.window);
  // A plan from a machine whose clock is ahead must not empty the window.
  if (mayWrite) ledger.charges = charges;

  const lacks = ({ unit }: Decision) =>
    unit.finishing || run.signal.aborted ? [] : unit.pools.filter((pool) => !witnessed.has(pool));
  const due = decisions.filter(({ action }) => action === 'due');
  const proven = decisions.filter((decision) => lacks(decision).length === 0);
  const limits = passedLimits(proven, charges, draft);
  const haltsAhead = limits.length > 0 ? [] : limitsAhead(proven, charges, draft);
  const charged = Map.groupBy(charges, recordIdOf);
  // A unit that has grown since it was reserved needs more than its share.
  const isPaidFor = (decision: Decision) =>
    charged.get(decision.record?.id ?? '')?.some(({ objects }) => objects >= chargeOf(decision, run.id, now).objects);
  const mayGo = (decision: Decision) =>
    lacks(decision).length === 0 &&
    (limits.length === 0 || decision.approved || decision.started || isPaidFor(decision));

  const removes = mayWrite && problems.length === 0 && !isOffLimits(inventory.coverage.gaps, HUB);
  // What is new goes first, so that units which stay blocked cannot use up every run's time.
  const going = (removes ? due.filter(mayGo) : []).sort((a, b) => Number(a.started) - Number(b.started));
  ledger.charges.push(...going.filter(({ counts }) => counts).map((decision) => chargeOf(decision, run.id, now)));
  const halts = [...unique(due.flatMap(lacks)).map((pool) => noWitness(pool, run)), ...limits];
  return {
    orders: ordersOf(going, decisions, mayWrite, draft),
    halts,
    haltsAhead,
    paused: ledger.paused,
    problems: [...problems, ...draft.damaged.values()],
    time,
  };
}

/** The stranded units of each tenant whose records this run may change. */
function byTenant({ units, inventory, holds }: Draft): Map<string, Unit[]> {
  const others = [...inventory.recorded, ...Object.keys(inventory.origins), ...holds.keys()].map(
    (tenant): [string, Unit[]] => [tenant, []],
  );
  return new Map([...others, ...Map.groupBy(units.filter(isOpen), ({ tenant }) => tenant ?? '')]);
}

function decisionsOf(recorded: Decision[], { units, inventory, live, run, review }: Draft, keepLive: boolean) {
  if (review) applyReview(recorded, review, run);
  applyDependencies(recorded, inventory.selected, run);
  const others = [...units, ...inventory.unattributed].filter(
    (unit) => !isOpen(unit) && (keepLive || unit.reason !== 'exists'),
  );
  const decisions = [...recorded, ...others.map((unit): Decision => ({ unit, action: 'none', notes: [] }))];
  const shown = new Set(decisions.flatMap(({ unit }) => unit.roots));
  return { decisions, live: live.difference(shown).size };
}

function observe(observations: Observations, draft: Draft): void {
  const { run, inventory, judgement, revisions, known } = draft;
  const sawAll = isFull(run.request) && judgement.undecided.length === 0;
  for (const [name, kinds] of Object.entries(inventory.coverage.kinds)) {
    observations.kinds[name] = sawAll ? kinds : { ...observations.kinds[name], ...kinds };
  }
  if (sawAll && draft.witnessed.size > 0) observations.totals = totalsOf(draft);
  for (const [list, revision] of Object.entries(revisions)) {
    const stored = observations.revisions[list];
    if (stored === known.revisions[list] || !isLower(revision, stored)) observations.revisions[list] = revision;
  }
}

/** By key: the files of records in scope that cannot be read. Those that the survey read are not read again. */
async function findDamaged(inventory: Inventory, { store, request }: Run): Promise<Map<string, Problem>> {
  const read = new Set(inventory.recorded.map(recordsKeyOf));
  const keys = isFull(request) ? await listRecordKeys(store) : (request.projects ?? []).map(recordsKeyOf);
  const damaged = new Map<string, Problem>();
  const check = (key: string) =>
    readRecords(store, key).catch(skipUnreadable((message) => damaged.set(key, { cause: 'store', message })));
  await pMap(
    keys.filter((key) => !read.has(key)),
    check,
    { concurrency: 16 },
  );
  return damaged;
}

/** Without their records, a tenant's units have no grace, approval or removal to go by, and so they stay. */
const unrecorded = (units: readonly Unit[], { message }: Problem): Decision[] =>
  units.map((unit) => ({ unit, action: 'waiting', notes: [message] }));

/** Decides once over all verdicts, records them and, if the run applies, reserves the units that may go. */
export async function plan(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  const { store } = run;
  const draft = await draftOf(inventory, judgement, run);
  const record = async ([tenant, units]: [string, Unit[]]) => {
    const damage = draft.damaged.get(recordsKeyOf(tenant));
    if (damage) return unrecorded(units, damage);
    const { decisions, emptiedAt } = await updateRecords(store, tenant, (document) => ({
      decisions: recordVerdicts(document, units, draft),
      emptiedAt: document.emptiedAt,
    }));
    // A delete cannot be conditional, so a document goes only once it has long been of no use to any run.
    if (emptiedAt !== undefined && draft.now - emptiedAt > LINGER) await store.delete([recordsKeyOf(tenant)]);
    return decisions;
  };
  const recorded = (await pMap(byTenant(draft), record, { concurrency: 16 })).flat();
  const decided = decisionsOf(recorded, draft, false);
  const reserved = await updateLedger(store, (ledger) => reserve(ledger, decided.decisions, draft));
  const problems = [...reserved.problems];
  const reason = whyWentBack(draft.revisions, draft.known.revisions);
  if (reason) {
    const entry = actionEntry('pause', { by: SELF, reason }, run.clock.now(), { details: { run: run.id } });
    await recordAction({ store, warn: (message) => problems.push({ cause: 'store', message }) }, entry);
  }
  // After the ledger, so that a revision that went back is forgotten only once it has paused the sweeper.
  await updateObservations(store, (observations) => observe(observations, draft));
  return { ...decided, ...reserved, problems };
}

/** What `plan` would decide, with the live units too and with nothing written. */
export async function preview(inventory: Inventory, judgement: Judgement, run: Run): Promise<Plan> {
  const draft = await draftOf(inventory, judgement, run);
  const ledger = await readLedger(run.store);
  const tenants = byTenant(draft);
  const documents = new Map(
    (await loadRecords(run.store, ledger, [...tenants.keys()])).map((each) => [each.tenant, each]),
  );
  const recorded = [...tenants].flatMap(([tenant, units]) => {
    const damage = draft.damaged.get(recordsKeyOf(tenant));
    return damage
      ? unrecorded(units, damage)
      : recordVerdicts(documents.get(tenant) ?? noRecords(tenant), units, draft);
  });
  const decided = decisionsOf(recorded, draft, true);
  return { ...decided, ...reserve(ledger, decided.decisions, draft) };
}
