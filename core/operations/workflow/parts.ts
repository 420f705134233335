// Workers share a survey by reading small parts of it, since a part that is cut short is read again from its start.
import pLimit from 'p-limit';
import { MEMBERS_AT_ONCE } from '../../engine/observe/fleet.ts';
import type { Observed } from '../../engine/observe/observed.ts';
import { type Outline, observePart } from '../../engine/observe/survey.ts';
import type { Run } from '../../engine/run.ts';
import { chunk } from '../../model/collections.ts';

const MOST_IN_PART = { kinds: 8, members: 4 };

export const PARTS_AT_ONCE = 16;

const HUB_PARTS_AT_ONCE = 2;

const groupsOf = <T>(all: readonly T[], entries: number) => chunk(all, { entries, objects: 0 }, () => 0);

export function withSmallParts(outline: Outline): Outline {
  const parts = outline.parts.flatMap(({ kinds = [], members = [] }) => [
    ...groupsOf(kinds, MOST_IN_PART.kinds).map((kinds) => ({ kinds })),
    ...groupsOf(members, MOST_IN_PART.members).map((members) => ({ members })),
  ]);
  return { ...outline, parts };
}

/** Gives the way to read one of the parts. However many are asked for at once, only a few hold pages in memory. */
export function partReader(outline: Outline, run: Run): (index: number) => Promise<Observed> {
  const [hubInTurn, membersInTurn] = [pLimit(HUB_PARTS_AT_ONCE), pLimit(MEMBERS_AT_ONCE.read)];
  return (index) => {
    const part = outline.parts[index] ?? { members: [] };
    const read = () => observePart(part, outline, run, membersInTurn);
    return part.kinds ? hubInTurn(read) : read();
  };
}
