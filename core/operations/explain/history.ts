import pMap from 'p-map';
import type { Context } from '../../engine/context.ts';
import { metaReader, type ToMeta } from '../../engine/observe/meta.ts';
import { objectOf } from '../../engine/report/findings.ts';
import { attribute, attributeAlone, attributeSnapshot, provenancesOf } from '../../engine/units/attribution.ts';
import { cached, unique, uniqueBy } from '../../model/collections.ts';
import type { Chain } from '../../model/convention.ts';
import { type ObjectMeta, snapshotsOf } from '../../model/object.ts';
import type { Finding, Report, Summary } from '../../model/report.ts';
import { type LoadedUnit, loadBackups, type Saved, type SavedUnit } from '../../store/backups.ts';
import { skipUnreadable } from '../../store/document.ts';
import { listRuns, loadReport } from '../../store/reports.ts';
import type { Store } from '../../store/types.ts';
import { rescuedIn } from '../rescue/backups.ts';
import type { Hostname } from './hostname.ts';
import { names, namesKind, namesProject, type Query } from './query.ts';
import { copiesOf } from './source.ts';

/** How far back to look for the last sweep of something. */
const RECENT_RUNS = 100;
const BEGUN: readonly Finding['action'][] = ['removing', 'removed', 'blocked', 'failed'];

export type Stamp = Pick<Summary, 'runId' | 'mode' | 'startedBy' | 'startedAt'>;
export type Attempt = Stamp & Pick<Finding, 'action' | 'notes'>;
export type FullSweep = Stamp & Pick<Report, 'halts'>;

/** A unit that was saved and then deleted, wholly or in part. */
export interface PastRemoval {
  readonly key: string;
  readonly convention?: string | undefined;
  readonly project: string | null;
  readonly namespace: string;
  /** The runs that saved it, oldest first. */
  readonly runIds: readonly string[];
  readonly objects: Finding['objects'];
  /** From the last of those runs. Missing if it was killed before it wrote its report. */
  readonly run?: Stamp | undefined;
  readonly finding?: Finding | undefined;
  /** What its marks named as its sources. */
  readonly chains: readonly Chain[];
}

export interface Rescue {
  readonly runId: string;
  readonly namespace: string;
  readonly server: string | undefined;
}

const stampOf = ({ runId, mode, startedBy, startedAt }: Summary): Stamp => ({ runId, mode, startedBy, startedAt });

/** A removal that was stopped or put back has the status that it ended with, such as `held`. */
const showsDeletes = ({ action, recovery, begunBy, objects }: Finding) =>
  BEGUN.includes(action) ||
  recovery !== undefined ||
  (begunBy !== undefined && objects.some(({ fate }) => fate !== 'present'));

/** What the store remembers. Each report is read once. */
export class History {
  readonly #store: Store;
  readonly #conventions: Context['conventions'];
  readonly #toMeta: ToMeta;
  readonly #search: { readonly now: number; warn(message: string): void };
  readonly #reports = new Map<string, Promise<Report | undefined>>();
  #recent: Promise<Summary[]> | undefined;

  /** `warn` hears of each damaged file, which is then left out. */
  constructor({ store, conventions, clusters, clock }: Context, warn: (message: string) => void) {
    this.#store = store;
    this.#search = { now: clock.now(), warn };
    this.#conventions = conventions;
    this.#toMeta = metaReader(conventions, clusters.propagation);
  }

  /** Newest first. */
  async removals(query: Query, hostname: Hostname | undefined): Promise<PastRemoval[]> {
    const saved = await this.#saved(this.#store, query, hostname);
    const units = Map.groupBy(saved.reverse(), ({ key }) => key).values();
    return (await pMap(units, (backups) => this.#removalOf(backups), { concurrency: 4 })).flat();
  }

  /** Newest first. A rescue may have been on any server, so its backup names no cluster of ours. */
  async rescues(query: Query, hostname: Hostname | undefined): Promise<Rescue[]> {
    const saved = await this.#saved(rescuedIn(this.#store), { ...query, cluster: undefined }, hostname);
    return uniqueBy(saved.reverse().map(({ runId, namespace, server }) => ({ runId, namespace, server: server?.url })));
  }

  /** A store without runs is more likely the wrong one than proof that nothing was removed. */
  async hasRuns(): Promise<boolean> {
    return (await listRuns(this.#store, 1, this.#search)).length > 0;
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

  async #saved(store: Store, query: Query, hostname: Hostname | undefined): Promise<LoadedUnit[]> {
    const own = ({ objects }: SavedUnit) => objects.filter(({ cluster }) => cluster === (query.cluster ?? cluster));
    const isAbout = (unit: SavedUnit): boolean => {
      switch (query.about) {
        case 'project':
          return namesProject(query, unit.project);
        case 'namespace':
          return names(query.name, unit.namespace);
        case 'hostname':
          // A project's name may have dots too.
          return unit.objects.filter((saved) => hostname?.consider(saved)).length > 0 || unit.project === query.name;
        case 'source':
          return (
            unit.project === query.project && copiesOf(query, this.#metas(own(unit)), this.#conventions).length > 0
          );
        case 'object':
          return own(unit).some(
            ({ resource, object: { metadata } }) =>
              namesKind(query.kind, resource) &&
              names(query.namespace, metadata.namespace) &&
              names(query.name, metadata.name),
          );
      }
    };
    const project =
      query.about === 'source' ? query.project : query.about === 'project' && !query.isLoose ? query.name : undefined;
    const search = { ...this.#search, projects: project === undefined ? undefined : [project] };
    const units = await loadBackups(store, undefined, (unit) => isAbout(unit) && own(unit).length > 0, search);
    const bears = (unit: SavedUnit) => own(unit).some((saved) => hostname?.namesIn(saved).length);
    return query.about === 'hostname' ? units.filter((unit) => unit.project === query.name || bears(unit)) : units;
  }

  #metas(objects: readonly Saved[]): ObjectMeta[] {
    return objects.map(({ cluster, resource, object }) => this.#toMeta(cluster, resource, object));
  }

  #chainsOf({ key, namespace }: SavedUnit, objects: readonly ObjectMeta[]): Chain[] {
    const conventions = this.#conventions;
    const around = snapshotsOf(objects).get(namespace);
    if (!around) return [];
    const said =
      key === namespace
        ? [attributeSnapshot(conventions, around)]
        : around.objects.map(
            (each) => attribute(conventions, each, around) ?? attributeAlone(conventions, each, around),
          );
    return uniqueBy(said.flatMap(provenancesOf).flatMap(({ chains }) => chains));
  }

  async #removalOf(newestFirst: readonly LoadedUnit[]): Promise<PastRemoval[]> {
    const [latest] = newestFirst;
    if (!latest) return [];
    const { key, project, namespace } = latest;
    const runIds = unique(newestFirst.map(({ runId }) => runId)).reverse();
    const report = await this.#report(latest.runId);
    const finding = report?.findings.find((each) => each.key === key);
    // A unit is saved before the last proof, which may spare it.
    if (runIds.length === 1 && finding && !showsDeletes(finding)) return [];
    const saved = uniqueBy(this.#metas(newestFirst.flatMap(({ objects }) => objects)), ({ uid }) => uid);
    const [objects, chains] = [saved.map((object) => objectOf(object)), this.#chainsOf(latest, saved)];
    const convention = finding?.convention ?? this.#conventions[0]?.name;
    return [{ key, convention, project, namespace, runIds, objects, run: report && stampOf(report), finding, chains }];
  }

  async #latest(isWanted: (run: Summary) => boolean): Promise<Report | undefined> {
    this.#recent ??= listRuns(this.#store, RECENT_RUNS, this.#search);
    const run = (await this.#recent).find((each) => each.outcome !== 'failed' && isWanted(each));
    return run && this.#report(run.runId);
  }

  #report(runId: string): Promise<Report | undefined> {
    return cached(this.#reports, runId, () => loadReport(this.#store, runId).catch(skipUnreadable(this.#search.warn)));
  }
}
