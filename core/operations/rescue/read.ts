import { hidesKind } from '../../engine/coverage.ts';
import { ClusterReader, isEvent, listingsOf } from '../../engine/observe/cluster.ts';
import type { ToMeta } from '../../engine/observe/meta.ts';
import { indexByOwner } from '../../engine/units/dependents.ts';
import { readObject } from '../../kube/read-object.ts';
import type { ListOptions, Reader } from '../../kube/types.ts';
import { reach, unique } from '../../model/collections.ts';
import {
  type GroupKind,
  isKind,
  type KubeObject,
  NAMESPACES,
  type Ref,
  type Resource,
} from '../../model/kubernetes.ts';
import { HUB, kindIdOf, type ObjectMeta } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';

export interface ReadObject {
  readonly meta: ObjectMeta;
  readonly object: KubeObject;
}

/** What a rescue reads of one server. A kind that cannot be listed is among its `errors`, and the rest is still read. */
export class ServerReader {
  readonly toMeta: ToMeta;
  /** Events are served in two groups, and given in one. */
  readonly kinds: readonly Resource[];
  readonly #cluster: ClusterReader;

  /** The engine calls the one cluster that it is handed the hub. */
  static async open(reader: Reader, propagation: Propagation): Promise<ServerReader> {
    return new ServerReader(await ClusterReader.open(HUB, reader, { conventions: [], clusters: { propagation } }));
  }

  private constructor(cluster: ClusterReader) {
    this.#cluster = cluster;
    this.toMeta = cluster.toMeta;
    this.kinds = cluster.served.filter((resource) => !isEvent(resource) || resource.group === '');
  }

  get errors(): string[] {
    const { discovery, gaps } = this.#cluster;
    return unique([
      ...discovery.broken.map(({ group, why }) => `The API group ${group} is broken (${why}).`),
      ...gaps.flatMap(({ kind, message }) => (kind ? message : [])),
    ]);
  }

  cannotRead(kind: GroupKind): boolean {
    return this.#cluster.gaps.some((gap) => hidesKind(gap, kindIdOf(kind)));
  }

  /** Undefined only if it is proven absent. */
  async namespace(name: string): Promise<ReadObject | undefined> {
    return (await this.#get({ resource: NAMESPACES, name }))[0];
  }

  list<T>(kinds: readonly Resource[], options: ListOptions, pick: (found: ReadObject) => T | undefined): Promise<T[]> {
    return this.#cluster.list(listingsOf(kinds, options), (meta, object) => pick({ meta, object }));
  }

  /** Every object of one kind, whole. There are none if it is not served. */
  all(kind: GroupKind, options: ListOptions = {}): Promise<KubeObject[]> {
    const served = this.kinds.filter((resource) => isKind(resource, kind));
    return this.list(served, { ...options, whole: true }, ({ object }) => object);
  }

  /** What a Namespace owns outside itself, directly or not, and the garbage collector takes once it is gone. */
  async dependentsOf(namespace: ObjectMeta): Promise<ReadObject[]> {
    const kinds = this.kinds.filter((resource) => !isEvent(resource));
    const owned = await this.list(kinds, {}, ({ meta }) =>
      meta.owners && meta.namespace !== namespace.name ? meta : undefined,
    );
    const dependentsOf = indexByOwner(owned);
    const reached = reach([namespace], ({ uid }) => dependentsOf(uid));
    return this.#cluster.eachKind([...reached].slice(1), (meta) => this.#get(meta));
  }

  async #get(ref: Ref): Promise<ReadObject[]> {
    const object = await readObject(this.#cluster.client, ref, true);
    return object ? [{ meta: this.toMeta(HUB, ref.resource, object), object }] : [];
  }
}
