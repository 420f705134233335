import type { Policy } from '../../core/model/policy.ts';
import type { Observed, SavedUnit } from './observed.ts';
import type { Oracle } from './oracle.ts';
import { type Origin, placeOf } from './origin.ts';

/** The earliest time at which each project's objects in each namespace can have been found stranded. */
export class Grace {
  readonly #oracle: Oracle;
  readonly #since = new Map<string, number>();
  readonly #heard = new Set<string>();
  readonly #waived = new Set<string>();

  constructor(oracle: Oracle) {
    this.#oracle = oracle;
  }

  /** Called at the start of a run, and after each change during it. */
  observe(run: Observed, { grace }: Policy): void {
    if (grace === 0) return;
    const { trigger, hasWholeGrace, projects = [] } = run.request;
    if (trigger === 'signal' && !hasWholeGrace) for (const project of projects) this.#heard.add(project);
    for (const entry of this.#oracle.inSight()) {
      const place = placeOf(entry.origin as Origin);
      if (this.#since.has(place)) continue;
      // The grace of what waits for its project's last namespace runs beside that namespace's.
      if (run.isMisled || entry.origin?.role === 'tenant' || !this.#oracle.isWanted(entry))
        this.#since.set(place, run.startedAt);
    }
  }

  /** What `--now` began, any run may finish. */
  saved(run: Observed, { key }: SavedUnit): void {
    if (run.request.now) this.#waived.add(key);
  }

  isOver(run: Observed, unit: SavedUnit, origin: Origin, { grace, graceAfterSignal }: Policy): boolean {
    if (grace === 0 || this.#waived.has(unit.key)) return true;
    const waited = run.now.at - (this.#since.get(placeOf(origin)) ?? -Infinity);
    return waited >= (this.#heard.has(origin.project) ? graceAfterSignal : grace);
  }
}
