import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { connectServer } from '../../../core/config/connect.ts';
import { kubeconfigOf } from '../../support/sandbox.ts';

export const CONFIG_MAPS = { group: '', version: 'v1', plural: 'configmaps', kind: 'ConfigMap', namespaced: true };
export const GATEWAYS = {
  group: 'gateway.networking.k8s.io',
  version: 'v1',
  plural: 'gateways',
  kind: 'Gateway',
  namespaced: true,
};

export const configMap = (name: string, metadata = {}) => ({
  apiVersion: 'v1',
  kind: 'ConfigMap',
  metadata: { name, namespace: 'default', ...metadata },
});
export const refTo = (name: string, resource = CONFIG_MAPS) => ({ resource, namespace: 'default', name });
export const nameOf = (object) => object.metadata.name;

/** The sweeper's client for a kubeconfig file, closed with the test. */
export async function clientOf(kubeconfig: string, { qps = 0, timeout = 30_000 } = {}) {
  const client = await connectServer('hub', { kubeconfig, qps }, { timeout });
  onTestFinished(client.close);
  return client;
}

/** Writes an endpoint's kubeconfig with another user, or with more keys for its cluster. */
export function kubeconfigWith(world, endpoint, { user, cluster }: { user?: object; cluster?: object }) {
  const config = parse(kubeconfigOf(endpoint));
  if (user) config.users[0].user = user;
  Object.assign(config.clusters[0].cluster, cluster);
  const file = join(world.directory, `${crypto.randomUUID()}.yaml`);
  writeFileSync(file, stringify(config));
  return file;
}
