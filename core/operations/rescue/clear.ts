import { isEvent } from '../../engine/observe/cluster.ts';
import { deleteNamespace, describeTerminating, releaseTerminating } from '../../engine/remove/finalizers.ts';
import type { PauseSignal } from '../../engine/remove/pause-signal.ts';
import { Proof } from '../../engine/remove/proof.ts';
import { WriteLog } from '../../engine/remove/write-log.ts';
import { deleteObjects, type WriteTarget } from '../../engine/remove/writer.ts';
import { holdsOf } from '../../engine/unit.ts';
import { isConflict } from '../../kube/refusals.ts';
import type { Writer } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { isKind } from '../../model/kubernetes.ts';
import { HUB, isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { RescueContext } from './backups.ts';
import { CONTENTS_FINALIZER } from './finalizers.ts';
import type { ReadObject, ServerReader } from './read.ts';

const isPod = ({ resource }: ObjectMeta) => isKind(resource, { group: '', kind: 'Pod' });

/** What is within its grace period is looked at again, for long enough to outlast the default of 30 s. */
const GRACE_LOOKS = 20;
const GRACE_POLL = 2000;

/** The namespace controller writes to the Namespace as well, and may cross a write of ours. */
const MAX_CLOSES = 3;

type Around = Pick<WriteTarget, 'namespace' | 'vanished' | 'saveAgain'>;

const leftOf = ({ log }: WriteTarget) => log.left(HUB);

export interface ClearingOptions extends RescueContext {
  readonly writer: Writer;
  readonly server: ServerReader;
  readonly pause: PauseSignal;
  /** What was saved of the namespace's contents. */
  readonly contents: readonly ReadObject[];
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
    // Kubernetes is deleting all of this anyway, so an object that has changed since its backup still goes.
    const around = { namespace, saveAgain: async () => {} };
    let isClear = true;
    for (const stage of [first, rest]) {
      // A controller that still works gets a moment to clean up, before its finalizer is stripped.
      const patient = await this.#remove(stage, [], around);
      const last = patient.log.isStopped() ? patient : await this.#remove(leftOf(patient), this.#options.strip, around);
      await this.#awaitGrace(last);
      isClear = this.#settle(last) && isClear;
      if (last.log.isStopped() || leftOf(last).some(isPod)) return;
    }
    if (!isClear) return;
    if (isSeenWhole) await this.#close(namespace);
    else this.errors.push(`Namespace ${namespace.name} was not finalized, since it cannot be seen to be empty.`);
  }

  /** `earlier` is the temporary namespace that an interrupted rescue left. */
  async vanished(name: string, earlier: ObjectMeta | undefined): Promise<void> {
    const around = earlier ? { namespace: earlier } : { vanished: name };
    const target = await this.#remove(this.#metas, this.#options.strip, around);
    const temporary = earlier ?? target.log.temporary.get(HUB);
    const isClear = this.#settle(target);
    if (temporary && isClear) await this.#close(temporary);
    else if (temporary) this.notes.push(`A temporary namespace ${name} stays until a rescue has cleared the rest.`);
  }

  async #mayWrite(): Promise<boolean> {
    await this.#options.pause.check();
    return !this.#options.pause.signal.aborted;
  }

  #target(strip: readonly string[], around: Around): WriteTarget {
    const { writer, pause, server, clock, propagation, contents } = this.#options;
    return {
      cluster: HUB,
      log: new WriteLog(),
      writer: writer.until(pause.signal),
      clock,
      propagation,
      toMeta: server.toMeta,
      finalizers: { strip: [...strip], after: 0 },
      discover: () => writer.discover(),
      saved: (uid) => contents.find(({ meta }) => meta.uid === uid),
      ...around,
    };
  }

  async #remove(metas: readonly ObjectMeta[], strip: readonly string[], around: Around): Promise<WriteTarget> {
    const [proof, target] = [Proof.rescued(metas), this.#target(strip, around)];
    if (metas.length > 0 && (await this.#mayWrite())) await deleteObjects(proof, metas, target);
    if (leftOf(target).length > 0 && (await this.#mayWrite())) await releaseTerminating(proof, target);
    return target;
  }

  /** The deletion time of an object with a grace period is when that ends. */
  async #awaitGrace(target: WriteTarget): Promise<void> {
    const { clock, pause } = this.#options;
    const mayGo = ({ finalizers = [], deletedAt = 0 }: ObjectMeta) =>
      finalizers.length === 0 && deletedAt > clock.now();
    for (let looks = 0; looks < GRACE_LOOKS && leftOf(target).some(mayGo); looks++) {
      if (target.log.isStopped() || pause.signal.aborted) return;
      await clock.sleep(GRACE_POLL);
      await releaseTerminating(Proof.rescued(this.#metas), target);
    }
  }

  /** Takes over what a stage has to say, and tells whether it left nothing. */
  #settle({ log }: WriteTarget): boolean {
    this.notes.push(...log.notes);
    for (const meta of log.left(HUB)) this.left.set(meta.uid, meta);
    if (this.#options.pause.signal.aborted) return false;
    this.errors.push(
      ...log.errors.map(({ error }) => messageOf(error)),
      ...holdsOf([...log.held.values()]),
      ...log.left(HUB).map(describeTerminating),
    );
    return log.isClear(HUB);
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
    if (
      !(await current()) ||
      !this.#settle(await this.#remove(events, strip, { namespace, saveAgain: async () => {} }))
    )
      return;

    for (let attempt = 1; ; attempt++) {
      const now = await current();
      if (!now || !(await this.#mayWrite())) return;
      const target = this.#target([...strip, CONTENTS_FINALIZER], {});
      const { log } = target;
      await deleteNamespace(Proof.rescued([now]), now, target);
      const isHeld = log.occupied.has(HUB) || log.left(HUB).some(({ finalizers }) => finalizers?.length);
      const wasCrossed =
        !log.isClear(HUB) && !isHeld && log.held.size === 0 && log.errors.every(({ error }) => isConflict(error));
      if (!wasCrossed || attempt === MAX_CLOSES) return void this.#settle(target);
      this.notes.push(...log.notes);
    }
  }
}
