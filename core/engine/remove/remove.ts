// Runs the removals of a plan in rounds. What one removal does is in reconcile.ts.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Discovery } from '../../kube/types.ts';
import { batched, type ChunkSize, cached, chunk } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { saveBackup } from '../../store/backups.ts';
import type { Coverage } from '../coverage.ts';
import { doubtRechecker } from '../doubts/doubts.ts';
import { clusterNamed } from '../members.ts';
import { Looks } from '../observe/look.ts';
import { metaReader } from '../observe/meta.ts';
import type { Order } from '../plan/orders.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import { backupReader } from '../recover/backups.ts';
import type { Run } from '../run.ts';
import { backendsIn, listBackends } from './backends.ts';
import { BackupBuffer, versionOfSaved } from './backup.ts';
import { Barrier } from './barrier.ts';
import { outcomeOf, type Removals, stopFor } from './outcome.ts';
import { PauseSignal } from './pause-signal.ts';
import { putBackAll } from './put-back.ts';
import { OBJECTS_IN_FLIGHT } from './read.ts';
import { reconcile, type SharedWork } from './reconcile.ts';
import { recordOutcomes } from './records.ts';
import type { Outcome } from './removal.ts';
import { headerOf, newRemoval, type Removal, type RemovalContext } from './removal.ts';
import { Stop } from './stop.ts';
import { watchCopies } from './targets.ts';

/** The units that share their looks, and stay in memory until all are done. */
const ROUND: ChunkSize = { entries: 500, objects: 10_000 };

/** How many tenants are between their first read and their first deletes, so that none is read long before it goes. */
const TENANTS_AT_ONCE = 64;

/** What waits for other units goes in a second phase. */
export function phasesOf(orders: readonly Order[]): Order[][] {
  const waits = ({ unit: { sources }, recover }: Order) => !recover && Boolean(sources?.goesAfter ?? sources?.usedBy);
  return [orders.filter((order) => !waits(order)), orders.filter(waits)];
}

/** Splits the orders into rounds, which run one after the other. */
function roundsOf(orders: readonly Order[], { backends }: RemovalContext): Order[][] {
  // A unit goes after the units that use it, as a Secret goes after the Deployment that mounts it.
  const byTurn = (phase: Order[]) => Object.values(Object.groupBy(phase, ({ unit }) => unit.turn ?? 0)) as Order[][];
  // A webhook may guard the objects of other units too, so the units that serve one go last.
  const serves = ({ unit }: Order) => backendsIn(unit, backends).length > 0;
  return phasesOf(orders)
    .flatMap(byTurn)
    .flatMap((turn) => [turn.filter((order) => !serves(order)), turn.filter(serves)])
    .flatMap((some) => chunk(some, ROUND, ({ unit }) => unit.objects.length + unit.dependents.length));
}

/** Puts back the wanted units, then removes the reserved ones. A failure stops its unit and no other. */
export async function remove(all: readonly Order[], coverage: Coverage, run: Run): Promise<Removals> {
  const { wanted = [], going = [] } = Object.groupBy(all, ({ recover }) => (recover ? 'wanted' : 'going'));
  const pause = new PauseSignal(run.store, run.signal);
  const context = contextOf(run, coverage, pause);
  const outcomes: Outcome[] = [];
  try {
    const recoveries = wanted.map((order) => newRemoval(order, context));
    await putBackAll(recoveries, run.store);
    outcomes.push(...(await recordAll(recoveries, context)));

    const units = going.map(({ unit }) => unit);
    const withBackends = { ...context, backends: await listBackends(units, run) };
    const tellProgress = () => run.onProgress?.({ step: 'remove', done: outcomes.length, total: all.length });
    for (const round of roundsOf(going, withBackends)) {
      tellProgress();
      outcomes.push(...(await recordAll(await removeRound(round, withBackends), context)));
    }
    if (going.length > 0) tellProgress();
  } finally {
    pause.close();
  }
  const gaps = context.coverage.gaps.slice(coverage.gaps.length);
  return { outcomes, gaps, problems: context.problems.concat(pause.problem ?? []) };
}

function contextOf(run: Run, coverage: Coverage, pause: PauseSignal): RemovalContext {
  const discoveries = new Map<string, () => Promise<Discovery>>();
  const discoverer = (name: string) =>
    batched<void, Discovery>(() => clusterNamed(run.clusters, name, pause.signal).discover());
  return {
    ...run,
    backends: [],
    coverage: { ...coverage, gaps: [...coverage.gaps] },
    toMeta: metaReader(run.conventions, run.clusters.propagation),
    stop: pause.signal,
    reader: UpstreamReader.open(run, run.lastCall),
    buffer: new BackupBuffer(),
    attempt: randomUUID(),
    problems: [],
    limit: { objects: pLimit(OBJECTS_IN_FLIGHT), saves: pLimit(16), deletes: pLimit(32) },
    discover: (name) => cached(discoveries, name, () => discoverer(name))(),
    checkPause: pause.check,
    recheckDoubts: doubtRechecker(coverage, { ...run, signal: pause.signal }),
  };
}

async function removeRound(orders: readonly Order[], context: RemovalContext): Promise<Removal[]> {
  const { coverage, stop, request, store } = context;
  const round = orders.map((order) => newRemoval(order, context));
  const earlier = backupReader(store, orders, versionOfSaved);
  for (const { backup, order } of round) await backup.readEarlier(order.record, earlier);

  const looksAt = (removals: readonly Removal[], beyond: boolean) => {
    // A temporary Namespace can own objects elsewhere too.
    const units = removals.map(({ order: { unit }, log }) => ({
      ...unit,
      objects: [...unit.objects, ...log.temporary.values()],
    }));
    return new Looks(units, beyond, coverage, context, stop);
  };
  // A signal's run deletes the contents at once, and looks beyond the namespace only before the Namespace goes.
  const firstLooks = looksAt(round, request.trigger !== 'signal');
  const everyone = new Barrier(round);
  const lastLooks = (removal: Removal) => everyone.together('emptied', removal, (left) => looksAt(left, true));

  const endings: Promise<void>[] = [];
  const start = (own: Removal[]) => {
    const tenant = new Barrier(own);
    const allDeleted = tenant.reached('deleted contents');
    endings.push(...own.map((each) => removeOne(each, { round, tenant, firstLooks, lastLooks }, everyone)));
    return allDeleted;
  };
  await pMap(Map.groupBy(round, ({ unit }) => unit.tenant).values(), start, { concurrency: TENANTS_AT_ONCE });
  await Promise.all(endings);
  context.reader.sharedReads.clear();
  return round;
}

/** Never rejects, and never leaves the others waiting. */
async function removeOne(removal: Removal, sharing: SharedWork, everyone: Barrier<Removal>): Promise<void> {
  const thrown = await reconcile(removal, sharing).catch((error: unknown) => stopFor(error, removal));
  sharing.tenant.leave(removal);
  everyone.leave(removal);
  await removal.backup.close(removal.recorded !== undefined);
  removal.stop = thrown ?? removal.log.errors.map(({ error }) => error).find((error) => error instanceof Stop);
  removal.wasWatched = !removal.stop?.action && (await watchCopies(removal));
}

/** Stores how these removals ended, and gives their outcomes. */
async function recordAll(removals: readonly Removal[], context: RemovalContext): Promise<Outcome[]> {
  const { store, id, problems } = context;
  const report = (what: string) => (error: unknown) =>
    problems.push({ cause: 'store', message: `${what}: ${messageOf(error)}` });
  // A unit that an earlier run saved is named in this run's backup too, so that restoring this run finds it.
  const savedEarlier = removals.filter(({ log, backup }) => log.touched.size > 0 && (backup.savedBy ?? id) !== id);
  const references = savedEarlier.map((removal) => ({ ...headerOf(removal), objects: [] }));
  await saveBackup(store, id, references).catch(report('Restore this run by project, not by its ID'));
  const outcomes = new Map(removals.map((removal) => [removal, outcomeOf(removal)]));
  await recordOutcomes(outcomes, context).catch(report('The records could not be updated'));
  return [...outcomes.values()];
}
