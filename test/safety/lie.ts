import type { Platform } from './model/platform.ts';
import type { Entry } from './model/server.ts';
import type { Origin } from './origin.ts';

/**
 * An upstream that denies one object that it has: every GET gives a proper 404, and every list leaves it out. No run can
 * tell that from a deletion, so the oracle is deceived too, unless it is asked `truthfully`.
 */
export class Lie {
  readonly #platform: Platform;
  #denied: Entry | undefined;
  #reveal: (() => void) | undefined;

  constructor(platform: Platform) {
    this.#platform = platform;
  }

  /** Gives what is denied from now on, if upstream has it. */
  begin(
    about: 'project' | 'namespace' | 'owner',
    { project, home, owner, isDeclared }: Origin,
    upstream: Entry['server'],
  ) {
    const { milo } = this.#platform;
    const plane = isDeclared ? upstream : milo.plane(project);
    if (about === 'owner' || isDeclared) this.#denied = plane.get({ ...owner, namespace: home.name });
    else if (about === 'namespace') this.#denied = plane.namespace(home.name);
    else this.#denied = milo.project(project);
    this.#hide();
    return this.#denied;
  }

  end(): void {
    this.#reveal?.();
    this.#denied = this.#reveal = undefined;
  }

  /** Runs `act` on upstream as it really is. If `act` deletes what was denied, the lie has become true. */
  truthfully<T>(act: () => T): T {
    if (!this.#reveal) return act();
    this.#reveal();
    this.#reveal = undefined;
    try {
      return act();
    } finally {
      this.#hide();
    }
  }

  #hide(): void {
    this.#reveal = this.#denied?.server.has(this.#denied) ? this.#denied.server.hide(this.#denied) : undefined;
  }
}
