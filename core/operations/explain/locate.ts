import type { Context } from '../../engine/context.ts';
import { type ClusterReader, listingsOf } from '../../engine/observe/cluster.ts';
import { Fleet } from '../../engine/observe/fleet.ts';
import { observe } from '../../engine/observe/observe.ts';
import { eachSnapshots } from '../../engine/observe/observed.ts';
import {
  attribute,
  attributeAlone,
  attributeSnapshot,
  isRefused,
  namespaceOf,
  provenancesOf,
} from '../../engine/units/attribution.ts';
import { cached, unique } from '../../model/collections.ts';
import { UsageError } from '../../model/errors.ts';
import { NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import {
  emptySnapshot,
  HUB,
  isNamespace,
  type ObjectMeta,
  onHub,
  type Snapshot,
  snapshotNameOf,
} from '../../model/object.ts';
import type { Hostname } from './hostname.ts';
import { mayBeShortened, names, namesKind, type ObjectQuery } from './query.ts';
import type { Looking, Search } from './search.ts';

/** What one convention makes of an object. */
export interface ConventionReading {
  readonly convention: string;
  readonly matches: boolean;
  readonly steps: readonly string[];
}

/** Something that a query names, on one cluster. */
export interface Located {
  readonly cluster: string;
  readonly kind: string;
  readonly namespace: string | undefined;
  readonly name: string;
  readonly uid: string;
  /** What its marks say, which tells where to look and proves nothing. */
  readonly project: string | undefined;
  readonly isPresent: true;
  readonly terminatingSince?: string | undefined;
  /** Those of its hostnames that are the one asked about, or wildcards over it. */
  readonly hostnames?: readonly string[] | undefined;
  readonly readings: readonly ConventionReading[];
}

export interface Whereabouts {
  readonly located: readonly Located[];
  /** The hub's namespaces in which it was looked for, and whose they are. */
  readonly homes: readonly { readonly name: string; readonly project: string | undefined }[];
  /** Whether any cluster serves the kind that was asked about. */
  readonly isServed?: boolean;
}

function readingsOf(object: ObjectMeta, around: Snapshot, { conventions }: Context): ConventionReading[] {
  const ruling = attribute(conventions, object, around) ?? attributeSnapshot(conventions, around);
  return conventions.map((convention) => {
    const said = convention.attribute(object, around);
    const steps = convention.explain?.(object, around) ?? (said && 'unattributed' in said ? [said.note] : []);
    const yields = said && convention.isFallback && ruling && !isRefused(ruling);
    const follows = said && !convention.isFallback && object.owners?.map(({ kind, name }) => `${kind} ${name}`);
    return {
      convention: convention.name,
      matches: said !== undefined,
      steps: [
        ...steps,
        ...(yields ? [`It leaves this object to ${ruling.convention}.`] : []),
        ...(follows ? [`It is owned by ${follows.join(' and ')}.`] : []),
      ],
    };
  });
}

/** Whose unit an object is in. An owner may be of another tenant than the marks that its dependent has. */
function projectOf(object: ObjectMeta, around: Snapshot, { conventions }: Context): string | undefined {
  const [whole] = provenancesOf(attributeSnapshot(conventions, around));
  if (whole?.encloses || (whole && isNamespace(object))) return whole.tenant;
  const marked = conventions.map(({ locate }) => locate?.tenantOf(object)).find(Boolean);
  if (marked || whole || object.owners) return marked;
  const alone = onHub(object) ? undefined : attributeAlone(conventions, object, around);
  return (attribute(conventions, object, around) ?? alone)?.tenant;
}

export function locatedOf(object: ObjectMeta, project: string | undefined): Located {
  const { cluster, resource, namespace, name, uid, deletedAt } = object;
  const terminatingSince = deletedAt === undefined ? undefined : new Date(deletedAt).toISOString();
  const named = { cluster, kind: resource.kind, namespace, name, uid };
  return { ...named, project, isPresent: true, terminatingSince, readings: [] };
}

/** Finds what a query names, and whose it is, so that only that project need be judged. */
export class Locator {
  readonly #search: Search;
  readonly #context: Looking;
  readonly #snapshots = new Map<string, Promise<Snapshot>>();

  constructor(search: Search, context: Looking) {
    this.#search = search;
    this.#context = context;
  }

  async object({ kind, namespace, name }: Omit<ObjectQuery, 'about'>): Promise<Whereabouts> {
    const served: Resource[] = [];
    const kindsOn = (cluster: ClusterReader) => cluster.served.filter((each) => namesKind(kind, each));
    const objects = await this.#search.each(
      (cluster) => {
        served.push(...kindsOn(cluster));
        const kinds = kindsOn(cluster).filter(({ namespaced }) => namespaced === (namespace !== ''));
        return this.#named(cluster, kinds, namespace, name);
      },
      (_, cluster) => kindsOn(cluster).length === 0,
    );
    if (namespace === '' && served.length > 0 && served.every(({ namespaced }) => namespaced)) {
      throw new UsageError(`Every ${served[0]?.kind} is in a namespace. Give it as ${kind}/NAMESPACE/${name}.`);
    }
    if (namespace !== '' && served.length > 0 && !served.some(({ namespaced }) => namespaced)) {
      throw new UsageError(`No ${served[0]?.kind} is in a namespace. Give it as ${kind}/${name}.`);
    }
    const located = objects.map(async (object) => {
      const around = await this.#around(object);
      const readings = readingsOf(object, around, this.#context);
      return { ...locatedOf(object, projectOf(object, around, this.#context)), readings };
    });
    const onTheHub = (cluster: ClusterReader) => this.#named(cluster, [NAMESPACES], '', namespace);
    const namespaces = namespace === '' ? [] : await this.#search.each(onTheHub, undefined, [HUB]);
    const homes = namespaces.map(async (each) => ({
      name: each.name,
      project: attributeSnapshot(this.#context.conventions, await this.#around(each))?.tenant,
    }));
    return { located: await Promise.all(located), homes: await Promise.all(homes), isServed: served.length > 0 };
  }

  namespace(name: string): Promise<Whereabouts> {
    return this.object({ kind: NAMESPACES.kind, namespace: '', name });
  }

  async hostname(hostname: Hostname): Promise<Whereabouts> {
    const located = (await hostname.bearers(this.#search)).map(async ({ meta, hostnames }) => ({
      ...locatedOf(meta, projectOf(meta, await this.#around(meta), this.#context)),
      hostnames,
    }));
    return { located: await Promise.all(located), homes: [] };
  }

  /** All that bears a project's label, whether or not a rule covers it. */
  async marked(project: string): Promise<Located[]> {
    const selectors = unique(this.#context.conventions.flatMap(({ locate }) => locate?.selector([project]) ?? []));
    const find = (labelSelector: string) =>
      this.#search.each((cluster) =>
        cluster.list(listingsOf([NAMESPACES, ...cluster.swept], { labelSelector }), (meta) => locatedOf(meta, project)),
      );
    return (await Promise.all(selectors.map(find))).flat();
  }

  /** Either name may be shortened. */
  #named(cluster: ClusterReader, kinds: readonly Resource[], namespace: string, name: string) {
    const listings = listingsOf(kinds, { namespace: mayBeShortened(namespace) ? undefined : namespace || undefined });
    if (!mayBeShortened(namespace) && !mayBeShortened(name))
      return cluster.eachKind(listings, (listing) =>
        cluster.get([{ resource: listing.resource, namespace: listing.namespace, name }]),
      );
    return cluster.list(listings, (meta) =>
      names(name, meta.name) && names(namespace, meta.namespace) ? meta : undefined,
    );
  }

  /** Its namespace on the hub, with the contents if a convention may judge it by them. If the hub has none, itself. */
  async #around(object: ObjectMeta): Promise<Snapshot> {
    const name = snapshotNameOf(object);
    const { conventions, signal } = this.#context;
    const read = async (hub: ClusterReader) => {
      const bare = { ...emptySnapshot(name), namespaces: await hub.get([{ resource: NAMESPACES, name }]) };
      if (!conventions.some((each) => each.attribute(namespaceOf(bare), bare))) return [bare];
      // A fleet of its own, since a kind that is missing here cannot hide what is sought.
      const fleet = new Fleet([HUB], this.#context, { discovery: hub.discovery });
      return (await Array.fromAsync(eachSnapshots([await observe({ namespaces: [name] }, fleet)], signal))).flat();
    };
    const snapshot = await cached(this.#snapshots, name, async () => {
      const [found] = name === '' ? [] : await this.#search.each(read, undefined, [HUB]);
      return found ?? emptySnapshot(name);
    });
    if (name === '' || snapshot.namespaces.length + snapshot.objects.length > 0) return snapshot;
    return { ...snapshot, [isNamespace(object) ? 'namespaces' : 'objects']: [object] };
  }
}
