// Writes the Prometheus rules, plain and for the chart, from the code: node scripts/alert-rules.ts
import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import { DEFAULT_THRESHOLDS } from '../core/alerting/rules.ts';
import { type RuleOptions, ruleGroups } from '../infra/prometheus/rules.ts';
import { readRunbook } from '../infra/runbook.ts';

const ORIGIN = 'Written by "node scripts/alert-rules.ts" from core/alerting/rules.ts and docs/runbook.md.';
const RESYNC_SECONDS = 900;
const PATIENCE_SECONDS = DEFAULT_THRESHOLDS.sweepsInARow * RESYNC_SECONDS;

const runbook = readRunbook();

/** The rule in Prometheus' API, with its `runbook` annotation. Some builds, such as Debian's, have no page of alerts. */
const pageOf = (alert: string) => `{{ $externalURL }}/api/v1/rules?rule_name%5B%5D=${alert}`;

const yamlOf = (options: RuleOptions) =>
  stringify({ groups: ruleGroups(options) }, { lineWidth: 0, singleQuote: true, blockQuote: 'literal' });

const plain = yamlOf({
  labels: { job: 'edge-sweeper' },
  period: String(RESYNC_SECONDS),
  patience: String(PATIENCE_SECONDS),
  window: String(2 * PATIENCE_SECONDS),
  runbook: (section) => runbook.get(section),
  runbookUrl: (_, alert) => pageOf(alert),
  threshold: (name) => String(DEFAULT_THRESHOLDS[name]),
  command: (words) => `edge-sweeper ${words} --config FILE`,
});

const templated = yamlOf({
  labels: { namespace: '{{ .Release.Namespace }}', job: '{{ $name }}' },
  period: '{{ int .Values.resyncSeconds }}',
  patience: '{{ $patience }}',
  window: '{{ mul 2 $patience }}',
  runbook: (section) => runbook.get(section),
  runbookUrl: (section, alert) =>
    `{{ with .Values.prometheusRule.runbookUrl }}{{ . }}#${section}{{ else }}{{ "${pageOf(alert)}" }}{{ end }}`,
  threshold: (name) => `{{ $at.${name} | default ${DEFAULT_THRESHOLDS[name]} | int }}`,
  command: (words) => `{{ $exec }} edge-sweeper ${words}`,
});

export const RULE_FILES = {
  'infra/prometheus/rules.yaml': `# ${ORIGIN}\n# For one watch with --resync 15m, scraped as the job edge-sweeper.\n${plain}`,
  'infra/chart/templates/_rules.tpl': `{{/* ${ORIGIN} */}}
{{- define "edge-sweeper.rules" -}}
{{- $name := include "edge-sweeper.name" . -}}
{{- $exec := include "edge-sweeper.exec" . -}}
{{- $at := .Values.prometheusRule.thresholds -}}
{{- $patience := mul ($at.sweepsInARow | default ${DEFAULT_THRESHOLDS.sweepsInARow}) .Values.resyncSeconds -}}
${templated}{{- end }}
`,
};

if (import.meta.main) {
  for (const [path, text] of Object.entries(RULE_FILES)) writeFileSync(new URL(`../${path}`, import.meta.url), text);
}
