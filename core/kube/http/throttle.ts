const SLOWEST_SHARE = 1 / 16;
/** The share of the full rate that each second without a 429 wins back. */
const RECOVERY = 0.05;

/** A token bucket that holds one second's requests. Its rate halves on a 429 and then climbs back. */
export class Throttle {
  readonly #qps: number;
  readonly #now: () => number;
  #tokens: number;
  #filledAt: number;
  #slowed = { rate: 0, at: Number.NEGATIVE_INFINITY };

  /** A `qps` of 0 is no cap. */
  constructor(qps: number, now = () => performance.now()) {
    this.#qps = qps;
    this.#now = now;
    this.#tokens = Math.max(1, qps);
    this.#filledAt = now();
  }

  get rate(): number {
    const seconds = (this.#now() - this.#slowed.at) / 1000;
    return this.#qps && Math.min(this.#qps, this.#slowed.rate + seconds * RECOVERY * this.#qps);
  }

  /** Books one request, and returns how many milliseconds it must wait. */
  reserve(): number {
    const { rate } = this;
    if (rate === 0) return 0;
    const now = this.#now();
    this.#tokens = Math.min(Math.max(1, rate), this.#tokens + ((now - this.#filledAt) / 1000) * rate) - 1;
    this.#filledAt = now;
    return Math.max(0, (-this.#tokens / rate) * 1000);
  }

  slowDown(): void {
    const now = this.#now();
    // The requests that were already under way report the same overload.
    if (now - this.#slowed.at < 1000) return;
    this.#slowed = { rate: Math.max(this.rate / 2, this.#qps * SLOWEST_SHARE), at: now };
    this.#tokens = Math.min(this.#tokens, 0);
  }
}
