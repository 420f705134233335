import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { ALLOWANCES } from './allowances.ts';

test('the safety page publishes every allowance with its ceiling', () => {
  const page = readFileSync(new URL('../../docs/safety.md', import.meta.url), 'utf8');

  const rows = page.matchAll(/^\| `(.+: .+?)` +\|.*\| +(\d+) \|$/gm);

  expect(Object.fromEntries(rows.map(([, name, ceiling]) => [name, Number(ceiling)]))).toEqual(ALLOWANCES);
});
