import {
  type AlertRule,
  type AlertThresholds,
  type GaugeRule,
  gaugeRules,
  PAGES,
  prometheusName,
  runbookSection,
  type SeriesName,
} from '../../core/index.ts';

/** All is text, so that the chart can put its template's expressions here. */
export interface RuleOptions {
  /** They pick one sweeper's series, and go on its alerts. */
  readonly labels: Readonly<Record<string, string>>;
  /** In seconds: the time between full sweeps, `sweepsInARow` times that, and twice as much again. */
  readonly period: string;
  readonly patience: string;
  readonly window: string;
  /** The runbook's entry for an alert. */
  runbook(section: string): string | undefined;
  /** A URL that shows that entry. */
  runbookUrl(section: string, alert: string): string;
  threshold(name: keyof AlertThresholds): string;
  command(words: string): string;
}

const nameOf = ({ title }: AlertRule) =>
  `EdgeSweeper${title.replace(/ (.)/g, (_, first: string) => first.toUpperCase())}`;

/** The alarms that do not depend on AWS, as the `groups` of a rule file. */
export function ruleGroups(options: RuleOptions): object[] {
  const { labels, period, patience, window } = options;
  const selector = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);

  const series = (name: SeriesName) => `${prometheusName(name)}{${selector.join(',')}}`;
  /** A new process has no gauges until its first sweep, so those of the one before stand in. */
  const latest = (name: SeriesName) => `(max(${series(name)}) or max(last_over_time(${series(name)}[1h])))`;
  const isMet = ({ metric, threshold, setting }: GaugeRule) =>
    `${latest(metric)} >= ${setting ? options.threshold(setting) : threshold}`;
  /** An alert carries one section, without the page's opening that says how to reach this sweeper. */
  const withCommands = (text: string | undefined) =>
    text?.replace(/(?<=`)edge-sweeper ([^`]+)(?=`)/g, (_, words: string) => options.command(words));
  const alert = (rule: AlertRule, expr: string, wait?: string) => ({
    alert: nameOf(rule),
    expr,
    for: wait,
    labels: { severity: rule.isPage ? 'critical' : 'warning', ...labels },
    annotations: {
      summary: rule.title,
      description: `${rule.meaning} First run: ${options.command(rule.command)}`,
      runbook_url: options.runbookUrl(runbookSection(rule), nameOf(rule)),
      runbook: withCommands(options.runbook(runbookSection(rule))),
    },
  });

  const noSweep = { ...PAGES.noSweep, meaning: 'No full sweep has ended: watch is down, stuck or not scraped.' };
  // A watcher tries again a minute after a failure, so this counts the periods with a failure and not the failures.
  const failedInPeriod = `max(max_over_time(${series('Failing')}[${period}s]) or ${series('Failing')})`;
  const failedPeriods = `sum_over_time(${failedInPeriod}[${window}s:${period}s])`;
  // With these two as labels, each wrong deletion is a new alert, which pages although an earlier one is open.
  const units = `count_values("units", ${latest('Recoveries')} >= 1)`;
  const learntAt = `count_values("learnt_at", ${latest('LastRecoveryTimestampSeconds')} or vector(0))`;
  const rules = [
    // The wait leaves a new installation time for its first sweep.
    alert(noSweep, `absent(time() - ${latest('LastFullSweepTimestampSeconds')} < ${patience})`, '15m'),
    alert(PAGES.failing, `${failedPeriods} >= ${options.threshold('sweepsInARow')}`),
    alert(PAGES.wrongDeletion, `${units}\n* on () group_left (learnt_at) ${learntAt}`),
    ...gaugeRules().map((rule) => {
      const expr = [rule, ...(rule.unless ?? [])].map(isMet).join('\nunless ');
      return alert(rule, expr, rule.isImmediate ? undefined : `${patience}s`);
    }),
  ];
  return [{ name: 'edge-sweeper', rules }];
}
