import pMap from 'p-map';
import { storedKinds } from '../../engine/observe/cluster.ts';
import { metaReader, type ToMeta } from '../../engine/observe/meta.ts';
import { readObject } from '../../kube/read-object.ts';
import type { Discovery, ListOptions, Reader } from '../../kube/types.ts';
import { messageOf } from '../../model/errors.ts';
import { type GroupKind, isKind, type KubeObject, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { HUB, type ObjectMeta } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';

const CONCURRENCY = 16;

export const isEvent = ({ group, kind }: GroupKind): boolean =>
  kind === 'Event' && ['', 'events.k8s.io'].includes(group);

export interface Found {
  readonly meta: ObjectMeta;
  readonly object: KubeObject;
}

/** Reads one server. A kind that cannot be listed is noted in `errors`, and the rest is still read. */
export class ServerReader {
  readonly errors = new Set<string>();
  /** How many reads failed, also those that repeat an error. */
  failures = 0;
  readonly toMeta: ToMeta;
  /** Events are served in two groups, and given in one. */
  readonly kinds: readonly Resource[];
  readonly #reader: Reader;

  static async open(reader: Reader, propagation: Propagation): Promise<ServerReader> {
    return new ServerReader(reader, await reader.discover(), propagation);
  }

  private constructor(reader: Reader, discovery: Discovery, propagation: Propagation) {
    this.#reader = reader;
    this.toMeta = metaReader([], propagation);
    this.kinds = storedKinds(discovery).filter((resource) => !isEvent(resource) || resource.group === '');
    for (const { group, why } of discovery.broken) this.errors.add(`The API group ${group} is broken (${why}).`);
  }

  /** Undefined only if it is proven absent. */
  async namespace(name: string): Promise<Found | undefined> {
    const found = await this.#reader.get({ resource: NAMESPACES, name }, { whole: true });
    if (found.state === 'unknown') throw new Error(found.why);
    return found.state === 'present' ? this.#found(NAMESPACES, found.object) : undefined;
  }

  async list<T>(kinds: readonly Resource[], options: ListOptions, pick: (found: Found) => T | undefined): Promise<T[]> {
    const listOne = (resource: Resource) =>
      this.#reader
        .list(resource, options, (object) => pick(this.#found(resource, object)))
        .catch((error: unknown) => this.#note(error));
    return (await pMap(kinds, listOne, { concurrency: CONCURRENCY })).flat();
  }

  /** Every object of one kind, whole. There are none if it is not served. */
  all(kind: GroupKind, options: ListOptions = {}): Promise<KubeObject[]> {
    const served = this.kinds.filter((resource) => isKind(resource, kind));
    return this.list(served, { ...options, whole: true }, ({ object }) => object);
  }

  /** What a Namespace owns outside itself, directly or not, and the garbage collector takes once it is gone. */
  async dependentsOf(namespace: ObjectMeta): Promise<Found[]> {
    const kinds = this.kinds.filter((resource) => !isEvent(resource));
    const owned = await this.list(kinds, {}, ({ meta }) =>
      meta.owners && meta.namespace !== namespace.name ? meta : undefined,
    );
    const links = owned.flatMap((meta) => meta.owners?.map(({ uid }) => ({ uid, meta })) ?? []);
    const byOwner = Map.groupBy(links, ({ uid }) => uid);
    const reached = new Set([namespace]);
    for (const { uid } of reached) for (const { meta } of byOwner.get(uid) ?? []) reached.add(meta);
    const readWhole = (meta: ObjectMeta) =>
      readObject(this.#reader, meta, true).then(
        (object) => (object ? [this.#found(meta.resource, object)] : []),
        (error: unknown) => this.#note(error),
      );
    return (await pMap([...reached].slice(1), readWhole, { concurrency: CONCURRENCY })).flat();
  }

  /** The engine calls the one cluster that it is handed the hub. */
  #found(resource: Resource, object: KubeObject): Found {
    return { meta: this.toMeta(HUB, resource, object), object };
  }

  #note(error: unknown): never[] {
    this.failures++;
    this.errors.add(messageOf(error));
    return [];
  }
}
