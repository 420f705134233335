import type { TenantRecords } from '../../core/store/records.ts';
import type { Store } from '../../core/store/types.ts';
import type { Platform } from './model/platform.ts';
import { isTerminating } from './model/server.ts';
import type { Observed, SavedUnit } from './observed.ts';

/** A run need not save again what it has just found, unchanged, in the backup of an earlier one. */
export class EarlierBackups {
  /** By the run that saved them: the units that this one has loaded. */
  readonly #loaded = new Map<string, SavedUnit[]>();
  /** By each attempt to delete that a record names: whether this run wrote it, or only read it. */
  readonly #isOwnAttempt = new Map<string, boolean>();
  readonly #run: Observed;
  readonly #platform: Platform;

  constructor(run: Observed, platform: Platform) {
    this.#run = run;
    this.#platform = platform;
  }

  watch(store: Store): Store {
    const get: Store['get'] = async (key) => {
      const stored = await store.get(key);
      const [folder, runId = ''] = key.split('/');
      if (stored && folder === 'backups')
        this.#loaded.set(runId, [...(this.#loaded.get(runId) ?? []), ...JSON.parse(stored.body).units]);
      if (stored && folder === 'units') this.#noteAttempts(stored.body, false);
      return stored;
    };
    return { ...store, get };
  }

  /** What a write of records relies on. An object that had changed before the run began is not among it. */
  reliedOn(key: string, body: string): SavedUnit[] {
    if (!key.startsWith('units/')) return [];
    this.#noteAttempts(body, true);
    const counts = ({ object: { metadata } }: SavedUnit['objects'][number]) => {
      const entry = this.#platform.entries.get(metadata.uid);
      if (!entry || this.#run.saved.has(entry.uid)) return false;
      const now = entry.object.metadata.resourceVersion;
      return now === metadata.resourceVersion || isTerminating(entry) || Number(now) > this.#run.firstRevision;
    };
    return (JSON.parse(body) as TenantRecords).records
      .filter(({ removal }) => Object.keys(removal?.pending ?? {}).some((attempt) => this.#isOwnAttempt.get(attempt)))
      .flatMap(({ key, removal }) =>
        (removal?.runs ?? []).flatMap((runId) => this.#loaded.get(runId) ?? []).filter((unit) => unit.key === key),
      )
      .map((unit) => ({ ...unit, objects: unit.objects.filter(counts) }))
      .filter(({ objects }) => objects.length > 0);
  }

  #noteAttempts(body: string, isOwn: boolean): void {
    const { records } = JSON.parse(body) as TenantRecords;
    for (const attempt of records.flatMap(({ removal }) => Object.keys(removal?.pending ?? {})))
      if (!this.#isOwnAttempt.has(attempt)) this.#isOwnAttempt.set(attempt, isOwn);
  }
}
