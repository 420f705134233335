import { ALLOWANCES, type Harm } from './allowances.ts';
import type { Entry } from './model/server.ts';
import type { Tally } from './tally.ts';

/** One history's broken promises, and its uses of the allowances. */
export class Verdicts {
  readonly faults: string[] = [];
  readonly #tally: Tally;
  readonly #counted = new Set<string>();

  constructor(tally: Tally) {
    this.#tally = tally;
  }

  fail(fault: string): void {
    this.faults.push(fault);
  }

  note(event: string): void {
    this.#tally.add(event);
  }

  /** Counts an object once for each allowance. Without a cause that the table has for this harm, it is a fault. */
  allow(harm: Harm, cause: string | undefined, { uid }: Entry, fault: string): void {
    const name = `${harm}: ${cause}`;
    if (!(name in ALLOWANCES)) this.fail(cause ? `${fault} (${name}).` : `${fault}.`);
    else if (!this.#counted.has(name + uid)) this.#tally.add(name);
    this.#counted.add(name + uid);
  }
}
