import pMap from 'p-map';
import { isEdgeNamespace } from '../../conventions/datum/marks.ts';
import { type Discovery, KubeError, type ListOptions, type Reader } from '../../kube/types.ts';
import { type KubeObject, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import type { Rule } from '../../model/policy.ts';
import { type Gap, gapOf } from '../coverage.ts';
import { HUB, type Item, isSweptKind, toItem } from '../item.ts';

const CONCURRENCY = 16;

/** How long a member has to say what it serves, so that a silent one does not hold up the run. */
const MEMBER_PATIENCE = 10_000;

/** A dead kind leaves one request unanswered. A member that leaves this many is taken to be down. */
const MAX_UNANSWERED = 3;

/** The kinds that can be stored in a namespace. Those that cannot be deleted, such as metrics, are only computed. */
export function storedKinds({ resources }: Discovery): Resource[] {
  return resources
    .filter(({ namespaced, verbs }) => namespaced && verbs.includes('list') && verbs.includes('delete'))
    .map(({ group, version, plural, kind, namespaced }) => ({ group, version, plural, kind, namespaced }));
}

export type Listing = ListOptions & { readonly resource: Resource };

/** Reads one cluster's metadata. A kind that fails becomes a gap; a cluster that fails is an error. */
export class Scan {
  readonly cluster: string;
  readonly served: readonly Resource[];
  readonly kinds: readonly Resource[];
  readonly gaps: Gap[];
  readonly #reader: Reader;
  readonly #rules: readonly Rule[];
  readonly #failed = new Set<Resource>();
  #unanswered = 0;

  static async open(cluster: string, reader: Reader, rules: readonly Rule[]): Promise<Scan> {
    const asked = cluster === HUB ? reader : reader.until(AbortSignal.timeout(MEMBER_PATIENCE));
    return new Scan(cluster, reader, rules, await asked.discover());
  }

  private constructor(cluster: string, reader: Reader, rules: readonly Rule[], discovery: Discovery) {
    this.cluster = cluster;
    this.#reader = reader;
    this.#rules = rules;
    this.served = storedKinds(discovery);
    this.kinds = this.served.filter(isSweptKind);
    this.gaps = discovery.broken.map(({ group, why }) => ({
      cluster,
      group,
      message: `${cluster}: the API group ${group} is broken (${why}), so its kinds were not swept.`,
    }));
  }

  namespaces(options: ListOptions): Promise<Item[]> {
    return this.#reader.list(NAMESPACES, options, (object) => toItem(this.cluster, NAMESPACES, object));
  }

  /** The objects that exist among those named. */
  async get(resource: Resource, refs: readonly { namespace?: string; name: string }[]): Promise<Item[]> {
    const getOne = async (ref: (typeof refs)[number]) => {
      const found = await this.#reader.get({ resource, ...ref });
      if (found.state === 'unknown') throw new Error(found.why);
      return found.state === 'present' ? [toItem(this.cluster, resource, found.object)] : [];
    };
    return (await pMap(refs, getOne, { concurrency: CONCURRENCY })).flat();
  }

  /** The objects of these lists that a sweep could have a use for and that `wanted` accepts. */
  async list(listings: readonly Listing[], wanted: (item: Item) => boolean = () => true): Promise<Item[]> {
    const listOne = async ({ resource, ...options }: Listing) => {
      if (this.#failed.has(resource)) return [];
      const pick = (object: KubeObject) => {
        const item = toItem(this.cluster, resource, object, this.#rules);
        return this.#matters(item) && wanted(item) ? item : undefined;
      };
      return this.#reader.list(resource, options, pick).catch((error: unknown) => this.#fail(resource, error));
    };
    return (await pMap(listings, listOne, { concurrency: CONCURRENCY })).flat();
  }

  #matters(item: Item): boolean {
    if (isEdgeNamespace(item.cargo?.namespace ?? item.namespace ?? '')) return true;
    if (!isSweptKind(item.resource)) return item.cargo !== undefined;
    // What a rule's object owns goes with it, so with configured rules anything owned may be part of a unit.
    return item.rule !== undefined || (this.#rules.length > 0 && (item.owners !== undefined || item.managed === true));
  }

  #fail(resource: Resource, error: unknown): [] {
    const unanswered = !(error instanceof KubeError) || error.status === undefined;
    if (unanswered && this.cluster !== HUB && ++this.#unanswered >= MAX_UNANSWERED) throw error;
    if (!this.#failed.has(resource)) this.gaps.push(gapOf(this.cluster, resource.group, error));
    this.#failed.add(resource);
    return [];
  }
}
