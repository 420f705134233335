/**
 * Deploys the construct's real template to moto.
 *
 *   const deployed = await deploy({ mode: 'apply', config: { ...SERVERS, grace: '0s' } });
 *   await putSecret('hub', kubeconfigText);
 *   const { reply, error, log } = await runBundle(deployed, { projects: ['shop'] });   // environment.ts
 */
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { CloudFormationClient, CreateStackCommand, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { CreateSecretCommand, PutSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SNSClient, SubscribeCommand } from '@aws-sdk/client-sns';
import { CreateQueueCommand, ReceiveMessageCommand, SQSClient } from '@aws-sdk/client-sqs';
import type { App, Stack } from 'aws-cdk-lib';
import { findDeployment } from '../../../cli/deployed/index.ts';
import { withAnswers } from '../../../sandbox/answers.ts';
import { temporaryDirectory } from '../../../sandbox/processes.ts';
import { type Json, type Props, resourcesOf, SERVERS, stackWith } from './synth.ts';

const KNOWN_TO_MOTO = /^AWS::(KMS::Key|S3::Bucket|SNS::Topic|SQS::Queue|IAM::Role|Logs::LogGroup|Lambda::Function)$/;

export async function putSecret(Name: string, SecretString: string) {
  const client = new SecretsManagerClient();
  const { ARN } = await client
    .send(new CreateSecretCommand({ Name, SecretString }))
    .catch(() => client.send(new PutSecretValueCommand({ SecretId: Name, SecretString })));
  return ARN;
}

/** Any stack with sweepers in it. */
export async function createStack(stack: Stack) {
  const StackName = stack.stackName;
  const assembly = (stack.node.root as App).synth();
  const { template } = assembly.getStackByName(StackName);
  const client = new CloudFormationClient();
  await client.send(new CreateStackCommand({ StackName, TemplateBody: await forMoto(template) }));
  const { Stacks } = await client.send(new DescribeStacksCommand({ StackName }));
  const output = (name: string) =>
    Stacks?.[0]?.Outputs?.find(({ OutputKey }) => OutputKey?.includes(name))?.OutputValue;
  return { assembly, template, output };
}

export type Deployed = Awaited<ReturnType<typeof deploy>>;

/** `code` is the synthesized asset, copied to where no node_modules is near. */
export async function deploy(props: Exclude<Props, CallableFunction> = {}) {
  const { config = SERVERS } = props;
  const answered = { ...props, config: typeof config === 'string' ? config : withAnswers(config) };
  const { assembly, template } = await createStack(stackWith(answered).stack);
  const { functionName, settings } = await findDeployment({ stack: 'Edge' });
  const { Environment } = await new LambdaClient().send(
    new GetFunctionConfigurationCommand({ FunctionName: functionName }),
  );

  const directory = temporaryDirectory();
  const [{ Code }] = resourcesOf(template, 'Lambda::Function');
  cpSync(join(assembly.directory, `asset.${Code.S3Key.replace('.zip', '')}`), directory.path, { recursive: true });
  return {
    template,
    functionName,
    settings,
    env: Environment?.Variables ?? {},
    clockAhead: 0,
    code: directory.path,
    remove: directory.remove,
  };
}

/** moto's CloudFormation knows no secrets, schedules, alarms or policies, and has no asset bucket. */
async function forMoto(template: Json) {
  const arns = new Map();
  for (const { id, SecretString } of resourcesOf(template, 'SecretsManager::Secret')) {
    arns.set(id, await putSecret(id, SecretString));
  }
  const kept = Object.entries<Json>(template.Resources).filter(([, { Type }]) => KNOWN_TO_MOTO.test(Type));
  return JSON.stringify({ Resources: Object.fromEntries(kept), Outputs: template.Outputs }, (key, value) => {
    if (key === 'DependsOn') return undefined;
    if (key === 'Code') return { ZipFile: '// moto runs no function' };
    return arns.get(value?.Ref) ?? value;
  });
}

/** Subscribes to a topic. The function it gives returns the messages that came since its last call. */
export async function inboxOf(TopicArn: string) {
  const sqs = new SQSClient();
  const QueueName = `inbox-${crypto.randomUUID()}`;
  const { QueueUrl } = await sqs.send(new CreateQueueCommand({ QueueName }));
  const Endpoint = TopicArn.replace(':sns:', ':sqs:').replace(/[^:]+$/, QueueName);
  await new SNSClient().send(new SubscribeCommand({ TopicArn, Protocol: 'sqs', Endpoint }));
  return async () => {
    const receive = new ReceiveMessageCommand({ QueueUrl, MaxNumberOfMessages: 10, VisibilityTimeout: 3600 });
    const { Messages = [] } = await sqs.send(receive);
    return Messages.map(({ Body = '' }) => JSON.parse(Body));
  };
}
