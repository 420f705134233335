import { execFile } from 'node:child_process';
import { cpSync, globSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { App } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { addStack } from '../../../infra/stack.ts';
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { resourcesOf } from '../../support/aws/synth.ts';

const directory = temporaryDirectory();
afterAll(directory.remove);

const SOURCE = ['cli', 'core', 'lambda', 'infra', 'scripts', 'schemas', 'docs', ...globSync('*.json')];

/** In a copy of the source that has never been built. */
function synth(...args) {
  const cwd = join(directory.path, 'clone');
  for (const path of SOURCE) cpSync(path, join(cwd, path), { recursive: true });
  // A link for each package, since an install in the copy would empty a folder that is linked whole.
  mkdirSync(join(cwd, 'node_modules'));
  for (const name of readdirSync('node_modules'))
    symlinkSync(resolve('node_modules', name), join(cwd, 'node_modules', name));
  const flags = ['--no-notices', '--no-lookups', '--quiet', '--strict', '--output', directory.path];
  const env = { ...process.env, CDK_HOME: join(directory.path, 'home') };
  return promisify(execFile)(process.execPath, ['node_modules/aws-cdk/bin/cdk', 'synth', ...flags, ...args], {
    env,
    cwd,
  });
}

test('in a fresh clone, cdk builds and then synthesizes the example config offline', { timeout: 120_000 }, async () => {
  await synth('-c', 'mode=manual', '-c', 'schedule=1h', '-c', 'workers=4', '-c', 'pages=a@example.com, b@example.com');
  const template = JSON.parse(readFileSync(join(directory.path, 'EdgeSweeper.template.json'), 'utf8'));

  expect(resourcesOf(template, 'Lambda::Function')[0].Environment.Variables).toMatchObject({
    EDGE_SWEEPER_MODE: 'manual',
    EDGE_SWEEPER_WORKERS: '4',
  });
  expect(resourcesOf(template, 'Scheduler::Schedule')[0].ScheduleExpression).toBe('rate(1 hour)');
  expect(resourcesOf(template, 'SNS::Subscription')).toHaveLength(2);
});

test('a bad config fails the synth with its file, line and fix, and no stack trace', async () => {
  const file = join(directory.path, 'bad.yaml');
  writeFileSync(file, 'hub: { secret: hub }\nupstream: { secret: milo }\nstore: state\ngarce: 1h\n');
  const env = { ...process.env, CDK_CONTEXT_JSON: JSON.stringify({ config: file }) };

  await expect(promisify(execFile)(process.execPath, ['infra/app.ts'], { env })).rejects.toMatchObject({
    code: 2,
    stderr: `${file}:4: garce is not a known key. Did you mean "grace"?\n`,
  });
});

test('the context can raise the memory and the thresholds, as the runbook advises', () => {
  const context = { config: 'infra/example.yaml', memorySize: '2048', thresholds: { dueAge: '3d' } };
  const template = Template.fromStack(addStack(new App({ context }))).toJSON();

  expect(resourcesOf(template, 'Lambda::Function')[0].MemorySize).toBe(2048);
  expect(resourcesOf(template, 'CloudWatch::Alarm').map(({ Threshold }) => Threshold)).toContain(3 * 86_400);
});

test('the context can choose subnets and security groups', () => {
  vi.stubEnv('CDK_DEFAULT_ACCOUNT', '123456789012').stubEnv('CDK_DEFAULT_REGION', 'us-east-1');
  onTestFinished(() => void vi.unstubAllEnvs());
  const network = { vpc: 'vpc-01', subnets: 'subnet-0a1b2c3d, subnet-0b1c2d3e', securityGroups: 'sg-0c1d2e3f' };
  const stack = addStack(new App({ context: { config: 'infra/example.yaml', ...network } }));
  const template = Template.fromStack(stack).toJSON();

  expect(resourcesOf(template, 'Lambda::Function')[0].VpcConfig).toEqual({
    SubnetIds: ['subnet-0a1b2c3d', 'subnet-0b1c2d3e'],
    SecurityGroupIds: ['sg-0c1d2e3f'],
  });
  expect(resourcesOf(template, 'EC2::SecurityGroup')).toEqual([]);
  expect(Annotations.fromStack(stack).findWarning('*', Match.anyValue())).toEqual([]);
});

test.each([
  [{ subnets: 'subnet-0a1b2c3d' }, 'subnets and securityGroups need it'],
  [{ vpc: 'vpc-01', securityGroups: 'default' }, 'must be IDs such as sg-'],
  [{ bucket: 'old' }, 'bucket needs the key that encrypts it'],
  [{ bucket: 'old', key: 'alias/old' }, "must be a KMS key's ARN"],
  [{ mdoe: 'apply' }, 'Did you mean "mode"?'],
  [{ schedule: '15' }, 'schedule is 15, which has no unit'],
  [{ workers: 'many' }, 'workers must be a number'],
])('the context %j is refused', (context, message) => {
  expect(() => addStack(new App({ context: { config: 'infra/example.yaml', ...context } }))).toThrow(message);
});
