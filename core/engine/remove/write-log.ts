import { isConflict } from '../../kube/refusals.ts';
import type { ObjectMeta } from '../../model/object.ts';
import { Stop } from './stop.ts';

/**
 * What the replies to one unit's writes have shown so far. All of the unit's clusters share one log, so that what one
 * cluster finds can stop the others. The maps of objects are keyed by UID, and the rest by cluster.
 */
export class WriteLog {
  /** The objects that a delete may have reached. */
  readonly sent = new Map<string, ObjectMeta>();
  /** The UIDs of the objects that were seen to be gone. */
  readonly gone = new Set<string>();
  readonly terminating = new Map<string, ObjectMeta>();
  /** The objects that turned out to have gained a hold. */
  readonly held = new Map<string, ObjectMeta>();
  readonly errors: { readonly cluster: string; readonly error: unknown }[] = [];
  readonly notes: string[] = [];
  /** The clusters on which a write may have taken effect. */
  readonly touched = new Set<string>();
  /** The next object to go, where it has to wait for one that is terminating. */
  readonly deferred = new Map<string, ObjectMeta>();
  /** The namespace that was created in place of a vanished one, and the request that creates it. */
  readonly temporary = new Map<string, ObjectMeta>();
  readonly creating = new Map<string, Promise<void>>();
  /** The clusters on which the namespace was checked before finalizing, and was not seen to be empty. */
  readonly occupied = new Set<string>();
  readonly #isAwaited: (object: ObjectMeta) => boolean;

  /** `isAwaited` picks the terminating objects that must be gone before their Namespace is deleted. */
  constructor(isAwaited: (object: ObjectMeta) => boolean = () => true) {
    this.#isAwaited = isAwaited;
  }

  markGone(uid: string): void {
    this.gone.add(uid);
    this.terminating.delete(uid);
  }

  needsDelete({ uid }: ObjectMeta): boolean {
    return !this.gone.has(uid) && !this.terminating.has(uid);
  }

  /** The terminating objects that a cluster is waiting for. */
  left(cluster: string): ObjectMeta[] {
    return [...this.terminating.values()].filter((object) => object.cluster === cluster && this.#isAwaited(object));
  }

  /** True after a hold or a change, either of which stops the unit on every cluster. */
  get isStoppedEverywhere(): boolean {
    return this.held.size > 0 || this.errors.some(({ error }) => error instanceof Stop || isConflict(error));
  }

  /** Any other error stops only its own cluster. With no cluster given, tells whether any is stopped. */
  isStopped(cluster?: string): boolean {
    return this.isStoppedEverywhere || this.errors.some((each) => each.cluster === (cluster ?? each.cluster));
  }

  isClear(cluster: string): boolean {
    return !this.isStopped(cluster) && this.left(cluster).length === 0;
  }
}
