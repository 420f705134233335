import type { Reader, Writer } from '../kube/types.ts';
import type { Convention } from '../model/convention.ts';
import type { Policy } from '../model/policy.ts';
import type { Propagation } from '../model/propagation.ts';
import type { Clock } from '../model/time.ts';
import type { Store } from '../store/types.ts';

export interface Clusters {
  readonly hub: Writer;
  /** Each by its own connection or, given a name for it, through the hub's proxy. Without it, none is checked. */
  readonly members?: string | readonly Writer[] | undefined;
  /** True if the config does not say how to reach members. The hub may then have none, or roles that predate them. */
  readonly isProxyOptional?: boolean | undefined;
  /** Globs of the members that are never checked. */
  readonly ignoredMembers?: readonly string[] | undefined;
  readonly propagation: Propagation;
}

export const systemClock: Clock = {
  now: () => Date.now(),
  sleep: (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds)),
};

export interface Progress {
  readonly step: 'survey' | 'judge' | 'plan' | 'remove' | 'report';
  readonly done?: number;
  readonly total?: number;
}

/** Everything outside the engine that a sweep touches. */
export interface Context {
  readonly clusters: Clusters;
  /** Needed only if a convention has sources there. */
  readonly upstream?: Reader | undefined;
  readonly conventions: readonly Convention[];
  readonly store: Store;
  readonly policy: Policy;
  readonly clock: Clock;
  /** Once it aborts, no delete starts. Requests under way get `WIND_DOWN` to end, and the report is written. */
  readonly signal?: AbortSignal | undefined;
  /** When `signal` will abort, if known. Judging then stops early enough to leave time for removing. */
  readonly deadline?: number | undefined;
  /** Only for `inspect`: it reads nothing on the clusters but this namespace, as a user confined to it can. */
  readonly within?: string | undefined;
  /** Hears that an action took effect without its entry in the history. */
  readonly warn?: ((message: string) => void) | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export const WIND_DOWN = 10_000;

export const conventionNamed = ({ conventions }: Pick<Context, 'conventions'>, name: string): Convention | undefined =>
  conventions.find((convention) => convention.name === name);
