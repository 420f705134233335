import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';

const holds = (bundle: string, name: string) =>
  readFileSync(new URL(`../../../dist/${bundle}`, import.meta.url), 'utf8').includes(name);

test("the function has client-node's loader without its generated models, and the construct has neither", () => {
  expect(holds('lambda/index.mjs', 'applyToHTTPSOptions')).toBe(true);
  expect(holds('lambda/index.mjs', 'V1PodSpec')).toBe(false);
  expect(holds('cdk/index.js', 'applyToHTTPSOptions')).toBe(false);
});
