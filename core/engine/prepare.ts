// What every run that may write does before it reads a cluster.
import { uniqueBy } from '../model/collections.ts';
import type { Sources } from '../model/convention.ts';
import { messageOf } from '../model/errors.ts';
import { emptySnapshot, snapshotsOf } from '../model/object.ts';
import type { Problem } from '../model/report.ts';
import { isFull } from '../model/request.ts';
import { loadBackups } from '../store/backups.ts';
import { skipUnreadable } from '../store/document.ts';
import { readLedger } from '../store/ledger.ts';
import { migrate } from '../store/migrate.ts';
import type { UnitRecord } from '../store/records.ts';
import { expire } from '../store/retention.ts';
import { checkClock } from './clock-check.ts';
import { metaReader } from './observe/meta.ts';
import type { Run } from './run.ts';
import { attribute, attributeSnapshot, provenancesOf } from './units/attribution.ts';

/** For a removal of format 1, which stored no sources: what the conventions say of the objects that it saved. */
async function sourcesOfSaved({ key, unit, namespace, removal }: UnitRecord, run: Run): Promise<Sources | undefined> {
  const { store, conventions, clusters } = run;
  const toMeta = metaReader(conventions, clusters.propagation);
  const saved = await loadBackups(store, removal?.runs[0], (each) => each.key === key).catch(skipUnreadable(() => {}));
  const objects = saved?.flatMap((each) => each.objects.map((one) => toMeta(one.cluster, one.resource, one.object)));
  const snapshot = snapshotsOf(objects ?? []).get(namespace) ?? emptySnapshot(namespace);
  const provenances =
    unit === 'namespace'
      ? provenancesOf(attributeSnapshot(conventions, snapshot))
      : snapshot.objects.flatMap((object) => provenancesOf(attribute(conventions, object, snapshot)));
  return provenances[0] && { ...provenances[0], chains: uniqueBy(provenances.flatMap(({ chains }) => chains)) };
}

/** Checks the clock, expires what is old, and migrates an older store. Gives the problems that do not stop the run. */
export async function prepare(run: Run): Promise<Problem[]> {
  const { store, request, policy, startedAt } = run;
  await checkClock(run.clusters.hub.until(run.signal));
  const problems: Problem[] = [];
  const { paused, migration } = await readLedger(store);
  // Before the first write, so that a full disk gets room again.
  if (isFull(request) && !paused) {
    // Until a store is migrated, its records do not name every backup that is in use.
    const options = { backups: request.apply && !migration?.from, except: request.plan };
    await expire(store, startedAt, policy.backup.retention, options).catch((error: unknown) => {
      problems.push({ cause: 'store', message: `Old backups could not be expired: ${messageOf(error)}` });
    });
  }
  if (migration) await migrate(store, startedAt, (record) => sourcesOfSaved(record, run));
  return problems;
}
