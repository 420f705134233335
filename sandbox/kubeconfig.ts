import { writeFileSync } from 'node:fs';
import { stringify } from 'yaml';
import type { Endpoint } from './http.ts';

/** A kubeconfig with one context, `sandbox`, that refers to no other file. */
export function kubeconfigOf({ url, ca, token }: Endpoint, namespace?: string): string {
  const name = 'sandbox';
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name, cluster: { server: url, 'certificate-authority-data': Buffer.from(ca).toString('base64') } }],
    users: [{ name, user: { token } }],
    contexts: [{ name, context: { cluster: name, user: name, namespace } }],
    'current-context': name,
  });
}

export function writeKubeconfig(path: string, endpoint: Endpoint, namespace?: string): string {
  writeFileSync(path, kubeconfigOf(endpoint, namespace), { mode: 0o600 });
  return path;
}
