import type { V1ObjectMeta, V1OwnerReference } from '@kubernetes/client-node';

/** One kind that a server serves, at one version. The core group is the empty string. */
export interface Resource {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export type OwnerReference = V1OwnerReference;

type Identity = 'name' | 'uid' | 'resourceVersion';
type Timestamp = 'creationTimestamp' | 'deletionTimestamp';

/** As a server sends it: a stored object has its identity, and JSON has text where client-node has a `Date`. */
export interface Metadata
  extends Omit<V1ObjectMeta, Identity | Timestamp>,
    Required<Pick<V1ObjectMeta, Identity>>,
    Partial<Record<Timestamp, string>> {}

/** A stored object. One that was read whole has the `apiVersion` and `kind` of its resource, also from a list. */
export interface KubeObject {
  metadata: Metadata;
  [field: string]: unknown;
}

export interface Ref {
  readonly resource: Resource;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export const NAMESPACES: Resource = {
  group: '',
  version: 'v1',
  plural: 'namespaces',
  kind: 'Namespace',
  namespaced: false,
};

export const VOLUMES: Resource = { ...NAMESPACES, plural: 'persistentvolumes', kind: 'PersistentVolume' };

export type GroupKind = Pick<Resource, 'group' | 'kind'>;

export const isKind = (resource: GroupKind, { group, kind }: GroupKind): boolean =>
  resource.group === group && resource.kind === kind;

export const CONFIG_MAP: GroupKind = { group: '', kind: 'ConfigMap' };
export const SECRET: GroupKind = { group: '', kind: 'Secret' };

const DNS_LABEL = '[a-z0-9]([-a-z0-9]*[a-z0-9])?';
const NAMESPACE_NAME = new RegExp(`^${DNS_LABEL}$`);
const PROJECT_NAME = new RegExp(`^${DNS_LABEL}(\\.${DNS_LABEL})*$`);

// A server answers a well-formed 404 for a malformed name, so a name is checked before its absence is asked about.
export const isProjectName = (name: string): boolean => name.length <= 253 && PROJECT_NAME.test(name);
export const isNamespaceName = (name: string): boolean => name.length <= 63 && NAMESPACE_NAME.test(name);
export const isObjectName = (name: string): boolean => name.length <= 253 && /^(?!\.\.?$)[^/%\s]+$/.test(name);

/** `pattern` is `Kind` or `Kind.group`. */
export const namesGroupKind = (pattern: string, { group, kind }: GroupKind): boolean =>
  pattern === kind || pattern === `${kind}.${group}`;
