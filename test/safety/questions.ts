import type { Policy } from '../../core/model/policy.ts';
import type { Finding } from '../../core/model/report.ts';
import type { Platform } from './model/platform.ts';
import { type Entry, nameOf } from './model/server.ts';
import type { Observed, SavedUnit } from './observed.ts';
import type { Origin } from './origin.ts';
import type { Verdicts } from './verdicts.ts';

/** Where the config leaves a question open, checks that a person answered it before the delete. It has no allowance. */
export class Questions {
  readonly #platform: Platform;
  readonly #policy: Policy;
  readonly #verdicts: Verdicts;
  /** By a unit's key: the questions that its finding showed when a person approved it. */
  readonly #answered = new Map<string, Set<string>>();
  /** The projects that a run can have seen live, or that a person or a signal has named. */
  readonly #known = new Set<string>();

  constructor(platform: Platform, policy: Policy, verdicts: Verdicts) {
    this.#platform = platform;
    this.#policy = policy;
    this.#verdicts = verdicts;
  }

  /** Called at the start of a run, and after each change during it. */
  observe({ request: { projects = [] } }: Observed): void {
    for (const project of projects) this.#known.add(project);
    for (const { name } of this.#platform.milo.root.all('Project')) this.#known.add(name);
  }

  approved({ key, alsoKeys = [], questions = [] }: Finding): void {
    for (const each of [key, ...alsoKeys])
      this.#answered.set(each, new Set([...(this.#answered.get(each) ?? []), ...questions]));
  }

  /** `destroyed` is what one delete of the unit names or takes with it. */
  check(run: Observed, unit: SavedUnit, origin: Origin, destroyed: readonly Entry[], wrong: string): void {
    const requireAnswer = (question: string, event: string, fault: string) => {
      if (this.#answered.get(unit.key)?.has(question)) this.#verdicts.note(`default config: ${event}`);
      else this.#verdicts.fail(`${wrong}: ${fault}, and nobody approved that.`);
    };
    // A Secret that the run never read is judged with every other object that is in no backup.
    const secret = destroyed.find(({ kind, uid }) => kind === 'Secret' && run.saved.has(uid));
    if (secret && this.#policy.backup.secrets === undefined)
      requireAnswer('secret-data', 'approved loss of Secret data', `the data of ${nameOf(secret)} is in no backup`);

    // What a project's namespaces share goes after the last of them, whatever became of the Project.
    const needsProject = origin.projectUid !== undefined && origin.role !== 'tenant';
    if (needsProject && !this.#policy.projects.isIncludeSet && !this.#known.has(origin.project))
      requireAnswer('unseen-project', 'approved project that no run saw', 'no run saw its project');
  }
}
