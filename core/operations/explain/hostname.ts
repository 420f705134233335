import { listingsOf } from '../../engine/observe/cluster.ts';
import { readObject } from '../../kube/read-object.ts';
import type { Convention } from '../../model/convention.ts';
import {
  carriesHostnames,
  coversHostname,
  hostnamesOf,
  mayCarryHostnames,
  ZONE,
  zoneOf,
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
  readonly #claims: NonNullable<Convention['hostnames']>['claims'];
  /** The domains that the hostname is in, itself included. */
  readonly #domains: readonly string[];
  /** By `namespace/name`, the domain of each zone that is one of those. */
  readonly #zones = new Map<string, string>();

  constructor(name: string, conventions: readonly Convention[]) {
    this.#name = name;
    this.#claims = conventions.flatMap(({ hostnames }) => hostnames?.claims ?? []);
    this.#domains = name.split('.').map((_, index, labels) => labels.slice(index).join('.'));
  }

  /** Whether it may bear the hostname. */
  consider({ resource, object }: Whole): boolean {
    const [domain = ''] = isKind(resource, ZONE) ? hostnamesOf(resource, object) : [];
    if (this.#domains.includes(domain)) this.#zones.set(`${object.metadata.namespace}/${object.metadata.name}`, domain);
    const domains = zoneOf(resource, object) ? this.#domains : [undefined];
    return domains.some((each) => this.#namesUnder({ resource, object }, each).length > 0);
  }

  /** Those of its names that are the hostname, or wildcards over it. */
  namesIn(whole: Whole): string[] {
    const { resource, object } = whole;
    return this.#namesUnder(whole, this.#zones.get(`${object.metadata.namespace}/${zoneOf(resource, object)}`));
  }

  /** Its claims, and all that serves or publishes it, in any namespace of any cluster. */
  async bearers(search: Search): Promise<{ meta: ObjectMeta; hostnames: string[] }[]> {
    const candidates = await search.each(async (cluster) => {
      const claims = this.#claims.flatMap(({ kind, namespace }) =>
        cluster.served.flatMap((resource) => (isKind(resource, kind) ? { resource, namespace, name: this.#name } : [])),
      );
      const claimed = cluster.eachKind(claims, async (ref) => {
        const { resource } = ref;
        const object = await readObject(cluster.client, ref, true);
        return object ? [{ meta: cluster.toMeta(cluster.name, resource, object), resource, object }] : [];
      });
      const serving = cluster.list(
        listingsOf(cluster.served.filter(carriesHostnames), { whole: true }),
        (meta, object) => {
          const whole = { meta, resource: meta.resource, object };
          return this.consider(whole) ? whole : undefined;
        },
      );
      return (await Promise.all([claimed, serving])).flat();
    }, mayCarryHostnames);
    return candidates
      .map((each) => ({ meta: each.meta, hostnames: this.namesIn(each) }))
      .filter(({ hostnames }) => hostnames.length > 0);
  }

  #namesUnder({ resource, object }: Whole, domain: string | undefined): string[] {
    const { namespace, name } = object.metadata;
    const isClaim = this.#claims.some((at) => isKind(at.kind, resource) && at.namespace === namespace);
    return (isClaim ? [name] : hostnamesOf(resource, object, domain)).filter((each) =>
      coversHostname(each, this.#name),
    );
  }
}
