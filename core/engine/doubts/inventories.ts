// A mark says who wrote an object once. This asks whether a live source wants it now.

import { cached, unique, uniqueBy } from '../../model/collections.ts';
import { describeRef, isCarrier, isNamespace, isTerminating, type ObjectMeta, onHub } from '../../model/object.ts';
import type { Doubt, Evidence } from '../../model/report.ts';
import type { Deployer, Want } from '../../model/sharing.ts';
import { conventionNamed } from '../context.ts';
import type { Run } from '../run.ts';
import { allObjectsOf, type Unit } from '../unit.ts';
import { doubtOf, mayHaveDoubts, subjectOf, unreadable } from './doubt.ts';
import { listersOf, UPSTREAM } from './lists.ts';

type InventoryMatch = Want & { readonly object: ObjectMeta; readonly server: string };

/** The first want of each source. */
const onePerSource = (wants: readonly InventoryMatch[]): InventoryMatch[] =>
  uniqueBy(wants.toReversed(), ({ server, source }) => `${server} ${describeRef(source)}`);

function evidenceOf({ server, source }: InventoryMatch, now: number): Evidence {
  const [request, detail] = [`LIST ${source.resource.plural}`, `${describeRef(source)} wants it`];
  return { server, request, answer: 'present', detail, at: new Date(now).toISOString() };
}

/** The unit as live if a source wants it, or else with the holds and the doubts that sources give it. */
function withWants(unit: Unit, wants: readonly InventoryMatch[], doubts: readonly Doubt[], now: number): Unit {
  const sentenceOf = (want: InventoryMatch) => want.sentence(subjectOf(want.object, unit));
  const { keep = [], hold = [], ...doubtful } = Object.groupBy(wants, ({ effect }) => effect);
  const keeper = keep.find(({ object }) => unit.unit !== 'namespace' || isNamespace(object));
  if (keeper) {
    const evidence = [...unit.evidence, evidenceOf(keeper, now)];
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

/** Gives the check of one unit. It reads a system's sources on a server once, and only when a stranded unit is there. */
export function inventoryChecker(run: Run): (unit: Unit) => Promise<Unit> {
  const listOn = listersOf(run, run.signal);
  const reads = new Map<Deployer, Map<string, ReturnType<Deployer['read']>>>();
  const read = (deployer: Deployer, server: string): ReturnType<Deployer['read']> =>
    cached(
      cached(reads, deployer, () => new Map()),
      server,
      () => deployer.read(listOn(server)),
    );

  return async (unit) => {
    if (!mayHaveDoubts(unit, run)) return unit;
    const deployers = conventionNamed(run, unit.convention)?.sharing?.deployers ?? [];
    const objects = allObjectsOf(unit).filter((object) => !isTerminating(object) && !isCarrier(object));
    const doubts: Doubt[] = [];
    const ask = async (deployer: Deployer, server: string, own: readonly ObjectMeta[]): Promise<InventoryMatch[]> => {
      try {
        const wantsOf = await read(deployer, server);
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
    const wants = (await Promise.all(asked)).flat();
    return withWants(unit, wants, uniqueBy(doubts), run.clock.now());
  };
}
