import { spawnSync } from 'node:child_process';
import { globSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../../../sandbox/processes.ts';

const ALLOWED = {
  model: [],
  kube: ['model'],
  store: ['model'],
  conventions: ['model'],
  alerting: ['model'],
  propagation: ['model', 'kube'],
  recreate: ['model', 'kube', 'store'],
  engine: ['model', 'kube', 'store', 'recreate'],
  operations: ['model', 'kube', 'store', 'recreate', 'engine'],
  config: ['model', 'kube', 'store', 'conventions', 'alerting', 'propagation', 'recreate', 'engine', 'operations'],
};

test('the linter refuses each import that goes against the layers, and no other', () => {
  const { path, remove } = temporaryDirectory();
  onTestFinished(remove);
  const layers = Object.keys(ALLOWED);
  const imports = [
    ...layers.flatMap((from) => [
      ...layers.map((to) => [
        `core/${from}/deep/${to}.ts`,
        `../../${to}/a.ts`,
        from === to || ALLOWED[from].includes(to),
      ]),
      [`core/${from}/door.ts`, '../index.ts', false],
      [`core/${from}/cli.ts`, '../../cli/a.ts', false],
    ]),
    ...['cli', 'lambda', 'infra'].flatMap((from) => [
      [`${from}/door.ts`, '../core/index.ts', true],
      [`${from}/engine.ts`, '../core/engine/sweep.ts', false],
    ]),
  ];
  for (const [file, target] of imports) {
    mkdirSync(dirname(join(path, file)), { recursive: true });
    writeFileSync(join(path, file), `import { a } from '${target}';\n\nexport const b = a;\n`);
  }
  const { overrides } = JSON.parse(readFileSync('biome.json', 'utf8'));
  writeFileSync(join(path, 'biome.json'), JSON.stringify({ overrides }));

  const flags = ['lint', '--reporter=github', '--max-diagnostics=none'];
  const { stdout } = spawnSync(resolve('node_modules/.bin/biome'), flags, { cwd: path, encoding: 'utf8' });

  const isRefused = (file) => new RegExp(`noRestrictedImports,file=[^,]*\\b${file},`).test(stdout);
  expect(imports.filter(([file, , isAllowed]) => isRefused(file) === isAllowed)).toEqual([]);
});

test('the engine names no platform', () => {
  const names = /datum|milo|karmada|anchor|gateway|dnszone|networkcontext|hostname claim/i;
  const files = globSync('core/{engine,recreate}/**/*.ts');

  expect(files.length).toBeGreaterThan(20);
  expect(files.filter((file) => names.test(readFileSync(file, 'utf8')))).toEqual([]);
});
