import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { parseConfig } from '../../../core/config/schema.ts';
import { SCHEMAS } from '../../../scripts/schemas.ts';
import { findingOf, reportAt } from '../html/reports.ts';
import { complaints, published } from './published.ts';

test.each(Object.keys(SCHEMAS))('schemas/%s is current; "node scripts/schemas.ts" writes it', (name) => {
  expect(published(name)).toEqual(SCHEMAS[name]);
});

test('every example of the configuration page passes both the schema and the loader', () => {
  const page = readFileSync(new URL('../../../docs/configuration.md', import.meta.url), 'utf8');
  const [least, ...additions] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  expect(additions).not.toEqual([]);

  for (const config of [least, ...additions.map((addition) => ({ ...least, ...addition }))]) {
    expect(complaints('config', config)).toEqual([]);
    expect(() => parseConfig(config, { name: 'configuration.md' })).not.toThrow();
  }
});

test("the report's schema takes a later field, and refuses an unknown action", () => {
  const report = reportAt(0, { findings: [findingOf('shop')] });

  expect(complaints('report', { ...report, later: true })).toEqual([]);
  expect(complaints('report', { ...report, findings: [findingOf('shop', { action: 'shredded' })] })).toEqual([
    '/findings/0/action must be equal to one of the allowed values',
  ]);
});
