import type { Verdict } from '../../model/convention.ts';
import type { ObjectMeta } from '../../model/object.ts';
import type { Action, Fate, Finding, Problem } from '../../model/report.ts';
import type { Gap } from '../coverage.ts';

/** What became of one order. */
export interface Outcome {
  /** The ID of its record. */
  readonly id: string;
  readonly action: Action;
  readonly notes: readonly string[];
  /** Whether any write was sent that may have taken effect. */
  readonly touched: boolean;
  /** The latest verdict, if it was asked again. */
  readonly verdict?: Verdict | undefined;
  /** Its objects as they were last seen, if they were read again. */
  readonly objects?: readonly ObjectMeta[] | undefined;
  /** By UID. An object that has none is as it was read. */
  readonly fates?: Readonly<Record<string, Fate>> | undefined;
  /** The members that were seen to hold it still. */
  readonly servedBy?: readonly string[] | undefined;
  readonly recovery?: Finding['recovery'];
  readonly unreviewed?: boolean | undefined;
  readonly lacksRole?: boolean | undefined;
}

/** What became of some orders. Those of several batches are joined by `joinRemovals`. */
export interface Removals {
  readonly outcomes: readonly Outcome[];
  /** What could not be seen after the survey. */
  readonly gaps: readonly Gap[];
  readonly problems: readonly Problem[];
}

export function joinRemovals(all: readonly Removals[]): Removals {
  return {
    outcomes: all.flatMap(({ outcomes }) => outcomes),
    gaps: all.flatMap(({ gaps }) => gaps),
    problems: all.flatMap(({ problems }) => problems),
  };
}
