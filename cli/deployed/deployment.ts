import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { awsSession, messageOf, UsageError } from '../../core/index.ts';
import { AWS_DEADLINES } from '../../lambda/function/aws.ts';
import { FUNCTION_OUTPUT, readSettings, type Settings } from '../../lambda/function/settings.ts';

/** Names a deployed function, by its stack or by itself. Either may be an ARN. */
export interface DeploymentTarget {
  readonly stack?: string | undefined;
  readonly functionName?: string | undefined;
  readonly profile?: string | undefined;
  readonly region?: string | undefined;
}

export interface Deployment {
  readonly functionName: string;
  /** In milliseconds. */
  readonly timeout: number;
  readonly settings: Settings;
}

const SIGN_IN = 'Sign in to AWS, or choose a profile with --profile or AWS_PROFILE.';

/**
 * Also makes the target's profile and region those of this process, since the store and the secrets that the
 * deployment names must be read with them too.
 */
export async function findDeployment({ stack, functionName, profile, region }: DeploymentTarget): Promise<Deployment> {
  const name = stack ?? functionName;
  if (!name?.trim() || (stack !== undefined && functionName !== undefined)) {
    throw new UsageError('Name the deployment by either its stack (--stack) or its function (--function).');
  }
  const regionToUse = region ?? /^arn:[^:]+:[^:]+:([^:]+):/.exec(name)?.[1];
  if (profile) process.env.AWS_PROFILE = profile;
  if (regionToUse) process.env.AWS_REGION = regionToUse;
  await requireRegion();
  return describeFunction(stack ? await functionOf(stack) : name);
}

/** The SDK's error for a missing region has no name of its own, so the region is resolved before any request. */
async function requireRegion(): Promise<void> {
  await new LambdaClient({ ...awsSession }).config.region().catch((cause: unknown) => {
    throw new UsageError(`Cannot tell the AWS region: ${messageOf(cause)}. Give --region or set AWS_REGION.`, {
      cause,
    });
  });
}

async function functionOf(stack: string): Promise<string> {
  const client = new CloudFormationClient({ ...awsSession, ...AWS_DEADLINES });
  const { Stacks } = await client
    .send(new DescribeStacksCommand({ StackName: stack }))
    .catch((error) => explain(error, `stack ${stack}`))
    .finally(() => client.destroy());
  const outputs = Stacks?.[0]?.Outputs?.filter((output) => output.Description === FUNCTION_OUTPUT) ?? [];
  const [first, ...others] = outputs.flatMap((output) => output.OutputValue ?? []);
  if (!first) throw new UsageError(`Stack ${stack} has no EdgeSweeper. Name the stack that deploys it.`);
  if (others.length > 0) {
    throw new UsageError(
      `Stack ${stack} has several sweepers. Choose with --function: ${[first, ...others].join(', ')}.`,
    );
  }
  return first;
}

async function describeFunction(functionName: string): Promise<Deployment> {
  const client = new LambdaClient({ ...awsSession, ...AWS_DEADLINES });
  const { Environment, Timeout = 900 } = await client
    .send(new GetFunctionConfigurationCommand({ FunctionName: functionName }))
    .catch((error) => explain(error, `function ${functionName}`))
    .finally(() => client.destroy());
  if (Environment?.Error) throw new Error(`Cannot read function ${functionName}: ${Environment.Error.Message}`);
  if (!Environment?.Variables?.EDGE_SWEEPER_STORE) {
    throw new UsageError(`Function ${functionName} is not an edge-sweeper. Check the name, or use --stack.`);
  }
  const settings = readSettings({ ...Environment.Variables, AWS_LAMBDA_FUNCTION_NAME: functionName });
  return { functionName, timeout: Timeout * 1000, settings };
}

function explain(cause: Error, what: string): never {
  const message = `Cannot read ${what}: ${messageOf(cause).replace(/\.$/, '')}.`;
  if (/^(CredentialsProvider|TokenProvider|ExpiredToken)/.test(cause.name))
    throw new UsageError(`${message} ${SIGN_IN}`);
  if (/^(Validation|ResourceNotFound)/.test(cause.name)) {
    throw new UsageError(`${message} Check the name, the region and the profile.`);
  }
  throw new Error(message, { cause });
}
