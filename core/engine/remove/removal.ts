import pMap from 'p-map';
import { readObject } from '../../kube/read-object.ts';
import { describeFailure, isRefusal, lacksRole } from '../../kube/refusals.ts';
import { chunk, unique, uniqueBy } from '../../model/collections.ts';
import { HUB, kindIdOf, onHub } from '../../model/object.ts';
import type { Action } from '../../model/report.ts';
import type { Saved, SavedUnit } from '../../store/backups.ts';
import type { SeenHold, UnitRecord } from '../../store/records.ts';
import { describeGap, gapOver, hidesKind, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import type { Look } from '../observe/look.ts';
import { describeAddress } from '../observe/selected.ts';
import { holdBy, waitFor } from '../plan/decide.ts';
import type { Order } from '../plan/plan.ts';
import { gainedSince } from '../plan/review.ts';
import { prove } from '../prove/prove.ts';
import type { UpstreamReader } from '../prove/upstream-reader.ts';
import { lookForUsers } from '../prove/users.ts';
import { unapprovedLoss } from '../questions.ts';
import { CHANGED } from '../record/removals.ts';
import { transition } from '../record/transition.ts';
import { type Recovery, recover } from '../recover/recover.ts';
import { toSaved } from '../redact.ts';
import { seenHoldsOf } from '../seen-holds.ts';
import { addressesOf, heldWhile, outlineOf, type Unit, verdictOf } from '../unit.ts';
import { Deletion, type DeletionContext } from './deletion.ts';
import { type EarlierBackup, hasAll } from './earlier-backups.ts';
import { type NextAction, nextAction, type Step } from './next-action.ts';
import type { Outcome } from './outcome.ts';
import { Rereader } from './reread.ts';
import { MEGABYTE } from './room.ts';
import type { SharedLists } from './shared-lists.ts';
import { TooLarge, type Whole } from './wholes.ts';

export type RemovalContext = DeletionContext & { readonly reader: UpstreamReader };

/** What is read again and saved at once of the objects that there was no room for. `objects` counts bytes here. */
const PART = { entries: 2000, objects: 8 * MEGABYTE };

/** One order on its way: read whole, saved, and then taken through its actions, with a fresh proof before each. */
export class Removal {
  readonly order: Order;
  /** With what this run has read and done, but without its claim to be deleting. */
  record: UnitRecord;
  recovery: Recovery | undefined;
  /** Whether the store knows that this run may be deleting it. */
  isRecorded = false;
  /** The look by which it was last read. */
  look: Look | undefined;
  /** The run whose backup has it: this one, or an earlier one if it has not changed since. */
  savedBy: string | undefined;
  readonly #context: RemovalContext;
  readonly #rereader: Rereader;
  readonly #deletion: Deletion;
  readonly #taken = new Set<Step>();
  /** The resourceVersion at which each UID was saved. */
  readonly #saved = new Map<string, string>();
  /** What `read` found unsaved and could not hold. */
  #unheld: Whole[] = [];
  /** The moment after which the reads of its next proof must begin. */
  #since: number | undefined;
  #unit: Unit;
  /** Whether no delete was sent since `#unit` was proven. */
  #isProofFresh = false;
  #cause: Pick<Outcome, 'unreviewed' | 'lacksRole'> = {};
  #stop: Omit<Extract<NextAction, { do: 'stop' }>, 'do'> | undefined;

  constructor(order: Order, context: RemovalContext) {
    this.order = order;
    this.record = order.recover
      ? order.record
      : transition(order.record, { type: 'read', unit: order.unit, peers: order.peers });
    this.#unit = order.unit;
    this.#context = context;
    this.#rereader = new Rereader(context);
    this.#deletion = new Deletion(this.#rereader.wholes, context);
  }

  get unit(): Unit {
    return this.order.unit;
  }

  get isOver(): boolean {
    return this.#stop !== undefined;
  }

  get awaitsProof(): boolean {
    return !this.isOver && !this.#isProofFresh;
  }

  get seenHolds(): SeenHold[] {
    const { namespace, objects, dependents } = this.#unit;
    return seenHoldsOf(namespace, [...objects, ...dependents, ...this.#deletion.held], this.#context.clock.now());
  }

  /** Ends it here. One that is half done is `removing` rather than `waiting`. */
  stay(action: Action, ...notes: string[]): void {
    const isBegun = this.#deletion.isTouched && (action === 'waiting' || action === 'due');
    this.#stop ??= { action: isBegun ? 'removing' : action, notes };
  }

  fail(error: unknown): void {
    if (!this.isOver) this.#cause = { lacksRole: lacksRole(error) };
    if (this.#context.stop.aborted) this.stay('due', 'The run stopped before it.');
    else if (error instanceof TooLarge) this.stay(error.action, error.message);
    else
      this.stay(isRefusal(error) ? 'blocked' : 'failed', describeFailure(error, 'apply', this.#context.request.force));
  }

  /** Reads it whole, and gives what is not yet saved as it now is. `readUnheld` gives the rest of that. */
  async read(look: Look, lists: SharedLists, earlier: EarlierBackup | undefined): Promise<SavedUnit[]> {
    const { id, policy } = this.#context;
    this.look = look;
    this.#isProofFresh = false;
    const unit = this.#waits(this.#unit) ? undefined : await this.#rereader.read(this.#unit, this.record, look, lists);
    if (!unit) this.stay('waiting', CHANGED);
    else this.#checkAround(unit, look);
    if (unit && !this.isOver) this.#checkReview(unit);
    if (unit && !this.isOver && !unit.finishing) this.#checkLosses(unit);
    if (!unit || this.isOver) return [];
    this.#unit = unit;
    this.record = transition(this.record, { type: 'read', unit, peers: this.order.peers });

    const unsaved = [...unit.objects, ...unit.dependents].flatMap(({ uid, temporary }) => {
      const whole = this.#rereader.wholes.get(uid);
      if (!whole || temporary || this.#saved.get(uid) === whole.meta.resourceVersion) return [];
      this.#saved.set(uid, whole.meta.resourceVersion);
      return whole;
    });
    if (unsaved.length === 0) return [];
    // What went by another's hand before this removal began must not come back with it.
    const hasNoMore = this.record.removal?.runs.length || earlier?.objects.size === unsaved.length;
    if (earlier && hasNoMore && hasAll(earlier, unsaved, policy.backup.secrets)) {
      this.savedBy = earlier.runId;
      return [];
    }
    this.savedBy = id;
    this.#unheld = unsaved.filter(({ digest }) => digest);
    const held = unsaved.filter(({ digest }) => !digest);
    return [this.asSaved(held.map(({ meta, object }) => toSaved(meta, object, policy.backup.secrets)))];
  }

  /** Reads again, a few MB at a time, what `read` could not hold. A delete still carries the version of the first read. */
  async *readUnheld(): AsyncGenerator<SavedUnit> {
    const { clusters, stop, policy } = this.#context;
    const readAgain = async ({ meta }: Whole) => {
      const object = await readObject(clusterNamed(clusters, meta.cluster, stop), meta, true);
      return object?.metadata.uid === meta.uid ? [toSaved(meta, object, policy.backup.secrets)] : [];
    };
    for (const part of chunk(this.#unheld.splice(0), PART, ({ bytes }) => bytes)) {
      yield this.asSaved((await pMap(part, readAgain, { concurrency: 16 })).flat());
    }
  }

  get hasUnheld(): boolean {
    return this.#unheld.length > 0;
  }

  asSaved(objects: Saved[]): SavedUnit {
    const { key, tenant, namespace, reason } = this.#unit;
    const [begunBy] = this.record.removal?.runs.filter((runId) => runId !== this.#context.id) ?? [];
    return { key, project: tenant, namespace, reason, begunBy, objects };
  }

  /** Its backup and its record are durable. Its next proof uses no read that began before now. */
  markSaved(): void {
    this.isRecorded = true;
    this.#since = this.#context.reader.sharedReads.moment();
    this.#rereader.wholes.shrink();
  }

  /** Gives back its memory, once it is over. */
  forget(): void {
    if (this.isOver) this.#rereader.wholes.release();
  }

  /** Takes its next actions, until it is over or the next is one of `until`. */
  async advance(...until: Step[]): Promise<void> {
    while (await this.step(...until));
  }

  /** Takes its next action, and tells whether there was one. */
  async step(...until: Step[]): Promise<boolean> {
    const { stop, clock } = this.#context;
    if (stop.aborted && !this.#deletion.isTouched) this.fail(stop.reason);
    if (this.awaitsProof) await this.#prove();
    if (this.isOver) return false;
    const action = nextAction(this.record, {
      judged: this.order.unit,
      unit: this.#unit,
      taken: this.#taken,
      now: clock.now(),
    });
    if (until.some((step) => step === action.do)) {
      if (action.do === 'delete-namespaces' && this.#deletion.isHeldUp) this.#stop = {};
      return false;
    }
    await this.execute(action);
    return true;
  }

  /** Lets what was just deleted go, which may take seconds. */
  async release(): Promise<void> {
    if (!this.isOver && this.#taken.size > 0) await this.#counting(() => this.#deletion.release(this.#unit));
  }

  async execute(action: NextAction): Promise<void> {
    const deletion = this.#deletion;
    if (action.do === 'stop') {
      this.#stop = action;
      return;
    }
    if (action.do === 'recover') return this.#recover();
    if (this.#context.stop.aborted && !deletion.isTouched) return this.fail(this.#context.stop.reason);
    this.#taken.add(action.do);
    await this.#counting(() => {
      switch (action.do) {
        case 'delete-objects':
          return deletion.deleteObjects(action.unit);
        case 'delete-abandoned':
          return deletion.deleteAbandoned(action.unit);
        case 'delete-namespaces':
          return deletion.deleteNamespaces(action.unit);
        case 'finish-namespace':
          return deletion.finishNamespaces(this.#unit, this.record.removal?.uids ?? []);
      }
    });
  }

  async outcome(): Promise<Outcome> {
    const unit = this.#unit;
    const { action, notes = [] } = this.#stop ?? {};
    if (!action) await this.#deletion.watchMembers(unit);
    const { left, ...rest } = this.#deletion.outcome(unit);
    const read = [...this.#rereader.wholes.values()].map(({ meta }) => meta).filter(({ uid }) => this.#saved.has(uid));
    const objects = uniqueBy(
      [
        ...(this.recovery?.objects ?? []),
        ...read,
        ...(unit === this.order.unit ? [] : [...unit.objects, ...unit.dependents]),
        ...left,
      ],
      ({ uid }) => uid,
    );
    const touched = this.#deletion.isTouched;
    const fates = this.#deletion.fates(objects, unit, action ?? rest.action);
    const shared = {
      id: this.record.id,
      touched,
      objects,
      fates,
      verdict: verdictOf(unit),
      recovery: this.recovery?.state,
    };
    if (!action || (unit.finishing && !this.recovery?.state && this.#taken.size > 0))
      return { ...shared, ...rest, notes: [...notes, ...rest.notes] };
    const isTold = touched && (action !== 'none' || unit.verdict !== 'live');
    return {
      ...shared,
      ...this.#cause,
      action,
      notes: unique([...notes, ...(isTold ? rest.notes : [])]),
      servedBy: touched ? rest.servedBy : undefined,
    };
  }

  async #counting(write: () => Promise<void>): Promise<void> {
    const before = this.#deletion.deletes;
    await write();
    if (this.#deletion.deletes === before || !this.record.removal) return;
    this.record = transition(this.record, { type: 'deleted', at: this.#context.clock.now() });
    this.#since = this.#context.reader.sharedReads.moment();
    this.#isProofFresh = false;
  }

  /** Whether a gap keeps it, which is then said. */
  #waits(unit: Unit): boolean {
    const { coverage } = this.#context;
    const before = (unit.sources?.goesAfter ?? []).map(({ kind }) => kindIdOf(kind));
    const holders = heldWhile(unit, this.#context).map(({ kind }) => kindIdOf(kind));
    const gap =
      coverage.gaps.find(
        (each) =>
          isOffLimits([each], HUB) ||
          before.some((kind) => each.forbidden || hidesKind(each, kind)) ||
          (onHub(each) && holders.some((kind) => hidesKind(each, kind))),
      ) ?? (unit.finishing ? undefined : gapOver(coverage, outlineOf(unit)));
    if (gap) this.stay('waiting', `It stays until ${describeGap(gap)} can be checked.`);
    return gap !== undefined;
  }

  /** Stops it for what the look shows in and around it. */
  #checkAround(unit: Unit, look: Look): void {
    const going = new Set([...this.order.peers, ...addressesOf(unit)]);
    const staying = (selector: Parameters<Look['selectedBy']>[0]) =>
      look.selectedBy(selector)?.filter((address) => !going.has(address));
    const selectors = [...heldWhile(unit, this.#context), ...(unit.sources?.goesAfter ?? [])];
    const holds = heldWhile(unit, this.#context).flatMap(
      (selector) =>
        staying(selector)
          ?.slice(0, 1)
          .map((address) => holdBy(address, selector.because)) ?? [],
    );
    const [earlier] = (unit.sources?.goesAfter ?? []).flatMap((selector) => look.selectedBy(selector) ?? []);
    if (unit.holds.length + holds.length > 0) {
      this.#unit = unit;
      this.stay('held', ...unit.holds, ...holds);
    } else if (earlier) this.stay('waiting', waitFor(describeAddress(earlier)));
    else if (selectors.some((selector) => !look.selectedBy(selector))) this.stay('waiting', CHANGED);
    else this.#waits(unit);
  }

  /** Stops it for what it has gained since the survey, which the plan could not know. */
  #checkReview(unit: Unit): void {
    const gain = this.order.reviewed && gainedSince(this.order.reviewed, unit, this.#context);
    if (!gain) return;
    this.#cause = { unreviewed: true };
    this.stay('waiting', gain);
  }

  /** Stops it for data that it has gained since the survey, and whose loss nobody has approved. */
  #checkLosses({ objects, dependents }: Unit): void {
    for (const { uid } of [...objects, ...dependents]) {
      const whole = this.#rereader.wholes.get(uid);
      const loss = whole && unapprovedLoss(whole.meta, whole.object, this.record, this.#context.policy);
      if (loss) this.stay('waiting', loss);
    }
  }

  async #prove(): Promise<void> {
    const context = this.#context;
    const reader = context.reader.fork(this.#since);
    const usedBy = this.#unit.sources?.usedBy;
    const now = usedBy && (await lookForUsers(this.#unit, usedBy, this.order.peers, reader, context));
    const proven = await prove(this.#unit, reader, context, now?.verdict);
    const isLive = proven.verdict === 'live';
    this.#unit = proven.finishing && isLive ? { ...proven, reason: 'deletion-begun' } : proven;
    this.#isProofFresh = true;
    const [user] = now?.users ?? [];
    if (!now || isLive || this.#deletion.isTouched) return;
    if (user || proven.verdict === 'unknown') {
      this.#unit = { ...proven, ...verdictOf(this.order.unit) };
      this.stay('waiting', ...(user ? [waitFor(describeAddress(user))] : proven.notes));
    }
  }

  async #recover(): Promise<void> {
    const { recover: wanted, mayWrite } = this.order;
    const wholes = [...this.#rereader.wholes.values()].filter(({ meta }) => this.#saved.has(meta.uid));
    const inMemory = wholes
      .filter(({ digest }) => !digest)
      .map(({ meta, object }): Saved => toSaved(meta, object, true));
    const isAllInMemory = inMemory.length > 0 && inMemory.length === wholes.length;
    const request = {
      record: this.record,
      verdict: this.#unit,
      survivors: wanted?.survivors,
      inMemory,
      isAllInMemory,
      mayWrite,
    };
    this.recovery = await recover(request, this.#context.reader.fork(), this.#context);
    const { state, notes } = this.recovery;
    this.#stop = { action: state === 'recovering' || state === 'lost' ? 'failed' : 'none', notes };
  }
}
