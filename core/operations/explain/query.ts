import type { Convention } from '../../model/convention.ts';
import { isKind, type KubeObject, type Resource } from '../../model/kubernetes.ts';

export type Query =
  | { readonly about: 'project' | 'namespace' | 'hostname'; readonly name: string }
  /** `namespace` is empty for a cluster-scoped object. */
  | { readonly about: 'object'; readonly kind: string; readonly namespace: string; readonly name: string };

/** Keeps the first eight digits of each UUID in a name, as a narrow table does. */
export const shortened = (name: string): string => name.replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '$1');

/** Whether what a person typed is this name, whole or shortened. */
export const names = (typed: string, name = ''): boolean => typed === name || typed === shortened(name);

/** As kubectl reads a kind: in any case, singular or plural, with or without its group. */
export function namesKind(typed: string, { kind, plural, group }: Resource): boolean {
  const forms = [kind.toLowerCase(), plural].flatMap((form) => [form, `${form}.${group}`]);
  return forms.includes(typed.toLowerCase());
}

/** Whether a whole object is the claim on a hostname, or serves it. */
export function bearsHostname(
  conventions: readonly Convention[],
  hostname: string,
  resource: Resource,
  object: KubeObject,
): boolean {
  const { namespace, name } = object.metadata;
  return conventions.some(
    ({ hostnames }) =>
      (name === hostname && hostnames?.claims.some((at) => isKind(at.kind, resource) && at.namespace === namespace)) ||
      (hostnames && isKind(hostnames.servedBy, resource) && hostnames.serves(object, hostname)),
  );
}
