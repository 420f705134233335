import pMap from 'p-map';
import type { Context } from '../../engine/context.ts';
import { findCluster } from '../../engine/members.ts';
import { unique } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { RESTORED_BY } from '../../model/labels.ts';
import { checkProjectNames, isRunId } from '../../model/request.ts';
import { type Recreated, recreate, resultOf } from '../../recreate/recreate.ts';
import { actionEntry, type Requester, recordAction } from '../../store/actions.ts';
import { type BackupSearch, type LoadedUnit, loadBackups } from '../../store/backups.ts';
import { skipUnreadable } from '../../store/document.ts';
import { loadReport } from '../../store/reports.ts';
import { startOf } from '../../store/run-id.ts';
import { type IdentityFile, keyringOf } from '../../store/seal.ts';
import type { Store } from '../../store/types.ts';
import { type SelectedObject, select } from './select.ts';
import { findTaken, whyTaken } from './taken.ts';
import { unseal } from './unseal.ts';

/** Every given filter must hold. */
export interface RestoreRequest extends Requester {
  readonly runId?: string | undefined;
  readonly projects?: readonly string[] | undefined;
  /** The keys of findings. */
  readonly units?: readonly string[] | undefined;
  /** Leaves out what was removed before this time, in milliseconds since the epoch. */
  readonly since?: number | undefined;
  /** What opens sealed Secrets. Without any, they are skipped. */
  readonly identities?: readonly IdentityFile[] | undefined;
  readonly apply: boolean;
}

/** The units that one run removed for one reason. */
export interface RestoreGroup {
  readonly runId: string;
  readonly removedAt: string;
  /** Null if neither the backup nor the run's report says. */
  readonly reason: string | null;
  readonly units: readonly string[];
}

export interface RestoreResult {
  readonly mode: 'plan' | 'apply';
  /** The runs whose backups were used. */
  readonly runs: readonly string[];
  /** Newest first. */
  readonly groups: readonly RestoreGroup[];
  readonly objects: readonly (Omit<Recreated, 'lost' | 'keptBy' | 'resource'> & {
    readonly runId: string;
    readonly unit: string;
  })[];
  /** Backups that are unreadable or gone, and may hold more of what was asked for. */
  readonly damaged: readonly string[];
  /** Where these objects have the keep label of a restore, and the label selector that finds them. */
  readonly kept: readonly {
    readonly cluster: string;
    readonly resources: readonly string[];
    readonly selector: string;
  }[];
}

function check({ runId, projects, units }: RestoreRequest): void {
  checkProjectNames(projects);
  if (runId === undefined && !projects && !units) {
    throw new UsageError('Say what to restore: a run ID, --project or --unit.');
  }
  if (runId !== undefined && !isRunId(runId)) {
    throw new UsageError(`${JSON.stringify(runId)} is not a run ID. "edge-sweeper runs" lists them.`);
  }
}

/** A run that only finished a removal saved only what was left, so the backups since it began are added. */
async function withBeginnings(store: Store, units: LoadedUnit[], { warn }: BackupSearch): Promise<LoadedUnit[]> {
  const continued = new Map(units.toReversed().flatMap((unit) => (unit.begunBy ? [[unit.key, unit]] : [])));
  if (continued.size === 0) return units;
  const isEarlier = ({ key, runId }: LoadedUnit) => {
    const { begunBy = '', runId: last = '' } = continued.get(key) ?? {};
    return runId === begunBy || (runId > begunBy && runId < last);
  };
  const projects = [...continued.values()].map(({ project }) => project ?? '');
  return [...(await loadBackups(store, undefined, isEarlier, { projects, warn })), ...units];
}

/** A sentence on each removal whose first backup is gone, without which the later ones would pass for the whole. */
function missingBeginnings({ location }: Store, units: readonly LoadedUnit[]): string[] {
  const found = new Set(units.map(({ runId, namespace }) => `${runId}/${namespace}`));
  return units
    .filter(({ begunBy, namespace }) => begunBy && !found.has(`${begunBy}/${namespace}`))
    .map(
      ({ begunBy, key }) =>
        `${location}: backups/${begunBy}/ lacks ${key}, which that run began to remove. What it took cannot come back without that file.`,
    );
}

/** The saved units that a request means, oldest first. */
async function find(store: Store, request: RestoreRequest, damaged: Set<string>): Promise<LoadedUnit[]> {
  const { runId, projects, units: keys, since } = request;
  const search = { projects, warn: (message: string) => void damaged.add(message) };
  const isNamed = ({ project, key }: LoadedUnit) =>
    (projects?.includes(project ?? '') ?? true) && (keys?.includes(key) ?? true);
  const named = await loadBackups(store, runId, isNamed, search);
  const absent = keys?.filter((key) => !named.some((unit) => unit.key === key));
  if (named.length === 0 || absent?.length) {
    const what = [
      runId && `run ${runId}`,
      projects && `project ${projects.join(', ')}`,
      absent && `unit ${absent.join(', ')}`,
    ];
    const none = `backup for ${what.filter(Boolean).join(' and ')}.`;
    if (damaged.size > 0) throw new Error([`${store.location} has no readable ${none}`, ...damaged].join(' '));
    throw new UsageError(`${store.location} has no ${none} Nothing was removed, or its backups have expired.`);
  }
  if (keys && !projects && damaged.size > 0) {
    // Now that their projects are known, another's damaged file does not count.
    damaged.clear();
    return find(store, { ...request, projects: named.map(({ project }) => project ?? '') }, damaged);
  }
  const recent = named.filter((unit) => since === undefined || startOf(unit.runId) >= since);
  if (recent.length === 0) {
    throw new UsageError(
      `--since leaves out all of it. The last removal was at ${removedAt(named.at(-1)?.runId ?? '')}.`,
    );
  }
  const units = runId === undefined && since === undefined ? recent : await withBeginnings(store, recent, search);
  // A damaged file is named already, and may be the very one.
  if (damaged.size === 0) for (const gap of missingBeginnings(store, units)) damaged.add(gap);
  return units;
}

const removedAt = (runId: string) => new Date(startOf(runId)).toISOString();

/** The first release kept a unit's reason only in the report. */
async function groupsOf(store: Store, selected: readonly SelectedObject[]): Promise<RestoreGroup[]> {
  const byRun = Map.groupBy(new Set(selected.map(({ unit }) => unit)), ({ runId }) => runId);
  const groupsOfRun = async ([runId, units]: [string, LoadedUnit[]]) => {
    const lacksReason = units.some(({ reason }) => !reason);
    const report = lacksReason ? await loadReport(store, runId).catch(skipUnreadable(() => {})) : undefined;
    const reported = new Map(report?.findings.map(({ key, reason }) => [key, reason]));
    const byReason = Map.groupBy(units, ({ key, reason }) => reason ?? reported.get(key) ?? null);
    return [...byReason].map(([reason, own]) => ({
      runId,
      removedAt: removedAt(runId),
      reason,
      units: [...new Set(own.map(({ key }) => key))].sort(),
    }));
  };
  const groups = (await pMap(byRun, groupsOfRun, { concurrency: 4 })).flat();
  return groups.sort((a, b) => b.runId.localeCompare(a.runId));
}

function keptOf(results: readonly Recreated[]): RestoreResult['kept'] {
  const kept = results.filter(({ keptBy }) => keptBy);
  return [...Map.groupBy(kept, ({ cluster }) => cluster)].map(([cluster, own]) => {
    const ids = unique(own.map(({ keptBy }) => keptBy));
    const selector = ids.length === 1 ? `${RESTORED_BY}=${ids[0]}` : `${RESTORED_BY} in (${ids.join(',')})`;
    return { cluster, resources: unique(own.map(({ resource }) => resource)).sort(), selector };
  });
}

/** What was asked for, in a few words. */
function targetOf({ runId, projects }: RestoreRequest): Record<string, string> {
  if (runId !== undefined) return { run: runId };
  return projects ? { projects: projects.join(', ') } : {};
}

/** Re-creates what a run removed, or what all runs removed of some projects or units, with the keep label. */
export async function restore(
  request: RestoreRequest,
  { store, clusters, clock, signal, warn }: Pick<Context, 'store' | 'clusters' | 'clock' | 'signal' | 'warn'>,
  history: Store = store,
): Promise<RestoreResult> {
  check(request);
  const { identities = [], apply } = request;
  const keyring = identities.length > 0 ? await keyringOf(identities) : undefined;
  const damaged = new Set<string>();
  const units = await find(store, request, damaged);
  const { toCreate, copies } = select(units, clusters.propagation);
  const selected = keyring ? await unseal(toCreate, keyring, (message) => damaged.add(message)) : toCreate;
  const groups = await groupsOf(store, selected);

  const runs = [...new Set(units.map(({ runId }) => runId))];
  const details = { runs, units: [...new Set(groups.flatMap((group) => group.units))] };
  const entry = actionEntry('restore', request, clock.now(), { target: targetOf(request), details });
  // First too, so that one which is killed is in the history.
  if (apply) await recordAction({ store: history, warn }, { ...entry, outcome: 'incomplete' });

  const cluster = (name: string) => (signal ? findCluster(clusters, name)?.until(signal) : findCluster(clusters, name));
  const { propagation } = clusters;
  const savedOf = (all: readonly SelectedObject[]) => all.map(({ saved }) => saved);
  const [created, taken] = await Promise.all([
    recreate(savedOf(selected), { cluster, clock, apply, keep: true, id: entry.runId, propagation }),
    findTaken(savedOf(copies), cluster, propagation, warn),
  ]);
  const results = [...created, ...taken.map((copy) => resultOf(copy, { result: 'skipped', why: whyTaken(copy) }))];
  if (apply) {
    const byResult = Map.groupBy(results, ({ result }) => result);
    const objects = Object.fromEntries([...byResult].map(([result, { length }]) => [result, length]));
    const outcome = byResult.has('skipped') || byResult.has('unusable') || damaged.size > 0 ? 'incomplete' : 'complete';
    const finishedAt = new Date(clock.now()).toISOString();
    await recordAction({ store: history, warn }, { ...entry, outcome, finishedAt, details: { ...details, objects } });
  }
  const idOf = (cluster: string, { uid, name }: { uid: string; name: string }) => `${cluster}/${uid}/${name}`;
  const unitOf = new Map(
    [...selected, ...copies].map(({ saved, unit }) => [idOf(saved.cluster, saved.object.metadata), unit]),
  );
  return {
    mode: apply ? 'apply' : 'plan',
    runs,
    groups,
    objects: results.map(({ lost: _lost, keptBy: _keptBy, resource: _resource, ...object }) => {
      const { runId = '', key: unit = '' } = unitOf.get(idOf(object.cluster, object)) ?? {};
      return { ...object, runId, unit };
    }),
    damaged: [...damaged],
    kept: keptOf(results),
  };
}
