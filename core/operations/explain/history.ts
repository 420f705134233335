import pMap from 'p-map';
import type { Context } from '../../engine/context.ts';
import type { Convention } from '../../model/convention.ts';
import type { Finding, Report, Summary } from '../../model/report.ts';
import { loadBackups, type Saved, type SavedUnit } from '../../store/backups.ts';
import { skipUnreadable } from '../../store/document.ts';
import { listRuns, loadReport } from '../../store/reports.ts';
import type { Store } from '../../store/types.ts';
import { bearsHostname, names, namesKind, type Query } from './query.ts';

/** How far back to look for the last sweep of something. */
const RECENT_RUNS = 100;
const BEGUN: readonly Finding['action'][] = ['removing', 'removed', 'blocked', 'failed'];

export type Stamp = Pick<Summary, 'runId' | 'mode' | 'startedBy' | 'startedAt'>;
export type Attempt = Stamp & Pick<Finding, 'action' | 'notes'>;
export type FullSweep = Stamp & Pick<Report, 'halts'>;

/** A unit that was saved and then deleted, wholly or in part. */
export interface Removal {
  readonly key: string;
  readonly project: string | null;
  readonly namespace: string;
  /** The runs that saved it, oldest first. */
  readonly runIds: readonly string[];
  readonly objects: Finding['objects'];
  /** From the last of those runs. Missing if it was killed before it wrote its report. */
  readonly run?: Stamp | undefined;
  readonly finding?: Finding | undefined;
}

const stampOf = ({ runId, mode, startedBy, startedAt }: Summary): Stamp => ({ runId, mode, startedBy, startedAt });

function isAbout(
  query: Query,
  { project, namespace, objects }: SavedUnit,
  conventions: readonly Convention[],
): boolean {
  if (query.about === 'object') {
    const isIt = ({ resource, object }: Saved) =>
      namesKind(query.kind, resource) &&
      names(query.namespace, object.metadata.namespace) &&
      names(query.name, object.metadata.name);
    return objects.some(isIt);
  }
  if (query.about === 'namespace') return names(query.name, namespace);
  return (
    project === query.name ||
    objects.some(({ resource, object }) => bearsHostname(conventions, query.name, resource, object))
  );
}

function objectOf({ cluster, resource, object: { metadata } }: Saved): Finding['objects'][number] {
  const { namespace, name, uid, ownerReferences } = metadata;
  const apiVersion = resource.group ? `${resource.group}/${resource.version}` : resource.version;
  return {
    cluster,
    apiVersion,
    kind: resource.kind,
    namespace,
    name,
    uid,
    owners: ownerReferences?.map((owner) => owner.uid),
  };
}

/** What the store remembers. Each report is read once. */
export class History {
  readonly #store: Store;
  readonly #conventions: readonly Convention[];
  readonly #search: { readonly now: number; warn(message: string): void };
  readonly #reports = new Map<string, Promise<Report | undefined>>();
  #recent: Promise<Summary[]> | undefined;

  /** `warn` hears of each damaged file, which is then left out. */
  constructor({ store, conventions, clock }: Context, warn: (message: string) => void) {
    this.#store = store;
    this.#search = { now: clock.now(), warn };
    this.#conventions = conventions;
  }

  /** Newest first. */
  async removals(query: Query): Promise<Removal[]> {
    const saved = await loadBackups(
      this.#store,
      undefined,
      (unit) => isAbout(query, unit, this.#conventions),
      this.#search,
    );
    const units = Map.groupBy(saved.reverse(), ({ key }) => key).values();
    return (await pMap(units, (backups) => this.#removalOf(backups), { concurrency: 4 })).flat();
  }

  /** Only a run that tried can know what stops a removal, such as a webhook's refusal. */
  async lastAttempt({ key, project, firstSeen }: Finding): Promise<Attempt | undefined> {
    const report = await this.#latest(
      ({ mode, scope }) => mode === 'apply' && !scope.networks && (scope.projects?.includes(project ?? '') ?? true),
    );
    const finding = report?.findings.find((each) => each.key === key && each.firstSeen === firstSeen);
    if (!report || !finding || finding.notes.length === 0 || finding.action === 'held') return undefined;
    return { ...stampOf(report), action: finding.action, notes: finding.notes };
  }

  /** Only a run over the whole hub can know whether the whole hub passes a limit. */
  async lastFullSweep(): Promise<FullSweep | undefined> {
    const report = await this.#latest(({ scope }) => !scope.projects && !scope.networks);
    return report && { ...stampOf(report), halts: report.halts };
  }

  async #removalOf(newestFirst: readonly (SavedUnit & { runId: string })[]): Promise<Removal[]> {
    const [latest] = newestFirst;
    if (!latest) return [];
    const { key, project, namespace } = latest;
    const runIds = [...new Set(newestFirst.map(({ runId }) => runId))].reverse();
    const report = await this.#report(latest.runId);
    const finding = report?.findings.find((each) => each.key === key);
    // A unit is saved before the last proof, which may spare it.
    if (runIds.length === 1 && finding && !BEGUN.includes(finding.action)) return [];
    const all = newestFirst.flatMap(({ objects }) => objects.map(objectOf));
    const objects = [...new Map(all.map((object) => [object.uid, object])).values()];
    return [{ key, project, namespace, runIds, objects, run: report && stampOf(report), finding }];
  }

  async #latest(isWanted: (run: Summary) => boolean): Promise<Report | undefined> {
    this.#recent ??= listRuns(this.#store, RECENT_RUNS, this.#search);
    const run = (await this.#recent).find((each) => each.outcome !== 'failed' && isWanted(each));
    return run && this.#report(run.runId);
  }

  #report(runId: string): Promise<Report | undefined> {
    const report = this.#reports.get(runId) ?? loadReport(this.#store, runId).catch(skipUnreadable(this.#search.warn));
    this.#reports.set(runId, report);
    return report;
  }
}
