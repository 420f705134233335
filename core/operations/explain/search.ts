// Asks the clusters directly what they have. A sweep sees only what its conventions cover, so its silence is no answer.
import type { Context } from '../../engine/context.ts';
import { ALL_MEMBERS, type Gap } from '../../engine/coverage.ts';
import { listMembers } from '../../engine/members.ts';
import type { ClusterReader } from '../../engine/observe/cluster.ts';
import { Fleet } from '../../engine/observe/fleet.ts';
import { HUB } from '../../model/object.ts';

export type Looking = Context & { readonly signal: AbortSignal };

/** The hub and the members. Whatever cannot be read becomes a gap, never an absence and never an error. */
export class Search {
  readonly clusters: readonly string[];
  /** The members that are not asked, and the broken API groups that could hold what is sought. */
  readonly knownGaps: Gap[];
  readonly #fleet: Fleet;

  /** With `only`, no other member is asked. The hub always is, since it says whose a copy is. */
  static async open(context: Looking, only: string | undefined): Promise<Search> {
    const { clusters, signal } = context;
    const { members, gaps } = await listMembers({ ...clusters, hub: clusters.hub.until(signal) });
    const isWanted = (name: string) => only === undefined || name === only || (name === ALL_MEMBERS && only !== HUB);
    const wanted = gaps.filter(({ cluster }) => isWanted(cluster));
    return new Search(context, (members ?? []).filter(isWanted), wanted);
  }

  private constructor(context: Looking, members: readonly string[], gaps: Gap[]) {
    this.clusters = [HUB, ...members];
    this.knownGaps = gaps;
    this.#fleet = Fleet.of({ members, gaps }, context, { hubMayFail: true });
  }

  get gaps(): Gap[] {
    return [...this.knownGaps, ...this.#fleet.gaps.filter((gap) => !isBrokenGroup(gap))];
  }

  /** `mayHide` tells which of a cluster's broken API groups could hold what is sought. */
  each<T>(
    read: (cluster: ClusterReader) => Promise<T[]>,
    mayHide: (group: string, cluster: ClusterReader) => boolean = () => false,
    clusters?: readonly string[],
  ): Promise<T[]> {
    return this.#fleet.each((cluster) => {
      this.knownGaps.push(...cluster.gaps.filter((gap) => isBrokenGroup(gap) && mayHide(gap.group ?? '', cluster)));
      return read(cluster);
    }, clusters);
  }
}

const isBrokenGroup = ({ group, kind }: Gap) => group !== undefined && kind === undefined;
