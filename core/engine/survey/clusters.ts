import { isKind } from '../../model/kubernetes.ts';
import { WORKS } from '../../propagation/karmada.ts';
import type { Ledger } from '../../store/ledger.ts';
import { type Coverage, type Gap, gapOf } from '../coverage.ts';
import { HUB, type Item, unique } from '../item.ts';
import { clusterNamed, listMembers } from '../members.ts';
import { isFull } from '../request.ts';
import type { Run } from '../run.ts';
import { MANY, nominate, readEverything, readNamespaces, rememberedNamespaces } from './read.ts';
import { Scan } from './scan.ts';

/** The hub and the members, read side by side. A member that fails drops out as a gap; the hub's failure is the run's. */
class Fleet {
  readonly gaps: Gap[] = [];
  #names: string[] = [];
  readonly #scans = new Map<string, Promise<Scan>>();
  readonly #run: Run;

  constructor(run: Run) {
    this.#run = run;
  }

  async enlist(): Promise<readonly string[] | null> {
    const { clusters, signal } = this.#run;
    const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
    this.gaps.push(...gaps);
    this.#names = [HUB, ...(members ?? [])].filter((name) => !gaps.some(({ cluster }) => cluster === name));
    return members;
  }

  scan(name: string): Promise<Scan> {
    const { clusters, signal, policy } = this.#run;
    const scan = this.#scans.get(name) ?? Scan.open(name, clusterNamed(clusters, name, signal), policy.rules);
    this.#scans.set(name, scan);
    return scan;
  }

  async each<T>(read: (scan: Scan) => T[] | Promise<T[]>): Promise<T[]> {
    const readOne = async (name: string) => {
      try {
        return await read(await this.scan(name));
      } catch (error) {
        if (name === HUB) throw error;
        this.gaps.push(gapOf(name, undefined, error));
        this.#names = this.#names.filter((other) => other !== name);
        return [];
      }
    };
    return (await Promise.all(this.#names.map(readOne))).flat();
  }
}

/** The namespaces to read for a scope, or undefined to read them all. */
async function namespacesInScope(fleet: Fleet, { request, policy }: Run, ledger: Ledger) {
  const { projects = [] } = request;
  if (isFull(request) || projects.length > MANY) return undefined;
  const nominated = projects.length > 0 ? await fleet.each((scan) => nominate(scan, projects, policy.rules)) : [];
  const names = unique([...nominated, ...rememberedNamespaces(request, ledger)]);
  return names.length > MANY ? undefined : names;
}

/** No label ties a Work to a project, so a scoped survey follows the annotations of the copies that it found. */
async function readWorks(hub: Scan, copies: readonly Item[] | undefined): Promise<Item[]> {
  const resource = hub.served.find((served) => isKind(served, WORKS));
  if (!resource) return [];
  if (!copies) return hub.list([{ resource }]);
  const refs = copies.flatMap(({ work }) => work ?? []);
  try {
    return (await hub.get(resource, refs)).filter(({ cargo }) => cargo);
  } catch (error) {
    hub.gaps.push(gapOf(HUB, WORKS.group, error));
    return [];
  }
}

export async function readClusters(run: Run, ledger: Ledger): Promise<{ items: Item[]; coverage: Coverage }> {
  const fleet = new Fleet(run);
  const members = await fleet.enlist();
  const names = await namespacesInScope(fleet, run, ledger);
  const items = await fleet.each((scan) =>
    names ? readNamespaces(scan, names, run.request.projects ?? []) : readEverything(scan),
  );
  const hub = await fleet.scan(HUB);
  const works = members ? await readWorks(hub, names && items) : [];
  run.signal.throwIfAborted();
  const gaps = [...(await fleet.each((scan) => scan.gaps)), ...fleet.gaps];
  return { items: items.concat(works), coverage: { members, hubKinds: hub.served, gaps } };
}
