// Manifests of an ordinary application, complete enough for Argo CD and Helm to apply.
import type { Manifest } from './objects.ts';

const API_VERSIONS: Readonly<Record<string, string>> = {
  Deployment: 'apps/v1',
  DaemonSet: 'apps/v1',
  Job: 'batch/v1',
  Ingress: 'networking.k8s.io/v1',
  PriorityClass: 'scheduling.k8s.io/v1',
  Role: 'rbac.authorization.k8s.io/v1',
  RoleBinding: 'rbac.authorization.k8s.io/v1',
};

/** `address` is `Kind namespace/name`, or `Kind name` for a cluster-scoped object. */
export function manifest(address: string, content: object = {}, metadata: object = {}): Manifest {
  const [kind = '', path = ''] = address.split(' ');
  const [name = '', namespace] = path.split('/').reverse();
  return { apiVersion: API_VERSIONS[kind] ?? 'v1', kind, metadata: { name, namespace, ...metadata }, ...content };
}

/** `pod` is added to the spec of its Pods. */
export function deployment(path: string, pod: object = {}, kind = 'Deployment'): Manifest {
  const labels = { app: path.split('/').at(-1) };
  const template = {
    metadata: { labels },
    spec: { containers: [{ name: 'main', image: 'example.invalid/main' }], ...pod },
  };
  return manifest(`${kind} ${path}`, { spec: { selector: { matchLabels: labels }, template } });
}

export const mounting = (configMap: string) => ({ volumes: [{ name: 'settings', configMap: { name: configMap } }] });

export const configMap = (path: string, metadata: object = {}): Manifest =>
  manifest(`ConfigMap ${path}`, { data: { colour: 'green' } }, metadata);

/** A Deployment with its own Service, ConfigMap and ServiceAccount, all of one name. */
export const application = (path: string): Manifest[] => {
  const name = path.split('/').at(-1) ?? '';
  return [
    deployment(path, { serviceAccountName: name, ...mounting(name) }),
    manifest(`Service ${path}`, { spec: { selector: { app: name }, ports: [{ port: 80 }] } }),
    configMap(path),
    manifest(`ServiceAccount ${path}`),
  ];
};
