import type { Report, Summary } from '../../core/index.ts';
import { nextSteps } from '../render/next.ts';
import { asScanned } from '../render/scan.ts';
import type { Viewer } from '../render/steps.ts';
import { wordsOf } from '../render/words.ts';
import { printableData } from '../terminal/text.ts';
import { documentOf, nextSection } from './document.ts';
import { findingsSection } from './findings.ts';
import { FINDINGS_SCRIPT } from './findings-script.ts';
import { historySection } from './history.ts';
import { headline, nameOfRun, outcomeSection } from './outcome.ts';
import { PLOT_SCRIPT } from './plot-script.ts';
import { termsIn, termsSection } from './terms.ts';

/** The page of one run. `history` may be in any order, and need not include the report's own run. */
export function renderHtml(report: Report, history: readonly Summary[], reader: Viewer): string {
  const shown = printableData(report.scan ? asScanned(report) : report);
  const sections = [
    outcomeSection(shown),
    nextSection(nextSteps(shown, { ...reader, all: true }), reader.now),
    historySection(shown, history),
  ];
  const findings = findingsSection(shown);
  const terms = termsSection(
    [...termsIn(sections.map(({ text }) => text).join(' ')), ...findings.terms],
    wordsOf(shown),
  );
  const title = `${nameOfRun(shown)}, ${shown.outcome}: ${headline(shown)} · edge-sweeper`;
  return documentOf(title, [...sections, findings.section, terms], [PLOT_SCRIPT, FINDINGS_SCRIPT]);
}
