import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { waitFor } from '../../support/sandbox.ts';

const run = promisify(execFile);
const PATIENCE = 240_000;

test('the demo sweeps two members, stays up with --keep, and leaves nothing on Ctrl-C', {
  timeout: PATIENCE,
}, async () => {
  const demo = spawn(process.execPath, [join(import.meta.dirname, '../../../sandbox/demo.ts'), '--keep'], {
    env: { ...process.env, FORCE_COLOR: undefined },
  });
  onTestFinished(() => void demo.kill('SIGKILL'));
  let output = '';
  for (const stream of [demo.stdout, demo.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      output += text;
    });
  }
  await waitFor('the demo', async () => output.includes('With kubectl') || demo.exitCode !== null, PATIENCE);

  expect(output).toMatch(/complete: 3 due.*--apply.*live Gateways are intact/s);
  expect(output).toMatch(/acme\/default\/web\W+live(\W+3 objects){3}/);
  expect(output).toMatch(/initech\/default\/web\W+project purged(\W+gone){3}/);
  expect(output).toMatch(/use: flux.*Kustomization apps\/blog.*shop's ConfigMap is intact, and blog's is gone/s);

  const offered = output.slice(output.indexOf('try:')).match(/^ {2}(cd|export|edge-sweeper explain) .*/gm);
  expect((await run('sh', ['-ec', offered.join('\n')])).stdout).toMatch(/^due ns-.*project-gone/s);

  const [directory] = output.match(/(?<=^ {2}cd ).*/m);
  const isRunning = async () => (await run('ps', ['-eww', '-o', 'args'])).stdout.includes(directory);
  expect(await isRunning()).toBe(true);
  demo.kill('SIGINT');
  await once(demo, 'exit');
  await waitFor('its servers and files to go', async () => !existsSync(directory) && !(await isRunning()));
});
