import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import { readPause } from '../../store/ledger.ts';
import type { Run } from '../run.ts';

const POLL_INTERVAL = 1000;

/** A ledger that takes this long to read counts as unreadable. */
const PATIENCE = 10_000;

/** Stops a run's deletes when it is told to stop, or when the ledger says paused or cannot be read. */
export class Brake {
  /** Every delete is sent under this signal, so that those still queued are dropped. */
  readonly signal: AbortSignal;
  /** Set if the ledger could not be read. */
  problem: Problem | undefined;
  readonly #pulled = new AbortController();
  readonly #run: Run;
  readonly #timer: NodeJS.Timeout;
  #polling = false;

  constructor(run: Run) {
    this.#run = run;
    this.signal = AbortSignal.any([run.signal, this.#pulled.signal]);
    this.#timer = setInterval(() => void this.#poll(), POLL_INTERVAL);
  }

  /** Reads the ledger now. Never rejects. */
  async check(): Promise<void> {
    const timer = setTimeout(() => this.#fail(`no answer in ${PATIENCE / 1000} s`), PATIENCE).unref();
    try {
      if (await readPause(this.#run.store)) this.#pulled.abort(new Error('sweeping is paused'));
    } catch (error) {
      this.#fail(messageOf(error));
    } finally {
      clearTimeout(timer);
    }
  }

  release(): void {
    clearInterval(this.#timer);
  }

  async #poll(): Promise<void> {
    if (this.#polling || this.signal.aborted) return;
    this.#polling = true;
    await this.check();
    this.#polling = false;
  }

  #fail(why: string): void {
    this.problem ??= { cause: 'store', message: `Deleting stopped, since the ledger cannot be read: ${why}` };
    this.#pulled.abort(new Error('the ledger cannot be read'));
  }
}
