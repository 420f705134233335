// What a removal takes that no restore brings back.
import pMap from 'p-map';
import { mayBePublic, publicAddressesOf } from '../../model/addresses.ts';
import { cached, unique } from '../../model/collections.ts';
import { textAt } from '../../model/json.ts';
import { type KubeObject, type Resource, VOLUMES } from '../../model/kubernetes.ts';
import { addressOf, describeObject, kindIdOf, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Context } from '../context.ts';
import { clusterNamed } from '../members.ts';
import { CLAIM, SERVICE } from '../restore/kinds.ts';
import type { Unit } from '../unit.ts';

/** Up to this many namespaces are listed one by one. For more, one list over the whole cluster is less work. */
const FEW = 200;

/** The little that is kept of a whole object. */
interface Facts {
  readonly addresses: readonly string[];
  readonly isBalancer: boolean;
  readonly volume: string | undefined;
  readonly reclaimPolicy: string | undefined;
}

function factsOf(resource: Resource, object: KubeObject): Facts {
  return {
    addresses: publicAddressesOf(resource, object),
    isBalancer: kindIdOf(resource) === SERVICE && textAt(object, 'spec.type') === 'LoadBalancer',
    volume: textAt(object, 'spec.volumeName'),
    reclaimPolicy: textAt(object, 'spec.persistentVolumeReclaimPolicy'),
  };
}

const hasFacts = ({ resource }: ObjectMeta) => kindIdOf(resource) === CLAIM || mayBePublic(resource);

/** Metadata does not tell any of this, so the few kinds that can lose something are read whole. */
class Losses {
  readonly #context: Pick<Context, 'clusters' | 'policy'>;
  readonly #signal: AbortSignal;
  readonly #isWide: boolean;
  readonly #lists = new Map<string, Promise<Map<string, Facts>>>();

  constructor(units: readonly Unit[], context: Pick<Context, 'clusters' | 'policy'>, signal: AbortSignal) {
    this.#context = context;
    this.#signal = signal;
    this.#isWide =
      new Set(units.filter(({ objects }) => objects.some(hasFacts)).map(({ namespace }) => namespace)).size > FEW;
  }

  async of({ objects, dependents }: Unit): Promise<string[]> {
    const withCopies = Map.groupBy([...objects, ...dependents], addressOf).values();
    const ofOne = async (copies: ObjectMeta[]) => {
      const object = copies.find(onHub) ?? (copies[0] as ObjectMeta);
      const unread =
        kindIdOf(object.resource) === CLAIM ? "its volume's data may be deleted" : 'an address may be released';
      const losses = await this.#ofObject(object, copies).catch(() => [`it could not be read, so ${unread}.`]);
      return losses.map((loss) => `${describeObject(object)}: ${loss}`);
    };
    return (await Promise.all([...withCopies].map(ofOne))).flat();
  }

  async #ofObject(object: ObjectMeta, copies: readonly ObjectMeta[]): Promise<string[]> {
    const { policy, clusters } = this.#context;
    const kind = kindIdOf(object.resource);
    if (kind === '/Secret')
      return policy.backup.secrets ? [] : ['its data is not saved, since backup.secrets is false.'];
    if (kind === 'snapshot.storage.k8s.io/VolumeSnapshot')
      return ['its data is deleted, unless its deletionPolicy is Retain.'];
    if (kind === CLAIM) {
      const losses = (await Promise.all(copies.map((claim) => this.#ofClaim(claim)))).flat();
      if (losses.length > 0 || clusters.members || (await this.#read(object))?.volume) return losses;
      return ["members are not checked, so a volume's data may be deleted there."];
    }
    if (!hasFacts(object)) return [];
    // Each member has a load balancer of its own. The other two kinds are too common to read on all of them.
    const facts = await Promise.all((kind === SERVICE ? copies : [object]).map((copy) => this.#read(copy)));
    const addresses = unique(facts.flatMap((each) => each?.addresses ?? [])).join(', ');
    if (facts.some((each) => each?.isBalancer))
      return [`its load balancer is released, with its address${addresses && ` ${addresses}`}.`];
    return addresses ? [`its address ${addresses} is released.`] : [];
  }

  async #ofClaim(claim: ObjectMeta): Promise<string[]> {
    const name = (await this.#read(claim))?.volume;
    const policy = name && (await this.#read({ cluster: claim.cluster, resource: VOLUMES, name }))?.reclaimPolicy;
    const where = onHub(claim) ? '' : ` on ${claim.cluster}`;
    return policy && policy !== 'Retain'
      ? [`the data of volume ${name}${where} is deleted, since its reclaim policy is ${policy}.`]
      : [];
  }

  /** By a list, since the roles of a plan allow no get. */
  async #read(ref: Pick<ObjectMeta, 'cluster' | 'resource' | 'namespace' | 'name'>): Promise<Facts | undefined> {
    const { cluster, resource } = ref;
    const namespace = this.#isWide ? undefined : ref.namespace;
    const pick = (object: KubeObject) =>
      [addressOf({ ...object.metadata, resource }), factsOf(resource, object)] as const;
    const list = async () =>
      new Map(
        await clusterNamed(this.#context.clusters, cluster, this.#signal).list(
          resource,
          { namespace, whole: true },
          pick,
        ),
      );
    return (await cached(this.#lists, `${cluster}/${namespace}/${kindIdOf(resource)}`, list)).get(addressOf(ref));
  }
}

/** For each stranded unit, a sentence on each thing that its removal takes for good. Never rejects. */
export async function findIrreversible(
  units: readonly Unit[],
  context: Pick<Context, 'clusters' | 'policy'>,
  signal: AbortSignal,
): Promise<Map<Unit, string[]>> {
  const stranded = units.filter(({ verdict }) => verdict === 'stranded');
  const losses = new Losses(stranded, context, signal);
  return new Map(await pMap(stranded, async (unit) => [unit, await losses.of(unit)] as const, { concurrency: 32 }));
}
