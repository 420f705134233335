import { Annotations, Duration, RemovalPolicy, Token, Validations } from 'aws-cdk-lib';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import { BlockPublicAccess, Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { UsageError } from '../core/index.ts';

export interface BucketStore {
  readonly bucket: IBucket;
  /** Empty, or ends in a slash. */
  readonly prefix: string;
}

/** A store in S3 is kept as the config names it: with another, `pause --config` would not stop the function. */
export function addStore(scope: Construct, location: string, given: IBucket | undefined, key: IKey): BucketStore {
  const [, name, path] = /^s3:\/\/([^/]+)\/*(.*?)\/*$/.exec(location) ?? [];
  if (!name) return { bucket: given ?? addBucket(scope, key), prefix: '' };

  if (given && !Token.isUnresolved(given.bucketName) && given.bucketName !== name) {
    throw new UsageError(`EdgeSweeper: bucket is ${given.bucketName}, but the store is ${location}. Keep one of them.`);
  }
  if (!given) Annotations.of(scope).addInfo(`The store is ${location}, so no bucket is created. It must exist.`);
  return { bucket: given ?? Bucket.fromBucketName(scope, 'Bucket', name), prefix: path ? `${path}/` : '' };
}

function addBucket(scope: Construct, key: IKey): IBucket {
  const bucket = new Bucket(scope, 'Bucket', {
    encryptionKey: key,
    bucketKeyEnabled: true,
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    enforceSSL: true,
    versioned: true,
    removalPolicy: RemovalPolicy.RETAIN,
    // Sweeps expire current objects themselves. A rule for those could take the ledger with its pause, or leaks/.
    lifecycleRules: [{ noncurrentVersionExpiration: Duration.days(7), expiredObjectDeleteMarker: true }],
  });
  // Or the bucket that outlives its stack would lose the rule that demands TLS.
  bucket.policy?.applyRemovalPolicy(RemovalPolicy.RETAIN);
  Validations.of(bucket).acknowledge({
    id: 'AwsSolutions-S1',
    reason: 'Access logs need a second bucket. Pass a bucket of your own to have them.',
  });
  return bucket;
}
