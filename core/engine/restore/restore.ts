import { UsageError } from '../../model/errors.ts';
import { NAMESPACES } from '../../model/kubernetes.ts';
import { loadBackups, type Saved, type SavedUnit } from '../../store/backups.ts';
import { isRunId } from '../../store/run-id.ts';
import type { Store } from '../../store/types.ts';
import type { Context } from '../context.ts';
import { HUB, idOf, isShell, isWork, onHub, unique } from '../item.ts';
import { findCluster } from '../members.ts';
import { checkProjectNames } from '../request.ts';
import { type Recreated, recreate, refOf } from './recreate.ts';

export interface RestoreRequest {
  readonly runId?: string | undefined;
  readonly projects?: readonly string[] | undefined;
  readonly apply: boolean;
}

export interface RestoreResult {
  readonly mode: 'plan' | 'apply';
  /** The runs whose backups were used. */
  readonly runs: readonly string[];
  readonly objects: readonly Omit<Recreated, 'lost'>[];
}

const addressOf = (saved: Saved, cluster = saved.cluster) =>
  `${cluster}/${saved.object.metadata.namespace ?? ''}/${idOf(refOf(saved))}`;

/** A later backup wins, unless it is a poorer copy of the same object: half deleted, or without its data. */
function better(earlier: Saved | undefined, later: Saved): Saved {
  if (earlier?.object.metadata.uid !== later.object.metadata.uid) return later;
  const worth = ({ redacted, object }: Saved) => (redacted ? 0 : 2) + (object.metadata.deletionTimestamp ? 0 : 1);
  return worth(earlier) > worth(later) ? earlier : later;
}

/** Stands in for an edge namespace that was gone before its objects were. */
function bareNamespace(cluster: string, name: string): Saved {
  const metadata = { name, uid: '', resourceVersion: '' };
  return { cluster, resource: NAMESPACES, object: { apiVersion: 'v1', kind: 'Namespace', metadata } };
}

/** What to create. Karmada makes the Works and the copies of hub objects again by itself. */
function select(units: readonly SavedUnit[]): Saved[] {
  const merged = new Map<string, Saved>();
  for (const saved of units.flatMap(({ objects }) => objects).filter((each) => !isWork(refOf(each)))) {
    merged.set(addressOf(saved), better(merged.get(addressOf(saved)), saved));
  }
  const own = [...merged.values()].filter((saved) => onHub(saved) || !merged.has(addressOf(saved, HUB)));
  const chosen = new Map(own.map((saved) => [addressOf(saved), saved]));
  const wholeNamespaces = new Set(units.filter(({ key, namespace }) => key === namespace).map(({ key }) => key));
  for (const saved of own.filter((each) => !isShell(refOf(each)))) {
    const { namespace = '' } = saved.object.metadata;
    const bare = bareNamespace(saved.cluster, namespace);
    if (wholeNamespaces.has(namespace)) chosen.set(addressOf(bare), merged.get(addressOf(bare)) ?? bare);
  }
  return [...chosen.values()];
}

/** A run that only finished a removal saved only what was left, so the backups since it began are added. */
async function withBeginnings(store: Store, units: Awaited<ReturnType<typeof loadBackups>>) {
  const continued = new Map(units.flatMap((unit) => (unit.begunBy ? [[unit.key, unit]] : [])));
  if (continued.size === 0) return units;
  const earlier = (await loadBackups(store, undefined, ({ key }) => continued.has(key))).filter(({ key, runId }) => {
    const { begunBy = '', runId: last = '' } = continued.get(key) ?? {};
    return runId >= begunBy && runId < last;
  });
  return [...earlier, ...units];
}

/** Re-creates what a run removed, or what all runs removed of some projects, with the keep label. */
export async function restore(
  { runId, projects, apply }: RestoreRequest,
  { store, clusters, clock, signal }: Pick<Context, 'store' | 'clusters' | 'clock' | 'signal'>,
): Promise<RestoreResult> {
  checkProjectNames(projects);
  if (runId === undefined && !projects) throw new UsageError('Say what to restore: a run ID, --project, or both.');
  if (runId !== undefined && !isRunId(runId)) {
    throw new UsageError(`${JSON.stringify(runId)} is not a run ID. "edge-sweeper runs" lists them.`);
  }
  const saved = await loadBackups(store, runId, ({ project }) => !projects || projects.includes(project ?? ''));
  const units = runId === undefined ? saved : await withBeginnings(store, saved);
  if (units.length === 0) {
    const what = [runId && `run ${runId}`, projects && `project ${projects.join(', ')}`].filter(Boolean).join(' and ');
    throw new UsageError(
      `${store.location} has no backup for ${what}. Nothing was removed, or its backups have expired.`,
    );
  }
  const cluster = (name: string) => (signal ? findCluster(clusters, name)?.until(signal) : findCluster(clusters, name));
  const objects = await recreate(select(units), { cluster, clock, apply, keep: true });
  return {
    mode: apply ? 'apply' : 'plan',
    runs: unique(units.map((unit) => unit.runId)),
    objects: objects.map(({ lost: _lost, ...object }) => object),
  };
}
