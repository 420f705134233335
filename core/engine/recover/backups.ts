import { cached, unique } from '../../model/collections.ts';
import { type LoadedUnit, pickFromBackups, type Saved } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Store } from '../../store/types.ts';

/** Gives what one run saved of a record's unit, in the order of saving. */
export type BackupReader<T = Saved> = (runId: string, record: UnitRecord) => Promise<T[]>;

/** Reads each run's backups once for all these units. Of each saved object it holds only what `keep` gives. */
export function backupReader<T>(store: Store, units: readonly { record: UnitRecord }[], keep: (saved: Saved) => T) {
  const projects = unique(units.map(({ record }) => record.sources?.tenant ?? ''));
  const runs = new Map<string, ReturnType<typeof load>>();
  const load = async (runId: string) => {
    // A unit's key may change between runs, so its objects' UIDs find it too.
    const pick = ({ key, objects }: LoadedUnit) => ({
      names: [key, ...objects.map(({ object }) => object.metadata.uid)],
      objects: objects.map(keep),
    });
    const parts = await pickFromBackups(store, runId, pick, { projects });
    const entries = parts.flatMap(({ names, objects }, position) => names.map((name) => ({ name, position, objects })));
    return Map.groupBy(entries, ({ name }) => name);
  };
  return async (runId: string, { key, removal }: UnitRecord): Promise<T[]> => {
    const byName = await cached(runs, runId, () => load(runId));
    const own = [key, ...(removal?.uids ?? [])].flatMap((name) => byName.get(name) ?? []);
    return unique(own.sort((a, b) => a.position - b.position).map(({ objects }) => objects)).flat(1) as T[];
  };
}
