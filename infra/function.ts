import { Duration, Lazy, Stack, Validations } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Architecture, type CfnFunction, Code, Function as LambdaFunction, Runtime } from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import { STORE_FORMAT } from '../core/index.ts';
import type { Environment } from '../lambda/function/settings.ts';
import type { AwsResources } from './access.ts';
import { sharesStack } from './outputs.ts';
import { packagePath } from './package.ts';
import type { EdgeSweeperProps } from './props.ts';

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

interface FunctionProps extends EdgeSweeperProps {
  readonly reach: AwsResources;
  readonly configRevision: string;
  /** The time between sweeps. */
  readonly period: Duration;
}

export function addFunction(scope: Construct, { reach, configRevision, period, ...props }: FunctionProps) {
  const stack = Stack.of(scope);
  const service = `${stack.stackName}${scope.node.path.slice(stack.node.path.length)}`;
  const logs = new LogGroup(scope, 'Logs', { retention: RetentionDays.THREE_MONTHS });
  // The default role's managed policy may write to every log group.
  const role = new Role(scope, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  logs.grantWrite(role);
  if (props.vpc) role.addToPolicy(new PolicyStatement({ actions: NETWORK_ACTIONS, resources: ['*'] }));

  const sweeper = new LambdaFunction(scope, 'Function', {
    description: 'edge-sweeper',
    runtime: Runtime.NODEJS_24_X,
    architecture: Architecture.ARM_64,
    code: Code.fromAsset(packagePath('dist/lambda')),
    handler: 'index.handler',
    memorySize: props.memorySize ?? 1024,
    timeout: Duration.minutes(Math.min(Math.max(period.toMinutes(), 5), 15)),
    // The next scheduled sweep is the retry. A failed one has its own alarm, so it is no dead letter.
    retryAttempts: 0,
    maxEventAge: Duration.minutes(Math.min(period.toMinutes(), 15)),
    role,
    logGroup: logs,
    vpc: props.vpc,
    vpcSubnets: props.vpcSubnets,
    securityGroups: props.securityGroups && [...props.securityGroups],
    environment: {
      EDGE_SWEEPER_MODE: props.mode ?? 'report',
      EDGE_SWEEPER_CONFIG_SECRET: reach.configSecret.secretArn,
      EDGE_SWEEPER_CONFIG_REVISION: configRevision,
      EDGE_SWEEPER_STORE: `s3://${reach.store.bucket.bucketName}/${reach.store.prefix}`.replace(/\/$/, ''),
      EDGE_SWEEPER_STORE_FORMAT: String(STORE_FORMAT),
      EDGE_SWEEPER_TOPIC_ARN: reach.notices.topicArn,
      EDGE_SWEEPER_PAGES_TOPIC_ARN: reach.pages.topicArn,
      EDGE_SWEEPER_ALARMS_ROUTED: String(props.alarmsRoutedElsewhere ?? false),
      EDGE_SWEEPER_STACK: stack.stackName,
      // The function cannot be given its own name, but Lambda tells it.
      EDGE_SWEEPER_NAMED_BY: Lazy.string({ produce: () => (sharesStack(scope) ? 'function' : 'stack') }),
      EDGE_SWEEPER_SERVICE: service,
    } satisfies Environment,
  });

  // The CDK makes every function depend on its role, which cfn-lint calls redundant.
  (sweeper.node.defaultChild as CfnFunction).addMetadata('cfn-lint', { config: { ignore_checks: ['W3005'] } });
  Validations.of(sweeper).acknowledge({ id: 'AwsSolutions-L1', reason: 'The bundle is built and tested for Node 24.' });
  Validations.of(role).acknowledge({
    id: 'AwsSolutions-IAM5',
    reason: "The wildcards are the store's keys, a secret's random suffix and, in a VPC, Lambda's network interfaces.",
  });
  return { sweeper, service, logs };
}
