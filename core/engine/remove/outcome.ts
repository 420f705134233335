import type { Action, Problem } from '../../model/report.ts';
import type { Gap } from '../coverage.ts';
import type { Item } from '../item.ts';
import type { Ruling } from '../question.ts';

/** What became of one reserved unit. */
export interface Outcome {
  readonly key: string;
  readonly action: Action;
  readonly notes: readonly string[];
  /** Whether any write was sent that may have taken effect. */
  readonly touched: boolean;
  /** The latest ruling, if it was asked again. */
  readonly ruling?: Ruling | undefined;
  /** Its objects as they were last seen, if they were read again. */
  readonly items?: readonly Item[] | undefined;
  /** The members that were seen to hold it still. */
  readonly servedBy?: readonly string[] | undefined;
}

/** What became of some orders. Those of several batches are joined by `joinRemovals`. */
export interface Removals {
  readonly outcomes: readonly Outcome[];
  /** Members that failed after the survey. */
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
