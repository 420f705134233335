import type { Address } from './model/server.ts';

export interface Owner {
  readonly kind: 'Gateway' | 'HTTPRoute' | 'Secret' | 'Network';
  readonly name: string;
}

/**
 * Why the generator made an edge object, whatever its marks came to say. A hub object, its copies and their Works
 * share one. The address is the hub object's.
 */
export interface Origin extends Address {
  readonly role:
    | 'namespace'
    /** Needed for as long as its namespace is. */
    | 'content'
    /** Cluster-scoped or in a shared namespace, and owned by a cluster-scoped object. */
    | 'outsider'
    | 'mirror'
    | 'context'
    | 'claim'
    /** In a shared namespace, under a configured rule with `until: owner`. */
    | 'record'
    /** In a shared namespace, under a configured rule with `until: last-edge-namespace`. */
    | 'tenant'
    /** Another upstream's, or nobody's. */
    | 'bystander';
  /** A convention in YAML describes it. Its source is an HTTPRoute in `home`, which is on upstream's own server. */
  readonly isDeclared?: boolean | undefined;
  readonly project: string;
  /** Tells the tenants that have had this name apart. */
  readonly projectUid: string | undefined;
  /** The upstream namespace. */
  readonly home: { readonly name: string; readonly uid: string };
  readonly owner: Owner;
  /** For an outsider, the name of its owner. */
  readonly ownerPlace?: string | undefined;
  readonly networkUid?: string | undefined;
  /** Which of these its marks give away. */
  readonly says: { readonly project: boolean; readonly namespace: boolean; readonly owner: boolean };
}

/** Before a project's name, the upstream namespace that has the sources of its declared objects. */
export const SOURCES = 'sources-of-';

/** The namespace that it is, is in, or is owned by from outside. */
export function placeOf(address: Address | Origin): string {
  return ('ownerPlace' in address ? address.ownerPlace : undefined) ?? address.namespace ?? address.name;
}

/** The same for a hub object and its copies. */
export const idOf = ({ kind, namespace, name }: Address): string => `${namespace ?? ''}/${kind}/${name}`;
