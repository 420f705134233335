import { fieldsOf } from './json.ts';
import { type GroupKind, isKind, type KubeObject, SECRET } from './kubernetes.ts';
import type { Policy } from './policy.ts';

/** Kubernetes fills in a Secret of this type by itself, and issues a new token if it is created again. */
const ISSUED_TOKEN = 'kubernetes.io/service-account-token';

/** True if this whole object is a Secret with data that only a backup could bring back. */
export function hasSecretData(kind: GroupKind, object: KubeObject): boolean {
  const { type, data } = fieldsOf(object);
  return isKind(kind, SECRET) && type !== ISSUED_TOKEN && Object.keys(fieldsOf(data)).length > 0;
}

/** Completes "its data is not saved, since …", for a `backup.secrets` that saves none. */
export const whyUnsaved = ({ secrets }: Policy['backup']): string =>
  `backup.secrets is ${secrets === false ? 'false' : 'not set'}`;
