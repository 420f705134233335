import { existsSync } from 'node:fs';
import { isIPv6 } from 'node:net';
import { join, resolve } from 'node:path';
import { UsageError } from '../../model/errors.ts';
import type { Document } from './load.ts';
import { kubeconfigSchema } from './schema.ts';

const MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** The pod's own cluster and service account. As a `tokenFile`, the token is read again as the kubelet rotates it. */
export function inClusterKubeconfig(env = process.env): Document {
  const { KUBERNETES_SERVICE_HOST: host, KUBERNETES_SERVICE_PORT: port } = env;
  if (!host || !port) {
    throw new UsageError(
      'this is not a pod, since KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set. Outside one, give a kubeconfig.',
    );
  }
  const directory = resolve(env.EDGE_SWEEPER_SERVICE_ACCOUNT || MOUNT);
  const [tokenFile, authority] = [join(directory, 'token'), join(directory, 'ca.crt')];
  const missing = [tokenFile, authority].find((file) => !existsSync(file));
  if (missing) throw new UsageError(`${missing} does not exist. Set automountServiceAccountToken: true on the pod.`);

  const name = 'in-cluster';
  const server = `https://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  const content = kubeconfigSchema.parse({
    clusters: [{ name, cluster: { server, 'certificate-authority': authority } }],
    users: [{ name, user: { tokenFile } }],
    contexts: [{ name, context: { cluster: name, user: name } }],
    'current-context': name,
  });
  return { origin: { name: "the pod's service account" }, file: tokenFile, content };
}
