import { createHash } from 'node:crypto';
import { Lazy, SecretValue, Stack, Validations } from 'aws-cdk-lib';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import {
  type AwsSource,
  credentialsInAws,
  parseConfig,
  readConfigDocument,
  type Server,
  UsageError,
} from '../core/index.ts';
import { withRevision } from '../lambda/function/deployed-config.ts';
import type { EdgeSweeperProps } from './props.ts';

const MAX_SECRET_BYTES = 65_536;
const REVISION_LENGTH = 16;

interface ResolvedConfig {
  /** As it was written, so that the function applies its own defaults. */
  readonly document: object;
  readonly store: string;
  readonly hasReceiver: boolean;
  readonly sources: readonly AwsSource[];
}

export function resolveConfig(source: EdgeSweeperProps['config']): ResolvedConfig {
  const name = typeof source === 'string' ? source : 'EdgeSweeper config';
  const written = typeof source === 'string' ? readConfigDocument(source) : source;
  const { store = '.', ...document }: Record<string, unknown> = Object(written);
  const config = parseConfig({ ...document, store }, { name });

  for (const [index, { url, secret }] of config.notify.entries()) {
    if (secret) continue;
    const why = url
      ? 'has url, which anyone who may read the CloudFormation template would see'
      : 'has urlFromEnv, and the function has no such variable';
    throw new UsageError(
      `${name}: notify[${index}] ${why}. Put the URL in Secrets Manager and write "secret: <its name>".`,
    );
  }

  const members = Object.entries(config.members?.clusters ?? {});
  const servers = new Map<string, Server | undefined>([
    ['hub', config.hub],
    ['upstream', config.upstream],
    ...members.map(([member, server]) => [`members.clusters.${member}`, server] as const),
  ]);
  for (const [path, server] of servers) {
    if (!server || server.secret || server.eks) continue;
    const lacks = server.inCluster
      ? 'has inCluster, and the function is no pod'
      : 'needs a kubeconfig file, and the function has no files';
    throw new UsageError(
      `${name}: ${path} ${lacks}. Put the kubeconfig in Secrets Manager and write "secret: <its name>", or write "eks: <cluster name>".`,
    );
  }
  if (Buffer.byteLength(withRevision('0'.repeat(REVISION_LENGTH), JSON.stringify(document))) > MAX_SECRET_BYTES) {
    throw new UsageError(`${name}: is over the 64 KB that a deployed config may have. Shorten its lists with globs.`);
  }
  return { document, store: config.store, hasReceiver: config.notify.length > 0, sources: credentialsInAws(config) };
}

export function addConfigSecret(scope: Construct, { document }: ResolvedConfig): { secret: ISecret; revision: string } {
  const stack = Stack.of(scope);
  // Of what its tokens stand for, since their own numbers change with the rest of the app.
  const digest = () =>
    createHash('sha256')
      .update(JSON.stringify(stack.resolve(document)))
      .digest('hex');
  const revision = Lazy.string({ produce: () => digest().slice(0, REVISION_LENGTH) });
  const secret = new Secret(scope, 'Config', {
    description: 'The config of edge-sweeper. Change it by deploying the stack.',
    secretStringValue: SecretValue.unsafePlainText(withRevision(revision, stack.toJsonString(document))),
  });
  Validations.of(secret).acknowledge({
    id: 'AwsSolutions-SMG4',
    reason: 'It holds no credential to rotate, only a config that can outgrow the environment.',
  });
  return { secret, revision };
}
