import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { transform } from 'esbuild';
import { expect, test } from 'vitest';
import { commandFirst } from '../../../cli/source.ts';
import manifest from '../../../package.json' with { type: 'json' };
import { CLI, runCli } from '../../support/cli.ts';
import { workplace } from './workplace.ts';

test.for([
  [['swep'], 'Did you mean sweep?'],
  [['sweep', '-c', 'c.yaml', '--aply'], 'Did you mean --apply?'],
  [['sweep'], '--config FILE, or --stack NAME'],
  [['sweep', '-c', 'absent.yaml'], 'absent.yaml'],
  [['sweep', '-c', 'c.yaml', '--apply'], 'c.yaml: hub.kubeconfig'],
  [['sweep', '-c', 'c.yaml', '--stack', 'Edge'], 'cannot be used with'],
  [['sweep', '-c', 'c.yaml', '-c', 'other.yaml'], 'Give it once'],
  [['sweep', '-c', 'c.yaml', '--apply', 'shop'], 'use --project NAME'],
  [['sweep', '-c', 'c.yaml', '--apply', '--dry-run=client'], 'give neither it nor --apply'],
  [['sweep', '-c', 'c.yaml', '--apply', '--project', ''], 'A project name is empty'],
  [['sweep', '-c', 'c.yaml', '--project', '--apply'], '"--apply" is not a project name'],
  [['sweep', '-c', 'c.yaml', '--apply', '--force'], '--force needs --project'],
  [['sweep', '-c', 'c.yaml', '--apply', '--plan', ''], 'It is empty'],
  [['sweep', '-c', 'c.yaml', '--fail-on', 'due,held'], 'Give stranded, due or unattributed'],
  [['sweep', '-c', 'c.yaml', '--source', 'Application/argocd/shop'], 'Give it as NAMESPACE/NAME'],
  [['scan', '--kubeconfig', 'absent.yaml'], 'absent.yaml'],
  [['scan', '--write-config', 'c.yaml'], 'scan overwrites nothing'],
  [['watch', '-c', 'c.yaml', '--resync', '15'], 'has no unit'],
  [['pause', '-c', 'c.yaml', '--reason', ' '], 'It is empty'],
  [['approve', '-c', 'c.yaml', '../ledger'], 'has no run "../ledger"'],
  [['approve', '-c', 'c.yaml', 'RUN', '--max', '0'], 'above 0'],
  [['report', '-c', 'c.yaml'], 'has no runs yet'],
  [['report', '-c', 'c.yaml', '--since', '30d', '-o', 'csv'], 'With --since, use -o json'],
  [['runs', '-c', 'c.yaml', '-o', 'html'], 'table, json'],
  [['rescue', '--kubeconfig', 'absent.yaml', '--namespace', 'old', '--apply'], 'absent.yaml'],
])('%j exits 2, says why, and writes nothing', async ([args, complaint]) => {
  const { cli, files } = await workplace();

  const { status, stdout, stderr } = await cli(...args);

  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr).toContain(complaint);
  expect(stderr).not.toMatch(/^\s+at /m);
  expect(files()).toEqual(['c.yaml']);
});

test('--help lists every command, and a command has examples of its own', async () => {
  const [all, one] = await Promise.all([runCli(['--help']), runCli(['explain', '--help'])]);

  const commands = 'scan sweep invoke watch approve pause resume explain runs report restore rescue doctor rbac';
  for (const command of commands.split(' ')) expect(all.stdout).toMatch(new RegExp(`^  ${command} `, 'm'));
  expect(one.stdout).toMatch(/Examples:\n {2}edge-sweeper explain /);
  expect([all.status, one.status]).toEqual([0, 0]);
});

test("--version is the package's", async () => {
  expect(await runCli(['--version'])).toMatchObject({ status: 0, stdout: `${manifest.version}\n` });
});

test('the options that name a sweeper may come before the command', () => {
  expect(commandFirst(['--stack', 'runs', '--region=eu-west-1', 'sweep', '--apply'])).toEqual([
    'sweep',
    ...['--stack', 'runs', '--region=eu-west-1', '--apply'],
  ]);
  expect(commandFirst(['-c', 'c.yaml', '--help'])).toEqual(['--help']);
});

test('too old a Node gets one line, from a file that it can parse', async () => {
  const pretend = 'data:text/javascript,Object.defineProperty(process.versions,"node",{value:"18.19.0"})';

  const failure = await promisify(execFile)(process.execPath, ['--import', pretend, CLI, '--help']).catch((e) => e);

  expect(failure).toMatchObject({
    code: 1,
    stderr: 'edge-sweeper needs Node 24 or later, but this is Node 18.19.0.\n',
  });
  const entry = await readFile(join(import.meta.dirname, '../../../dist/edge-sweeper.js'), 'utf8');
  const [forOld, forNew] = await Promise.all(['node12.20', 'esnext'].map((target) => transform(entry, { target })));
  expect(forOld.code).toBe(forNew.code);
  expect(entry).not.toMatch(/^import .*["']\.\//m);
});
