import type { Metadata } from './kubernetes.ts';

/**
 * The `managedFields` that a backup needs. A server-side apply drops a field only if its manager is on record as having
 * set it, so they matter only for an object that was applied. They are often half of an object's size.
 */
export function managersToSave({ managedFields = [] }: Metadata): Metadata['managedFields'] {
  const entries = managedFields.filter(({ subresource }) => subresource !== 'status');
  return entries.some(({ operation }) => operation === 'Apply') ? entries : undefined;
}
