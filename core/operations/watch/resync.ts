import { setTimeout as sleep } from 'node:timers/promises';
import type { Reader } from '../../kube/types.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';

/** Decides when the next full sweep starts: after `period`, or sooner if there is an alarm to raise or to clear. */
export class Resync {
  readonly #period: number;
  readonly #check: number;
  readonly #hub: Reader;
  #isUrgent = false;
  #hubAnswered = true;

  /** Both times are in milliseconds. */
  constructor(period: number, check: number, hub: Reader) {
    this.#period = period;
    this.#check = check;
    this.#hub = hub;
  }

  /** After a sweep of any scope has failed, or has found a mass stranding. */
  hasten(): void {
    this.#isUrgent = true;
  }

  async wait(signal: AbortSignal): Promise<void> {
    const end = performance.now() + this.#period;
    do await sleep(Math.max(0, Math.min(this.#check, end - performance.now())), undefined, { signal }).catch(() => {});
    while (!signal.aborted && end - performance.now() > 1 && !this.#isUrgent && !(await this.#hubWentAway(signal)));
    this.#isUrgent = false;
  }

  /** Only the change counts, or a role that refuses this one read would cost a full sweep at every check. */
  async #hubWentAway(signal: AbortSignal): Promise<boolean> {
    const answered = this.#hubAnswered;
    const { state } = await this.#hub.until(signal).get({ resource: NAMESPACES, name: 'default' });
    this.#hubAnswered = state !== 'unknown';
    return answered && !this.#hubAnswered;
  }
}
