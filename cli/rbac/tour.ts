import {
  attribute,
  type Clusters,
  type Context,
  claimsOf,
  findCluster,
  type Gap,
  type GroupKind,
  HUB,
  isKind,
  listMembers,
  messageOf,
  NAMESPACES,
  type ObjectMeta,
  PROJECTS,
  readEverything,
  Scan,
  snapshotsOf,
  type Writer,
} from '../../core/index.ts';

/** What one cluster showed of itself, read as a sweep reads it. */
export interface Visit {
  readonly name: string;
  /** Missing if it was not reached. */
  readonly reached?: { readonly writer: Writer; readonly scan: Scan };
  readonly items: readonly ObjectMeta[];
  /** What could not be seen. */
  readonly gaps: readonly Gap[];
}

export interface Tour {
  readonly hub: Visit;
  readonly members: readonly Visit[];
}

/** Discovers the hub and the members and, with `survey`, also lists what they hold. Never rejects. */
export async function tour(clusters: Clusters, conventions: Context['conventions'], survey: boolean): Promise<Tour> {
  async function visit(name: string): Promise<Visit> {
    const gapOf = (error: unknown) => ({ cluster: name, message: messageOf(error) });
    const writer = findCluster(clusters, name) ?? clusters.hub;
    let scan: Scan | undefined;
    try {
      scan = await Scan.open(name, writer, { clusters, conventions });
      return {
        name,
        reached: { writer, scan },
        items: survey ? await readEverything(scan, conventions) : [],
        gaps: scan.gaps,
      };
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

export function ownerKindsOf({ hub, members }: Tour, conventions: Context['conventions']): OwnerKind[] {
  const kinds = new Map<string, OwnerKind>();
  for (const snapshot of snapshotsOf([hub, ...members].flatMap(({ items }) => items)).values()) {
    for (const { tenant, chains } of snapshot.objects.flatMap((object) =>
      claimsOf(attribute(conventions, object, snapshot)),
    )) {
      for (const { kind } of chains
        .flat()
        .filter((source) => ![NAMESPACES, PROJECTS].some((each) => isKind(each, source.kind)))) {
        const known = kinds.get(`${kind.kind}.${kind.group}`) ?? { ...kind, projects: new Set() };
        kinds.set(`${kind.kind}.${kind.group}`, known);
        known.projects.add(tenant);
      }
    }
  }
  return [...kinds.values()];
}
