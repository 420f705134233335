import {
  CLAIMS_NAMESPACE,
  CONFIG_MAP,
  GATEWAY,
  isKind,
  isNamespaceName,
  isObjectName,
  isProjectName,
  type KubeObject,
  type Resource,
  UsageError,
} from '../../core/index.ts';

export type Query =
  | { readonly about: 'project' | 'namespace' | 'hostname'; readonly name: string }
  | { readonly about: 'object'; readonly kind: string; readonly namespace: string; readonly name: string };

const FORMS = 'Give a project, an edge namespace (ns-<UUID>), a hostname, or kind/namespace/name.';

/** Keeps the first eight digits of each UUID in a name, as a narrow table does. */
export const shortened = (name: string): string => name.replace(/([0-9a-f]{8})(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, '$1');

/** Whether what a person typed is this name, whole or shortened. */
export const names = (typed: string, name = ''): boolean => typed === name || typed === shortened(name);

export const namesEdgeNamespace = (typed: string): boolean => /^ns-[0-9a-f]{8}$/.test(shortened(typed));

function objectQuery(parts: readonly string[]): Query | undefined {
  const [first = '', second = '', name = ''] = parts;
  // A report's keys have the namespace first.
  const isKey = namesEdgeNamespace(first) || /^[A-Z]/.test(second);
  const [kind, namespace] = isKey ? [second, first] : [first, second];
  const isValid = parts.length === 3 && kind !== '' && isNamespaceName(namespace) && isObjectName(name);
  return isValid ? { about: 'object', kind, namespace, name } : undefined;
}

function nameQuery(name: string): Query | undefined {
  if (namesEdgeNamespace(name)) return { about: 'namespace', name };
  if (!isProjectName(name.replace(/^\*\./, ''))) return undefined;
  return { about: name.includes('.') ? 'hostname' : 'project', name };
}

/** A name as it was pasted: from a browser, from a tree of ours, or from `kubectl get -o name`. */
function bare(pasted: string): string {
  if (/^https?:\/\//.test(pasted)) return URL.parse(pasted)?.hostname ?? pasted;
  if (!pasted.includes('/')) return pasted.replace(/:\d+$/, '');
  return pasted.replace(/^((ns|namespaces?)\/(?=ns-)|projects?(\.[\w.]+)?\/)(?=[^/]+$)/i, '');
}

export function parseQuery(typed: string): Query {
  const text = bare(typed.trim());
  const query = text.includes('/') ? objectQuery(text.split('/')) : nameQuery(text.toLowerCase().replace(/\.$/, ''));
  if (!query) throw new UsageError(`Cannot explain ${JSON.stringify(typed)}. ${FORMS}`);
  return query;
}

/** As kubectl reads a kind: in any case, singular or plural, with or without its group. */
export function namesKind(typed: string, { kind, plural, group }: Resource): boolean {
  const forms = [kind.toLowerCase(), plural].flatMap((form) => [form, `${form}.${group}`]);
  return forms.includes(typed.toLowerCase());
}

/** Whether a whole object is the claim on a hostname, or a Gateway that listens for it. */
export function bearsHostname(hostname: string, resource: Resource, { metadata, spec }: KubeObject): boolean {
  if (isKind(resource, CONFIG_MAP)) return metadata.namespace === CLAIMS_NAMESPACE && metadata.name === hostname;
  const { listeners } = (spec ?? {}) as { listeners?: readonly { hostname?: string }[] };
  const serves = (pattern: unknown) =>
    typeof pattern === 'string' &&
    (pattern.startsWith('*.') ? hostname.endsWith(pattern.slice(1)) : pattern === hostname);
  return isKind(resource, GATEWAY) && Array.isArray(listeners) && listeners.some((each) => serves(each?.hostname));
}
