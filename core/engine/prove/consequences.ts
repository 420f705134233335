// What a reviewer must know of a removal beforehand: what stops serving, and what no restore brings back.
import pMap from 'p-map';
import { unique } from '../../model/collections.ts';
import { type HostnameKind, hostnameKindOf } from '../../model/hostnames.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Context } from '../context.ts';
import type { Unit } from '../unit.ts';
import { FactReader, withCopies } from './facts.ts';
import { losesSecretData, lossesOf } from './irreversible.ts';

type Consequences = Pick<Unit, 'irreversible' | 'losesSecretData' | 'hostnames' | 'hostnamesUnread'>;

/** Undefined if they cannot be told. */
async function hostnamesOf(
  object: ObjectMeta,
  { zone: zones }: HostnameKind,
  reader: FactReader,
): Promise<string[] | undefined> {
  const facts = await reader.read(object);
  if (!facts?.zone || !zones) return facts?.hostnames() ?? [];
  const { group, kind, plural } = zones;
  const zone = await reader.read({
    ...object,
    resource: { ...object.resource, group, kind, plural },
    name: facts.zone,
  });
  return zone && facts.hostnames(zone.hostnames()[0]);
}

async function servedBy(
  unit: Unit,
  reader: FactReader,
  { conventions }: Pick<Context, 'conventions'>,
): Promise<Consequences> {
  const serving = withCopies(unit).flatMap(([object]) => {
    const kind = hostnameKindOf(conventions, object.resource);
    return kind ? { object, kind } : [];
  });
  const found = await Promise.all(
    serving.map(({ object, kind }) => hostnamesOf(object, kind, reader).catch(() => undefined)),
  );
  return {
    hostnames: unique(found.flatMap((names) => names ?? [])).sort(),
    hostnamesUnread: unique(serving.filter((_, index) => !found[index]).map(({ kind }) => kind.kind)),
  };
}

/** For each stranded unit. Never rejects: what cannot be read is said, and stops nothing. */
export async function findConsequences(
  units: readonly Unit[],
  context: Pick<Context, 'clusters' | 'policy' | 'conventions'>,
  signal: AbortSignal,
): Promise<Map<Unit, Consequences>> {
  const stranded = units.filter(({ verdict }) => verdict === 'stranded');
  const reader = new FactReader(stranded, context, signal);
  const find = async (unit: Unit) => {
    const [irreversible, served] = await Promise.all([
      lossesOf(unit, reader, context),
      servedBy(unit, reader, context),
    ]);
    return [unit, { irreversible, losesSecretData: await losesSecretData(unit, reader, context), ...served }] as const;
  };
  return new Map(await pMap(stranded, find, { concurrency: 32 }));
}
