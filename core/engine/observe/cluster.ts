import pLimit, { type LimitFunction } from 'p-limit';
import pMap from 'p-map';
import { readObject } from '../../kube/read-object.ts';
import { type Discovery, KubeError, type ListOptions, type Reader } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import { isKind, type KubeObject, NAMESPACES, type Ref, type Resource } from '../../model/kubernetes.ts';
import { HUB, type ObjectMeta } from '../../model/object.ts';
import type { Propagation } from '../../model/propagation.ts';
import type { Context } from '../context.ts';
import { type Gap, gapOf, isOffLimits } from '../coverage.ts';
import { clusterNamed } from '../members.ts';
import { metaReader, type ToMeta } from './meta.ts';

const CONCURRENCY = 16;

/** How many members are asked at once what they serve, and how many are read, each with several pages in memory. */
export const MEMBERS_AT_ONCE = { asked: 32, read: 8 };

/** How long a member has to say what it serves, so that a silent one does not hold up the run. */
const MEMBER_TIMEOUT = 10_000;

/** A dead kind leaves one request unanswered. A member that leaves this many is taken to be down. */
const MAX_UNANSWERED = 3;

/** The kinds that can be stored. Those that cannot be deleted, such as metrics, are only computed. */
export function storedKinds({ resources }: Discovery): Resource[] {
  return resources
    .filter(({ verbs }) => verbs.includes('list') && verbs.includes('delete'))
    .map(({ group, version, plural, kind, namespaced }) => ({ group, version, plural, kind, namespaced }));
}

/** Events and bindings are left to their controllers, and Works are followed on their own terms. */
export function isSweptKind(resource: Resource, propagation: Propagation): boolean {
  const isEvent = resource.kind === 'Event' && ['', 'events.k8s.io'].includes(resource.group);
  return !isEvent && !isKind(resource, NAMESPACES) && !propagation.isBinding(resource) && !propagation.isWork(resource);
}

export type Listing = ListOptions & { readonly resource: Resource };

/** Gives what to keep of an object, if anything. */
type Keep<T> = (object: ObjectMeta) => T | undefined;

type ScanContext = Pick<Context, 'conventions' | 'clusters'>;

/** Reads one cluster's metadata. A kind that fails becomes a gap; a cluster that fails is an error. */
export class Scan {
  readonly cluster: string;
  readonly discovery: Discovery;
  readonly served: readonly Resource[];
  /** The swept kinds, and the namespaced ones among them. */
  readonly allKinds: readonly Resource[];
  readonly kinds: readonly Resource[];
  readonly gaps: Gap[];
  /** By UID, the held objects that its lists have given. */
  readonly held = new Map<string, ObjectMeta>();
  readonly #reader: Reader;
  readonly #context: ScanContext;
  readonly #toMeta: ToMeta;
  readonly #failed = new Set<Resource>();
  #unanswered = 0;

  static async open(cluster: string, reader: Reader, context: ScanContext): Promise<Scan> {
    const asked = cluster === HUB ? reader : reader.until(AbortSignal.timeout(MEMBER_TIMEOUT));
    return new Scan(cluster, reader, context, await asked.discover());
  }

  constructor(cluster: string, reader: Reader, context: ScanContext, discovery: Discovery) {
    const { propagation } = context.clusters;
    this.cluster = cluster;
    this.#reader = reader;
    this.#context = context;
    this.#toMeta = metaReader(context.conventions, propagation);
    this.discovery = discovery;
    this.served = storedKinds(discovery);
    this.allKinds = this.served.filter((resource) => isSweptKind(resource, propagation));
    this.kinds = this.allKinds.filter(({ namespaced }) => namespaced);
    this.gaps = discovery.broken.map(({ group, why }) => ({
      cluster,
      group,
      message: `${cluster}: the API group ${group} is broken (${why}), so its kinds were not swept.`,
    }));
  }

  namespaces(options: ListOptions): Promise<ObjectMeta[]> {
    return this.#list({ resource: NAMESPACES, ...options }, (object) => object);
  }

  keepNamespaces<T>(keep: Keep<T>): Promise<T[]> {
    return this.#list({ resource: NAMESPACES }, keep);
  }

  /** The objects that exist among those named. */
  async get(refs: readonly Ref[]): Promise<ObjectMeta[]> {
    const whole = this.#context.conventions.some(({ reads }) => reads.managers);
    const getOne = async (ref: Ref) => {
      const object = await readObject(this.#reader, ref, whole);
      return object ? [this.#toMeta(this.cluster, ref.resource, object)] : [];
    };
    return (await pMap(refs, getOne, { concurrency: CONCURRENCY })).flat();
  }

  /** The objects of these lists that `wanted` accepts. One that is served under two kinds is given once. */
  async list(listings: readonly Listing[], wanted: (object: ObjectMeta) => boolean): Promise<ObjectMeta[]> {
    const seen = new Set<string>();
    const isFirst = ({ uid }: ObjectMeta) => !uid || seen.size < seen.add(uid).size;
    return (await this.keep(listings, (object) => (wanted(object) ? object : undefined))).filter(isFirst);
  }

  /** What `keep` gave for the objects of the lists that were read to their end. It may be called for others too. */
  async keep<T>(listings: readonly Listing[], keep: Keep<T>): Promise<T[]> {
    const listOne = async (listing: Listing) =>
      this.#failed.has(listing.resource)
        ? []
        : this.#listWithFields(listing, keep).catch((error: unknown) => this.#fail(listing.resource, error));
    return (await pMap(listings, listOne, { concurrency: CONCURRENCY })).flat();
  }

  /** Only a whole object has the fields that a convention reads. */
  async #listWithFields<T>(listing: Listing, keep: Keep<T>): Promise<T[]> {
    const fields = this.#context.conventions.flatMap(({ reads }) => reads.fields ?? []);
    const places = fields.filter(({ kind }) => isKind(kind, listing.resource)).map(({ namespace }) => namespace);
    if (places.includes(undefined) || places.includes(listing.namespace)) {
      return this.#list({ ...listing, whole: true }, keep);
    }
    const met = new Set<string | undefined>();
    const listed = await this.#list(listing, (object) =>
      places.includes(object.namespace) ? void met.add(object.namespace) : keep(object),
    );
    const wholes = [...met].map((namespace) => this.#list({ ...listing, namespace, whole: true }, keep));
    return listed.concat(...(await Promise.all(wholes)));
  }

  #list<T>({ resource, ...options }: Listing, keep: Keep<T>): Promise<T[]> {
    const managedFields = this.#context.conventions.some(({ reads }) => reads.managers) || undefined;
    return this.#reader.list(resource, { ...options, managedFields }, (object: KubeObject) => {
      const meta = this.#toMeta(this.cluster, resource, object);
      const kept = keep(meta);
      if (kept !== undefined && meta.hold) this.held.set(meta.uid, meta);
      return kept;
    });
  }

  #fail(resource: Resource, error: unknown): [] {
    const unanswered = !(error instanceof KubeError) || error.status === undefined;
    if (unanswered && this.cluster !== HUB && ++this.#unanswered >= MAX_UNANSWERED) throw error;
    if (!this.#failed.has(resource)) this.gaps.push(gapOf(this.cluster, resource, error));
    this.#failed.add(resource);
    return [];
  }
}

/** The hub and the members, read side by side. A member that fails drops out as a gap; the hub's failure is thrown. */
export class Scans {
  readonly #down: Gap[] = [];
  readonly #names: readonly string[];
  readonly #scans = new Map<string, Promise<Scan>>();
  readonly #context: ScanContext;
  readonly #signal: AbortSignal;
  readonly #inTurn: LimitFunction;

  /** Members that `gaps` put off limits are not asked. With `inTurn`, it is a part of the members, without the hub. */
  constructor(
    members: readonly string[] | null,
    gaps: readonly Gap[],
    context: ScanContext,
    signal: AbortSignal,
    inTurn?: LimitFunction,
  ) {
    this.#names = [...(inTurn ? [] : [HUB]), ...(members ?? []).filter((name) => !isOffLimits(gaps, name))];
    this.#inTurn = inTurn ?? pLimit(MEMBERS_AT_ONCE.read);
    this.#context = context;
    this.#signal = signal;
  }

  of(name: string): Promise<Scan> {
    const open = () => Scan.open(name, clusterNamed(this.#context.clusters, name, this.#signal), this.#context);
    return cached(this.#scans, name, open);
  }

  async each<T>(read: (scan: Scan) => T[] | Promise<T[]>): Promise<T[]> {
    const readOne = async (name: string) => {
      try {
        if (isOffLimits(this.#down, name)) return [];
        const scan = await this.of(name);
        return await (name === HUB ? read(scan) : this.#inTurn(read, scan));
      } catch (error) {
        if (name === HUB) throw error;
        this.#down.push(gapOf(name, undefined, error));
        return [];
      }
    };
    // A large fleet takes minutes, and a look's age counts from its end. So the hub is read with the last members.
    const [first, ...rest] = this.#names;
    const isHubLast = first === HUB && rest.length >= MEMBERS_AT_ONCE.asked;
    const results = await pMap(isHubLast ? [...rest, HUB] : this.#names, readOne, {
      concurrency: MEMBERS_AT_ONCE.asked,
    });
    return (isHubLast ? [...results.slice(-1), ...results.slice(0, -1)] : results).flat();
  }

  /** What `read` keeps of each cluster. A hold that a member showed before it failed still counts. */
  async gather<T>(read: (scan: Scan) => Promise<T[]>, keep: (held: ObjectMeta) => T): Promise<T[]> {
    const objects = await this.each(read);
    const failed = await Promise.all(this.#down.map(({ cluster }) => this.of(cluster).catch(() => undefined)));
    return objects.concat([...new Set(failed)].flatMap((scan) => [...(scan?.held.values() ?? [])]).map(keep));
  }

  /** Rejects if the reads were given up, since that says nothing about the clusters. */
  async gaps(): Promise<Gap[]> {
    this.#signal.throwIfAborted();
    return [...(await this.each((scan) => scan.gaps)), ...this.#down];
  }
}
