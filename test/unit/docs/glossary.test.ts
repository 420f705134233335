import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { TERMS } from '../../../cli/html/terms.ts';

test('the glossary has each term of the HTML pages once, in the same words', () => {
  const text = readFileSync('docs/glossary.md', 'utf8')
    .replace(/\[([^\]]+)\]\([^)]+\)/g, '$1')
    .replaceAll('`', '');
  const rows = [...text.matchAll(/^\| (.+?) +\| (.+?) +\|$/gm)];

  for (const [term, meaning] of Object.entries(TERMS)) {
    const entries = rows.filter((row) => row[1] === term).map((row) => row[2].slice(0, meaning.length));
    expect(entries, term).toEqual([meaning]);
  }
});
