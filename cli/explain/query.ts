import { isNamespaceName, isObjectName, isProjectName, type Query, shortened, UsageError } from '../../core/index.ts';

const FORMS =
  'Give a project, an edge namespace (ns-<UUID>), a hostname, kind/namespace/name, or kind/name if it is cluster-scoped.';

const namesEdgeNamespace = (typed: string): boolean => /^ns-[0-9a-f]{8}$/.test(shortened(typed));

function objectQuery(parts: readonly string[]): Query | undefined {
  const [first = '', second = '', name = '', ...rest] = parts.length === 2 ? ['', ...parts] : parts;
  // A report's keys have the namespace first.
  const isKey = first === '' || namesEdgeNamespace(first) || /^[A-Z]/.test(second);
  const [kind, namespace] = isKey ? [second, first] : [first, second];
  if (rest.length > 0 || kind === '' || !isObjectName(name)) return undefined;
  if (namespace === '' && /^(ns|namespaces?)$/i.test(kind)) {
    return isNamespaceName(name) ? { about: 'namespace', name } : undefined;
  }
  return namespace === '' || isNamespaceName(namespace) ? { about: 'object', kind, namespace, name } : undefined;
}

function nameQuery(name: string): Query | undefined {
  if (namesEdgeNamespace(name)) return { about: 'namespace', name };
  if (!isProjectName(name.replace(/^\*\./, ''))) return undefined;
  return { about: name.includes('.') ? 'hostname' : 'project', name };
}

/** A name as it was pasted: from a browser, from a report of ours, or from `kubectl get -o name`. */
function bare(pasted: string): string {
  if (/^https?:\/\//.test(pasted)) return URL.parse(pasted)?.hostname ?? pasted;
  // The key of one member's object ends in that member's name.
  if (!pasted.includes('/')) return pasted.replace(/:\d+$/, '').replace(/^([-a-z0-9]+)@[-a-z0-9]+$/, 'namespace/$1');
  return pasted.replace(/^projects?(\.[\w.]+)?\/(?=[^/]+$)/i, '').replace(/@[-a-z0-9]+$/, '');
}

export function parseQuery(typed: string): Query {
  const text = bare(typed.trim());
  const query = text.includes('/') ? objectQuery(text.split('/')) : nameQuery(text.toLowerCase().replace(/\.$/, ''));
  if (!query) throw new UsageError(`Cannot explain ${JSON.stringify(typed)}. ${FORMS}`);
  return query;
}
