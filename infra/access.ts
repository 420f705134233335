import { ArnFormat, Stack, Token, Validations } from 'aws-cdk-lib';
import { Grant, type IGrantable, ManagedPolicy, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import type { Server } from '../core/index.ts';
import type { BucketStore } from './bucket.ts';

/** A managed policy holds 6,144 characters, and all of a role's inline policies together only 10,240. */
const SERVERS_PER_POLICY = 25;

/** Everything in AWS that a sweep touches. */
export interface Reach {
  readonly key: IKey;
  readonly store: BucketStore;
  readonly notices: ITopic;
  readonly configSecret: ISecret;
  readonly servers: readonly Pick<Server, 'secret' | 'eks'>[];
}

export function grantSweeping(scope: Construct, id: string, grantee: IGrantable, reach: Reach): void {
  const { bucket, prefix } = reach.store;
  // Without DeleteObjectVersion, whatever the sweeper deletes or overwrites can still be had back.
  allow(grantee, ['s3:GetObject', 's3:PutObject', 's3:DeleteObject'], bucket.arnForObjects(`${prefix}*`));
  // Also what makes S3 answer 404 rather than 403 for an absent key.
  allow(grantee, ['s3:ListBucket'], bucket.bucketArn);
  allow(grantee, ['sns:Publish'], reach.notices.topicArn);
  allow(grantee, ['secretsmanager:GetSecretValue'], reach.configSecret.secretArn);
  for (const key of new Set([reach.key, bucket.encryptionKey, reach.notices.masterKey])) {
    key?.grant(grantee, 'kms:Decrypt', 'kms:GenerateDataKey');
  }
  grantServers(scope, id, grantee, reach.servers);
}

/** Finding the function by its stack, and invoking it. */
export function grantControl(grantee: IGrantable, sweeper: IFunction): void {
  allow(grantee, ['cloudformation:DescribeStacks'], Stack.of(sweeper).stackId);
  allow(grantee, ['lambda:GetFunctionConfiguration', 'lambda:InvokeFunction'], sweeper.functionArn);
}

function allow(grantee: IGrantable, actions: string[], resource: string): void {
  Grant.addToPrincipal({ grantee, actions, resourceArns: [resource] });
}

function grantServers(
  scope: Construct,
  id: string,
  { grantPrincipal }: IGrantable,
  servers: readonly Pick<Server, 'secret' | 'eks'>[],
): void {
  const stack = Stack.of(scope);
  for (let start = 0; start < servers.length; start += SERVERS_PER_POLICY) {
    const statements = serverStatements(stack, servers.slice(start, start + SERVERS_PER_POLICY));
    if (start === 0 || !Role.isRole(grantPrincipal)) {
      for (const statement of statements) grantPrincipal.addToPrincipalPolicy(statement);
      continue;
    }
    const policy = new ManagedPolicy(scope, `${id}${start}`, { statements });
    grantPrincipal.addManagedPolicy(policy);
    Validations.of(policy).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "The wildcard is a secret's random suffix.",
    });
  }
}

function serverStatements(stack: Stack, servers: readonly Pick<Server, 'secret' | 'eks'>[]): PolicyStatement[] {
  const secrets = servers.flatMap(({ secret }) => (secret ? secretArns(stack, secret) : []));
  const clusters = servers.flatMap(({ eks }) => (eks ? clusterArn(stack, eks) : []));
  return Object.entries({ 'secretsmanager:GetSecretValue': secrets, 'eks:DescribeCluster': clusters })
    .filter(([, resources]) => resources.length > 0)
    .map(([action, resources]) => new PolicyStatement({ actions: [action], resources }));
}

/** A token is taken for an ARN. Secrets Manager ends each ARN with six random characters, which one may leave out. */
function secretArns(stack: Stack, id: string): string[] {
  if (id.startsWith('arn:') || Token.isUnresolved(id)) return [id, `${id}-??????`];
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return [stack.formatArn({ service: 'secretsmanager', resource: 'secret', resourceName: `${id}-??????`, arnFormat })];
}

function clusterArn(stack: Stack, id: string): string {
  return id.startsWith('arn:') ? id : stack.formatArn({ service: 'eks', resource: 'cluster', resourceName: id });
}
