import { isEdgeNamespace } from '../../conventions/datum/marks.ts';
import { matcher } from '../../model/globs.ts';
import type { Ledger, Origin } from '../../store/ledger.ts';
import type { Coverage } from '../coverage.ts';
import { forestOf, splitTrees, treeOf } from '../forest.ts';
import { isTerminating, onHub } from '../item.ts';
import { type Place, placesOf } from '../place.ts';
import type { About } from '../question.ts';
import { inScope, isFull } from '../request.ts';
import { sharedRooter, subjectOf } from '../roots.ts';
import type { Run } from '../run.ts';
import type { Memory, Subject, Unit } from '../unit.ts';
import { attribute, namespaceSubject } from './attribute.ts';
import { readClusters } from './clusters.ts';

export interface EdgeNamespace {
  readonly place: Place;
  readonly question: About<'namespace'>;
  /** The removals under way in it. */
  readonly memories: readonly Memory[];
}

/** All that one project has on the clusters. It is judged without regard to any other. */
export interface Holding {
  readonly project: string;
  readonly namespaces: EdgeNamespace[];
  readonly shared: Subject[];
}

/** What planning needs to know of a survey, however its holdings were shared out. */
export interface Inventory {
  readonly coverage: Coverage;
  readonly unattributed: Unit[];
  /** The edge namespaces that do not say themselves whose they are. */
  readonly origins: Record<string, Origin>;
  readonly totals: { projects: number; namespaces: number; objects: number };
}

export interface Survey {
  readonly inventory: Inventory;
  /** In the order to judge them. */
  readonly holdings: Holding[];
}

/** Sorts what was read by project, and leaves out what is not this run's. */
class Sorter {
  readonly holdings = new Map<string, Holding>();
  readonly inventory: Inventory;
  readonly #run: Run;
  readonly #isIncluded: (project: string) => boolean;

  constructor(run: Run, coverage: Coverage) {
    this.#run = run;
    this.#isIncluded = matcher(run.policy.projects.include);
    this.inventory = { coverage, unattributed: [], origins: {}, totals: { projects: 0, namespaces: 0, objects: 0 } };
  }

  addEdgeNamespace(place: Place, origin: Origin | undefined, memories: readonly Memory[]): void {
    const { request } = this.#run;
    const isKarmadaFinishing = place.shells.length + place.items.length === 0 && place.works.every(isTerminating);
    if (isKarmadaFinishing && !origin) return;
    const question = attribute(place, origin);
    if ('verdict' in question) {
      const isNamed = [...place.shells, ...place.items].some(({ marks }) =>
        request.projects?.includes(marks.project ?? ''),
      );
      if (!isFull(request) && !isNamed) return;
      this.inventory.unattributed.push({ ...namespaceSubject(place, undefined), ...question });
    } else {
      const { project, names } = question;
      const networks = request.networks?.map(({ name }) => name);
      if (!this.#isIncluded(project) || !inScope(request, { project, namespace: place.name, networks })) return;
      this.#holdingOf(project).namespaces.push({ place, question, memories });
      const marks = place.shells.find(onHub)?.marks;
      if (!marks?.project || !marks.namespace) this.inventory.origins[place.name] = { project, names };
    }
    this.inventory.totals.namespaces++;
    this.inventory.totals.objects += place.items.length;
  }

  addSharedNamespace(place: Place, memories: readonly Memory[]): void {
    const { request, policy } = this.#run;
    const roots = forestOf(place, this.inventory.coverage, sharedRooter, memories).filter(({ root }) => root);
    for (const group of splitTrees(roots)) {
      const subject = subjectOf(treeOf(group), place, policy);
      const ask = group[0]?.root?.ask;
      if (!inScope(request, subject) || subject.items.length === 0) continue;
      if (ask && 'verdict' in ask) this.inventory.unattributed.push({ ...subject, ...ask });
      else if (ask && this.#isIncluded(ask.project)) this.#holdingOf(ask.project).shared.push(subject);
      else continue;
      this.inventory.totals.objects += subject.items.length;
    }
  }

  #holdingOf(project: string): Holding {
    const holding = this.holdings.get(project) ?? { project, namespaces: [], shared: [] };
    this.holdings.set(project, holding);
    this.inventory.totals.projects = this.holdings.size;
    return holding;
  }
}

/** By name, but starting where the last run's time ran out. */
function fromCursor(holdings: Iterable<Holding>, cursor = ''): Holding[] {
  const sorted = [...holdings].sort((a, b) => (a.project < b.project ? -1 : 1));
  return [...sorted.filter(({ project }) => project >= cursor), ...sorted.filter(({ project }) => project < cursor)];
}

/** Reads the clusters, and nothing else. Rejects if the hub cannot be read. */
export async function survey(run: Run, ledger: Ledger): Promise<Survey> {
  run.onProgress?.({ step: 'survey' });
  const { items, coverage } = await readClusters(run, ledger);
  const sightings = Map.groupBy(Object.values(ledger.sightings), ({ namespace }) => namespace);
  const sorter = new Sorter(run, coverage);
  for (const place of placesOf(items).values()) {
    const memories = sightings.get(place.name)?.flatMap(({ removal }) => removal ?? []) ?? [];
    if (isEdgeNamespace(place.name)) sorter.addEdgeNamespace(place, ledger.origins[place.name], memories);
    else sorter.addSharedNamespace(place, memories);
  }
  return { inventory: sorter.inventory, holdings: fromCursor(sorter.holdings.values(), ledger.cursor) };
}
