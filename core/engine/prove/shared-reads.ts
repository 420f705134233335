/** An answer that arrived this long ago is asked for again. */
const MAX_AGE = 10_000;

interface SharedRead {
  readonly answer: Promise<unknown>;
  readonly begunAt: number;
  endedAt?: number;
}

/** Lets the proofs of one tenant's units share a list, but only one that began after each unit's backup or last delete. */
export class SharedReads {
  readonly #reads = new Map<string, SharedRead>();
  readonly #now: () => number;
  #moment = 0;

  constructor(now: () => number) {
    this.#now = now;
  }

  /** Orders an event among the reads, which a clock cannot do within a millisecond. */
  moment(): number {
    return ++this.#moment;
  }

  /** The answer to a read that began after the moment `since`. An answer that is not sound is not reused. */
  after<T>(since: number, key: string, read: () => Promise<T>, isSound: (answer: T) => boolean): Promise<T> {
    const known = this.#reads.get(key);
    const age = known?.endedAt === undefined ? 0 : this.#now() - known.endedAt;
    if (known && known.begunAt > since && age < MAX_AGE) return known.answer as Promise<T>;
    const begun: SharedRead = {
      begunAt: this.moment(),
      answer: read().then((answer) => {
        begun.endedAt = isSound(answer) ? this.#now() : -Infinity;
        return answer;
      }),
    };
    this.#reads.set(key, begun);
    return begun.answer as Promise<T>;
  }

  clear(): void {
    this.#reads.clear();
  }
}
