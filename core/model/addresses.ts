import { listOf, textAt, valueAt } from './json.ts';
import type { GroupKind, KubeObject } from './kubernetes.ts';
import { kindIdOf } from './object.ts';

/** Where Kubernetes' own networking kinds tell the public addresses that they were given. */
const PATHS: Readonly<Record<string, string>> = {
  '/Service': 'status.loadBalancer.ingress',
  'networking.k8s.io/Ingress': 'status.loadBalancer.ingress',
  'gateway.networking.k8s.io/Gateway': 'status.addresses',
};

export const mayBePublic = (kind: GroupKind): boolean => kindIdOf(kind) in PATHS;

export function publicAddressesOf(kind: GroupKind, object: KubeObject): string[] {
  const path = PATHS[kindIdOf(kind)];
  const entries = path ? listOf(valueAt(object, path)) : [];
  return entries.flatMap((entry) => textAt(entry, 'ip') ?? textAt(entry, 'hostname') ?? textAt(entry, 'value') ?? []);
}
