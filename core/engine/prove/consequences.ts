// What a reviewer must know of a removal beforehand: what stops serving, and what no restore brings back.

import pMap from 'p-map';
import { unique } from '../../model/collections.ts';
import { type HostnameKind, hostnameKindOf } from '../../model/hostnames.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Reread } from '../observe/reread.ts';
import type { Run } from '../run.ts';
import type { Unit } from '../unit.ts';
import { type Facts, factReader, withCopies } from './facts.ts';
import { losesSecretData, lossesOf } from './irreversible.ts';

/** Undefined if they cannot be told. */
async function hostnamesOf(
  object: ObjectMeta,
  { zone: zones }: HostnameKind,
  read: Reread<Facts>,
): Promise<string[] | undefined> {
  const facts = await read(object);
  if (!facts?.zone || !zones) return facts?.hostnames() ?? [];
  const { group, kind, plural } = zones;
  const zone = await read({
    ...object,
    resource: { ...object.resource, group, kind, plural },
    name: facts.zone,
  });
  return zone && facts.hostnames(zone.hostnames()[0]);
}

async function servedBy(unit: Unit, read: Reread<Facts>, { conventions }: Run) {
  const serving = withCopies(unit).flatMap(([object]) => {
    const kind = hostnameKindOf(conventions, object.resource);
    return kind ? { object, kind } : [];
  });
  const found = await Promise.all(
    serving.map(({ object, kind }) => hostnamesOf(object, kind, read).catch(() => undefined)),
  );
  return {
    hostnames: unique(found.flatMap((names) => names ?? [])).sort(),
    hostnamesUnread: unique(serving.filter((_, index) => !found[index]).map(({ kind }) => kind.kind)),
  };
}

/** Adds them to each stranded unit. Never rejects: what cannot be read is said, and stops nothing. */
export function withConsequences(units: readonly Unit[], run: Run): Promise<Unit[]> {
  const isStranded = ({ verdict }: Unit) => verdict === 'stranded';
  const read = factReader(units.filter(isStranded), run);
  const describe = async (unit: Unit): Promise<Unit> => {
    const [irreversible, served] = await Promise.all([lossesOf(unit, read, run), servedBy(unit, read, run)]);
    return { ...unit, ...served, irreversible, losesSecretData: await losesSecretData(unit, read, run) };
  };
  return pMap(units, (unit) => (isStranded(unit) ? describe(unit) : unit), { concurrency: 32 });
}
