import pLimit from 'p-limit';
import pMap from 'p-map';
import type { Discovery } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import { type SavedUnit, saveBackup } from '../../store/backups.ts';
import { type Coverage, describeGap, type Gap, gapOverMirrors } from '../coverage.ts';
import { type BatchSize, cut } from '../cut.ts';
import { clusterNamed } from '../members.ts';
import type { Order } from '../plan/plan.ts';
import { toSaved } from '../redact.ts';
import { isRefusal } from '../refusals.ts';
import type { Run } from '../run.ts';
import type { Subject } from '../unit.ts';
import { Brake } from './brake.ts';
import { STRIP_ALL } from './clearing.ts';
import type { Site } from './demolition.ts';
import type { Outcome, Removals } from './outcome.ts';
import { Prover } from './prove.ts';
import { Rereader } from './reread.ts';
import { type Crew, NOT_STARTED, removeUnit } from './unit.ts';

/** What one backup holds. */
const BATCH: BatchSize = { entries: 50, objects: 2000 };

/** Two, so that one batch is read and saved while the other is deleted. */
const BATCHES_AT_ONCE = 2;
const UNITS_AT_ONCE = 32;

/** Shared objects go in a second phase, since they wait for Gateways and namespaces that go in the first. */
export function phasesOf(orders: readonly Order[]): Order[][] {
  const { first = [], second = [] } = Object.groupBy(orders, ({ unit }) =>
    unit.unit === 'shared' ? 'second' : 'first',
  );
  return [first, second];
}

interface Ready {
  readonly order: Order;
  readonly subject: Subject;
}

class Remover {
  readonly outcomes: Outcome[] = [];
  readonly problems: Problem[] = [];
  readonly gaps: Gap[];
  readonly #crew: Crew;
  readonly #brake: Brake;
  readonly #total: number;

  constructor(run: Run, coverage: Coverage, brake: Brake, total: number) {
    this.gaps = [...coverage.gaps];
    this.#brake = brake;
    this.#total = total;
    const discoveries = new Map<string, Promise<Discovery>>();
    const site: Site = {
      sight: { hubKinds: coverage.hubKinds, gaps: this.gaps },
      clock: run.clock,
      finalizers: run.request.force ? STRIP_ALL : run.policy.finalizers,
      cluster: (name) => clusterNamed(run.clusters, name, brake.signal),
      discover: (name) => {
        const discovery = discoveries.get(name) ?? site.cluster(name).discover();
        discoveries.set(name, discovery);
        return discovery;
      },
    };
    const prover = new Prover(run, coverage.members, this.gaps);
    this.#crew = { run, site, prover, stop: brake.signal, slot: pLimit(UNITS_AT_ONCE) };
  }

  async removeBatch(orders: readonly Order[]): Promise<void> {
    const { run, site, prover, stop } = this.#crew;
    const reader = new Rereader(run, site.sight.hubKinds, this.gaps, stop);
    const read = (await Promise.all(orders.map((order) => this.#read(order, reader)))).flat();
    const waits = await prover.claimsThatWait(read.map(({ subject }) => subject));
    const ready = read.filter(({ order, subject }) => {
      const reason = waits.get(subject);
      if (reason) this.#record(order, { action: 'waiting', notes: [reason], touched: false });
      return !reason;
    });
    if (ready.length === 0 || !(await this.#save(ready, reader))) return;
    await this.#brake.check();
    const removeOne = async ({ order, subject }: Ready) =>
      this.#record(order, await removeUnit(order, subject, reader, this.#crew));
    await Promise.all(ready.map(removeOne));
  }

  /** Step 1, up to the backup. Returns the unit if it is still there to remove. */
  async #read(order: Order, reader: Rereader): Promise<Ready[]> {
    const { stop } = this.#crew;
    const stays = (action: Outcome['action'], notes: readonly string[]): [] => {
      this.#record(order, { action, notes, touched: false });
      return [];
    };
    try {
      stop.throwIfAborted();
      const gap = order.unit.finishing ? undefined : gapOverMirrors(this.gaps, order.unit.items);
      if (gap) return stays('waiting', [`It stays until ${describeGap(gap)} can be checked.`]);
      const subject = await reader.read(order);
      if (!subject) return stays('waiting', ['It changed after it was judged; the next run judges it again.']);
      if (subject.holds.length > 0) return stays('held', subject.holds);
      return [{ order, subject }];
    } catch (error) {
      if (stop.aborted) return stays(NOT_STARTED.action, NOT_STARTED.notes);
      return stays(isRefusal(error) ? 'blocked' : 'failed', [messageOf(error)]);
    }
  }

  async #save(ready: readonly Ready[], reader: Rereader): Promise<boolean> {
    const { store, id, policy } = this.#crew.run;
    const toSavedUnit = ({ order: { unit, memory }, subject }: Ready): SavedUnit => ({
      key: unit.keys[0],
      project: unit.project,
      namespace: unit.namespace,
      begunBy: memory.runId === id ? undefined : memory.runId,
      objects: subject.items
        .filter(({ scaffold }) => !scaffold)
        .map((item) => toSaved(item.cluster, item.resource, reader.whole(item), policy.backup.secrets)),
    });
    try {
      await saveBackup(store, id, ready.map(toSavedUnit));
      return true;
    } catch (error) {
      this.problems.push({ cause: 'store', message: `No backup could be saved: ${messageOf(error)}` });
      const notes = ['It stays, since no backup could be saved.'];
      for (const { order } of ready) this.#record(order, { action: 'failed', notes, touched: false });
      return false;
    }
  }

  #record({ unit }: Order, result: Omit<Outcome, 'key'>): void {
    this.outcomes.push({ ...result, key: unit.keys[0] });
    this.#crew.run.onProgress?.({ step: 'remove', done: this.outcomes.length, total: this.#total });
  }
}

/** Removes reserved units. A failure stops its unit and no other, and every order gets an outcome. */
export async function remove(orders: readonly Order[], coverage: Coverage, run: Run): Promise<Removals> {
  if (orders.length === 0) return { outcomes: [], gaps: [], problems: [] };
  const brake = new Brake(run);
  const remover = new Remover(run, coverage, brake, orders.length);
  try {
    for (const phase of phasesOf(orders)) {
      const batches = cut(phase, BATCH, ({ unit }) => unit.items.length);
      await pMap(batches, (batch) => remover.removeBatch(batch), { concurrency: BATCHES_AT_ONCE });
    }
  } finally {
    brake.release();
  }
  const problems = [...remover.problems, ...(brake.problem ? [brake.problem] : [])];
  return { outcomes: remover.outcomes, gaps: remover.gaps.slice(coverage.gaps.length), problems };
}
