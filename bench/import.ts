import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { temporaryDirectory } from '../sandbox/processes.ts';
import { type Figure, figure, median, rounds } from './measure.ts';

const ROOT = join(import.meta.dirname, '..');
const LAST_RELEASE = '1e0fd8b';

const run = promisify(execFile);

/** With its own libraries, since some of them are no longer installed here. */
async function buildLastRelease(cwd: string): Promise<void> {
  await run('git', ['archive', '--output', join(cwd, 'source.tar'), LAST_RELEASE], { cwd: ROOT });
  await run('tar', ['xf', 'source.tar'], { cwd });
  await run('npm', ['ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund'], { cwd });
  await run(process.execPath, ['scripts/build.mjs'], { cwd });
}

async function millisecondsToImport(root: string): Promise<number> {
  const bundle = pathToFileURL(join(root, 'dist/lambda/index.mjs'));
  const script = `const start = performance.now(); await import('${bundle}'); console.log(performance.now() - start);`;
  return Number((await run(process.execPath, ['--input-type=module', '-e', script])).stdout);
}

/** Importing the function's bundle and the last release's by turns, each time in a new process. */
export async function* importing(): AsyncGenerator<Figure> {
  const release = temporaryDirectory();
  try {
    await buildLastRelease(release.path);
    const pairs = await rounds(15, async () => ({
      before: await millisecondsToImport(release.path),
      now: await millisecondsToImport(ROOT),
    }));
    const [before, now] = [median(pairs.map((pair) => pair.before)), median(pairs.map((pair) => pair.now))];
    yield figure("Importing the last release's function", before, 'ms');
    yield figure('Importing the function', now, 'ms');
    yield figure('Now / the last release', now / before, 'x', { most: 1 });
  } finally {
    await release.remove();
  }
}
