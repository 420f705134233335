import {
  type Clusters,
  findCluster,
  GATEWAY,
  type Gap,
  type GroupKind,
  HUB,
  type Item,
  isClaim,
  listMembers,
  messageOf,
  NETWORK,
  type Rule,
  readEverything,
  Scan,
  type Writer,
} from '../../core/index.ts';

/** What one cluster showed of itself, read as a sweep reads it. */
export interface Visit {
  readonly name: string;
  /** Missing if it was not reached. */
  readonly reached?: { readonly writer: Writer; readonly scan: Scan };
  readonly items: readonly Item[];
  /** What could not be seen. */
  readonly gaps: readonly Gap[];
}

export interface Tour {
  readonly hub: Visit;
  readonly members: readonly Visit[];
}

/** Discovers the hub and the members and, with `survey`, also lists what they hold. Never rejects. */
export async function tour(clusters: Clusters, rules: readonly Rule[], survey: boolean): Promise<Tour> {
  async function visit(name: string): Promise<Visit> {
    const gapOf = (error: unknown) => ({ cluster: name, message: messageOf(error) });
    const writer = findCluster(clusters, name) ?? clusters.hub;
    let scan: Scan | undefined;
    try {
      scan = await Scan.open(name, writer, rules);
      return { name, reached: { writer, scan }, items: survey ? await readEverything(scan) : [], gaps: scan.gaps };
    } catch (error) {
      return { name, reached: scan && { writer, scan }, items: [], gaps: [...(scan?.gaps ?? []), gapOf(error)] };
    }
  }

  async function visitMembers(): Promise<Visit[]> {
    const { members, gaps } = await listMembers(clusters);
    const asked = (members ?? []).filter((name) => !gaps.some(({ cluster }) => cluster === name));
    return [
      ...(await Promise.all(asked.map(visit))),
      ...gaps.map((gap) => ({ name: gap.cluster, items: [], gaps: [gap] })),
    ];
  }

  const [hub, members] = await Promise.all([visit(HUB), visitMembers()]);
  return { hub, members };
}

/** A kind that a sweep would ask upstream about, with the projects that it would ask. */
export interface OwnerKind extends GroupKind {
  readonly projects: Set<string>;
}

function ownerKindOf(item: Item): GroupKind | undefined {
  const { group, kind } = item.marks;
  if (isClaim(item)) return GATEWAY;
  return group !== undefined && kind ? { group, kind } : item.network && NETWORK;
}

export function ownerKindsOf({ hub, members }: Tour): OwnerKind[] {
  const kinds = new Map<string, OwnerKind>();
  for (const item of [hub, ...members].flatMap(({ items }) => items)) {
    const kind = ownerKindOf(item);
    if (!kind) continue;
    const key = `${kind.kind}.${kind.group}`;
    const known = kinds.get(key) ?? { ...kind, projects: new Set() };
    kinds.set(key, known);
    if (item.marks.project) known.projects.add(item.marks.project);
  }
  return [...kinds.values()];
}
