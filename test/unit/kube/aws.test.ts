import { CreateClusterCommand, EKSClient } from '@aws-sdk/client-eks';
import { beforeAll, describe, expect, test } from 'vitest';
import { eksAccess } from '../../../core/config/aws/eks.ts';
import { connect } from '../../../core/config/connect.ts';
import { parseConfig } from '../../../core/config/schema.ts';
import { lacks, startMoto } from '../../support/moto.ts';

describe.skipIf(lacks('moto_server'))('credentials from AWS', () => {
  beforeAll(async () => (await startMoto()).stop);

  test("an EKS token is a presigned identity call that is bound to the cluster's name", async () => {
    const roleArn = 'arn:aws:iam::123456789012:role/eks';
    const { cluster } = await new EKSClient().send(
      new CreateClusterCommand({ name: 'hub', roleArn, resourcesVpcConfig: {} }),
    );

    const { route, headers } = await eksAccess(cluster.arn, new AbortController().signal);

    const [prefix, encoded] = headers.authorization.split('.');
    const url = new URL(Buffer.from(encoded, 'base64url').toString());
    expect(route.origin).toBe(new URL(cluster.endpoint).origin);
    expect(prefix).toBe('Bearer k8s-aws-v1');
    expect(encoded).not.toContain('=');
    expect(url.host).toBe('sts.us-east-1.amazonaws.com');
    expect(url.searchParams.get('Action')).toBe('GetCallerIdentity');
    expect(url.searchParams.get('X-Amz-SignedHeaders')).toBe('host;x-k8s-aws-id');
  });

  test.each(['secret', 'eks'])('a "%s" that does not exist is bad config', async (source) => {
    const server = { [source]: 'absent' };
    const config = parseConfig({ hub: server, upstream: server, store: 'state' }, { name: 'sweeper.yaml' });

    await expect(connect(config)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringMatching(`^sweeper.yaml: (hub|upstream).${source}: .*absent: does not exist`),
    });
  });
});
