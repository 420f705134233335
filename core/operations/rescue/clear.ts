import { Deleter, type DeleterOptions } from '../../engine/remove/deleter.ts';
import type { PauseSignal } from '../../engine/remove/pause-signal.ts';
import { differsOnlyInStatus } from '../../engine/remove/wholes.ts';
import { holdsOf } from '../../engine/unit.ts';
import { isConflict } from '../../kube/refusals.ts';
import type { Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind } from '../../model/kubernetes.ts';
import { HUB, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { RescueContext } from './backups.ts';
import { CONTENTS_FINALIZER } from './finalizers.ts';
import { type Found, isEvent, type ServerReader } from './read.ts';

const isPod = ({ resource }: ObjectMeta) => isKind(resource, { group: '', kind: 'Pod' });

/** What is within its grace period is looked at again, for long enough to outlast the default of 30 s. */
const GRACE_LOOKS = 20;
const GRACE_POLL = 2000;

/** The namespace controller writes to the Namespace as well, and may cross a write of ours. */
const MAX_CLOSES = 3;

export interface ClearingOptions extends RescueContext {
  readonly writer: Writer;
  readonly server: ServerReader;
  readonly pause: PauseSignal;
  /** What was saved of the namespace's contents. */
  readonly contents: readonly Found[];
  readonly strip: readonly string[];
}

/** The writes of one rescue, in stages. The pause is read before each, and drops what is queued. */
export class Clearing {
  readonly notes: string[] = [];
  readonly errors: string[] = [];
  /** What was deleted and is still terminating, by UID. */
  readonly left = new Map<string, ObjectMeta>();
  readonly #options: ClearingOptions;
  readonly #metas: readonly ObjectMeta[];

  constructor(options: ClearingOptions) {
    this.#options = options;
    this.#metas = options.contents.map(({ meta }) => meta);
  }

  /** `isSeenWhole` is false if some kind could not be read, in the namespace or among what it may own. */
  async stuck(namespace: ObjectMeta, isSeenWhole: boolean): Promise<void> {
    // As Kubernetes does, so that no Pod runs on without its network policies.
    const { first = [], rest = [] } = Object.groupBy(this.#metas, (meta) =>
      isTerminating(meta) || isPod(meta) ? 'first' : 'rest',
    );
    let isClear = true;
    for (const stage of [first, rest]) {
      // A controller that still works gets a moment to clean up, before its finalizer is stripped.
      const patient = await this.#remove(stage, [], { namespace });
      const last = patient.isStopped ? patient : await this.#remove(patient.left, this.#options.strip, { namespace });
      await this.#awaitGrace(last);
      isClear = this.#settle(last) && isClear;
      if (last.isStopped || last.left.some(isPod)) return;
    }
    if (!isClear) return;
    if (isSeenWhole) await this.#close(namespace);
    else this.errors.push(`Namespace ${namespace.name} was not finalized, since it cannot be seen to be empty.`);
  }

  /** `earlier` is the temporary namespace that an interrupted rescue left. */
  async vanished(name: string, earlier: ObjectMeta | undefined): Promise<void> {
    const around = earlier ? { namespace: earlier } : { vanished: name };
    const deleter = await this.#remove(this.#metas, this.#options.strip, around, true);
    const temporary = earlier ?? deleter.temporary;
    const isClear = this.#settle(deleter);
    if (temporary && isClear) await this.#close(temporary);
    else if (temporary) this.notes.push(`A temporary namespace ${name} stays until a rescue has cleared the rest.`);
  }

  async #mayWrite(): Promise<boolean> {
    await this.#options.pause.check();
    return !this.#options.pause.signal.aborted;
  }

  #deleter(strip: readonly string[], around: Pick<DeleterOptions, 'namespace' | 'vanished'>): Deleter {
    const { writer, pause, server, clock, propagation, contents } = this.#options;
    return new Deleter({
      cluster: HUB,
      writer: writer.until(pause.signal),
      clock,
      propagation,
      toMeta: server.toMeta,
      finalizers: { strip: [...strip], after: 0 },
      discover: () => writer.discover(),
      whole: ({ uid }) => contents.find(({ meta }) => meta.uid === uid)?.object,
      differsOnlyInStatus: ({ uid }, now) =>
        contents.some((before) => before.meta.uid === uid && differsOnlyInStatus(before, now)),
      ...around,
    });
  }

  async #remove(
    metas: readonly ObjectMeta[],
    strip: readonly string[],
    around: Pick<DeleterOptions, 'namespace' | 'vanished'>,
    unchanged = false,
  ): Promise<Deleter> {
    const deleter = this.#deleter(strip, around);
    if (metas.length > 0 && (await this.#mayWrite())) await deleter.delete(metas, unchanged);
    if (deleter.left.length > 0 && (await this.#mayWrite())) await deleter.release();
    return deleter;
  }

  /** The deletion time of an object with a grace period is when that ends. */
  async #awaitGrace(deleter: Deleter): Promise<void> {
    const { clock, pause } = this.#options;
    const mayGo = ({ finalizers = [], deletedAt = 0 }: ObjectMeta) =>
      finalizers.length === 0 && deletedAt > clock.now();
    for (let looks = 0; looks < GRACE_LOOKS && deleter.left.some(mayGo); looks++) {
      if (deleter.isStopped || pause.signal.aborted) return;
      await clock.sleep(GRACE_POLL);
      await deleter.release();
    }
  }

  /** Takes over what a stage has to say, and tells whether it left nothing. */
  #settle(deleter: Deleter): boolean {
    this.notes.push(...deleter.notes);
    for (const meta of deleter.left) this.left.set(meta.uid, meta);
    if (this.#options.pause.signal.aborted) return false;
    this.errors.push(...deleter.errors.map(messageOf), ...holdsOf(deleter.held), ...deleter.describeLeft());
    return deleter.isClear;
  }

  async #close(namespace: ObjectMeta): Promise<void> {
    const { server, strip } = this.#options;
    const { name, uid } = namespace;
    const current = async () => {
      const meta = (await server.namespace(name))?.meta;
      return meta?.uid === uid ? meta : undefined;
    };
    // Events would keep it from being empty, and this server may have no namespace controller.
    const events = await server.list(server.kinds.filter(isEvent), { namespace: name }, ({ meta }) => meta);
    // If the name has passed to another namespace, they are that one's.
    if (!(await current()) || !this.#settle(await this.#remove(events, strip, { namespace }))) return;

    for (let attempt = 1; ; attempt++) {
      const now = await current();
      if (!now || !(await this.#mayWrite())) return;
      const deleter = this.#deleter([...strip, CONTENTS_FINALIZER], {});
      await deleter.close(now);
      const isHeld = deleter.isOccupied || deleter.left.some(({ finalizers }) => finalizers?.length);
      const wasCrossed = !deleter.isClear && !isHeld && deleter.held.length === 0 && deleter.errors.every(isConflict);
      if (!wasCrossed || attempt === MAX_CLOSES) return void this.#settle(deleter);
      this.notes.push(...deleter.notes);
    }
  }
}
