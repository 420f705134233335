// Metadata tells neither what an object serves nor what it would take for good, so a few kinds are read whole.
import { publicAddressesOf } from '../../model/addresses.ts';
import { cached } from '../../model/collections.ts';
import { type HostnameKind, hostnameKindOf, hostnameKindsOf, hostnamesOf } from '../../model/hostnames.ts';
import { textAt } from '../../model/json.ts';
import { isKind, type KubeObject, type Resource, VOLUMES } from '../../model/kubernetes.ts';
import { addressOf, kindIdOf, type ObjectMeta, onHub } from '../../model/object.ts';
import { hasSecretData } from '../../model/secrets.ts';
import { SERVICE } from '../../recreate/kinds.ts';
import type { Context } from '../context.ts';
import { clusterNamed } from '../members.ts';
import type { Unit } from '../unit.ts';

/** A kind is listed namespace by namespace in up to this many. For more, one list over the cluster is less work. */
const FEW = 200;

/** The little that is kept of a whole object. */
export interface Facts {
  readonly addresses: readonly string[];
  readonly isBalancer: boolean;
  readonly hasSecretData: boolean;
  readonly volume: string | undefined;
  readonly reclaimPolicy: string | undefined;
  readonly zone: string | undefined;
  /** Its hostnames, given the domain of its `zone`. */
  readonly hostnames: (domain?: string) => string[];
}

function factsOf(resource: Resource, object: KubeObject, kind: HostnameKind | undefined): Facts {
  const zone = kind?.zone?.nameIn(object);
  const names = zone ? [] : hostnamesOf(kind, object);
  const relative = zone ? object : undefined;
  return {
    addresses: publicAddressesOf(resource, object),
    isBalancer: kindIdOf(resource) === SERVICE && textAt(object, 'spec.type') === 'LoadBalancer',
    hasSecretData: hasSecretData(resource, object),
    volume: textAt(object, 'spec.volumeName'),
    reclaimPolicy: textAt(object, 'spec.persistentVolumeReclaimPolicy'),
    zone,
    hostnames: (domain) => (relative ? hostnamesOf(kind, relative, domain) : names),
  };
}

/** A unit's objects, each with its copies. The hub's comes first, if it has one. */
export function withCopies({ objects, dependents }: Unit): [ObjectMeta, ...ObjectMeta[]][] {
  const all = [...objects, ...dependents].sort((a, b) => Number(onHub(b)) - Number(onHub(a)));
  return [...Map.groupBy(all, addressOf).values()] as [ObjectMeta, ...ObjectMeta[]][];
}

/** Reads the facts of some units' objects, and of the volumes and zones that those name. Each list is made once. */
export class FactReader {
  readonly #context: Pick<Context, 'clusters' | 'conventions'>;
  readonly #signal: AbortSignal;
  /** By kind: where the units have it. */
  readonly #namespaces = new Map<string, Set<string | undefined>>();
  readonly #wanted = new Set<string>();
  readonly #lists = new Map<string, Promise<Map<string, Facts>>>();

  constructor(units: readonly Unit[], context: Pick<Context, 'clusters' | 'conventions'>, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
    for (const object of units.flatMap(({ objects, dependents }) => [...objects, ...dependents])) {
      cached(this.#namespaces, kindIdOf(object.resource), () => new Set()).add(object.namespace);
      this.#wanted.add(addressOf(object));
    }
  }

  /** By a list, since the roles of a plan allow no get. Undefined if the object is gone. */
  async read(ref: Pick<ObjectMeta, 'cluster' | 'resource' | 'namespace' | 'name'>): Promise<Facts | undefined> {
    const { cluster, resource } = ref;
    const { conventions } = this.#context;
    const kind = hostnameKindOf(conventions, resource);
    const isNamed =
      isKind(resource, VOLUMES) || hostnameKindsOf(conventions).some(({ zone }) => zone && isKind(zone, resource));
    const isWide = (this.#namespaces.get(kindIdOf(resource))?.size ?? 0) > FEW;
    const namespace = isWide ? undefined : ref.namespace;
    const pick = (object: KubeObject) => {
      const address = addressOf({ ...object.metadata, resource });
      return isNamed || this.#wanted.has(address) ? ([address, factsOf(resource, object, kind)] as const) : undefined;
    };
    const list = async () => {
      const reader = clusterNamed(this.#context.clusters, cluster, this.#signal);
      return new Map(await reader.list(resource, { namespace, whole: true }, pick));
    };
    return (await cached(this.#lists, `${cluster}/${namespace}/${kindIdOf(resource)}`, list)).get(addressOf(ref));
  }
}
