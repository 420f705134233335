import type { Check } from '../../core/index.ts';
import { indented, paragraphs, wrap } from '../terminal/layout.ts';
import { bad, bold, caution, good, type Style, typed } from '../terminal/style.ts';
import { count, listed } from '../terminal/text.ts';

/** With its command as a line to paste. */
type Shown = Omit<Check, 'command'> & { readonly command?: string | undefined };

const STYLES: Record<Check['status'], Style> = { ok: good, note: caution, failed: bad };
const MARGIN = ' '.repeat('  failed  '.length);

function linesOf({ status, message, fix, command }: Shown): string[] {
  return [
    ...wrap(message, STYLES[status](`  ${status}`.padEnd(MARGIN.length))),
    ...(fix ? wrap(fix, MARGIN) : []),
    ...indented(command ? [MARGIN + typed(command)] : []),
  ];
}

export function renderChecks({ checks }: { readonly checks: readonly Shown[] }): string[] {
  const topics = [...Map.groupBy(checks, ({ topic }) => topic)];
  const failures = checks.filter(({ status }) => status === 'failed').length;
  return paragraphs(
    topics.flatMap(([topic, own]) => [bold(listed(topic.split(', '), 8)), ...own.flatMap(linesOf)]),
    [failures > 0 ? bad(`${count(failures, 'check')} failed.`) : good('No check failed.')],
  );
}
