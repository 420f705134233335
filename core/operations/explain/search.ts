// Asks the clusters directly what they have. A sweep sees only what its conventions cover, so its silence is no answer.
import pMap from 'p-map';
import type { Context } from '../../engine/context.ts';
import { ALL_MEMBERS, type Gap, gapOf, isOffLimits } from '../../engine/coverage.ts';
import { clusterNamed, listMembers } from '../../engine/members.ts';
import { Scan } from '../../engine/observe/cluster.ts';
import { metaReader, type ToMeta } from '../../engine/observe/meta.ts';
import type { ListOptions, Reader } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import type { KubeObject, Resource } from '../../model/kubernetes.ts';
import { HUB } from '../../model/object.ts';

export type Looking = Context & { readonly signal: AbortSignal };

const CLUSTERS_AT_ONCE = 32;
const KINDS_AT_ONCE = 8;

/** One cluster that answers. */
export interface Place {
  readonly scan: Scan;
  readonly reader: Reader;
  /** What `read` gives for each of these kinds. One that fails is a gap. */
  ofKinds<T>(kinds: readonly Resource[], read: (resource: Resource) => Promise<T[]>): Promise<T[]>;
  list<T>(kinds: readonly Resource[], options: ListOptions, pick: Picker<T>): Promise<T[]>;
}

type Picker<T> = (resource: Resource, object: KubeObject) => T | undefined;

/** The hub and the members. Whatever cannot be read becomes a gap, never an absence and never an error. */
export class Search {
  readonly clusters: readonly string[];
  readonly gaps: Gap[];
  readonly toMeta: ToMeta;
  readonly #context: Looking;
  readonly #places = new Map<string, Promise<Place>>();

  /** With `only`, no other member is asked. The hub always is, since it says whose a copy is. */
  static async open(context: Looking, only: string | undefined): Promise<Search> {
    const { clusters, signal } = context;
    const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
    const isWanted = (name: string) => only === undefined || name === only || (name === ALL_MEMBERS && only !== HUB);
    const wanted = gaps.filter(({ cluster }) => isWanted(cluster));
    return new Search(context, [HUB, ...(members ?? []).filter(isWanted)], wanted);
  }

  private constructor(context: Looking, clusters: readonly string[], gaps: Gap[]) {
    this.#context = context;
    this.clusters = clusters;
    this.gaps = gaps;
    this.toMeta = metaReader(context.conventions, context.clusters.propagation);
  }

  /** `mayHide` tells which of a cluster's broken API groups could hold what is sought. */
  async each<T>(
    read: (place: Place) => Promise<T[]>,
    mayHide: (group: string, place: Place) => boolean = () => false,
    clusters = this.clusters,
  ): Promise<T[]> {
    const readOne = async (cluster: string) => {
      if (this.#isDown(cluster)) return [];
      try {
        const place = await cached(this.#places, cluster, () => this.#open(cluster));
        this.gaps.push(...place.scan.gaps.filter(({ group = '', kind }) => !kind && mayHide(group, place)));
        return await read(place);
      } catch (error) {
        this.gaps.push(gapOf(cluster, undefined, error));
        return [];
      }
    };
    return (await pMap(clusters, readOne, { concurrency: CLUSTERS_AT_ONCE })).flat();
  }

  #isDown(cluster: string): boolean {
    const whole = this.gaps.filter(({ group }) => group === undefined);
    return isOffLimits(whole, cluster);
  }

  async #open(cluster: string): Promise<Place> {
    const reader = clusterNamed(this.#context.clusters, cluster, this.#context.signal);
    const ofKinds: Place['ofKinds'] = async (kinds, read) => {
      const readOne = (resource: Resource) =>
        read(resource).catch((error: unknown) => {
          this.gaps.push(gapOf(cluster, resource, error));
          return [];
        });
      return (await pMap(kinds, readOne, { concurrency: KINDS_AT_ONCE })).flat();
    };
    return {
      scan: await Scan.open(cluster, reader, this.#context),
      reader,
      ofKinds,
      list: (kinds, options, pick) =>
        ofKinds(kinds, (resource) => reader.list(resource, options, (object) => pick(resource, object))),
    };
  }
}
