// A mark says who wrote an object once. This asks whether a live source wants it now.
import { cached, unique, uniqueBy } from '../../model/collections.ts';
import { describeRef, isCarrier, isNamespace, isTerminating, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Doubt, Evidence } from '../../model/report.ts';
import type { Deployer, Want } from '../../model/sharing.ts';
import { type Context, conventionNamed } from '../context.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { doubtOf, mayHaveDoubts, subjectOf, unreadable } from './doubt.ts';
import { type ListContext, listersOf, UPSTREAM } from './lists.ts';

type InventoryMatch = Want & { readonly object: ObjectMeta; readonly server: string };

/** Reads the sources of a system on a server once, and only when a stranded unit has an object there. */
export class Inventories {
  readonly #context: ListContext & Pick<Context, 'clock'>;
  readonly #listOn: ReturnType<typeof listersOf>;
  readonly #read = new Map<Deployer, Map<string, ReturnType<Deployer['read']>>>();

  constructor(context: ListContext & Pick<Context, 'clock'>, signal: AbortSignal) {
    this.#context = context;
    this.#listOn = listersOf(context, signal);
  }

  /** The unit as live if a source wants it, or else with the holds and the doubts that sources give it. */
  async check(unit: Unit): Promise<Unit> {
    if (!mayHaveDoubts(unit, this.#context)) return unit;
    const { wants, doubts } = await this.#wantsOf(unit);
    const sentenceOf = (want: InventoryMatch) => want.sentence(subjectOf(want.object, unit));
    const { keep = [], hold = [], ...doubtful } = Object.groupBy(wants, ({ effect }) => effect);
    const keeper = keep.find(({ object }) => unit.unit !== 'namespace' || isNamespace(object));
    if (keeper) {
      const evidence = [...unit.evidence, this.#evidenceOf(keeper)];
      const notes = [sentenceOf(keeper)];
      return { ...unit, verdict: 'live', reason: 'exists', evidence, notes, needsApproval: undefined };
    }
    // An object whose HelmRelease exists needs no advice on how to uninstall it.
    const holders = keep.length > 0 ? keep : hold;
    const holds = unique([...unit.holds, ...onePerSource(holders).map(sentenceOf)]);
    if (unit.unit === 'namespace' && keep.length > 0) {
      return { ...unit, holds, objects: unit.objects.filter(isNamespace), dependents: [], hasLiveContents: true };
    }
    const listed = (['listed-elsewhere', 'unreadable'] as const).flatMap((cause) =>
      onePerSource(doubtful[cause] ?? []).map((want) =>
        doubtOf(cause, { ...want.source, cluster: want.server }, sentenceOf(want)),
      ),
    );
    return { ...unit, holds, doubts: [...listed, ...doubts] };
  }

  async #wantsOf(unit: Unit): Promise<{ wants: InventoryMatch[]; doubts: Doubt[] }> {
    const deployers = conventionNamed(this.#context, unit.convention)?.sharing?.deployers ?? [];
    const objects = allObjectsOf(unit).filter((object) => !isTerminating(object) && !isCarrier(object));
    const doubts: Doubt[] = [];
    const ask = async (deployer: Deployer, server: string, own: readonly ObjectMeta[]): Promise<InventoryMatch[]> => {
      const byServer = cached(this.#read, deployer, () => new Map());
      try {
        const wantsOf: (object: ObjectMeta) => Want[] = await cached(byServer, server, () =>
          deployer.read(this.#listOn(server)),
        );
        return own.flatMap((object) => wantsOf(object).map((want) => ({ ...want, object, server })));
      } catch (error) {
        doubts.push(unreadable('Whether a live source lists it', error));
        return [];
      }
    };
    const asked = deployers.flatMap((deployer) => {
      const isUpstream = deployer.on === UPSTREAM;
      const own = objects.filter((object) => (!isUpstream || onHub(object)) && (deployer.concerns?.(object) ?? true));
      const byServer = Map.groupBy(own, ({ cluster }) => (isUpstream ? UPSTREAM : cluster));
      return [...byServer].map(([server, some]) => ask(deployer, server, some));
    });
    return { wants: (await Promise.all(asked)).flat(), doubts: uniqueBy(doubts) };
  }

  #evidenceOf({ server, source }: InventoryMatch): Evidence {
    const at = new Date(this.#context.clock.now()).toISOString();
    const request = `LIST ${source.resource.plural}`;
    return { server, request, answer: 'present', detail: `${describeRef(source)} wants it`, at };
  }
}

/** The first want of each source. */
const onePerSource = (wants: readonly InventoryMatch[]): InventoryMatch[] =>
  uniqueBy(wants.toReversed(), ({ server, source }) => `${server} ${describeRef(source)}`);
