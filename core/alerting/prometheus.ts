import type { MetricName } from './metrics.ts';

/** What only a process that keeps running can tell. The function's alarms have it from the times of datapoints. */
type WatcherMetric = 'LastFullSweepTimestampSeconds' | 'LastRecoveryTimestampSeconds' | 'Failing' | 'FailedNotices';

export type SeriesName = Exclude<MetricName, 'OwedPages'> | WatcherMetric;

export const SERIES: Readonly<Record<SeriesName, { readonly type: 'counter' | 'gauge'; readonly help: string }>> = {
  Sweeps: { type: 'counter', help: 'Full sweeps that ended, failed ones included.' },
  FailedSweeps: { type: 'counter', help: 'Full sweeps that could not run.' },
  SweepSeconds: { type: 'gauge', help: 'How long the last full sweep took.' },
  LastFullSweepTimestampSeconds: { type: 'gauge', help: 'When the last full sweep ended, even if it failed.' },
  Failing: { type: 'gauge', help: '1 from a failed sweep until a full one runs.' },
  RemovedUnits: { type: 'counter', help: 'Units removed, by any sweep.' },
  Recoveries: { type: 'gauge', help: 'Wrong deletions that are open, or were put back in the last 15 minutes.' },
  LastRecoveryTimestampSeconds: { type: 'gauge', help: 'When this process last learnt of a wrong deletion, or 0.' },
  UndeliveredNotice: { type: 'gauge', help: '1 if no receiver took the last notice.' },
  FailedNotices: { type: 'counter', help: 'Times that a receiver did not take a notice.' },
  StrandedUnits: { type: 'gauge', help: 'Stranded units that are still there.' },
  WaitingUnits: { type: 'gauge', help: 'Stranded units in their grace, which a sweep will then remove unasked.' },
  DueUnits: { type: 'gauge', help: 'Stranded units that are past their grace and not held.' },
  OldestDueSeconds: { type: 'gauge', help: 'The longest that a unit has been due.' },
  UnknownVerdicts: { type: 'gauge', help: 'Units for which upstream gave no proof either way.' },
  UnattributedNamespaces: { type: 'gauge', help: 'Namespaces whose project cannot be told.' },
  BlockedRemovals: { type: 'gauge', help: 'Removals that a finalizer, a refusal or an error stops.' },
  UnreachableMembers: { type: 'gauge', help: 'Members that could not be checked.' },
  UnseenKinds: { type: 'gauge', help: 'API groups and kinds that could not be listed.' },
  Halted: { type: 'gauge', help: '1 if sweeps are paused or halted, or would be if they applied.' },
  Unfinished: { type: 'gauge', help: '1 if the last full sweep did not get to its end.' },
};

/** `StrandedUnits` is `edge_sweeper_stranded_units`. */
export function prometheusName(name: SeriesName): string {
  const words = name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  return `edge_sweeper${words}${SERIES[name].type === 'counter' ? '_total' : ''}`;
}
