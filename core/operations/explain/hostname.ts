import { listingsOf } from '../../engine/observe/cluster.ts';
import { readObject } from '../../kube/read-object.ts';
import type { Convention } from '../../model/convention.ts';
import {
  type ConventionHostnames,
  coversHostname,
  type HostnameKind,
  hostnameKindsOf,
  hostnamesOf,
} from '../../model/hostnames.ts';
import { isKind, type KubeObject, type Resource } from '../../model/kubernetes.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Search } from './search.ts';

interface Whole {
  readonly resource: Resource;
  readonly object: KubeObject;
}

/**
 * Tells the objects that claim, serve or publish one hostname. A record's name is relative to a zone that may be met
 * later, so all objects are first shown to `consider`, and only then is `namesIn` asked.
 */
export class Hostname {
  readonly #name: string;
  readonly #claims: ConventionHostnames['claims'];
  readonly #kinds: readonly HostnameKind[];
  /** The domains that the hostname is in, itself included. */
  readonly #domains: readonly string[];
  /** By `namespace/name`, the domain of each zone that is one of those. */
  readonly #zones = new Map<string, string>();

  constructor(name: string, conventions: readonly Convention[]) {
    this.#name = name;
    this.#claims = conventions.flatMap(({ hostnames }) => hostnames?.claims ?? []);
    this.#kinds = hostnameKindsOf(conventions);
    this.#domains = name.split('.').map((_, index, labels) => labels.slice(index).join('.'));
  }

  /** Whether it may bear the hostname. */
  consider({ resource, object }: Whole): boolean {
    const kind = this.#kindOf(resource);
    const isZone = this.#kinds.some(({ zone }) => zone && isKind(zone, resource));
    const [domain = ''] = isZone ? hostnamesOf(kind, object) : [];
    if (this.#domains.includes(domain)) this.#zones.set(`${object.metadata.namespace}/${object.metadata.name}`, domain);
    const domains = kind?.zone?.nameIn(object) ? this.#domains : [undefined];
    return domains.some((each) => this.#namesUnder({ resource, object }, each).length > 0);
  }

  /** Those of its names that are the hostname, or wildcards over it. */
  namesIn(whole: Whole): string[] {
    const { resource, object } = whole;
    const zone = this.#kindOf(resource)?.zone?.nameIn(object);
    return this.#namesUnder(whole, this.#zones.get(`${object.metadata.namespace}/${zone}`));
  }

  /** Its claims, and all that serves or publishes it, in any namespace of any cluster. */
  async bearers(search: Search): Promise<{ meta: ObjectMeta; hostnames: string[] }[]> {
    const candidates = await search.each(
      async (cluster) => {
        const claims = this.#claims.flatMap(({ kind, namespace }) =>
          cluster.served.flatMap((resource) =>
            isKind(resource, kind) ? { resource, namespace, name: this.#name } : [],
          ),
        );
        const claimed = cluster.eachKind(claims, async (ref) => {
          const { resource } = ref;
          const object = await readObject(cluster.client, ref, true);
          return object ? [{ meta: cluster.toMeta(cluster.name, resource, object), resource, object }] : [];
        });
        const serving = cluster.list(
          listingsOf(
            cluster.served.filter((resource) => this.#kindOf(resource)),
            { whole: true },
          ),
          (meta, object) => {
            const whole = { meta, resource: meta.resource, object };
            return this.consider(whole) ? whole : undefined;
          },
        );
        return (await Promise.all([claimed, serving])).flat();
      },
      (group) => this.#kinds.some((kind) => kind.group === group),
    );
    return candidates
      .map((each) => ({ meta: each.meta, hostnames: this.namesIn(each) }))
      .filter(({ hostnames }) => hostnames.length > 0);
  }

  #kindOf(resource: Resource): HostnameKind | undefined {
    return this.#kinds.find((kind) => isKind(kind, resource));
  }

  #namesUnder({ resource, object }: Whole, domain: string | undefined): string[] {
    const { namespace, name } = object.metadata;
    const isClaim = this.#claims.some((at) => isKind(at.kind, resource) && at.namespace === namespace);
    return (isClaim ? [name] : hostnamesOf(this.#kindOf(resource), object, domain)).filter((each) =>
      coversHostname(each, this.#name),
    );
  }
}
