import { createHash } from 'node:crypto';
import type { Report, Summary } from '../../core/index.ts';
import { printableData } from '../terminal/text.ts';
import { findingsSection } from './findings.ts';
import { html, Markup } from './markup.ts';
import { outcomeSection } from './outcome.ts';
import { historySection } from './plot.ts';
import { SCRIPT } from './script.ts';
import { STYLE } from './style.ts';

const hashOf = (source: string) => `'sha256-${createHash('sha256').update(source).digest('base64')}'`;

/** One page that loads nothing else. `history` may be in any order, and need not include the report's own run. */
export function renderHtml(report: Report, history: readonly Summary[]): string {
  const shown = printableData(report);
  const policy = `default-src 'none'; script-src ${hashOf(SCRIPT)}; style-src ${hashOf(STYLE)}`;
  return html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<title>${shown.outcome}: edge-sweeper run ${shown.runId}</title>
<style>${new Markup(STYLE)}</style>
</head>
<body>
<main>
${outcomeSection(shown)}
${historySection(shown, history)}
${findingsSection(shown)}
</main>
<script type="module">${new Markup(SCRIPT)}</script>
</body>
</html>
`.source;
}
