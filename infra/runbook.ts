// No site hosts the runbook, so each monitoring system is given its text, and an alert links to that copy.
import { readFileSync } from 'node:fs';
import { runbookSection } from '../core/index.ts';
import { packagePath } from './package.ts';

/** The Markdown of each section, by its anchor. Links become plain text, since the other pages are not copied. */
export function readRunbook(): Map<string, string> {
  const text = readFileSync(packagePath('docs/runbook.md'), 'utf8')
    .replace(/\[([^\]]+)\]\(#[^)]*\)/g, '$1')
    .replace(/\[([^\]]+)\]\(([\w-]+\.md[^)]*)\)/g, '$1 (docs/$2)')
    // The padding of tables is a third of the text.
    .replace(/ +\|/g, ' |')
    .replace(/-{4,}/g, '---');
  const anchorOf = (section: string) => runbookSection({ title: /^#+ (.*)/.exec(section)?.[1] ?? '' });
  return new Map(text.split(/^(?=## )/m).map((section) => [anchorOf(section), section.trim()]));
}
