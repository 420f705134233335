/** Something that keeps sockets open between requests, and opens them again when it needs them. */
export interface Pooled {
  disconnect(): Promise<void>;
}

interface Use {
  requests: number;
  readonly admitted: Promise<void>;
}

/** Lets only so many pools have sockets at once. One that is idle is closed for the next that waits. */
export class PoolLimit {
  readonly #uses = new Map<Pooled, Use>();
  /** In the order in which they fell idle. */
  readonly #idle = new Set<Pooled>();
  readonly #waiting: (() => void)[] = [];
  #free: number;

  constructor(pools: number) {
    this.#free = pools;
  }

  async use<T>(pool: Pooled, request: () => Promise<T>): Promise<T> {
    const use = this.#uses.get(pool) ?? { requests: 0, admitted: new Promise((admit) => this.#waiting.push(admit)) };
    this.#uses.set(pool, use);
    this.#idle.delete(pool);
    use.requests++;
    this.#admit();
    try {
      await use.admitted;
      return await request();
    } finally {
      // A list's next page follows at once, and should find its socket open.
      setImmediate(() => {
        if (--use.requests === 0) this.#idle.add(pool);
        this.#admit();
      });
    }
  }

  #admit(): void {
    for (; this.#free > 0 && this.#waiting.length > 0; this.#free--) this.#waiting.shift()?.();
    for (const pool of this.#idle) {
      const admit = this.#waiting.shift();
      if (!admit) return;
      this.#idle.delete(pool);
      this.#uses.delete(pool);
      pool.disconnect().then(admit, admit);
    }
  }
}
