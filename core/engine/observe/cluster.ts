import pMap from 'p-map';
import { readObject } from '../../kube/read-object.ts';
import { type Discovery, KubeError, type ListOptions, type Reader } from '../../kube/types.ts';
import {
  type GroupKind,
  isKind,
  type KubeObject,
  NAMESPACES,
  type Ref,
  type Resource,
} from '../../model/kubernetes.ts';
import { HUB, type ObjectMeta } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { Clusters, Context } from '../context.ts';
import { type Gap, gapOf } from '../coverage.ts';
import { isMemberListForbidden, MEMBER_TIMEOUT } from '../members.ts';
import { metaReader, type ToMeta } from './meta.ts';

const CONCURRENCY = 16;

/** A dead kind leaves one request unanswered. A member that leaves this many is taken to be down. */
const MAX_UNANSWERED = 3;

/** The kinds that can be stored. Those that cannot be deleted, such as metrics, are only computed. */
export function storedKinds({ resources }: Discovery): Resource[] {
  return resources
    .filter(({ verbs }) => verbs.includes('list') && verbs.includes('delete'))
    .map(({ group, version, plural, kind, namespaced }) => ({ group, version, plural, kind, namespaced }));
}

export const isEvent = ({ group, kind }: GroupKind): boolean =>
  kind === 'Event' && ['', 'events.k8s.io'].includes(group);

/** Events and bindings are left to their controllers. Namespaces and Works are read after the other kinds. */
export const isSweptKind = (resource: Resource, propagation: Propagation): boolean =>
  !isEvent(resource) &&
  !isKind(resource, NAMESPACES) &&
  !propagation.isBinding(resource) &&
  !propagation.isWork(resource);

/** One list request. */
export type Listing = ListOptions & { readonly resource: Resource };

export const listingsOf = (kinds: readonly Resource[], options?: ListOptions): Listing[] =>
  kinds.map((resource) => ({ ...options, resource }));

/** Gives what to keep of a listed object, if anything. `object` has only metadata, unless the listing is `whole`. */
export type Keep<T> = (meta: ObjectMeta, object: KubeObject) => T | undefined;

type ReaderContext = Pick<Context, 'conventions'> & {
  readonly clusters: Pick<Clusters, 'propagation' | 'isProxyOptional'>;
};

/** Reads one cluster. A kind that cannot be read becomes one of its `gaps`, and the other kinds are still read. */
export class ClusterReader<Client extends Reader = Reader> {
  readonly name: string;
  readonly client: Client;
  readonly discovery: Discovery;
  readonly served: readonly Resource[];
  /** The kinds that a unit can have. */
  readonly swept: readonly Resource[];
  readonly gaps: Gap[];
  readonly toMeta: ToMeta;
  readonly #fields: readonly { readonly kind: GroupKind; readonly namespace?: string }[];
  readonly #readsManagers: boolean;
  readonly #clusters: ReaderContext['clusters'];
  readonly #failed = new Set<Resource>();
  #unanswered = 0;

  /** Rejects if the cluster does not say what it serves. */
  static async open<Client extends Reader>(name: string, client: Client, context: ReaderContext, known?: Discovery) {
    const discovery = known ?? (await (name === HUB ? client : client.withTimeout(MEMBER_TIMEOUT)).discover());
    return new ClusterReader(name, client, context, discovery);
  }

  private constructor(name: string, client: Client, { conventions, clusters }: ReaderContext, discovery: Discovery) {
    this.name = name;
    this.client = client;
    this.#clusters = clusters;
    this.discovery = discovery;
    this.served = storedKinds(discovery);
    this.swept = this.served.filter((resource) => isSweptKind(resource, clusters.propagation));
    this.gaps = discovery.broken.map(({ group, why }) => ({
      cluster: name,
      group,
      message: `${name}: the API group ${group} is broken (${why}), so its kinds were not swept.`,
    }));
    this.toMeta = metaReader(conventions, clusters.propagation);
    this.#fields = conventions.flatMap(({ reads }) => reads.fields ?? []);
    this.#readsManagers = conventions.some(({ reads }) => reads.managers);
  }

  /** The objects that exist among those named. Rejects if one is neither found nor proven absent. */
  async get(refs: readonly Ref[]): Promise<ObjectMeta[]> {
    const getOne = async (ref: Ref) => {
      const object = await readObject(this.client, ref, this.#readsManagers);
      return object ? [this.toMeta(this.name, ref.resource, object)] : [];
    };
    return (await pMap(refs, getOne, { concurrency: CONCURRENCY })).flat();
  }

  /** What `keep` gave for the objects of the lists that were read to their end. It may be called for others too. */
  list<T>(listings: readonly Listing[], keep: Keep<T>): Promise<T[]> {
    return this.eachKind(listings, (listing) => this.#listWithFields(listing, keep));
  }

  /** Rejects if they cannot be listed, since nothing on a cluster can be judged without its Namespaces. */
  listNamespaces<T>(options: ListOptions, keep: Keep<T>): Promise<T[]> {
    return this.#list({ ...options, resource: NAMESPACES }, keep);
  }

  /** Makes each request. One that fails gives nothing and makes its kind a gap. That kind is not asked for again. */
  async eachKind<Request extends { readonly resource: Resource }, T>(
    requests: readonly Request[],
    read: (request: Request) => Promise<T[]>,
  ): Promise<T[]> {
    const readOne = (request: Request) =>
      this.#failed.has(request.resource) ? [] : read(request).catch((error) => this.#fail(request.resource, error));
    return (await pMap(requests, readOne, { concurrency: CONCURRENCY })).flat();
  }

  /** Metadata lacks the fields that a convention reads, so the objects that have such fields are listed whole. */
  async #listWithFields<T>(listing: Listing, keep: Keep<T>): Promise<T[]> {
    const places = this.#fields.filter(({ kind }) => isKind(kind, listing.resource)).map(({ namespace }) => namespace);
    if (listing.whole || places.includes(undefined) || places.includes(listing.namespace)) {
      return this.#list({ ...listing, whole: true }, keep);
    }
    const occupied = new Set<string | undefined>();
    const listed = await this.#list(listing, (meta, object) =>
      places.includes(meta.namespace) ? void occupied.add(meta.namespace) : keep(meta, object),
    );
    const wholes = [...occupied].map((namespace) => this.#list({ ...listing, namespace, whole: true }, keep));
    return wholes.length > 0 ? listed.concat(...(await Promise.all(wholes))) : listed;
  }

  #list<T>({ resource, ...options }: Listing, keep: Keep<T>): Promise<T[]> {
    const pick = (object: KubeObject) => keep(this.toMeta(this.name, resource, object), object);
    return this.client.list(resource, { managedFields: this.#readsManagers || undefined, ...options }, pick);
  }

  #fail(resource: Resource, error: unknown): [] {
    if (isMemberListForbidden(resource, error, this.#clusters)) return [];
    const unanswered = !(error instanceof KubeError) || error.status === undefined;
    if (unanswered && this.name !== HUB && ++this.#unanswered >= MAX_UNANSWERED) throw error;
    if (!this.#failed.has(resource)) this.gaps.push(gapOf(this.name, resource, error));
    this.#failed.add(resource);
    return [];
  }
}
