/** One kind that a server serves, at one version. The core group is the empty string. */
export interface Resource {
  readonly group: string;
  readonly version: string;
  readonly plural: string;
  readonly kind: string;
  readonly namespaced: boolean;
}

export interface OwnerReference {
  apiVersion: string;
  kind: string;
  name: string;
  uid: string;
}

export interface Metadata {
  name: string;
  namespace?: string;
  uid: string;
  resourceVersion: string;
  labels?: Record<string, string>;
  annotations?: Record<string, string>;
  ownerReferences?: OwnerReference[];
  finalizers?: string[];
  creationTimestamp?: string;
  deletionTimestamp?: string;
}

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
