import pLimit, { type LimitFunction } from 'p-limit';
import pMap from 'p-map';
import type { Discovery, Writer } from '../../kube/types.ts';
import { cached } from '../../model/collections.ts';
import { HUB } from '../../model/object.ts';
import type { Context } from '../context.ts';
import { type Gap, gapOf, isOffLimits } from '../coverage.ts';
import { clusterNamed, type Members } from '../members.ts';
import { ClusterReader } from './cluster.ts';

/** How many members are asked at once what they serve, and how many are read, each with several pages in memory. */
export const MEMBERS_AT_ONCE = { asked: 32, read: 8 };

export type FleetContext = Pick<Context, 'conventions' | 'clusters'> & { readonly signal: AbortSignal };

interface FleetOptions {
  /** What the hub serves, if that is known already. */
  readonly discovery?: Discovery;
  /** A limit on the members being read, to share with other fleets. */
  readonly inTurn?: LimitFunction | undefined;
  /** The hub's failure is a gap too, for a command that reports whatever it could see. */
  readonly hubMayFail?: boolean;
}

/** Some clusters, read side by side. A member that fails drops out and becomes a gap. The hub's failure is thrown. */
export class Fleet {
  readonly context: FleetContext;
  readonly names: readonly string[];
  /** The readers of the clusters that have said what they serve, by name. */
  readonly readers = new Map<string, ClusterReader<Writer>>();
  readonly #opening = new Map<string, Promise<ClusterReader<Writer>>>();
  readonly #down = new Map<string, Gap>();
  readonly #options: FleetOptions & { readonly inTurn: LimitFunction };

  /** The hub, and the members that are worth asking. */
  static of(
    { members, gaps }: Pick<Members, 'members' | 'gaps'>,
    context: FleetContext,
    options?: FleetOptions,
  ): Fleet {
    return new Fleet([HUB, ...(members ?? []).filter((name) => !isOffLimits(gaps, name))], context, options);
  }

  constructor(names: readonly string[], context: FleetContext, options: FleetOptions = {}) {
    this.names = names;
    this.context = context;
    this.#options = { ...options, inTurn: options.inTurn ?? pLimit(MEMBERS_AT_ONCE.read) };
  }

  /** What its reads so far could not see. */
  get gaps(): Gap[] {
    return this.names.flatMap((name) => this.#down.get(name) ?? this.readers.get(name)?.gaps ?? []);
  }

  isDown(name: string): boolean {
    return this.#down.has(name);
  }

  open(name: string): Promise<ClusterReader<Writer>> {
    return cached(this.#opening, name, async () => {
      const client = clusterNamed(this.context.clusters, name, this.context.signal);
      const known = name === HUB ? this.#options.discovery : undefined;
      const reader = await ClusterReader.open(name, client, this.context, known);
      this.readers.set(name, reader);
      return reader;
    });
  }

  /** What `read` gives on each cluster that is not down, in the order of their names. */
  async each<T>(read: (cluster: ClusterReader) => Promise<T[]>, names = this.names): Promise<T[]> {
    const readOne = async (name: string) => {
      try {
        if (this.isDown(name)) return [];
        const cluster = await this.open(name);
        return await (name === HUB ? read(cluster) : this.#options.inTurn(read, cluster));
      } catch (error) {
        if (name === HUB && !this.#options.hubMayFail) throw error;
        this.#down.set(name, gapOf(name, undefined, error));
        return [];
      }
    };
    // A large fleet takes minutes, and a look's age counts from its end. So the hub is read with the last members.
    const [first, ...rest] = names;
    const isHubLast = first === HUB && rest.length >= MEMBERS_AT_ONCE.asked;
    const results = await pMap(isHubLast ? [...rest, HUB] : names, readOne, { concurrency: MEMBERS_AT_ONCE.asked });
    return (isHubLast ? [...results.slice(-1), ...results.slice(0, -1)] : results).flat();
  }
}
