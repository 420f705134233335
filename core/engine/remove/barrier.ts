import { cached } from '../../model/collections.ts';

interface Point<Member> {
  readonly missing: Set<Member>;
  readonly reached: PromiseWithResolvers<void>;
  result?: Promise<unknown>;
}

/** Removals that run side by side, and wait for each other at named points in order to share a look or a write. */
export class Barrier<Member> {
  readonly #members: Set<Member>;
  readonly #points = new Map<string, Point<Member>>();

  constructor(members: Iterable<Member>) {
    this.#members = new Set(members);
  }

  /** Resolves once every member has arrived at the point, or has left. */
  reached(point: string): Promise<void> {
    return this.#point(point).reached.promise;
  }

  /** Arrives at the point. Once all have, `act` runs once, for the members that are left, and all get its result. */
  together<T>(point: string, member: Member, act: (members: Member[]) => T | Promise<T>): Promise<T> {
    const own = this.#point(point);
    own.result ??= own.reached.promise.then(() => act([...this.#members]));
    this.#pass(own, member);
    return own.result as Promise<T>;
  }

  leave(member: Member): void {
    this.#members.delete(member);
    for (const point of this.#points.values()) this.#pass(point, member);
  }

  #point(name: string): Point<Member> {
    return cached(this.#points, name, () => ({ missing: new Set(this.#members), reached: Promise.withResolvers() }));
  }

  #pass({ missing, reached }: Point<Member>, member: Member): void {
    missing.delete(member);
    if (missing.size === 0) reached.resolve();
  }
}
