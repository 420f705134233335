// Runs the removals of a plan in rounds. What one removal does is in reconcile.ts.
import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Discovery } from '../../kube/types.ts';
import { type ChunkSize, cached, chunk } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import { saveBackup } from '../../store/backups.ts';
import type { Coverage } from '../coverage.ts';
import { recheckDoubts } from '../doubts/doubts.ts';
import { clusterNamed } from '../members.ts';
import { Looks } from '../observe/look.ts';
import { metaReader } from '../observe/meta.ts';
import type { Order } from '../plan/orders.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import { recordOutcomes } from '../record/removals.ts';
import { recoverAll } from '../recover/orders.ts';
import type { Run } from '../run.ts';
import { type Backend, backendsIn, listBackends } from './backends.ts';
import { BackupBuffer } from './backup.ts';
import { readEarlierBackups } from './earlier-backups.ts';
import { outcomeOf, stopFor } from './ending.ts';
import { batched, Group } from './group.ts';
import { joinRemovals, type Outcome, type Removals } from './outcome.ts';
import { PauseSignal } from './pause-signal.ts';
import { type Peers, reconcile } from './reconcile.ts';
import { entryOf, headerOf, newRemoval, type Removal, type RemovalContext } from './removal.ts';
import { Stop } from './stop.ts';
import { watchCopies } from './targets.ts';

/** The units that share their looks, and stay in memory until all are done. */
const ROUND: ChunkSize = { entries: 500, objects: 10_000 };

/** How many tenants are between their first read and their first deletes, so that none is read long before it goes. */
const TENANTS_AT_ONCE = 64;

/** An object can be 1.5 MB, and its size is known only once it has arrived. */
const OBJECTS_IN_FLIGHT = 50;

/** What waits for other units goes in a second phase. */
export function phasesOf(orders: readonly Order[]): Order[][] {
  const waits = ({ unit: { sources }, recover }: Order) => !recover && Boolean(sources?.goesAfter ?? sources?.usedBy);
  return [orders.filter((order) => !waits(order)), orders.filter(waits)];
}

/** A unit goes after the units that use it, as a Secret goes after the Deployment that mounts it. */
function turnsOf(orders: readonly Order[]): Order[][] {
  const byTurn = Map.groupBy(orders, ({ unit }) => unit.turn ?? 0);
  return [...byTurn].sort(([a], [b]) => a - b).map(([, own]) => own);
}

/** Puts back the wanted units, then removes the reserved ones. A failure stops its unit and no other. */
export async function remove(all: readonly Order[], coverage: Coverage, run: Run): Promise<Removals> {
  const recovered = await recoverAll(
    all.filter(({ recover }) => recover),
    coverage,
    run,
  );
  const orders = all.filter(({ recover }) => !recover);
  if (orders.length === 0) return recovered;
  const backends = await listBackends(
    orders.map(({ unit }) => unit),
    run,
  );
  // A webhook may guard the objects of other units too, so the units that serve one go last.
  const serves = ({ unit }: Order) => backendsIn(unit, backends).length > 0;
  const phases = phasesOf(orders)
    .flatMap(turnsOf)
    .flatMap((phase) => [phase.filter((order) => !serves(order)), phase.filter(serves)]);
  const sizeOf = ({ unit }: Order) => unit.objects.length + unit.dependents.length;

  const pause = new PauseSignal(run.store, run.signal);
  const context = contextOf(run, coverage, backends, pause);
  const outcomes: Outcome[] = [];
  const tellProgress = () => run.onProgress?.({ step: 'remove', done: outcomes.length, total: orders.length });
  try {
    tellProgress();
    for (const round of phases.flatMap((phase) => chunk(phase, ROUND, sizeOf))) {
      outcomes.push(...(await removeRound(round, context)));
      tellProgress();
    }
  } finally {
    pause.close();
  }
  const gaps = context.coverage.gaps.slice(coverage.gaps.length);
  return joinRemovals([recovered, { outcomes, gaps, problems: context.problems.concat(pause.problem ?? []) }]);
}

function contextOf(run: Run, coverage: Coverage, backends: readonly Backend[], pause: PauseSignal): RemovalContext {
  const discoveries = new Map<string, Promise<Discovery>>();
  const discover = (name: string) =>
    clusterNamed(run.clusters, name, pause.signal)
      .discover()
      .catch((error: unknown) => {
        discoveries.delete(name);
        throw error;
      });
  return {
    ...run,
    backends,
    coverage: { ...coverage, gaps: [...coverage.gaps] },
    toMeta: metaReader(run.conventions, run.clusters.propagation),
    stop: pause.signal,
    reader: UpstreamReader.open(run, run.lastCall),
    buffer: new BackupBuffer(),
    attempt: randomUUID(),
    problems: [],
    limit: { objects: pLimit(OBJECTS_IN_FLIGHT), saves: pLimit(16), deletes: pLimit(32) },
    discover: (name) => cached(discoveries, name, () => discover(name)),
    checkPause: pause.check,
    recheckDoubts: batched((pairs) => recheckDoubts(pairs, coverage, run, pause.signal)),
  };
}

async function removeRound(orders: readonly Order[], context: RemovalContext): Promise<Outcome[]> {
  const { coverage, stop, request, store, id, problems } = context;
  const earlier = await readEarlierBackups(
    orders.map(({ record }) => record),
    context,
  );
  const round = orders.map((order) => newRemoval(order, earlier.get(order.record), context));
  const looksAt = (removals: readonly Removal[], beyond: boolean) =>
    new Looks(
      removals.map(({ order }) => order.unit),
      beyond,
      coverage,
      context,
      stop,
    );
  // A signal's run deletes the contents at once, and looks beyond the namespace only before the Namespace goes.
  const firstLooks = looksAt(round, request.trigger !== 'signal');
  const everyone = new Group(round);
  const lastLooks = (removal: Removal) => everyone.together('emptied', removal, (left) => looksAt(left, true));

  const endings: Promise<Ended>[] = [];
  const start = (own: Removal[]) => {
    const tenant = new Group(own);
    const allDeleted = tenant.reached('deleted contents');
    endings.push(...own.map((each) => removeOne(each, { round, tenant, firstLooks, lastLooks }, everyone)));
    return allDeleted;
  };
  await pMap(Map.groupBy(round, ({ unit }) => unit.tenant).values(), start, { concurrency: TENANTS_AT_ONCE });
  const ended = await Promise.all(endings);
  context.reader.sharedReads.clear();

  // A unit that an earlier run saved is named in this run's backup too, so that restoring this run finds it.
  const savedEarlier = round.filter(({ log, backup }) => log.touched.size > 0 && (backup.savedBy ?? id) !== id);
  const references = savedEarlier.map((removal) => ({ ...headerOf(removal), objects: [] }));
  await saveBackup(store, id, references).catch((error: unknown) => {
    problems.push({ cause: 'store', message: `Restore this run by project, not by its ID: ${messageOf(error)}` });
  });
  await recordOutcomes(ended, context.attempt, context).catch((error: unknown) => {
    problems.push({ cause: 'store', message: `The records could not be updated: ${messageOf(error)}` });
  });
  return ended.map(({ outcome }) => outcome);
}

type Ended = ReturnType<typeof entryOf> & { readonly outcome: Outcome };

/** Never rejects, and never leaves the others waiting. */
async function removeOne(removal: Removal, peers: Peers, everyone: Group<Removal>): Promise<Ended> {
  const thrown = await reconcile(removal, peers).catch((error: unknown) => stopFor(error, removal));
  peers.tenant.leave(removal);
  everyone.leave(removal);
  await removal.backup.close(removal.recorded !== undefined);
  const stop = thrown ?? removal.log.errors.map(({ error }) => error).find((error) => error instanceof Stop);
  const wasWatched = !stop?.action && (await watchCopies(removal));
  return { ...entryOf(removal), outcome: outcomeOf(removal, stop, wasWatched) };
}
