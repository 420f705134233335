import {
  isNamespaceName,
  isObjectName,
  isProjectName,
  type Query,
  type SourceQuery,
  shortened,
  UsageError,
} from '../../core/index.ts';

const FORMS =
  'Give a source such as argocd/shop, a namespace, a hostname, kind/namespace/name, or kind/name if it is cluster-scoped. For Datum, also a project, or project/namespace/name as its customer knows it.';

const namesEdgeNamespace = (typed: string): boolean => /^ns-[0-9a-f]{8}$/.test(shortened(typed));

/** `project/namespace`, then maybe `name` or `kind/name`. */
function sourceQuery([project = '', namespace = '', ...rest]: readonly string[]): SourceQuery | undefined {
  const [name, kind] = rest.toReversed();
  const isValid = isProjectName(project) && isNamespaceName(namespace) && rest.length <= 2 && rest.every(isObjectName);
  const isOnHub = [project, namespace].some(namesEdgeNamespace);
  return isValid && !isOnHub ? { about: 'source', project, namespace, kind, name } : undefined;
}

function objectQuery(parts: readonly string[]): Query | undefined {
  if (parts.length > 3) return sourceQuery(parts);
  const [first = '', second = '', name = ''] = parts.length === 2 ? ['', ...parts] : parts;
  // A report's keys have the namespace first.
  const isKey = first === '' || namesEdgeNamespace(first) || /^[A-Z]/.test(second);
  const [kind, namespace] = isKey ? [second, first] : [first, second];
  if (kind === '' || !isObjectName(name)) return undefined;
  if (namespace === '' && /^(ns|namespaces?)$/i.test(kind)) {
    return isNamespaceName(name) ? { about: 'namespace', name } : undefined;
  }
  if (namespace !== '' && !isNamespaceName(namespace)) return undefined;
  return { about: 'object', kind, namespace, name, orSource: sourceQuery(parts) };
}

function nameQuery(name: string, isOnMember: boolean): Query | undefined {
  if (namesEdgeNamespace(name)) return { about: 'namespace', name };
  if (!isProjectName(name.replace(/^\*\./, ''))) return undefined;
  // The key of one member's own namespace is its name and that member's.
  return { about: name.includes('.') ? 'hostname' : isOnMember ? 'namespace' : 'project', name };
}

/** A name as it was pasted: from a browser, from a report of ours, or from `kubectl get -o name`. */
export function parseQuery(typed: string): Query {
  const pasted = typed.trim();
  const host = /^https?:\/\//.test(pasted) ? URL.parse(pasted)?.hostname : undefined;
  const [, text = '', cluster] = /^(.*?)(?:@([-a-z0-9]+))?$/s.exec(host ?? pasted) ?? [];
  const [, project] = /^projects?(?:\.[\w.]+)?\/([^/]+)$/i.exec(text) ?? [];
  const bare = (project ?? text).toLowerCase().replace(/:\d+$/, '').replace(/\.$/, '');
  const query = text.includes('/') && !project ? objectQuery(text.split('/')) : nameQuery(bare, !project && !!cluster);
  if (!query) throw new UsageError(`Cannot explain ${JSON.stringify(typed)}. ${FORMS}`);
  return { ...query, cluster };
}
