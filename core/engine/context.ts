import type { Reader, Writer } from '../kube/types.ts';
import type { Policy } from '../model/policy.ts';
import type { Scope } from '../model/request.ts';
import type { Store } from '../store/types.ts';

export interface Clusters {
  readonly hub: Writer;
  /** Through Karmada's proxy, or each by its own connection. Without it, members are not checked. */
  readonly members?: 'karmada' | readonly Writer[] | undefined;
}

export type Upstream =
  | { readonly kind: 'milo'; readonly api: Reader }
  | { readonly kind: 'kubernetes'; readonly api: Reader; readonly clusterName: string };

export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  sleep(milliseconds: number): Promise<void>;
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
  readonly upstream: Upstream;
  readonly store: Store;
  readonly policy: Policy;
  readonly clock: Clock;
  /** Once it aborts, no delete starts. Requests under way get `WIND_DOWN` to end, and the report is written. */
  readonly signal?: AbortSignal | undefined;
  /** When `signal` will abort, if known. Judging then stops early enough to leave time for removing. */
  readonly deadline?: number | undefined;
  readonly onProgress?: ((progress: Progress) => void) | undefined;
}

export const WIND_DOWN = 10_000;

export interface SweepRequest extends Scope {
  readonly apply: boolean;
  /** Skips the grace. Needs `projects`. */
  readonly now?: boolean | undefined;
  /** Strips every finalizer but Karmada's at once. Needs `projects`. */
  readonly force?: boolean | undefined;
  /** `signal` gives the units in scope `graceAfterSignal`. `resync` is the watcher's own full sweep. */
  readonly trigger: 'schedule' | 'manual' | 'signal' | 'resync';
  readonly startedBy: string;
  /** From `newRunId`, for a caller that must know it beforehand. */
  readonly runId?: string | undefined;
}
