import type { Context } from '../engine/context.ts';
import type { Gap } from '../engine/coverage.ts';
import { listMembers } from '../engine/members.ts';
import type { ClusterReader } from '../engine/observe/cluster.ts';
import { Fleet } from '../engine/observe/fleet.ts';
import { observe } from '../engine/observe/observe.ts';
import { eachSnapshots } from '../engine/observe/observed.ts';
import {
  type Attributed,
  attribute,
  attributeAlone,
  attributeSnapshot,
  isSystemNamespace,
  namespaceOf,
  type Provenance,
  provenancesOf,
} from '../engine/units/attribution.ts';
import { type DependentsOf, indexByOwner } from '../engine/units/dependents.ts';
import type { Writer } from '../kube/types.ts';
import { unique } from '../model/collections.ts';
import type { Convention } from '../model/convention.ts';
import { HUB, type ObjectMeta, objectsOf, onHub, type Snapshot } from '../model/object.ts';

/** What one cluster showed of itself, read as a sweep reads it. */
export interface Visit {
  readonly name: string;
  /** Missing if it was not reached. */
  readonly reached?: ClusterReader<Writer> | undefined;
  /** What could not be seen. */
  readonly gaps: readonly Gap[];
}

/** An object that a convention calls its own. */
export interface Copy {
  readonly object: ObjectMeta;
  readonly attributed: Attributed;
  /** It is in a namespace that is attributed as a whole. */
  readonly isEnclosed: boolean;
}

export interface Visits {
  readonly hub: Visit;
  readonly members: readonly Visit[];
  readonly copies: readonly Copy[];
  readonly dependentsOf: DependentsOf;
}

function copiesIn(snapshot: Snapshot, conventions: readonly Convention[]): Copy[] {
  const whole = attributeSnapshot(conventions, snapshot);
  const isEnclosed = provenancesOf(whole).length > 0;
  const alone = (object: ObjectMeta) =>
    isEnclosed || onHub(object) ? undefined : attributeAlone(conventions, object, snapshot);
  const copyOf = (object: ObjectMeta, attributed: Attributed | undefined) =>
    attributed ? { object, attributed, isEnclosed } : [];
  return [
    ...(whole ? [{ object: namespaceOf(snapshot), attributed: whole, isEnclosed: false }] : []),
    ...(isSystemNamespace(snapshot.name) ? [] : snapshot.namespaces).flatMap((each) => copyOf(each, alone(each))),
    ...snapshot.objects
      .filter((object) => onHub(object) || object.managed)
      .flatMap((object) => copyOf(object, attribute(conventions, object, snapshot) ?? alone(object))),
  ];
}

/** Discovers the hub and the members and, with `lists`, also reads what they hold. Never rejects. */
export async function visitAll(context: Pick<Context, 'clusters' | 'conventions'>, lists: boolean): Promise<Visits> {
  const { signal } = new AbortController();
  const listed = await listMembers(context.clusters);
  const fleet = Fleet.of(listed, { ...context, signal }, { hubMayFail: true });
  const observed = await observe(lists ? {} : { kinds: [] }, fleet);
  const copies: Copy[][] = [];
  const owned: ObjectMeta[][] = [];
  for await (const snapshots of eachSnapshots([observed], signal, true)) {
    copies.push(snapshots.flatMap((each) => copiesIn(each, context.conventions)));
    owned.push(snapshots.flatMap(objectsOf).filter(({ owners }) => owners));
  }
  // A cluster that forbids its Namespaces has that one gap. The other refusals show that it has no role at all.
  const refused = [...fleet.readers.values()].flatMap(({ gaps }) => gaps.filter(({ forbidden }) => forbidden));
  const all = unique([...observed.gaps, ...refused, ...listed.gaps, ...listed.forbiddenMembers]);
  const gaps = Map.groupBy(all, ({ cluster }) => cluster);
  const visit = (name: string): Visit => ({ name, reached: fleet.readers.get(name), gaps: gaps.get(name) ?? [] });
  const members = unique([...fleet.names, ...gaps.keys()]).filter((name) => name !== HUB);
  return {
    hub: visit(HUB),
    members: members.map(visit),
    copies: copies.flat(),
    dependentsOf: indexByOwner(owned.flat()),
  };
}

export const isOf = ({ attributed }: Copy, { name }: Convention): boolean =>
  attributed.convention === name || provenancesOf(attributed).some(({ convention }) => convention === name);

/** Every chain that a sweep may follow for a provenance. */
export const chainsOf = ({ chains, witness }: Provenance) =>
  Array.isArray(witness) ? [...chains, ...witness] : chains;
