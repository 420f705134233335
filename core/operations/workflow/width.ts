/** How many workers may at once read the hub, read members, judge and remove. */
export type Width = Readonly<Record<'hub' | 'members' | 'judge' | 'remove', number>>;

/** Each server's `qps`, where 0 is no cap. */
interface Rates {
  readonly hub: number;
  readonly sources: readonly number[];
  /** Those of the members that have a connection of their own. Without any, members are read through the hub. */
  readonly members: readonly number[];
}

/** About the most requests a second that one process sends to a real server. */
const PROCESS_QPS = 500;

/**
 * A cap is split only into parts that each keep a process busy. A worker that starts late then does not slow the others.
 * Reading splits no cap: one worker reads each member, and one reads a capped hub with all the members behind it.
 */
export function widthOf(workers: number, { hub, sources, members }: Rates): Width {
  const within = (caps: readonly number[]) =>
    Math.max(1, Math.min(workers, ...caps.filter((qps) => qps > 0).map((qps) => Math.floor(qps / PROCESS_QPS))));
  const hubReaders = hub > 0 ? 1 : workers;
  return {
    hub: hubReaders,
    members: members.length > 0 ? workers : hubReaders,
    judge: within(sources),
    remove: within([hub, ...sources, ...members]),
  };
}

/** Starting a worker has its cost too, so a little work gets few. */
export const workersFor = (work: number, most: number) => Math.max(1, Math.min(most, Math.ceil(Math.sqrt(work))));
