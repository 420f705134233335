import type { Report } from '../../core/model/report.ts';
import type { Observed } from './observed.ts';
import type { Oracle } from './oracle.ts';

/** Knows when upstream is behind a state that the sweeper has seen. */
export class Revisions {
  wentBack = false;
  readonly #oracle: Oracle;
  readonly #atStart = new Map<Observed, number>();
  #seen = 0;

  constructor(oracle: Oracle) {
    this.#oracle = oracle;
  }

  get isBehind(): boolean {
    return this.#oracle.upstream.revision < this.#seen;
  }

  begin(run: Observed): void {
    this.#atStart.set(run, this.#oracle.upstream.revision);
  }

  /** A run that deleted has found its witness. So has a full one, if the witness that the world plants is there. */
  end(run: Observed, report: Report | undefined): void {
    if (report?.outcome !== 'complete' || run.isMisled) return;
    if (!run.hasDeleted && (run.request.projects || !this.#oracle.hasWitness())) return;
    this.#seen = Math.max(this.#seen, this.#atStart.get(run) ?? 0);
  }

  /** A person has lifted the pause that told of it. */
  accept(): void {
    this.#seen = 0;
  }
}
