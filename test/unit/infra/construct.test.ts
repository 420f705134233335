import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Duration, Validations } from 'aws-cdk-lib';
import { Annotations, Match, Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { AccountRootPrincipal, Role, User } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { UrlSubscription } from 'aws-cdk-lib/aws-sns-subscriptions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { describe, expect, test } from 'vitest';
import { EdgeSweeper } from '../../../infra/index.ts';
import { requestFrom } from '../../../lambda/function/event.ts';
import { textOf } from '../../support/aws/alarms.ts';
import { configIn, resourcesOf, SERVERS, stackWith, templateWith } from '../../support/aws/synth.ts';
import { lacks } from '../../support/moto.ts';

const member = (index) =>
  `arn:aws:secretsmanager:ap-southeast-2:123456789012:secret:platform/production/edge-sweeper/members/edge-${index}-kubeconfig-AbCdEf`;

function withMembers(length, secretOf) {
  const clusters = Array.from({ length }, (_, index) => [`edge-${index}`, { secret: secretOf(index) }]);
  return { ...SERVERS, members: { clusters: Object.fromEntries(clusters) } };
}

const plain = templateWith();

function statementsOf(template, role = 'SweeperRole') {
  const { PolicyDocument } = resourcesOf(template, 'IAM::Policy').find(({ id }) => id.startsWith(role));
  return PolicyDocument.Statement;
}
const actionsOf = (statements) => [...new Set(statements.flatMap(({ Action }) => Action))].sort();
const environmentOf = (template) => resourcesOf(template, 'Lambda::Function')[0].Environment.Variables;

describe('by default', () => {
  test('the function only reports, on Node 24 and arm64, and reserves no concurrency', () => {
    const [sweeper] = resourcesOf(plain, 'Lambda::Function');
    expect(sweeper).toMatchObject({
      Runtime: 'nodejs24.x',
      Architectures: ['arm64'],
      Handler: 'index.handler',
      Timeout: 900,
    });
    expect(sweeper.Environment.Variables.EDGE_SWEEPER_MODE).toBe('report');
    expect(sweeper).not.toHaveProperty('ReservedConcurrentExecutions');
  });

  test('the schedule sends an event that the handler knows, every 15 minutes, and piles up no retries', () => {
    const [{ ScheduleExpression, Target }] = resourcesOf(plain, 'Scheduler::Schedule');
    expect(ScheduleExpression).toBe('rate(15 minutes)');
    expect(requestFrom(JSON.parse(Target.Input), 'report').trigger).toBe('schedule');
    expect(Target.RetryPolicy).toEqual({ MaximumEventAgeInSeconds: 60, MaximumRetryAttempts: 2 });
    expect(resourcesOf(plain, 'Lambda::EventInvokeConfig')).toMatchObject([{ MaximumRetryAttempts: 0 }]);
  });

  test('the schedule is made only once its role may start a sweep', () => {
    const [{ id }] = resourcesOf(plain, 'Scheduler::Schedule');
    expect(plain.Resources[id].DependsOn).toEqual([expect.stringContaining('ScheduleRoleDefaultPolicy')]);
  });

  test('a failed delivery is a dead letter with an alarm, and a failed sweep is left to its own', () => {
    const [{ Target }] = resourcesOf(plain, 'Scheduler::Schedule');
    const watched = resourcesOf(plain, 'CloudWatch::Alarm').find(({ Namespace }) => Namespace === 'AWS/SQS');
    expect(watched.Dimensions[0].Value['Fn::GetAtt'][0]).toBe(Target.DeadLetterConfig.Arn['Fn::GetAtt'][0]);
    expect(resourcesOf(plain, 'Lambda::EventInvokeConfig')[0]).not.toHaveProperty('DestinationConfig');
  });

  test('the bucket is encrypted, versioned, private and retained with its key, and never expires the ledger', () => {
    const [bucket] = resourcesOf(plain, 'S3::Bucket');
    expect(JSON.stringify(bucket.BucketEncryption)).toContain('aws:kms');
    expect(bucket.VersioningConfiguration.Status).toBe('Enabled');
    expect(Object.values(bucket.PublicAccessBlockConfiguration)).toEqual([true, true, true, true]);
    expect([bucket, ...resourcesOf(plain, 'KMS::Key')].map(({ DeletionPolicy }) => DeletionPolicy)).toEqual([
      'Retain',
      'Retain',
    ]);
    expect(bucket.LifecycleConfiguration.Rules).toEqual([
      { ExpiredObjectDeleteMarker: true, NoncurrentVersionExpiration: { NoncurrentDays: 7 }, Status: 'Enabled' },
    ]);
  });

  test('the role may do what a sweep does and nothing else', () => {
    expect(actionsOf(statementsOf(plain))).toEqual([
      'kms:Decrypt',
      'kms:GenerateDataKey',
      'logs:CreateLogStream',
      'logs:PutLogEvents',
      's3:DeleteObject',
      's3:GetObject',
      's3:ListBucket',
      's3:PutObject',
      'secretsmanager:GetSecretValue',
      'sns:ListSubscriptionsByTopic',
      'sns:Publish',
    ]);
    expect(statementsOf(plain).flatMap(({ Resource }) => Resource)).not.toContain('*');
    expect(JSON.stringify(statementsOf(plain))).toContain(':secret:hub-??????');
    expect(resourcesOf(plain, 'IAM::Role').flatMap((role) => role.ManagedPolicyArns ?? [])).toEqual([]);
  });

  test("CloudWatch may publish to each alarm's topic and use its key", () => {
    const fromCloudWatch = ({ Effect, Principal }) =>
      Effect === 'Allow' && Principal.Service === 'cloudwatch.amazonaws.com';
    for (const { AlarmActions } of resourcesOf(plain, 'CloudWatch::Alarm')) {
      const [{ Ref: topic }] = AlarmActions;
      const policy = resourcesOf(plain, 'SNS::TopicPolicy').find(({ Topics }) => Topics[0].Ref === topic);
      const key = plain.Resources[plain.Resources[topic].Properties.KmsMasterKeyId['Fn::GetAtt'][0]];
      expect(actionsOf(policy.PolicyDocument.Statement.filter(fromCloudWatch))).toEqual(['sns:Publish']);
      expect(actionsOf(key.Properties.KeyPolicy.Statement.filter(fromCloudWatch))).toEqual([
        'kms:Decrypt',
        'kms:GenerateDataKey*',
      ]);
    }
  });

  test('there is no state machine', () => {
    expect(resourcesOf(plain, 'StepFunctions::StateMachine')).toEqual([]);
  });
});

test('with workers the schedule starts a state machine, whose Maps run that many at once, and at most 40', () => {
  const { stack } = stackWith({ workers: 50, schedule: Duration.hours(1) });
  const template = Template.fromStack(stack).toJSON();
  const [{ id, DefinitionString }] = resourcesOf(template, 'StepFunctions::StateMachine');
  const { States, TimeoutSeconds } = JSON.parse(textOf(DefinitionString));
  const maps = Object.values(States).filter(({ Type }) => Type === 'Map');

  expect(resourcesOf(template, 'Scheduler::Schedule')[0].Target.Arn).toEqual({ Ref: id });
  expect(actionsOf(statementsOf(template, 'SweeperScheduleRole'))).toEqual([
    'sqs:SendMessage',
    'states:StartExecution',
  ]);
  expect(maps.map(({ MaxConcurrency }) => MaxConcurrency)).toEqual([40, 40, 40, 40]);
  expect(TimeoutSeconds).toBeGreaterThan(3600 + 900);
  expect(environmentOf(template)).toMatchObject({ EDGE_SWEEPER_WORKERS: '40', EDGE_SWEEPER_RUN_SECONDS: '3600' });
  expect(Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('so 40 are used'))).toHaveLength(1);
  expect(actionsOf(statementsOf(template))).toEqual(actionsOf(statementsOf(plain)));
});

/** A policy as IAM counts it, in the region with the longest name. */
function deployedText(document) {
  const pseudo = { 'AWS::Partition': 'aws-us-gov', 'AWS::Region': 'ap-southeast-7', 'AWS::AccountId': '123456789012' };
  return JSON.stringify(document, (_, value) => {
    const text = (part) => (typeof part === 'string' ? part : (pseudo[part.Ref] ?? 'x'.repeat(100)));
    if (value?.['Fn::Join']) return value['Fn::Join'][1].map(text).join('');
    return value?.Ref || value?.['Fn::GetAtt'] ? text(value) : value;
  });
}

test.each([
  ['60 ARNs', 60, member],
  ['200 names', 200, (index) => `edge-sweeper/members/edge-${index}`],
  ['8 ARNs', 8, member],
])("members' secrets fit Lambda's environment and every grantee's policies: %s", (_, length, secretOf) => {
  const config = withMembers(length, secretOf);
  const { stack, sweeper } = stackWith({ config });
  sweeper.grantOperate(Role.fromRoleName(stack, 'Imported', 'on-call'));
  sweeper.grantOperate(new User(stack, 'Person'));
  const template = Template.fromStack(stack).toJSON();
  const managed = resourcesOf(template, 'IAM::ManagedPolicy');
  const attachedTo = (type, name) => {
    const { ManagedPolicyArns = [] } = resourcesOf(template, type).find(({ id }) => id.startsWith(name));
    return managed.filter(({ id }) => ManagedPolicyArns.some(({ Ref }) => Ref === id));
  };

  expect(Object.keys(environmentOf(template))).toEqual(Object.keys(environmentOf(plain)));
  expect(configIn(template)).toEqual(config);
  for (const { PolicyDocument } of managed) expect(deployedText(PolicyDocument).length).toBeLessThan(6144);
  for (const [name, most, attached] of [
    ['SweeperRole', 10_240, attachedTo('IAM::Role', 'SweeperRole')],
    ['Imported', 10_240, managed.filter(({ Roles }) => Roles?.includes('on-call'))],
    ['Person', 2048, attachedTo('IAM::User', 'Person')],
  ]) {
    const inline = deployedText({ Statement: statementsOf(template, name), Version: '2012-10-17' });
    const all = [inline, ...attached.map(({ PolicyDocument }) => deployedText(PolicyDocument))].join();
    expect(inline.length, name).toBeLessThan(most);
    expect(attached.length, name).toBeLessThanOrEqual(10);
    for (const { secret } of Object.values(config.members.clusters)) expect(all, name).toContain(`${secret}-??????"`);
  }
});

test('a new config changes the function too, so that it arrives with its mode', () => {
  const revisionIn = (template) => environmentOf(template).EDGE_SWEEPER_CONFIG_REVISION;
  const withToken = (id) =>
    templateWith((stack) => ({ config: { ...SERVERS, hub: { secret: new Secret(stack, id).secretArn } } }));

  expect(resourcesOf(plain, 'SecretsManager::Secret')[0].SecretString).toContain(`# revision ${revisionIn(plain)}\n`);
  expect(revisionIn(templateWith({ config: { ...SERVERS, depth: 'project' } }))).not.toBe(revisionIn(plain));
  expect(revisionIn(withToken('One'))).toBe(revisionIn(withToken('One')));
  expect(revisionIn(withToken('One'))).not.toBe(revisionIn(withToken('Other')));
});

test("the function may read a webhook's secret", () => {
  const template = templateWith({ config: { ...SERVERS, notify: [{ secret: 'slack' }] } });
  expect(JSON.stringify(statementsOf(template))).toContain(':secret:slack-??????');
});

test('servers may be an EKS cluster, or a secret of the same app', () => {
  const template = templateWith((stack) => ({
    config: { hub: { eks: 'karmada' }, upstream: { secret: new Secret(stack, 'Milo').secretArn } },
  }));
  const allowed = (action) => JSON.stringify(statementsOf(template).filter(({ Action }) => Action === action));
  const config = resourcesOf(template, 'SecretsManager::Secret').find(({ id }) => id.startsWith('SweeperConfig'));

  expect(allowed('eks:DescribeCluster')).toContain(':cluster/karmada');
  expect(JSON.stringify(template.Outputs)).toMatch(/"Fn::GetAtt":\["SweeperRole\w+","Arn"]/);
  expect(allowed('secretsmanager:GetSecretValue')).toContain('{"Ref":"Milo');
  expect(JSON.stringify(config.SecretString)).toContain('{"Ref":"Milo');
});

test('a store in S3 is the store of the function too, and all that it may touch', () => {
  const template = templateWith({ config: { ...SERVERS, store: 's3://shared/edge/' } });
  expect(resourcesOf(template, 'S3::Bucket')).toEqual([]);
  expect(environmentOf(template).EDGE_SWEEPER_STORE).toBe('s3://shared/edge');
  expect(JSON.stringify(statementsOf(template))).toContain(':s3:::shared/edge/*');
});

test('an existing bucket, key and topic are used instead of new ones', () => {
  const template = templateWith((stack) => {
    const channel = { topic: new Topic(stack, 'Ops', { masterKey: new Key(stack, 'OpsKey') }) };
    const pages = { ...channel, emails: ['ops@example.com'] };
    return {
      bucket: new Bucket(stack, 'State'),
      key: new Key(stack, 'Own'),
      pages,
      tickets: channel,
      notices: channel,
    };
  });
  const created = ['S3::Bucket', 'KMS::Key', 'SNS::Topic'].flatMap((type) => resourcesOf(template, type));

  expect(created.filter(({ id }) => id.startsWith('Sweeper'))).toEqual([]);
  expect(JSON.stringify(created.find(({ id }) => id.startsWith('OpsKey')))).toContain('cloudwatch.amazonaws.com');
  expect(JSON.stringify(statementsOf(template))).toContain('OpsKey');
  expect(resourcesOf(template, 'SNS::Subscription')).toMatchObject([
    { Endpoint: 'ops@example.com', Protocol: 'email' },
  ]);
});

test('an imported topic or key, whose policy is out of reach, gets a warning that alarms may be mute', () => {
  const { stack } = stackWith((stack) => ({
    key: Key.fromKeyArn(stack, 'Key', 'arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab'),
    pages: { topic: Topic.fromTopicArn(stack, 'Pager', 'arn:aws:sns:us-east-1:123456789012:pager') },
  }));
  const warnings = Annotations.fromStack(stack).findWarning('*', Match.stringLikeRegexp('No alarm is sent'));
  expect(warnings.map(({ entry }) => entry.data)).toEqual([
    expect.stringContaining('The topic is imported'),
    expect.stringContaining('The key is imported'),
  ]);
});

test('a mode that deletes is accepted with any one receiver, and a topic is one only if it has a subscriber', () => {
  const imported = (stack) => Topic.fromTopicArn(stack, 'Pager', 'arn:aws:sns:us-east-1:123456789012:pager');
  const errorsOf = ({ sweeper }) => sweeper.node.validate();
  for (const receiver of [
    () => ({ config: { ...SERVERS, notify: [{ secret: 'slack' }] } }),
    () => ({ notices: { emails: ['ops@example.com'] } }),
    (stack) => ({ pages: { topic: imported(stack) } }),
    () => ({ alarmsRoutedElsewhere: true }),
  ]) {
    expect(errorsOf(stackWith((stack) => ({ mode: 'apply', ...receiver(stack) })))).toEqual([]);
  }

  const made = stackWith((stack) => ({ mode: 'apply', pages: { topic: new Topic(stack, 'Ops') } }));
  expect(errorsOf(made)).toEqual([expect.stringContaining('nobody would hear')]);
  made.stack.node.findChild('Ops').addSubscription(new UrlSubscription('https://example.com/pager'));
  expect(errorsOf(made)).toEqual([]);
});

test('synth says which alarms reach no one', () => {
  const { stack } = stackWith({ pages: { emails: ['ops@example.com'] } });
  const said = Annotations.fromStack(stack).findInfo('*', Match.stringLikeRegexp('reach no one'));
  expect(said.map(({ entry }) => entry.data)).toEqual([expect.stringContaining('tickets')]);
});

test('an operator may do what the function does, and find and invoke it', () => {
  const { stack, sweeper } = stackWith();
  sweeper.grantOperate(new Role(stack, 'OnCall', { assumedBy: new AccountRootPrincipal() }));
  const template = Template.fromStack(stack).toJSON();
  const sweeping = actionsOf(statementsOf(template)).filter((action) => !action.startsWith('logs:'));

  expect(actionsOf(statementsOf(template, 'OnCall'))).toEqual(
    [...sweeping, 'cloudformation:DescribeStacks', 'lambda:GetFunctionConfiguration', 'lambda:InvokeFunction'].sort(),
  );
});

const exclude = Array.from({ length: 6000 }, (_, index) => `project-${index}`);
test.each([
  [{ config: { ...SERVERS, grace: 30 } }, 'grace is 30, which has no unit'],
  [{ config: { ...SERVERS, hub: { kubeconfig: 'hub.yaml' } } }, 'hub needs a kubeconfig file'],
  [
    { config: { ...SERVERS, members: { clusters: { m1: { context: 'm1' } } } } },
    'members.clusters.m1 needs a kubeconfig',
  ],
  [{ config: { ...SERVERS, projects: { exclude } } }, 'over the 64 KB'],
  [{ config: { ...SERVERS, hub: { inCluster: true } } }, 'hub has inCluster, and the function is no pod'],
  [{ config: { ...SERVERS, notify: [{ urlFromEnv: 'HOOK' }] } }, 'notify[0] has urlFromEnv'],
  [{ config: { ...SERVERS, notify: [{ url: 'https://example.com/s3cr3t' }] } }, /^(?!.*s3cr3t).*notify\[0\] has url,/],
  [{ mode: 'apply' }, 'nobody would hear of a wrong deletion'],
  [{ mode: 'manual', tickets: { emails: ['ops@example.com'] } }, 'nobody would hear of a wrong deletion'],
  [{ runbookUrl: 'docs/runbook.md' }, 'runbookUrl must be an http or https URL'],
  [{ config: 'absent.yaml' }, 'absent.yaml: cannot be read'],
  [{ mode: 'aply' }, 'Did you mean "apply"?'],
  [{ workers: 1 }, 'workers must be a whole number from 2 to 1000'],
  [{ schedule: Duration.seconds(90) }, 'schedule must be a whole number of minutes'],
  [{ thresholds: { dueUnits: 0 } }, 'thresholds.dueUnits must be whole and at least 1'],
  [{ thresholds: { dueUnit: 5 } }, 'Did you mean "dueUnits"?'],
  [{ thresholds: { sweepsInARow: 100 } }, 'at most 96'],
  [{ pages: { emails: ['ops'] } }, 'pages.emails has "ops"'],
  [{ securityGroups: [] }, 'need a vpc'],
  [(stack) => ({ key: Alias.fromAliasName(stack, 'Key', 'alias/aws/sns') }), 'key is managed by AWS'],
  [
    (stack) => ({
      pages: { topic: new Topic(stack, 'Ops', { masterKey: Alias.fromAliasName(stack, 'Key', 'alias/aws/sns') }) },
    }),
    "pages.topic's key is managed by AWS",
  ],
  [(stack) => ({ key: Alias.fromAliasName(stack, 'Key', 'alias/ours') }), 'key is an alias'],
  [{ memorySize: 2 }, 'memorySize must be a whole number of MB'],
  [
    (stack) => ({ bucket: Bucket.fromBucketName(stack, 'B', 'one'), config: { ...SERVERS, store: 's3://two' } }),
    'bucket is one, but the store is s3://two',
  ],
])('bad props fail at synth (%#)', (props, message) => {
  expect(() => stackWith(props)).toThrow(message);
});

describe('with every feature on', () => {
  function everything() {
    const made = stackWith((stack) => {
      const vpc = new Vpc(stack, 'Vpc', { maxAzs: 2 });
      Validations.of(vpc).acknowledge({ id: 'AwsSolutions-VPC7', reason: "The VPC is the test's own." });
      const config = { ...withMembers(60, member), hub: { eks: 'karmada' } };
      return { config, vpc, mode: 'apply', workers: 4, pages: { emails: ['ops@example.com'] } };
    });
    new EdgeSweeper(made.stack, 'Second', { config: SERVERS });
    return made;
  }

  test('cdk-nag finds nothing, though it finds a careless bucket', () => {
    const violations = ({ app }) => {
      const checks = new AwsSolutionsChecks(app);
      return checks.validateScope(app).violations.map(({ ruleName }) => ruleName);
    };
    const careless = stackWith((stack) => ({ bucket: new Bucket(stack, 'Careless') }));

    expect(violations(everything())).toEqual([]);
    expect(violations(careless)).toContain('AwsSolutions-S10');
  });

  test.skipIf(lacks('cfn-lint'))('cfn-lint finds nothing', async () => {
    const assembly = everything().app.synth();
    const file = join(assembly.directory, 'Edge.template.json');
    // conda-forge's launcher for cfn-lint is broken.
    const args = ['-c', 'from cfnlint.runner import main; main()', file];
    const result = await promisify(execFile)('python3', args).catch((error) => error);
    expect({ code: result.code, output: result.stdout + result.stderr }).toEqual({ code: undefined, output: '' });
  });
});
