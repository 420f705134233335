import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, readFileSync, symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { temporaryDirectory } from '../../../sandbox/processes.ts';

const matchesIn = (file, pattern) => [...readFileSync(file, 'utf8').matchAll(pattern)].map(([, first]) => first);

test('what .dockerignore lets in builds all that the image copies, and a function without prom-client', () => {
  const { path, remove } = temporaryDirectory();
  onTestFinished(remove);
  for (const name of matchesIn('.dockerignore', /^!(.+)$/gm)) cpSync(name, join(path, name), { recursive: true });
  symlinkSync(resolve('node_modules'), join(path, 'node_modules'));

  execFileSync(process.execPath, matchesIn('Dockerfile', /^RUN node (.+)$/gm), { cwd: path });

  const copied = matchesIn('Dockerfile', /^COPY --from=build \/src\/(\S+)/gm);
  expect(copied).toEqual(expect.arrayContaining(['dist/edge-sweeper.js', 'dist/THIRD-PARTY-NOTICES.txt']));
  expect(copied.filter((name) => !existsSync(join(path, name)))).toEqual([]);
  expect(readFileSync(join(path, 'dist/lambda/index.mjs'), 'utf8').includes('collectDefaultMetrics')).toBe(false);
});
