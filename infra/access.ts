import { Stack } from 'aws-cdk-lib';
import { Grant, type IGrantable } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { BucketStore } from './bucket.ts';
import type { Credentials } from './credentials.ts';

/** What `runs` and `report` read. Not the backups, which can hold Secrets. */
const HISTORY = ['ledger.json', 'runs/*', 'reports/*', 'actions/*', 'leaks/*'];

/** Everything in AWS that a sweep touches. */
export interface AwsResources {
  readonly key: IKey;
  readonly store: BucketStore;
  readonly notices: ITopic;
  readonly pages: ITopic;
  readonly configSecret: ISecret;
  readonly credentials: Credentials;
}

export function grantSweeping(grantee: IGrantable, reach: AwsResources): void {
  // Without DeleteObjectVersion, whatever the sweeper deletes or overwrites can still be had back.
  allowObjects(grantee, reach.store, ['s3:GetObject', 's3:PutObject', 's3:DeleteObject'], ['*']);
  allowListing(grantee, reach.store);
  allow(grantee, ['sns:Publish', 'sns:ListSubscriptionsByTopic'], reach.notices.topicArn, reach.pages.topicArn);
  allow(grantee, ['secretsmanager:GetSecretValue'], reach.configSecret.secretArn);
  for (const key of new Set([...keysOfStore(reach), reach.notices.masterKey, reach.pages.masterKey])) {
    key?.grant(grantee, 'kms:Decrypt', 'kms:GenerateDataKey');
  }
  reach.credentials.grant(grantee);
}

export function grantReading(grantee: IGrantable, reach: AwsResources): void {
  allowObjects(grantee, reach.store, ['s3:GetObject'], HISTORY);
  allowListing(grantee, reach.store);
  for (const key of keysOfStore(reach)) key?.grant(grantee, 'kms:Decrypt');
}

export function grantPausing(grantee: IGrantable, reach: AwsResources): void {
  allowObjects(grantee, reach.store, ['s3:GetObject'], ['ledger.json']);
  allowObjects(grantee, reach.store, ['s3:PutObject'], ['ledger.json', 'actions/*']);
  allowListing(grantee, reach.store);
  for (const key of keysOfStore(reach)) key?.grant(grantee, 'kms:Decrypt', 'kms:GenerateDataKey');
}

/** Finding the function by its stack, and the store by the function. */
export function grantFinding(grantee: IGrantable, sweeper: IFunction): void {
  allow(grantee, ['cloudformation:DescribeStacks'], Stack.of(sweeper).stackId);
  allow(grantee, ['lambda:GetFunctionConfiguration'], sweeper.functionArn);
}

export function grantInvoking(grantee: IGrantable, sweeper: IFunction): void {
  allow(grantee, ['lambda:InvokeFunction'], sweeper.functionArn);
}

/** An imported bucket may not know its key, which `key` then names. */
const keysOfStore = ({ key, store }: AwsResources) => new Set([key, store.bucket.encryptionKey]);

function allowObjects(grantee: IGrantable, { bucket, prefix }: BucketStore, actions: string[], keys: string[]): void {
  allow(grantee, actions, ...keys.map((key) => bucket.arnForObjects(prefix + key)));
}

/** Also what makes S3 answer 404 rather than 403 for an absent key. */
function allowListing(grantee: IGrantable, { bucket }: BucketStore): void {
  allow(grantee, ['s3:ListBucket'], bucket.bucketArn);
}

function allow(grantee: IGrantable, actions: string[], ...resourceArns: string[]): void {
  Grant.addToPrincipal({ grantee, actions, resourceArns });
}
