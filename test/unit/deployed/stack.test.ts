import { globSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  GetFunctionConfigurationCommand,
  LambdaClient,
  UpdateFunctionConfigurationCommand,
} from '@aws-sdk/client-lambda';
import { CreateTopicCommand, SNSClient } from '@aws-sdk/client-sns';
import { App, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import picomatch from 'picomatch';
import { beforeAll, beforeEach, describe, expect, onTestFinished, test } from 'vitest';
import { findDeployment, loadDeployed, restoreInFunction } from '../../../cli/deployed/index.ts';
import { openStore, pause, readLedger, saveReport, systemClock } from '../../../core/index.ts';
import { listActions } from '../../../core/store/actions.ts';
import { EdgeSweeper } from '../../../infra/index.ts';
import { addStack } from '../../../infra/stack.ts';
import { readDeployedConfig } from '../../../lambda/function/deployed-config.ts';
import { returnable } from '../../../lambda/function/operation.ts';
import { publish } from '../../../lambda/function/publish.ts';
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { createStack, inboxOf, putSecret } from '../../support/aws/deploy.ts';
import { startGate } from '../../support/aws/gate.ts';
import { startLambdaFront } from '../../support/aws/lambda-front.ts';
import { finding, reportOf } from '../../support/aws/reports.ts';
import { resourcesOf, SERVERS, stackWith, templateWith } from '../../support/aws/synth.ts';
import { runCli } from '../../support/cli.ts';
import { lacks, startMoto } from '../../support/moto.ts';

// `publish` would print the function's metrics among the results.
process.env.POWERTOOLS_METRICS_DISABLED = 'true';

test('every AWS client that the CLI uses shares its session', () => {
  const made = globSync('{cli,core,lambda/function}/**/*.ts').flatMap((file) => {
    const text = readFileSync(file, 'utf8');
    const clients = text.includes('@aws-sdk/client-') || text.includes('secrets-sdk') ? /new \w+Client\([^;]*/g : /$^/g;
    return [...text.matchAll(clients)].map(([call]) => ({ file, isShared: call.includes('...awsSession') }));
  });
  expect(made.length).toBeGreaterThan(5);
  expect(made.filter(({ isShared }) => !isShared)).toEqual([]);
});

describe.skipIf(lacks('moto_server'))('a stack', () => {
  let moto: Awaited<ReturnType<typeof startMoto>>;
  let edge: Awaited<ReturnType<typeof createStack>>;
  let settings: Awaited<ReturnType<typeof findDeployment>>['settings'];
  let store: ReturnType<typeof openStore>;
  beforeAll(async () => {
    moto = await startMoto();
    const { stack, sweeper } = stackWith({ config: { ...SERVERS, depth: 'project' } });
    sweeper.grantRead(new Role(stack, 'Reader', { assumedBy: new AccountRootPrincipal() }));
    sweeper.grantPause(new Role(stack, 'Pauser', { assumedBy: new AccountRootPrincipal() }));
    edge = await createStack(stack);
    ({ settings } = await findDeployment({ stack: 'Edge' }));
    store = openStore(settings.store);
    return moto.stop;
  });
  beforeEach(async () => store.delete(await store.list('')));

  async function through(refuse) {
    const gate = await startGate(moto, refuse);
    onTestFinished(gate.close);
    return { AWS_ENDPOINT_URL: gate.url };
  }

  describe('with an MFA profile', () => {
    const DEVICE = 'arn:aws:iam::123456789012:mfa/on-call';

    /** The user's own key may only trade the code, once, for the role. */
    async function mfaProfile() {
      const { path, remove } = temporaryDirectory();
      onTestFinished(remove);
      const lines = [
        '[profile person]\naws_access_key_id = PERSON\naws_secret_access_key = testing',
        `[profile admin]\nrole_arn = arn:aws:iam::123456789012:role/admin\nsource_profile = person\nmfa_serial = ${DEVICE}`,
        '[profile prod]\nrole_arn = arn:aws:iam::123456789012:role/prod\nsource_profile = admin\nregion = us-east-1',
      ];
      writeFileSync(join(path, 'config'), lines.join('\n'));
      const codes = new Set(['123456']);
      const env = await through(({ accessKeyId, body }) => {
        if (accessKeyId !== 'PERSON') return accessKeyId.startsWith('ASIA') ? undefined : 'not the session';
        const form = new URLSearchParams(body);
        const isValid = form.get('SerialNumber') === DEVICE && codes.delete(form.get('TokenCode'));
        return isValid ? undefined : 'MultiFactorAuthentication failed with invalid MFA one time pass code. ';
      });
      const unset = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
      return { path, env: { ...env, ...unset, AWS_CONFIG_FILE: join(path, 'config') } };
    }

    test('pause asks for one code, and holds', async () => {
      const { env } = await mfaProfile();
      const args = ['pause', '--reason', 'drill', '--stack', 'Edge', '--profile', 'admin'];
      const { status, stderr } = await runCli(args, { env, input: '123 456\n' });

      expect({ status, stderr }).toEqual({ status: 0, stderr: `MFA code for ${DEVICE}: \n` });
      expect((await readLedger(store)).paused).toMatchObject({ reason: 'drill' });
      expect(await listActions(store, 9, expect.fail)).toContainEqual(
        expect.objectContaining({ reason: 'drill', startedBy: expect.stringContaining(':assumed-role/admin/') }),
      );
    });

    test('so it does by a config file, and a role that is reached through the one with MFA', async () => {
      const { path, env } = await mfaProfile();
      writeFileSync(join(path, 'sweeper.json'), JSON.stringify({ ...SERVERS, store: settings.store }));
      const args = ['pause', '--reason', 'by file', '--config', join(path, 'sweeper.json')];
      const { status, stderr } = await runCli(args, { env: { ...env, AWS_PROFILE: 'prod' }, input: '123456\n' });

      expect(status, stderr).toBe(0);
      expect((await readLedger(store)).paused).toMatchObject({ reason: 'by file' });
    });

    test.each([
      ['654321\n', 'wait for the next'],
      ['12345\n', 'six digits'],
      [undefined, 'pipe the code in'],
    ])('the code %j is bad usage', async (input, fix) => {
      const { env } = await mfaProfile();
      const args = ['pause', '--reason', 'drill', '--stack', 'Edge', '--profile', 'admin'];
      expect(await runCli(args, { env, input })).toMatchObject({ status: 2, stderr: expect.stringContaining(fix) });
    });
  });

  describe('and its grants', () => {
    const statementsOf = (role) =>
      resourcesOf(edge.template, 'IAM::Policy').find(({ id }) => id.startsWith(role)).PolicyDocument.Statement;
    const actionsOf = (role) => [...new Set(statementsOf(role).flatMap(({ Action }) => Action))].sort();
    const FINDING = ['cloudformation:DescribeStacks', 'lambda:GetFunctionConfiguration', 's3:ListBucket'];

    function allows(role, action, key) {
      const keysOf = ({ Resource }) => [Resource].flat().map((arn) => arn['Fn::Join'][1].at(-1).slice(1));
      const alike = statementsOf(role).filter(({ Action }) => [Action].flat().includes(action));
      return alike.flatMap(keysOf).some((pattern) => picomatch.isMatch(key, pattern.replace('*', '**')));
    }

    /** Holds S3's objects to the role's policy, and refuses every service that the role has nothing in. */
    const as = (role) =>
      through(({ service, method, url }) => {
        if (service !== 's3') return ['cloudformation', 'lambda', 'sts'].includes(service) ? undefined : service;
        const key = url.pathname.split('/').slice(2).join('/');
        if (key === '') return method === 'GET' ? undefined : 'the bucket';
        return allows(role, method === 'PUT' ? 's3:PutObject' : 's3:GetObject', key) ? undefined : key;
      });

    test('a reader sees the history, and neither a secret nor a backup', async () => {
      await saveReport(store, reportOf({}));
      await pause({ reason: 'drill', by: 'on-call' }, { store, clock: systemClock });
      const env = await as('Reader');
      const [runs, page, leaks] = await Promise.all(
        [['runs'], ['report', '-o', 'html'], ['report', '--since', '30d']].map((args) =>
          runCli([...args, '--stack', 'Edge'], { env }),
        ),
      );

      expect(runs).toMatchObject({ status: 0, stderr: expect.stringMatching(/^paused: .*drill\n$/) });
      for (const shown of [page, leaks]) expect(shown).toMatchObject({ status: 0, stderr: '' });
      expect(actionsOf('Reader')).toEqual([...FINDING, 'kms:Decrypt', 's3:GetObject'].sort());
      expect(allows('Reader', 's3:GetObject', 'backups/run/0.json')).toBe(false);
    });

    test('who may pause is recorded, and can write no approval', async () => {
      const env = await as('Pauser');
      const paused = await runCli(['pause', '--reason', 'drill', '--stack', 'Edge'], { env });

      expect(paused).toMatchObject({ status: 0, stderr: '' });
      expect(allows('Pauser', 's3:PutObject', 'units/shop.json')).toBe(false);
      expect((await readLedger(store)).paused).toMatchObject({ reason: 'drill' });
      expect(await store.list('actions/')).toHaveLength(1);
      expect(actionsOf('Pauser')).toEqual(
        [...FINDING, 'kms:Decrypt', 'kms:GenerateDataKey', 's3:GetObject', 's3:PutObject'].sort(),
      );
    });
  });

  test("that adopts another's outputs has its pause, and may use its key", async () => {
    await pause({ reason: 'moving', by: 'on-call' }, { store, clock: systemClock });
    const [bucket, key] = [edge.output('BucketName'), edge.output('KeyArn')];
    const context = { config: 'infra/example.yaml', stack: 'Next', bucket, key };
    const { template } = await createStack(addStack(new App({ context })));
    const next = await findDeployment({ stack: 'Next' });
    const policy = resourcesOf(template, 'IAM::Policy').find(({ id }) => id.startsWith('SweeperRole'));

    expect((await readLedger(openStore(next.settings.store))).paused).toMatchObject({ reason: 'moving' });
    expect([...resourcesOf(template, 'S3::Bucket'), ...resourcesOf(template, 'KMS::Key')]).toEqual([]);
    expect(policy.PolicyDocument.Statement).toContainEqual(
      expect.objectContaining({ Action: ['kms:Decrypt', 'kms:GenerateDataKey'], Resource: key }),
    );
  });

  test('pages through whichever topic has a subscriber, and knows when neither has', async () => {
    const report = reportOf({ findings: [finding('shop', { recovery: 'lost', pageOwed: true })] });
    const sns = new SNSClient();
    const [topicArn, pagesTopicArn] = await Promise.all(
      ['notices', 'pages'].map(async (Name) => (await sns.send(new CreateTopicCommand({ Name }))).TopicArn),
    );
    const audience = { ...settings, topicArn, pagesTopicArn };
    expect(await publish(report, audience)).toEqual({ taken: 0, failures: [] });

    const pages = await inboxOf(pagesTopicArn);
    expect(await publish(report, audience)).toEqual({ taken: 1, failures: [] });
    await publish(reportOf({ findings: [finding('shop', { action: 'removed' })] }), audience);
    expect(await pages()).toMatchObject([{ Subject: expect.stringContaining('1 wrongly deleted') }]);
  });

  test('has its store migrated by its function alone', async () => {
    const pauseIt = () => runCli(['pause', '--reason', 'drill', '--stack', 'Edge']);
    const refusal = (text) => ({ status: 2, stderr: expect.stringContaining(text) });
    const ledger = readFileSync('test/fixtures/store-v2/ledger.json', 'utf8');
    await store.put('ledger.json', ledger);
    expect(await pauseIt()).toMatchObject(refusal('has not migrated its store yet'));
    expect([await store.list(''), (await store.get('ledger.json')).body]).toEqual([['ledger.json'], ledger]);

    // An older function may have written no ledger at all.
    await store.delete(['ledger.json']);
    const lambda = new LambdaClient();
    const FunctionName = edge.output('FunctionName');
    const { Environment } = await lambda.send(new GetFunctionConfigurationCommand({ FunctionName }));
    const deployWith = (Variables) =>
      lambda.send(new UpdateFunctionConfigurationCommand({ FunctionName, Environment: { Variables } }));
    onTestFinished(() => deployWith(Environment.Variables));
    await deployWith({ ...Environment.Variables, EDGE_SWEEPER_STORE_FORMAT: undefined });
    expect(await pauseIt()).toMatchObject(refusal('Deploy this release first, or use the CLI of the deployed version'));
    expect(await store.list('')).toEqual([]);
  });

  test('in mid-deploy keeps its function to the config that came with its mode', async () => {
    const configAt = (depth) => templateWith({ config: { ...SERVERS, depth } });
    const put = (template) =>
      putSecret(settings.configSecret, resourcesOf(template, 'SecretsManager::Secret')[0].SecretString);
    onTestFinished(async () => void (await put(edge.template)));
    const deeper = configAt('owner');
    const { EDGE_SWEEPER_CONFIG_REVISION } = resourcesOf(deeper, 'Lambda::Function')[0].Environment.Variables;

    await put(edge.template);
    await put(deeper);
    expect((await loadDeployed({ stack: 'Edge' })).depth).toBe('project');
    expect((await readDeployedConfig({ ...settings, configRevision: EDGE_SWEEPER_CONFIG_REVISION })).depth).toBe(
      'owner',
    );

    await put(configAt('namespace'));
    await expect(loadDeployed({ stack: 'Edge' })).rejects.toThrow('Wait for the deploy to end');
  });

  test('with two sweepers has alarms and notices whose commands work', async () => {
    const stack = new Stack(new App(), 'Two');
    for (const id of ['Staging', 'Production']) new EdgeSweeper(stack, id, { config: SERVERS });
    const { template, output } = await createStack(stack);
    const staging = await findDeployment({ functionName: output('StagingFunctionName') });
    const notices = await inboxOf(staging.settings.topicArn);
    const report = reportOf({ findings: [finding('shop', { action: 'removed' })] });
    await saveReport(openStore(staging.settings.store), report);

    await publish(report, staging.settings);

    const [{ Message }] = await notices();
    const [, command] = /edge-sweeper (report .*)/.exec(Message);
    expect((await runCli([...command.split(' '), '-o', 'json'])).json).toMatchObject({ runId: report.runId });
    for (const { id, AlarmDescription } of resourcesOf(template, 'CloudWatch::Alarm')) {
      const [before, { Ref }] = AlarmDescription['Fn::Join'][1];
      expect(before).toMatch(/ --function $/);
      expect(Ref).toMatch(id.startsWith('Staging') ? /^StagingFunction/ : /^ProductionFunction/);
    }
  });

  describe('whose function is asked to restore', () => {
    async function restoreWhere(invoke) {
      onTestFinished((await startLambdaFront(moto, invoke)).close);
      return restoreInFunction({ stack: 'Edge' }, { projects: ['shop'] }, new AbortController().signal);
    }

    test('gives a result that is too large for a reply through the store', async () => {
      const restored = { damaged: ['x'.repeat(6_500_000)] };
      const replies = [];
      const result = await restoreWhere(async ({ runId }) => {
        replies.push(await returnable({ restored }, store, runId));
        return { body: replies[0] };
      });
      expect(replies).toEqual([{ storedAt: expect.any(String) }]);
      expect(result.damaged[0]).toHaveLength(6_500_000);
    });

    const thrown = (errorType) => ({
      headers: { 'x-amz-function-error': 'Unhandled' },
      body: { errorType, errorMessage: 'it ended' },
    });
    test.each([
      [thrown('Runtime.OutOfMemory'), 'it ended'],
      ['reset', 'safe to repeat'],
    ])('says what went wrong (%#)', async (answer, message) => {
      await expect(restoreWhere(() => answer)).rejects.toThrow(message);
    });

    test("is never sent a sealed Secret's key", async () => {
      const args = ['restore', '--project', 'shop', '--identity', 'key.txt', '--stack', 'Edge', '--in-function'];
      expect(await runCli(args)).toMatchObject({ status: 2, stderr: expect.stringContaining('never sent') });
    });
  });
});
