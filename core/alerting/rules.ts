import { MASS_STRANDING } from '../model/policy.ts';
import type { MetricName } from './metrics.ts';

export const DEFAULT_THRESHOLDS = {
  sweepsInARow: 3,
  waitingUnits: MASS_STRANDING,
  strandedUnits: 100,
  dueUnits: 25,
  /** In seconds. */
  dueAge: 86_400,
  unknownVerdicts: 1,
  unattributedNamespaces: 1,
  blockedRemovals: 1,
};

export type AlertThresholds = { readonly [Name in keyof typeof DEFAULT_THRESHOLDS]?: number | undefined };

/** What on-call reads, in a CloudWatch alarm and in a Prometheus alert. */
export interface AlertRule {
  /** Also its heading in the runbook. */
  readonly title: string;
  readonly meaning: string;
  readonly command: string;
  /** It should wake someone. Otherwise it opens a ticket. */
  readonly isPage?: boolean;
}

export const runbookSection = ({ title }: Pick<AlertRule, 'title'>): string => title.toLowerCase().replaceAll(' ', '-');

/** Each monitoring system has its own way to tell these from the metrics. */
export const PAGES = {
  noSweep: {
    title: 'No sweep',
    meaning: 'No scheduled sweep has ended: the schedule is off, or the function crashes or times out.',
    command: 'runs',
    isPage: true,
  },
  failing: {
    title: 'Sweeps failing',
    meaning: 'Scheduled sweeps often start but cannot run.',
    command: 'doctor',
    isPage: true,
  },
  wrongDeletion: {
    title: 'Wrong deletion',
    meaning: 'A copy was deleted although its source exists. It may not be back yet.',
    command: 'runs',
    isPage: true,
  },
} satisfies Record<string, AlertRule>;

/** An alarm on one metric. By default it is a ticket, raised once `sweepsInARow` sweeps have met its threshold. */
export interface GaugeRule extends AlertRule {
  readonly metric: Exclude<MetricName, 'OwedPages'>;
  readonly threshold: number;
  /** The key that changes the threshold, if one does. */
  readonly setting?: keyof AlertThresholds;
  /** The first sweep that meets the threshold raises it. */
  readonly isImmediate?: boolean;
  /** Rules that would explain this one. While one of them is met, this one stays quiet. */
  readonly unless?: readonly GaugeRule[];
}

export function gaugeRules(given: AlertThresholds = {}): GaugeRule[] {
  const at = (name: keyof AlertThresholds) => ({ setting: name, threshold: given[name] ?? DEFAULT_THRESHOLDS[name] });
  const mass: GaugeRule = {
    title: 'Mass stranding',
    meaning: 'Many units are newly stranded, and go when their grace ends. If you do not know why, pause now.',
    command: 'report',
    metric: 'WaitingUnits',
    ...at('waitingUnits'),
    isImmediate: true,
    isPage: true,
  };
  const undelivered: GaugeRule = {
    title: 'Undelivered notice',
    meaning: 'No receiver took a notice, so nobody heard what a sweep found or removed.',
    command: 'runs',
    metric: 'UndeliveredNotice',
    threshold: 1,
    isImmediate: true,
  };
  const halted: GaugeRule = {
    title: 'Halted or paused',
    meaning: 'Sweeps are paused, or a limit or a missing witness halts them, or would if they applied.',
    command: 'report',
    metric: 'Halted',
    threshold: 1,
  };
  const unfinished: GaugeRule = {
    title: 'Unfinished sweeps',
    meaning: 'Sweeps run out of time, lose the hub or the store on the way, or lose a worker.',
    command: 'report',
    metric: 'Unfinished',
    threshold: 1,
  };
  const unseen: GaugeRule = {
    title: 'Unseen kinds',
    meaning: 'An API group or a kind cannot be listed, so stranded namespaces stay.',
    command: 'doctor',
    metric: 'UnseenKinds',
    threshold: 1,
  };
  const member: GaugeRule = {
    title: 'Unreachable member',
    meaning: 'A member cannot be checked, and may still serve what was removed.',
    command: 'doctor',
    metric: 'UnreachableMembers',
    threshold: 1,
  };
  const blocked: GaugeRule = {
    title: 'Blocked removals',
    meaning: 'A finalizer, a refusal or an error stops a removal.',
    command: 'report',
    metric: 'BlockedRemovals',
    ...at('blockedRemovals'),
    unless: [unfinished],
  };
  const due: GaugeRule = {
    title: 'Many due units',
    meaning: 'Many stranded units are past their grace, not held, and still there.',
    command: 'report',
    metric: 'DueUnits',
    ...at('dueUnits'),
    unless: [halted, unfinished, unseen],
  };
  const old: GaugeRule = {
    title: 'Old due unit',
    meaning: 'A stranded unit is long past its grace, not held, and still there.',
    command: 'report',
    metric: 'OldestDueSeconds',
    ...at('dueAge'),
    unless: [halted, unfinished, unseen, due],
  };
  const stranded: GaugeRule = {
    title: 'Many stranded units',
    meaning: 'Many units are stranded, and no other alarm says why.',
    command: 'report',
    metric: 'StrandedUnits',
    ...at('strandedUnits'),
    unless: [mass, halted, unfinished, due, blocked, unseen, member],
  };
  const unknown: GaugeRule = {
    title: 'Unknown verdicts',
    meaning: 'Upstream gives no proof either way, so nothing it should answer for is removed.',
    command: 'doctor',
    metric: 'UnknownVerdicts',
    ...at('unknownVerdicts'),
  };
  const unattributed: GaugeRule = {
    title: 'Unattributed namespaces',
    meaning: 'Nothing says whose an edge namespace is, so it is never removed.',
    command: 'report',
    metric: 'UnattributedNamespaces',
    ...at('unattributedNamespaces'),
  };
  return [mass, undelivered, unknown, halted, unfinished, unseen, member, blocked, due, old, stranded, unattributed];
}
