import { batched } from '../../model/collections.ts';
import { messageOf } from '../../model/errors.ts';
import type { Problem } from '../../model/report.ts';
import { pauseReader } from '../../store/ledger.ts';
import type { Store } from '../../store/types.ts';

const POLL_INTERVAL = 1000;

/** A ledger that takes this long to read counts as unreadable. */
const TIMEOUT = 10_000;

/** Stops deletes when their run is told to stop, or when the ledger says paused or cannot be read. */
export class PauseSignal {
  /** Every delete is sent under this signal, so that those still queued are dropped. */
  readonly signal: AbortSignal;
  /** Set if the ledger could not be read. */
  problem: Problem | undefined;
  readonly #paused = new AbortController();
  readonly #readPause: ReturnType<typeof pauseReader>;
  readonly #timer: NodeJS.Timeout;

  constructor(store: Store, stop: AbortSignal) {
    this.#readPause = pauseReader(store);
    this.signal = AbortSignal.any([stop, this.#paused.signal]);
    this.#timer = setInterval(() => void (this.signal.aborted || this.check()), POLL_INTERVAL);
  }

  /** Resolves after a read of the ledger that began after this call. Never rejects. */
  readonly check = batched<void, void>(() => this.#read());

  async #read(): Promise<void> {
    const timer = setTimeout(() => this.#fail(`no answer in ${TIMEOUT / 1000} s`), TIMEOUT).unref();
    try {
      if (await this.#readPause()) this.#paused.abort(new Error('sweeping is paused'));
    } catch (error) {
      this.#fail(messageOf(error));
    } finally {
      clearTimeout(timer);
    }
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #fail(why: string): void {
    this.problem ??= { cause: 'store', message: `Deleting stopped, since the ledger cannot be read: ${why}` };
    this.#paused.abort(new Error('the ledger cannot be read'));
  }
}
