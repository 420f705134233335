import { cached, unique } from '../../model/collections.ts';
import { type LoadedUnit, loadBackups, type Saved } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import type { Store } from '../../store/types.ts';

/** Gives what one run saved of a record's unit, in the order of saving. */
export type BackupReader = (runId: string, record: UnitRecord) => Promise<Saved[]>;

/** Reads each run's backups of one tenant once, however many of the tenant's units are to be put back. */
export function backupReader(store: Store, tenant: string): BackupReader {
  const runs = new Map<string, Promise<{ units: LoadedUnit[]; positions: Map<string, number[]> }>>();
  const load = async (runId: string) => {
    const units = await loadBackups(store, runId, () => true, { projects: [tenant] });
    // A unit's key may change between runs, so its objects' UIDs find it too.
    const positions = new Map<string, number[]>();
    for (const [position, { key, objects }] of units.entries()) {
      for (const name of [key, ...objects.map(({ object }) => object.metadata.uid)])
        cached(positions, name, () => []).push(position);
    }
    return { units, positions };
  };
  return async (runId, { key, removal }) => {
    const { units, positions } = await cached(runs, runId, () => load(runId));
    const own = unique([key, ...(removal?.uids ?? [])].flatMap((name) => positions.get(name) ?? []));
    return own.sort((a, b) => a - b).flatMap((position) => units[position]?.objects ?? []);
  };
}
