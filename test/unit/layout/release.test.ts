import { spawnSync } from 'node:child_process';
import { copyFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import manifest from '../../../package.json' with { type: 'json' };
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { templateWith } from '../../support/aws/synth.ts';
import { runCli } from '../../support/cli.ts';
import { syntheticFleet } from '../../support/synthetic.ts';

test('the CLI, reports, the chart and the stack carry the version of the package', { timeout: 30_000 }, async () => {
  const { version, appVersion } = parse(readFileSync('infra/chart/Chart.yaml', 'utf8'));
  const [, output] = Object.entries(templateWith().Outputs).find(([id]) => id.includes('Version'));
  const report = await (await syntheticFleet({ projects: 1 })).sweep();
  const printed = (await runCli(['--version'])).stdout.trim();

  expect([printed, report.version, version, appVersion, output.Value]).toEqual(Array(5).fill(manifest.version));
  expect(manifest.version).not.toBe('0.1.0');
});

test('git ignores the credentials and the stores that people make in the clone, and no source', () => {
  const { path, remove } = temporaryDirectory();
  onTestFinished(remove);
  copyFileSync('.gitignore', join(path, '.gitignore'));
  const git = (...args) => spawnSync('git', args, { cwd: path, encoding: 'utf8' }).stdout;
  git('init', '--quiet');
  const made = [
    'hub.yaml',
    'milo.yaml',
    'sweeper.yaml',
    'key.txt',
    'report.html',
    'state/ledger.json',
    'sweeper-store/ledger.json',
    'kubeconfig',
  ];
  const sources = ['infra/example.yaml', 'core/kube/kubeconfig/load.ts', 'test/fixtures/age-identity.txt', 'cdk.json'];

  expect(
    git('check-ignore', ...made, ...sources)
      .trim()
      .split('\n'),
  ).toEqual(made);
});
