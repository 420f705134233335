// A survey of the whole hub is split into parts, which may be read in different processes.
import pLimit from 'p-limit';
import type { Discovery } from '../../kube/types.ts';
import { chunk } from '../../model/collections.ts';
import { NAMESPACES, type Resource } from '../../model/kubernetes.ts';
import { HUB } from '../../model/object.ts';
import type { Members } from '../members.ts';
import type { Run } from '../run.ts';
import { storedKinds } from './cluster.ts';
import { Fleet, MEMBERS_AT_ONCE } from './fleet.ts';
import { type Observed, observe } from './observe.ts';

/** How much one part reads. A part that is cut short is read again from its start. */
const PART = { kinds: 8, members: 4 };

const HUB_PARTS_AT_ONCE = 2;

/** What a survey has to read. */
export interface Reading extends Members {
  readonly hub: Discovery;
  /** Each is some of the hub's kinds, or some members. They may be read in any order, but all before `readLast`. */
  readonly parts: readonly { readonly kinds?: readonly Resource[]; readonly members?: readonly string[] }[];
}

export async function partsOf(fleet: Fleet): Promise<Reading['parts']> {
  const groupsOf = <T>(all: readonly T[], entries: number) => chunk(all, { entries, objects: 0 }, () => 0);
  const members = fleet.names.filter((name) => name !== HUB);
  return [
    ...groupsOf((await fleet.open(HUB)).swept, PART.kinds).map((kinds) => ({ kinds })),
    ...groupsOf(members, PART.members).map((members) => ({ members })),
  ];
}

const observeHub = (kinds: readonly Resource[], { hub }: Reading, run: Run) =>
  observe({ kinds }, new Fleet([HUB], run, { discovery: hub }));

/** Gives the way to read one of the parts. However many are asked for at once, only a few hold pages in memory. */
export function readPart(reading: Reading, run: Run): (part: number) => Promise<Observed> {
  const [hubInTurn, inTurn] = [pLimit(HUB_PARTS_AT_ONCE), pLimit(MEMBERS_AT_ONCE.read)];
  return (part) => {
    const { kinds, members = [] } = reading.parts[part] ?? {};
    return kinds ? hubInTurn(observeHub, kinds, reading, run) : observe({}, new Fleet(members, run, { inTurn }));
  };
}

/** The hub's Works and Namespaces, read last so that no copy or object seems to lack one that was created meanwhile. */
export function readLast(reading: Reading, run: Run): Promise<Observed> {
  const { propagation } = run.clusters;
  const served = reading.members ? storedKinds(reading.hub) : [];
  const works = served.filter(propagation.isWork);
  const judgesBindings = works.length > 0 && run.conventions.some(({ isFallback }) => isFallback);
  return observeHub(
    [...works, ...(judgesBindings ? served.filter(propagation.isBinding) : []), NAMESPACES],
    reading,
    run,
  );
}
