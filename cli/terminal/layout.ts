import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { count } from './text.ts';

const GAP = '  ';

/** Only a terminal has one. In a pipe or a file, a fact stays on one line, for grep. */
function screenWidth(): number {
  return (process.stdout.isTTY && process.stdout.columns) || Number.POSITIVE_INFINITY;
}

/** A line per row, with its cells aligned. */
export function columns(rows: readonly (readonly string[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows) {
    for (const [index, cell] of row.entries()) widths[index] = Math.max(widths[index] ?? 0, stringWidth(cell));
  }
  const pad = (cell: string, index: number) => cell + ' '.repeat((widths[index] ?? 0) - stringWidth(cell));
  return rows.map((row) => row.map(pad).join(GAP).trimEnd());
}

export function fits(lines: readonly string[]): boolean {
  return lines.every((line) => stringWidth(line) <= screenWidth());
}

/** Breaks a sentence between words to fit the screen. Lines after the first hang under its text. */
export function wrap(text: string, lead = ''): string[] {
  if (fits([lead + text])) return [lead + text];
  const indent = stringWidth(lead);
  const lines = wrapAnsi(text, Math.max(1, screenWidth() - indent)).split('\n');
  return lines.map((each, index) => (index === 0 ? lead : ' '.repeat(indent)) + each);
}

export function indented(lines: readonly string[]): string[] {
  return lines.map((line) => line && `  ${line}`);
}

/** The lines of the first few items, and then one that counts the rest. */
export function firstOf<T>(items: readonly T[], most: number, noun: string, linesOf: (item: T) => string[]): string[] {
  const rest = items.length > most ? [`and ${count(items.length - most, `more ${noun}`)}`] : [];
  return [...items.slice(0, most).flatMap(linesOf), ...rest];
}

/** Joins the paragraphs that are not empty, with a blank line between them. */
export function paragraphs(...all: readonly (readonly string[])[]): string[] {
  return all.filter((lines) => lines.length > 0).flatMap((lines, index) => (index === 0 ? lines : ['', ...lines]));
}
