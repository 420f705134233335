import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Discovery } from '../../kube/types.ts';
import { type ChunkSize, cached, chunk, sum } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import { saveBackup } from '../../store/backups.ts';
import { StoreError } from '../../store/types.ts';
import type { Coverage } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import { type Look, Looks } from '../observe/look.ts';
import { metaReader } from '../observe/meta.ts';
import type { Order } from '../plan/plan.ts';
import { UpstreamReader } from '../prove/upstream-reader.ts';
import { recordDeleting, recordOutcomes } from '../record/removals.ts';
import { recoverAll } from '../recover/orders.ts';
import type { Run } from '../run.ts';
import { type Backend, backendsIn, listBackends } from './backends.ts';
import { readEarlierBackups } from './earlier-backups.ts';
import type { Step } from './next-action.ts';
import { joinRemovals, type Outcome, type Removals } from './outcome.ts';
import { PauseSignal } from './pause-signal.ts';
import { Removal, type RemovalContext } from './removal.ts';
import { Room } from './room.ts';
import { SharedLists } from './shared-lists.ts';

/** The units that share their looks, and stay in memory until all are done. */
const ROUND: ChunkSize = { entries: 500, objects: 10_000 };

/** What is read and saved at once. */
const BATCH: ChunkSize = { entries: 50, objects: 2000 };

/** Two, so that one batch is read and saved while the other is deleted. */
const BATCHES_AT_ONCE = 2;

/** Bounds how many units are between their proof and their deletes, so that no proof waits long in a queue. */
const UNITS_AT_ONCE = 32;

/** How long the proof after a unit's deletes waits for those of its tenant's other units, to share its lists with them. */
const SHARING_WAIT = 5000;

type View = [Look, SharedLists];

async function atMost(milliseconds: number, work: Promise<unknown>): Promise<void> {
  const { promise: timeout, resolve } = Promise.withResolvers<void>();
  const timer = setTimeout(resolve, milliseconds);
  await Promise.race([work, timeout]);
  clearTimeout(timer);
}

const sizeOf = ({ unit }: Order) => unit.objects.length + unit.dependents.length;

/** The units of a tenant are one entry of a batch, so that they share their proofs and one write of their records. */
function batchesOf(removals: readonly Removal[]): Removal[][][] {
  const tenants = [...Map.groupBy(removals, ({ order }) => order.unit.tenant).values()];
  const entries = tenants.flatMap((own) => chunk(own, { ...BATCH, entries: Infinity }, ({ order }) => sizeOf(order)));
  return chunk(entries, BATCH, (own) => sum(own.map(({ order }) => sizeOf(order))));
}

/** What waits for other units goes in a second phase. */
export function phasesOf(orders: readonly Order[]): Order[][] {
  const waits = ({ unit: { sources }, recover }: Order) => !recover && Boolean(sources?.goesAfter ?? sources?.usedBy);
  return [orders.filter((order) => !waits(order)), orders.filter(waits)];
}

class Remover {
  readonly outcomes: Outcome[] = [];
  readonly problems: Problem[] = [];
  readonly context: RemovalContext;
  readonly #pause: PauseSignal;
  readonly #slot = pLimit(UNITS_AT_ONCE);
  readonly #oneAtATime = pLimit(1);
  readonly #attempt = randomUUID();
  readonly #total: number;

  constructor(run: Run, coverage: Coverage, backends: readonly Backend[], pause: PauseSignal, total: number) {
    const discoveries = new Map<string, Promise<Discovery>>();
    const discover = (name: string) =>
      clusterNamed(run.clusters, name, pause.signal)
        .discover()
        .catch((error: unknown) => {
          discoveries.delete(name);
          throw error;
        });
    this.#pause = pause;
    this.#total = total;
    this.context = {
      ...run,
      backends,
      coverage: { ...coverage, gaps: [...coverage.gaps] },
      toMeta: metaReader(run.conventions, run.clusters.propagation),
      stop: pause.signal,
      room: new Room(),
      reader: UpstreamReader.open(run, run.lastCall),
      discover: (name) => cached(discoveries, name, () => discover(name)),
    };
  }

  async removeRound(orders: readonly Order[]): Promise<void> {
    const removals = orders.map((order) => new Removal(order, this.context));

    // A signal's run deletes the contents at once, and looks beyond the namespace only before that goes.
    const afterObjects: Step[] = ['delete-abandoned', 'delete-namespaces'];
    await this.#advance(removals, this.context.request.trigger !== 'signal', afterObjects, async (removal) => {
      await removal.advance(...afterObjects);
      await removal.release();
      await removal.advance('delete-namespaces');
    });
    await this.#advance(removals, true, [], (removal) => removal.advance());
    this.context.reader.sharedReads.clear();

    const outcomes = new Map(
      await Promise.all(removals.map(async (removal) => [removal, await removal.outcome()] as const)),
    );
    await this.#referToEarlier(outcomes);
    const ended = [...outcomes].map(([{ record, unit, seenHolds, recovery }, outcome]) => ({
      record,
      unit,
      seenHolds,
      recovery,
      outcome,
    }));
    await recordOutcomes(ended, this.#attempt, this.context).catch((error: unknown) => {
      this.problems.push({ cause: 'store', message: `The records could not be updated: ${messageOf(error)}` });
    });
    for (const removal of removals) removal.forget();
    this.outcomes.push(...outcomes.values());
    this.context.onProgress?.({ step: 'remove', done: this.outcomes.length, total: this.#total });
  }

  /**
   * Takes a new look at the removals that are not over, and saves them as it shows them. Each then takes one action,
   * unless that is one of `until`, and goes on by `finish`.
   */
  async #advance(all: readonly Removal[], beyond: boolean, until: Step[], finish: (removal: Removal) => Promise<void>) {
    const { coverage, stop, clock } = this.context;
    const removals = all.filter(({ isOver }) => !isOver);
    const units = removals.map(({ order }) => order.unit);
    const looks = new Looks(units, beyond, coverage, this.context, stop);
    const lists = new WeakMap<Look, SharedLists>();
    const view = async (): Promise<View> => {
      const look = await looks.current();
      const shared = lists.get(look) ?? new SharedLists(look, units, this.context);
      lists.set(look, shared);
      return [look, shared];
    };
    const begin = async (removal: Removal) => {
      if (!removal.isOver && removal.look?.isStale(clock.now())) await this.#save([removal], view);
      await removal.step(...until);
    };
    const advanceTenant = async (own: readonly Removal[]) => {
      const begun = own.map((removal) => [removal, this.#slot(begin, removal)] as const);
      const allBegun = Promise.allSettled(begun.map(([, step]) => step));
      const goOn = async ([removal, step]: (typeof begun)[number]) => {
        await step;
        if (removal.awaitsProof) await atMost(SHARING_WAIT, allBegun);
        await finish(removal);
        removal.forget();
      };
      await Promise.all(begun.map(goOn));
    };
    const advanceBatch = async (tenants: readonly Removal[][]) => {
      await this.#save(tenants.flat(), view);
      for (const removal of tenants.flat()) if (!removal.isOver) removal.markSaved();
      await Promise.all(tenants.map(advanceTenant));
    };
    await pMap(batchesOf(removals), advanceBatch, { concurrency: BATCHES_AT_ONCE });
  }

  /** Nothing is deleted until its backup and then its record are durable. */
  async #save(batch: readonly Removal[], view: () => Promise<View>): Promise<void> {
    const { store, id, stop } = this.context;
    const unrecorded = batch.filter(({ isRecorded }) => !isRecorded).map(({ order }) => order.record);
    const earlier = await readEarlierBackups(unrecorded, this.context);
    const current = stop.aborted ? Promise.reject(stop.reason) : view();
    const read = async (removal: Removal) => {
      try {
        return await removal.read(...(await current), earlier.get(removal.order.record));
      } catch (error) {
        removal.fail(error);
        removal.forget();
        return [];
      }
    };
    const unsaved = await Promise.all(batch.map(read));
    const changed = batch.filter(
      (removal, index) => !removal.isOver && (unsaved[index]?.length || !removal.isRecorded),
    );
    try {
      await saveBackup(
        store,
        id,
        unsaved.flat().filter(({ objects }) => objects.length > 0),
      );
      for (const removal of changed.filter(({ hasUnheld }) => hasUnheld))
        await this.#oneAtATime(() => this.#saveUnheld(removal));
      const saved = changed.filter(({ isOver }) => !isOver);
      const permissions = await recordDeleting(saved, this.#attempt, this.context);
      for (const removal of saved) {
        const permission = permissions.get(removal.record.id);
        if (permission && 'refusal' in permission) removal.stay('waiting', permission.refusal);
        else if (permission) removal.record = permission.record;
        removal.markSaved();
      }
    } catch (error) {
      this.problems.push({ cause: 'store', message: `No backup could be saved: ${messageOf(error)}` });
      for (const removal of changed) removal.stay('failed', 'It stays, since no backup could be saved.');
    }
    if (batch.some(({ isOver }) => !isOver)) await this.#pause.check();
  }

  async #saveUnheld(removal: Removal): Promise<void> {
    try {
      for await (const part of removal.readUnheld()) await saveBackup(this.context.store, this.context.id, [part]);
    } catch (error) {
      if (error instanceof StoreError) throw error;
      removal.fail(error);
    }
  }

  /** So that restoring this run finds what it removed and did not need to save. */
  async #referToEarlier(outcomes: ReadonlyMap<Removal, Outcome>): Promise<void> {
    const { store, id } = this.context;
    const units = [...outcomes].flatMap(([removal, { touched }]) =>
      touched && removal.savedBy !== undefined && removal.savedBy !== id ? [removal.asSaved([])] : [],
    );
    await saveBackup(store, id, units).catch((error: unknown) => {
      this.problems.push({
        cause: 'store',
        message: `Restore this run by project, not by its ID: ${messageOf(error)}`,
      });
    });
  }
}

/** Removes reserved units and recovers wanted ones. A failure stops its unit and no other, and each has an outcome. */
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
  // A webhook may guard the objects of other units too.
  const serves = ({ unit }: Order) => backendsIn(unit, backends).length > 0;
  const phases = phasesOf(orders).flatMap((phase) => [phase.filter((order) => !serves(order)), phase.filter(serves)]);
  const pause = new PauseSignal(run.store, run.signal);
  const remover = new Remover(run, coverage, backends, pause, orders.length);
  run.onProgress?.({ step: 'remove', done: 0, total: orders.length });
  try {
    for (const round of phases.flatMap((phase) => chunk(phase, ROUND, sizeOf))) await remover.removeRound(round);
  } finally {
    pause.close();
  }
  const problems = [...remover.problems, ...(pause.problem ? [pause.problem] : [])];
  return joinRemovals([
    recovered,
    { outcomes: remover.outcomes, gaps: remover.context.coverage.gaps.slice(coverage.gaps.length), problems },
  ]);
}
