import type { Reader, Writer } from '../../kube/types.ts';
import { cached, sum } from '../../model/collections.ts';
import { isKind, type KubeObject, type Metadata, NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import type { Scan } from '../../model/scan.ts';

/** How to tell that a system has been at work on a cluster. It only counts objects, and judges none. */
export interface Traces {
  readonly convention: string;
  isMarked(metadata: Metadata): boolean;
  /** The kind and name of the source that this object is, or that it is a record of. */
  sourceOf?(resource: Resource, metadata: Metadata): { readonly kind: string; readonly name: string } | undefined;
}

/** A namespace that has been terminating for this long is stuck, even if no finalizer in it shows why. */
const STUCK_AFTER = 60_000;

interface Contents {
  readonly counts: Map<string, { readonly resource: Resource; objects: number }>;
  /** One of its objects is terminating, and waits for a finalizer. */
  isBlocked: boolean;
}

/** Counts the objects that a plan lists anyway, so that a scan reads the cluster only once. */
export class Census {
  readonly #seen = new Set<string>();
  /** By name: when each Namespace began to terminate, if it has. */
  readonly #namespaces = new Map<string, string | undefined>();
  readonly #contents = new Map<string, Contents>();
  readonly #systems: { traces: Traces; marked: number; sources: Map<string, Set<string>> }[];
  readonly #within: string | undefined;

  constructor(systems: readonly Traces[], within: string | undefined) {
    this.#systems = systems.map((traces) => ({ traces, marked: 0, sources: new Map() }));
    this.#within = within;
  }

  get objects(): number {
    return this.#seen.size;
  }

  /** The same cluster, with every object that it lists counted. */
  counting(cluster: Writer): Writer {
    return {
      ...cluster,
      until: (signal) => this.counting(cluster.until(signal)),
      list: (resource, options, pick) =>
        cluster.list(resource, options, (object) => {
          this.add(resource, object);
          return pick(object);
        }),
    };
  }

  add(resource: Resource, { metadata }: KubeObject): void {
    const { uid, name, namespace, deletionTimestamp, finalizers, ownerReferences } = metadata;
    const isNamespace = isKind(resource, NAMESPACES);
    if (this.#seen.has(uid) || (this.#within && this.#within !== (isNamespace ? name : namespace))) return;
    this.#seen.add(uid);
    if (isNamespace) this.#namespaces.set(name, deletionTimestamp);
    if (namespace) {
      const contents = cached(this.#contents, namespace, () => ({ counts: new Map(), isBlocked: false }));
      cached(contents.counts, resource.kind, () => ({ resource, objects: 0 })).objects++;
      if (deletionTimestamp && finalizers?.length) contents.isBlocked = true;
    }
    for (const system of this.#systems) {
      if (!ownerReferences?.length && system.traces.isMarked(metadata)) system.marked++;
      const source = system.traces.sourceOf?.(resource, metadata);
      if (source) cached(system.sources, source.kind, () => new Set<string>()).add(`${namespace}/${source.name}`);
    }
  }

  /** The systems that have marks or sources among what was counted. */
  systems(): Scan['systems'] {
    const all = this.#systems.map(({ traces, marked, sources }) => ({
      convention: traces.convention,
      marked,
      sources: [...sources].map(([kind, names]) => ({
        kind,
        count: names.size,
        namespaces: [...new Set(names.values().map((name) => name.slice(0, name.indexOf('/'))))].sort(),
      })),
    }));
    return all.filter(({ marked, sources }) => marked + sum(sources.map(({ count }) => count)) > 0);
  }

  /** The namespaces that cannot finish terminating, and those that are gone while their objects are still stored. */
  async namespaces(cluster: Reader, now: number): Promise<Scan['namespaces']> {
    const objectsIn = (name: string) =>
      Object.fromEntries([...(this.#contents.get(name)?.counts ?? [])].map(([kind, { objects }]) => [kind, objects]));
    const found: Scan['namespaces'] = [];
    for (const [name, since] of this.#namespaces) {
      if (since && (now - Date.parse(since) > STUCK_AFTER || this.#contents.get(name)?.isBlocked))
        found.push({ name, state: 'stuck', terminatingSince: new Date(since).toISOString(), objects: objectsIn(name) });
    }
    for (const [name, contents] of this.#contents) {
      if (!this.#namespaces.has(name) && (await hasVanished(name, contents, cluster)))
        found.push({ name, state: 'vanished', objects: objectsIn(name) });
    }
    return found;
  }
}

/** A namespace that was deleted in the usual way during the scan is absent too, but its objects went before it. */
async function hasVanished(name: string, { counts }: Contents, cluster: Reader): Promise<boolean> {
  if ((await cluster.get({ resource: NAMESPACES, name })).state !== 'absent') return false;
  for (const { resource } of counts.values()) {
    if ((await cluster.list(resource, { namespace: name, sample: 1 }, () => true)).length > 0) return true;
  }
  return false;
}
