import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Discovery } from '../../kube/types.ts';
import { type ChunkSize, cached, chunk } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import { saveBackup } from '../../store/backups.ts';
import type { Coverage } from '../coverage.ts';
import { UpstreamReader } from '../judge/upstream-reader.ts';
import { clusterNamed } from '../members.ts';
import { metaReader } from '../meta.ts';
import type { Order } from '../plan/plan.ts';
import type { Run } from '../run.ts';
import { type Backend, backendsIn, listBackends } from './backends.ts';
import { Looks } from './look.ts';
import type { Outcome, Removals } from './outcome.ts';
import { PauseSignal } from './pause-signal.ts';
import { Removal, type RemovalContext } from './removal.ts';
import { recordDeleting, recordOutcomes } from './settle.ts';

/** The units that share their looks, and stay in memory until all are done. */
const ROUND: ChunkSize = { entries: 500, objects: 10_000 };

/** What is read and saved at once. */
const BATCH: ChunkSize = { entries: 50, objects: 2000 };

/** Two, so that one batch is read and saved while the other is deleted. */
const BATCHES_AT_ONCE = 2;

/** Bounds how many units are between their proof and their deletes, so that no proof waits long in a queue. */
const UNITS_AT_ONCE = 32;

const sizeOf = ({ unit }: Order) => unit.objects.length + unit.dependents.length;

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
      reader: UpstreamReader.open(run, run.lastCall),
      discover: (name) => cached(discoveries, name, () => discover(name)),
    };
  }

  async removeRound(orders: readonly Order[]): Promise<void> {
    const removals = orders.map((order) => new Removal(order, this.context));
    const recoveries = removals.filter(({ order }) => order.recover);
    await pMap(recoveries, (removal) => removal.execute({ do: 'recover' }), { concurrency: UNITS_AT_ONCE });

    // A signal's run deletes the contents at once, and looks beyond the namespace only before that goes.
    await this.#advance(removals, this.context.request.trigger !== 'signal', async (removal, slot) => {
      await slot(() => removal.advance('delete-abandoned', 'delete-namespaces'));
      await removal.release();
      await removal.advance('delete-namespaces');
    });
    await this.#advance(removals, true, (removal, slot) => slot(() => removal.advance()));

    const outcomes = new Map(
      await Promise.all(removals.map(async (removal) => [removal, await removal.outcome()] as const)),
    );
    await recordOutcomes(outcomes, this.#attempt, this.context).catch((error: unknown) => {
      this.problems.push({ cause: 'store', message: `The records could not be updated: ${messageOf(error)}` });
    });
    this.outcomes.push(...outcomes.values());
    this.context.onProgress?.({ step: 'remove', done: this.outcomes.length, total: this.#total });
  }

  /** Takes a new look at the removals that are not over, saves them as it shows them, and acts on each. */
  async #advance(
    all: readonly Removal[],
    beyond: boolean,
    act: (removal: Removal, slot: (steps: () => Promise<void>) => Promise<void>) => Promise<void>,
  ) {
    const { coverage, stop, clock } = this.context;
    const removals = all.filter(({ isOver }) => !isOver);
    const looks = new Looks(
      removals.map(({ order }) => order.unit),
      beyond,
      coverage,
      this.context,
      stop,
    );
    const actOn = (removal: Removal) =>
      act(removal, (steps) =>
        this.#slot(async () => {
          if (!removal.isOver && removal.look?.isStale(clock.now())) await this.#save([removal], looks);
          await steps();
        }),
      );
    const advanceBatch = async (batch: readonly Removal[]) => {
      await this.#save(batch, looks);
      await Promise.all(batch.map(actOn));
    };
    await pMap(
      chunk(removals, BATCH, ({ order }) => sizeOf(order)),
      advanceBatch,
      { concurrency: BATCHES_AT_ONCE },
    );
  }

  /** Nothing is deleted until its backup and then its record are durable. */
  async #save(batch: readonly Removal[], looks: Looks): Promise<void> {
    const { store, id, stop } = this.context;
    const look = stop.aborted ? Promise.reject(stop.reason) : looks.current();
    const read = async (removal: Removal) => {
      try {
        return await removal.read(await look);
      } catch (error) {
        removal.fail(error);
        return [];
      }
    };
    const unsaved = await Promise.all(batch.map(read));
    const changed = batch.filter(
      (removal, index) => !removal.isOver && (unsaved[index]?.length || !removal.isRecorded),
    );
    try {
      if (unsaved.flat().length > 0) await saveBackup(store, id, unsaved.flat());
      await recordDeleting(changed, this.#attempt, this.context);
      for (const removal of changed) removal.isRecorded = true;
    } catch (error) {
      this.problems.push({ cause: 'store', message: `No backup could be saved: ${messageOf(error)}` });
      for (const removal of changed) removal.stay('failed', 'It stays, since no backup could be saved.');
    }
    if (batch.some(({ isOver }) => !isOver)) await this.#pause.check();
  }
}

/** Removes reserved units and recovers wanted ones. A failure stops its unit and no other, and each has an outcome. */
export async function remove(orders: readonly Order[], coverage: Coverage, run: Run): Promise<Removals> {
  if (orders.length === 0) return { outcomes: [], gaps: [], problems: [] };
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
  return { outcomes: remover.outcomes, gaps: remover.context.coverage.gaps.slice(coverage.gaps.length), problems };
}
