import type { KubeObject, Ref } from '../model/kubernetes.ts';
import { isNamespace } from '../model/object.ts';
import { type Existence, KubeError, type Reader } from './types.ts';

/**
 * An object as it is now, or undefined if it is proven absent. The roles let us list every kind, but get only those
 * that they name.
 */
export async function readObject(reader: Reader, ref: Ref, whole = false): Promise<KubeObject | undefined> {
  const found: Existence = await reader.get(ref, { whole });
  if (found.state !== 'unknown') return found.state === 'present' ? found.object : undefined;
  if (found.status !== 403 || isNamespace(ref)) {
    throw new KubeError(found.why, found.status, { server: reader.name });
  }
  const pick = (object: KubeObject) => (object.metadata.name === ref.name ? object : undefined);
  return (await reader.list(ref.resource, { namespace: ref.namespace, whole }, pick))[0];
}
