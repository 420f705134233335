import { KubeError } from '../kube/types.ts';
import { messageOf } from '../model/errors.ts';
import type { Resource } from '../model/kubernetes.ts';
import { HUB, type Item, isAnchor, onHub } from './item.ts';

/** Something that could not be seen: kinds of one API group or, with no `group`, a whole cluster. */
export interface Gap {
  readonly cluster: string;
  readonly group?: string | undefined;
  readonly forbidden?: boolean;
  readonly message: string;
}

/** How much of the clusters a survey saw. What it did not see is never taken to be absent. */
export interface Coverage {
  /** Null when members are off. */
  readonly members: readonly string[] | null;
  /** The namespaced kinds that the hub serves. */
  readonly hubKinds: readonly Resource[];
  readonly gaps: readonly Gap[];
}

/** Stands for all members when their names could not be listed. */
export const ALL_MEMBERS = 'members';

export function gapOf(cluster: string, group: string | undefined, error: unknown): Gap {
  return { cluster, group, forbidden: error instanceof KubeError && error.status === 403, message: messageOf(error) };
}

export function hides(gap: Gap, cluster: string, group?: string): boolean {
  const here = gap.cluster === cluster || (gap.cluster === ALL_MEMBERS && cluster !== HUB);
  return here && (gap.group === undefined || group === undefined || gap.group === group);
}

/** Nothing goes from a cluster that is unseen or that forbids us a kind, since a hold could be among what is hidden. */
export function isOffLimits(gaps: readonly Gap[], cluster: string): boolean {
  return gaps.some((gap) => hides(gap, cluster) && (gap.group === undefined || gap.forbidden));
}

/** The gaps in which part of a unit could be: any for a namespace, else those of its objects' groups. */
export function blindSpots(gaps: readonly Gap[], unit: string, ids: readonly string[]): Gap[] {
  return gaps.filter(
    (gap) =>
      unit === 'namespace' || isOffLimits([gap], gap.cluster) || ids.some((id) => id.startsWith(`${gap.group}/`)),
  );
}

/** A gap that hides the very mirror that an anchor was made for, which would go with it, unsaved and its holds unread. */
export function gapOverMirrors(gaps: readonly Gap[], items: readonly Item[]): Gap | undefined {
  const groups = items.flatMap((item) => (onHub(item) && isAnchor(item) ? (item.marks.group ?? []) : []));
  return gaps.find((gap) => groups.some((group) => hides(gap, HUB, group)));
}

export function describeGap({ cluster, group }: Gap): string {
  return group === undefined ? cluster : `${group || 'core'} kinds on ${cluster}`;
}
