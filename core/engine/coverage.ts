import { type Denial, KubeError } from '../kube/types.ts';
import { unique } from '../model/collections.ts';
import { messageOf } from '../model/errors.ts';
import type { GroupKind, Resource } from '../model/kubernetes.ts';
import { HUB, kindIdOf, onHub } from '../model/object.ts';
import type { Observations } from '../store/observations.ts';

/** Something that could not be seen: one kind, with no `kind` an API group, or with no `group` a whole cluster. */
export interface Gap {
  readonly cluster: string;
  readonly group?: string | undefined;
  readonly kind?: string | undefined;
  readonly status?: number | undefined;
  /** For a 403: the roles of the cluster itself refused, those of the hub's proxy, or the proxy's impersonation. */
  readonly refusedBy?: Denial['by'] | 'impersonation' | undefined;
  /** Our role does not let us see all that namespaces hold there. */
  readonly forbidden?: boolean;
  readonly message: string;
  /** What to do about it, where the cause is known. */
  readonly fix?: string | undefined;
}

/** How much of the clusters a survey saw. What it did not see is never taken to be absent. */
export interface Coverage {
  /** Null when members are off. */
  readonly members: readonly string[] | null;
  /** The members that only the config's default would check, and that refuse our roles. They are not among `gaps`. */
  readonly forbiddenMembers: readonly Gap[];
  /** The kinds that the hub serves and stores. */
  readonly hubKinds: readonly Resource[];
  readonly gaps: readonly Gap[];
  /** Only the namespaces of the run's scope were read. */
  readonly isNarrow?: boolean;
  /** The kinds that this run or an earlier one saw among each convention's objects. */
  readonly kinds: Observations['kinds'];
}

/** Stands for all members when their names could not be listed. */
export const ALL_MEMBERS = 'members';

export function gapOf(cluster: string, resource: Resource | undefined, error: unknown): Gap {
  const { status, denial, isImpersonation } = error instanceof KubeError ? error : {};
  const refusedBy = isImpersonation ? 'impersonation' : denial?.by;
  const forbidden = status === 403 && resource?.namespaced !== false;
  return {
    cluster,
    group: resource?.group,
    kind: resource?.kind,
    status,
    refusedBy,
    forbidden,
    message: messageOf(error),
  };
}

/** `kindId` is `group/Kind`, and may go on with more parts. */
export function hidesKind({ group, kind }: Gap, kindId: string): boolean {
  return group === undefined || `${kindId}/`.startsWith(kind === undefined ? `${group}/` : `${group}/${kind}/`);
}

export function hides(gap: Gap, cluster: string, kind?: GroupKind): boolean {
  const here = gap.cluster === cluster || (gap.cluster === ALL_MEMBERS && cluster !== HUB);
  return here && (kind === undefined || hidesKind(gap, kindIdOf(kind)));
}

const hidesAll = ({ group, forbidden }: Gap) => group === undefined || forbidden === true;

/** Nothing goes from a cluster that is unseen or that forbids us a kind, since a hold could be among what is hidden. */
export const isOffLimits = (gaps: readonly Gap[], cluster: string): boolean =>
  gaps.some((gap) => hides(gap, cluster) && hidesAll(gap));

/** The little that is needed of a unit or a record to tell which gaps could hide a part of it. `ids` are `group/Kind/name`. */
export interface UnitOutline {
  readonly unit: string;
  readonly convention: string;
  readonly ids: readonly string[];
}

/** The kinds that a unit has, and those that they were ever seen to own. A namespace could hold any. */
function kindsIn({ kinds }: Pick<Coverage, 'kinds'>, { unit, convention, ids }: UnitOutline): string[] {
  const known = Object.entries(kinds[convention] ?? {});
  const reached = new Set(ids.map((id) => id.split('/', 2).join('/')));
  if (unit === 'namespace') return [...reached, ...known.map(([kind]) => kind)];
  for (const owner of reached) for (const [kind, owners] of known) if (owners.includes(owner)) reached.add(kind);
  return [...reached];
}

/** A gap that hides a kind which may go with the unit. Its objects would be deleted unsaved, and their holds unread. */
export function gapOver(coverage: Pick<Coverage, 'gaps' | 'kinds'>, outline: UnitOutline): Gap | undefined {
  const gaps = coverage.gaps.filter((gap) => onHub(gap) || !hidesAll(gap));
  const kinds = gaps.length > 0 ? kindsIn(coverage, outline) : [];
  return gaps.find((gap) => kinds.some((kind) => hidesKind(gap, kind)));
}

/** The gaps in which a part of a unit could still be. For a namespace, that is any gap on the hub too. */
export function blindSpots(coverage: Pick<Coverage, 'gaps' | 'kinds'>, outline: UnitOutline): Gap[] {
  const kinds = coverage.gaps.length > 0 ? kindsIn(coverage, outline) : [];
  return coverage.gaps.filter(
    (gap) => hidesAll(gap) || (outline.unit === 'namespace' && onHub(gap)) || kinds.some((id) => hidesKind(gap, id)),
  );
}

export function describeGap({ cluster, group }: Gap): string {
  return group === undefined ? cluster : `${group || 'core'} kinds on ${cluster}`;
}

export const notesOnGaps = (gaps: readonly Gap[]): string[] =>
  unique(gaps.map((gap) => `It is not done until ${describeGap(gap)} can be checked.`));
