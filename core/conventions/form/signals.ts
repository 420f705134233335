import type { Signal } from '../../model/convention.ts';
import { isKind, type Metadata, NAMESPACES } from '../../model/kubernetes.ts';
import { tenantNamed } from '../tenant.ts';
import type { Source } from './source.ts';
import type { Template } from './template.ts';

/**
 * A signal shortens the grace of a whole tenant. So a deletion is one only if it ends that tenant: that of the source
 * after which the tenant is named, or else that of the namespace after which it is.
 */
export function signalsOf({ asks, namespace, name }: Source, tenant: Template | undefined): Signal[] {
  const { on, kind, underPath } = asks;
  if (underPath) return [];
  const ofNamespaces: Signal = { on, kind: NAMESPACES, scopeOf: (deleted) => ({ projects: [deleted.name] }) };
  const isNamespace = kind !== undefined && isKind(kind, NAMESPACES);
  if (!tenant || (tenant.text === namespace.text && !isNamespace)) return [ofNamespaces];

  const fields = new Map<string, (deleted: Metadata) => string>([
    [namespace.text, (deleted) => deleted.namespace ?? ''],
    [name.text, (deleted) => deleted.name],
  ]);
  const used = tenant.parts.flatMap((part) => (typeof part === 'string' ? [] : part.text));
  if (!kind || !used.includes(name.text) || !used.every((text) => fields.has(text))) return [];
  const tenantOf = (deleted: Metadata) =>
    tenant.parts.map((part) => (typeof part === 'string' ? part : fields.get(part.text)?.(deleted))).join('');
  return [{ on, kind, scopeOf: (deleted) => ({ projects: [tenantNamed(tenantOf(deleted))] }) }];
}
