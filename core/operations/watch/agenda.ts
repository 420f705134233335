import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Part, Scope } from '../../model/request.ts';

/** Signals that come within this of the first, or while a sweep runs, share one sweep. */
const COALESCE = 25;

/** A timer set further ahead than this would fire at once. */
const LONGEST_TIMER = 2 ** 31 - 1;

/** What signals have named and no sweep has yet looked at. */
export class Agenda {
  readonly #projects = new Set<string>();
  readonly #networks = new Map<string, Part>();
  readonly #events = new EventEmitter();

  add({ projects = [], networks = [] }: Scope): void {
    for (const project of projects) this.#projects.add(project);
    for (const network of networks) this.#networks.set(`${network.namespace}/${network.name}`, network);
    this.#events.emit('added');
  }

  addIn(milliseconds: number, scope: Scope): void {
    setTimeout(() => this.add(scope), Math.min(milliseconds, LONGEST_TIMER)).unref();
  }

  /** Waits until there is something, and takes all there is. Gives undefined once the signal aborts. */
  async take(signal: AbortSignal): Promise<Scope | undefined> {
    try {
      while (this.#projects.size + this.#networks.size === 0) await once(this.#events, 'added', { signal });
      await sleep(COALESCE, undefined, { signal });
    } catch (error) {
      if (signal.aborted) return undefined;
      throw error;
    }
    const scope = {
      projects: this.#projects.size > 0 ? [...this.#projects] : undefined,
      networks: this.#networks.size > 0 ? [...this.#networks.values()] : undefined,
    };
    this.#projects.clear();
    this.#networks.clear();
    return scope;
  }
}
