import { SecretValue, Stack, Validations } from 'aws-cdk-lib';
import { type ISecret, Secret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import { parseConfig, readConfigDocument, type Server, UsageError } from '../core/index.ts';
import type { EdgeSweeperProps } from './props.ts';

const MAX_SECRET_BYTES = 65_536;

export interface ResolvedConfig {
  /** As it was written, so that the function applies its own defaults. */
  readonly document: object;
  readonly store: string;
  /** Clusters and webhooks, by what AWS holds for each. */
  readonly servers: readonly Pick<Server, 'secret' | 'eks'>[];
}

export function resolveConfig(source: EdgeSweeperProps['config']): ResolvedConfig {
  const name = typeof source === 'string' ? source : 'EdgeSweeper config';
  const written = typeof source === 'string' ? readConfigDocument(source) : source;
  const { store = '.', ...document }: Record<string, unknown> = Object(written);
  const config = parseConfig({ ...document, store }, { name });

  const fromEnvironment = config.notify.findIndex(({ urlFromEnv }) => urlFromEnv);
  if (fromEnvironment >= 0) {
    throw new UsageError(
      `${name}: notify[${fromEnvironment}] has urlFromEnv, and the function has no such variable. Put the URL in Secrets Manager and write "secret: <its name>".`,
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
  if (Buffer.byteLength(JSON.stringify(document)) > MAX_SECRET_BYTES) {
    throw new UsageError(`${name}: is over the 64 KB that a deployed config may have. Shorten its lists with globs.`);
  }
  return {
    document,
    store: config.store,
    servers: [...servers.values(), ...config.notify].flatMap((server) => server ?? []),
  };
}

export function addConfigSecret(scope: Construct, { document }: ResolvedConfig): ISecret {
  const secret = new Secret(scope, 'Config', {
    description: 'The config of edge-sweeper. Change it by deploying the stack.',
    secretStringValue: SecretValue.unsafePlainText(Stack.of(scope).toJsonString(document)),
  });
  Validations.of(secret).acknowledge({
    id: 'AwsSolutions-SMG4',
    reason: 'It holds no credential to rotate, only a config that can outgrow the environment.',
  });
  return secret;
}
