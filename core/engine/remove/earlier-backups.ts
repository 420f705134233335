// A unit that stays blocked is read again by every run, and need not be saved again.
import pMap from 'p-map';
import { cached, unique } from '../../model/collections.ts';
import { isTerminating, type ObjectMeta } from '../../model/object.ts';
import type { SecretsPolicy } from '../../model/policy.ts';
import { type LoadedUnit, loadBackups, type Saved } from '../../store/backups.ts';
import type { UnitRecord } from '../../store/records.ts';
import { startOf } from '../../store/run-id.ts';
import type { Run } from '../run.ts';

/** What one run's backup has of one unit, by UID. */
export interface EarlierBackup {
  readonly runId: string;
  readonly objects: Map<string, { readonly resourceVersion: string; readonly form: string }>;
}

const formOf = ({ sealed, redacted, withheld }: Saved) =>
  sealed ? sealed.recipients.join() : redacted || withheld ? 'redacted' : 'whole';

function wantedForm(isSecret: boolean, secrets: SecretsPolicy): string {
  if (!isSecret || secrets === true) return 'whole';
  return secrets ? secrets.recipients.join() : 'redacted';
}

/** The last backup of each record's unit, as the store has it now. One that is unreadable or may soon expire is left out. */
export async function readEarlierBackups(records: readonly UnitRecord[], { store, clock, policy }: Run) {
  const found = new Map<UnitRecord, EarlierBackup>();
  const readRun = async ([runId, own]: [string | undefined, UnitRecord[]]) => {
    if (runId === undefined || !(clock.now() - startOf(runId) < policy.backup.retention / 2)) return;
    const byKey = new Map(own.map((record) => [record.key, record]));
    const note = ({ key, objects }: LoadedUnit) => {
      const record = byKey.get(key);
      const backup = record && cached(found, record, () => ({ runId, objects: new Map() }));
      for (const saved of objects) {
        const { uid, resourceVersion } = saved.object.metadata;
        backup?.objects.set(uid, { resourceVersion, form: formOf(saved) });
      }
      return false;
    };
    const projects = unique(own.map(({ sources }) => sources?.tenant ?? ''));
    await loadBackups(store, runId, note, { projects }).catch(() => {
      for (const record of own) found.delete(record);
    });
  };
  const byRun = Map.groupBy(records, ({ removal, savedBy }) => removal?.runs.at(-1) ?? savedBy);
  await pMap(byRun, readRun, { concurrency: 1 });
  return found;
}

/** True if it has this object as it is. One that has begun terminating since is better restored from what it was before. */
export function isIn(
  earlier: EarlierBackup | undefined,
  { meta, isSecret }: { readonly meta: ObjectMeta; readonly isSecret: boolean },
  secrets: SecretsPolicy,
): boolean {
  const saved = earlier?.objects.get(meta.uid);
  const isSame = saved?.resourceVersion === meta.resourceVersion || isTerminating(meta);
  return isSame && saved?.form === wantedForm(isSecret, secrets);
}
