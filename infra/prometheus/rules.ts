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
  /** In seconds: `sweepsInARow` times the time between full sweeps. */
  readonly patience: string;
  readonly runbook: string;
  threshold(name: keyof AlertThresholds): string;
  command(words: string): string;
}

/** The alarms that do not depend on AWS, as the `groups` of a rule file. */
export function ruleGroups(options: RuleOptions): object[] {
  const { labels, patience, runbook } = options;
  const selector = Object.entries(labels).map(([name, value]) => `${name}="${value}"`);

  /** A new process has no gauges until its first sweep, so those of the one before stand in. */
  const latest = (name: SeriesName) => {
    const series = `${prometheusName(name)}{${selector.join(',')}}`;
    return `(max(${series}) or max(last_over_time(${series}[1h])))`;
  };
  const isMet = ({ metric, threshold, setting }: GaugeRule) =>
    `${latest(metric)} >= ${setting ? options.threshold(setting) : threshold}`;
  const alert = (rule: AlertRule, severity: 'critical' | 'warning', expr: string, wait?: string) => ({
    alert: `EdgeSweeper${rule.title.replace(/ (.)/g, (_, first: string) => first.toUpperCase())}`,
    expr,
    for: wait,
    labels: { severity, ...labels },
    annotations: {
      summary: rule.title,
      description: `${rule.meaning} First run: ${options.command(rule.command)}`,
      runbook_url: `${runbook}#${runbookSection(rule)}`,
    },
  });

  const noSweep = { ...PAGES.noSweep, meaning: 'No full sweep has ended: watch is down, stuck or not scraped.' };
  const rules = [
    // The wait leaves a new installation time for its first sweep.
    alert(noSweep, 'critical', `absent(time() - ${latest('LastFullSweepTimestampSeconds')} < ${patience})`, '15m'),
    alert(PAGES.failing, 'critical', `${latest('Failing')} >= 1`, `${patience}s`),
    // With the count as a label, a second one is a new alert, and so pages while the first is open.
    alert(PAGES.wrongDeletion, 'critical', `count_values("units", ${latest('Recoveries')} >= 1)`),
    ...gaugeRules().map((rule) =>
      alert(rule, 'warning', [rule, ...(rule.unless ?? [])].map(isMet).join('\nunless '), `${patience}s`),
    ),
  ];
  return [{ name: 'edge-sweeper', rules }];
}
