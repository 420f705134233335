import { count, listed, numeral } from '../../core/index.ts';

export { count, listed, numeral };

/** What a terminal would obey rather than show: controls, line breaks, and the marks that hide or reorder text. */
const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

function escaped(character: string): string {
  const units = character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'));
  return units.map((unit) => `\\u${unit}`).join('');
}

/** The text on one line, with whatever is unprintable spelt out. */
export function printable(text: string): string {
  return text.replace(/\r?\n|\t/g, ' ').replace(UNPRINTABLE, escaped);
}

/** A copy of plain data in which every string is `printable`. */
export function printableData<T>(value: T): T {
  return JSON.parse(JSON.stringify(value), (_key, each) => (typeof each === 'string' ? printable(each) : each));
}

/** JSON that reads back as the same value, and is safe on a terminal too. */
export function printableJson(value: unknown, indent?: number): string {
  return JSON.stringify(value, null, indent).replace(UNPRINTABLE, (found) => (found === '\n' ? found : escaped(found)));
}

export function shellWords(words: readonly string[]): string {
  const quote = (word: string) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`);
  return printable(words.map(quote).join(' '));
}
