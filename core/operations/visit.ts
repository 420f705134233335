import type { Context } from '../engine/context.ts';
import { type Gap, gapOf } from '../engine/coverage.ts';
import { findCluster, listMembers } from '../engine/members.ts';
import { Scan } from '../engine/observe/cluster.ts';
import { readEverything } from '../engine/observe/read.ts';
import {
  type Attributed,
  attribute,
  attributeAlone,
  attributeSnapshot,
  type Claim,
  claimsOf,
  isSystemNamespace,
  namespaceOf,
} from '../engine/units/attribution.ts';
import type { Writer } from '../kube/types.ts';
import type { Convention } from '../model/convention.ts';
import { HUB, type ObjectMeta, onHub, type Snapshot, snapshotsOf } from '../model/object.ts';

/** What one cluster showed of itself, read as a sweep reads it. */
export interface Visit {
  readonly name: string;
  /** Missing if it was not reached. */
  readonly reached?: { readonly writer: Writer; readonly scan: Scan } | undefined;
  readonly objects: readonly ObjectMeta[];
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
}

function copiesIn(snapshot: Snapshot, conventions: readonly Convention[]): Copy[] {
  const whole = attributeSnapshot(conventions, snapshot);
  const isEnclosed = claimsOf(whole).length > 0;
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
  const { clusters, conventions } = context;

  async function visit(name: string): Promise<Visit> {
    const writer = findCluster(clusters, name) ?? clusters.hub;
    let scan: Scan | undefined;
    try {
      scan = await Scan.open(name, writer, context);
      const objects = lists ? await readEverything(scan, conventions) : [];
      return { name, reached: { writer, scan }, objects, gaps: scan.gaps };
    } catch (error) {
      const gaps = [...(scan?.gaps ?? []), gapOf(name, undefined, error)];
      return { name, reached: scan && { writer, scan }, objects: [], gaps };
    }
  }

  async function visitMembers(): Promise<Visit[]> {
    const { members, gaps } = await listMembers(clusters);
    const asked = (members ?? []).filter((name) => !gaps.some(({ cluster }) => cluster === name));
    return [
      ...(await Promise.all(asked.map(visit))),
      ...gaps.map((gap) => ({ name: gap.cluster, objects: [], gaps: [gap] })),
    ];
  }

  const [hub, members] = await Promise.all([visit(HUB), visitMembers()]);
  const snapshots = snapshotsOf([hub, ...members].flatMap(({ objects }) => objects));
  return { hub, members, copies: [...snapshots.values()].flatMap((each) => copiesIn(each, conventions)) };
}

export const isOf = ({ attributed }: Copy, { name }: Convention): boolean =>
  attributed.convention === name || claimsOf(attributed).some(({ convention }) => convention === name);

/** Every chain that a sweep may follow for a claim. */
export const chainsOf = ({ chains, witness }: Claim) => (Array.isArray(witness) ? [...chains, ...witness] : chains);
