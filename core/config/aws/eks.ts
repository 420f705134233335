import { DescribeClusterCommand, EKSClient, ResourceNotFoundException } from '@aws-sdk/client-eks';
import { SignatureV4 } from '@smithy/signature-v4';
import { type Access, USER_AGENT } from '../../kube/auth/access.ts';
import { proxyFor } from '../../kube/http/proxy.ts';
import { awsSession } from '../../model/aws-session.ts';
import { messageOf, UsageError } from '../../model/errors.ts';

/** EKS takes a token for 15 minutes, but not past the end of the AWS credentials that signed it. */
const TOKEN_LIFE = 600_000;

/** Reaches an EKS cluster, given by name or ARN, with the AWS credentials at hand. */
export async function eksAccess(id: string, abortSignal: AbortSignal): Promise<Access> {
  const [, region, name = id] = /^arn:[^:]+:eks:([^:]+):\d+:cluster\/(.+)$/.exec(id) ?? [];
  const client = new EKSClient({ ...awsSession, ...(region && { region }) });
  try {
    const { cluster } = await client.send(new DescribeClusterCommand({ name }), { abortSignal });
    // EKS is asked by name, and so answers for the caller's account whichever one the ARN names.
    if (region && cluster?.arn !== id) {
      throw new Error(`these AWS credentials find ${cluster?.arn}. Reach another account's cluster by "secret".`);
    }
    const authority = cluster?.certificateAuthority?.data;
    if (!cluster?.endpoint || !authority) throw new Error(`it is ${cluster?.status}, and has no endpoint`);

    const server = new URL(cluster.endpoint);
    const { expiration } = await client.config.credentials();
    return {
      route: {
        origin: server.origin,
        proxy: proxyFor(server),
        tls: { ca: Buffer.from(authority, 'base64').toString() },
      },
      prefix: '',
      headers: {
        'user-agent': USER_AGENT,
        'accept-encoding': 'gzip',
        authorization: `Bearer ${await sign(client, name)}`,
      },
      expires: Math.min(Date.now() + TOKEN_LIFE, expiration?.getTime() ?? Number.POSITIVE_INFINITY),
    };
  } catch (cause) {
    if (cause instanceof ResourceNotFoundException) {
      throw new UsageError(`EKS cluster ${id}: does not exist. Check its name and the AWS region.`);
    }
    throw new Error(`cannot reach EKS cluster ${id}: ${messageOf(cause)}`, { cause });
  } finally {
    client.destroy();
  }
}

/** A token is a presigned GetCallerIdentity URL, which the cluster calls to learn who we are. */
async function sign({ config }: EKSClient, clusterName: string): Promise<string> {
  const region = await config.region();
  const hostname = `sts.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
  const signer = new SignatureV4({ service: 'sts', region, credentials: config.credentials, sha256: config.sha256 });
  const { query } = await signer.presign(
    {
      method: 'GET',
      protocol: 'https:',
      hostname,
      path: '/',
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: hostname, 'x-k8s-aws-id': clusterName },
    },
    { expiresIn: 60 },
  );
  const url = `https://${hostname}/?${new URLSearchParams(query as Record<string, string>)}`;
  return `k8s-aws-v1.${Buffer.from(url).toString('base64url')}`;
}
