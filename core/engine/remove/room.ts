// The memory that the removals of one round share.

export const MEGABYTE = 2 ** 20;

/** An object can be 1.5 MB, and its size is known only once it has arrived. So at most this many are on their way. */
const MOST_IN_FLIGHT = 50;

export class Room {
  /** The bytes of the objects that are held only to spare reading them again. */
  cached = 0;
  /** The bytes of those that are held since the backup lacks their data. */
  secret = 0;
  #inFlight = 0;
  readonly #waiting: { readonly objects: number; readonly start: () => void }[] = [];

  /** Runs a read, in turn, that has at most so many objects on their way at once. */
  async reading<T>(objects: number, read: () => Promise<T>): Promise<T> {
    await new Promise<void>((start) => {
      this.#waiting.push({ objects, start });
      this.#admit();
    });
    try {
      return await read();
    } finally {
      this.#inFlight -= objects;
      this.#admit();
    }
  }

  #admit(): void {
    for (let [next] = this.#waiting; next && this.#inFlight + next.objects <= MOST_IN_FLIGHT; [next] = this.#waiting) {
      this.#waiting.shift();
      this.#inFlight += next.objects;
      next.start();
    }
  }
}
