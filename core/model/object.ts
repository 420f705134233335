import { type GroupKind, isKind, NAMESPACES, type OwnerReference, type Ref } from './kubernetes.ts';

export const HUB = 'hub';

/** The little that a sweep keeps of one object on one cluster. */
export interface ObjectMeta extends Ref {
  readonly cluster: string;
  readonly uid: string;
  readonly resourceVersion: string;
  /** Milliseconds since the epoch, in whole seconds. */
  readonly createdAt: number;
  /** Only those that a convention declares in `reads.keys`. */
  labels?: Readonly<Record<string, string>>;
  annotations?: Readonly<Record<string, string>>;
  /** What conventions declare in `reads.fields`, by path. */
  fields?: Readonly<Record<string, string>>;
  /** Its field managers, if a convention declares `reads.managers`. */
  managers?: readonly string[];
  owners?: readonly OwnerReference[];
  /** Set once it is terminating, with the `finalizers` that hold it. */
  deletedAt?: number;
  finalizers?: readonly string[];
  /** Until it is terminating: the finalizers that it has, but for those of propagation on a Work or a binding. */
  finalizersAhead?: readonly string[];
  /** The label or annotation that holds it. */
  hold?: string;
  /** On a member: it was propagated from the hub, by this Work if it names one. */
  managed?: true;
  work?: { readonly namespace: string; readonly name: string };
  /** On a Work. */
  target?: Target;
  /** It is what makes the hub write an object's Works. */
  isBinding?: true;
  /** On a binding and its Works. A binding that is made again under the same name has another. */
  bindingId?: string;
  /** On a namespace that the sweeper created only to clear what was left stored in it. */
  temporary?: true;
}

/** What a Work carries, and where to: an object of `namespace` through its binding or, with none, that namespace. */
export interface Target {
  readonly member: string;
  readonly namespace: string;
  readonly binding?: string | undefined;
  /** The cluster-scoped binding by which it carries a namespace. */
  readonly namespaceBinding?: string | undefined;
  /** The hub object that makes this Work by itself, in place of a binding. `binding` then only names what it carries. */
  readonly maker?: Ref | undefined;
  /** If the Work was read whole: its copy is to stay when the Work goes. */
  readonly preserves?: true | undefined;
  /** If the Work was read whole: the namespace of its copy, where that is not its binding's. */
  readonly copyNamespace?: string | undefined;
}

/** Whose a namespace was last seen to be, for when nothing in it says so any more. */
export interface Origin {
  readonly tenant: string;
  readonly names: readonly string[];
}

/** One namespace name on all clusters or, under the empty name, the cluster-scoped objects. */
export interface Snapshot {
  readonly name: string;
  /** The Namespace objects. There are none where it is gone but its objects are still stored. */
  readonly namespaces: ObjectMeta[];
  readonly objects: ObjectMeta[];
  /** The hub's Works that carry it or its objects. */
  readonly works: ObjectMeta[];
  origin?: Origin | undefined;
}

export const emptySnapshot = (name: string): Snapshot => ({ name, namespaces: [], objects: [], works: [] });

export const objectsOf = ({ namespaces, objects, works }: Snapshot): ObjectMeta[] => namespaces.concat(objects, works);

export const isNamespace = ({ resource }: Ref): boolean => isKind(resource, NAMESPACES);
export const isWork = ({ target }: ObjectMeta): boolean => target !== undefined;
/** True for a Work or a binding, which only carries another object to the members. */
export const isCarrier = (object: ObjectMeta): boolean => isWork(object) || object.isBinding === true;
export const isTerminating = ({ deletedAt }: ObjectMeta): boolean => deletedAt !== undefined;
export const onHub = ({ cluster }: { readonly cluster: string }): boolean => cluster === HUB;

/** The name of the snapshot that an object belongs to. */
export const snapshotNameOf = (object: ObjectMeta): string =>
  object.target?.namespace ?? (isNamespace(object) ? object.name : (object.namespace ?? ''));

export function snapshotsOf(objects: Iterable<ObjectMeta>): Map<string, Snapshot> {
  const snapshots = new Map<string, Snapshot>();
  for (const object of objects) {
    const name = snapshotNameOf(object);
    const snapshot = snapshots.get(name) ?? emptySnapshot(name);
    snapshots.set(name, snapshot);
    snapshot[isWork(object) ? 'works' : isNamespace(object) ? 'namespaces' : 'objects'].push(object);
  }
  return snapshots;
}

export const kindIdOf = ({ group, kind }: GroupKind): string => `${group}/${kind}`;

/** Within a namespace, the same for a hub object and its copies. */
export const idOf = ({ resource, name }: Ref): string => `${kindIdOf(resource)}/${name}`;

/** The same for a hub object and its copies, and for no other object. */
export const addressOf = (ref: Ref): string => `${ref.namespace ?? ''}/${idOf(ref)}`;

/** The same for a Work and for the `work` that its copy names. */
export const workKeyOf = ({ namespace, name }: Pick<Ref, 'namespace' | 'name'>): string => `${namespace}/${name}`;

export function kindOfOwner({ apiVersion, kind }: OwnerReference): GroupKind {
  return { group: apiVersion.includes('/') ? apiVersion.slice(0, apiVersion.indexOf('/')) : '', kind };
}

export function describeObject(
  object: Pick<ObjectMeta, 'cluster' | 'name'> & { readonly resource: Pick<GroupKind, 'kind'> },
): string {
  return `${object.resource.kind} ${object.name}${onHub(object) ? '' : ` on ${object.cluster}`}`;
}

/** Such as "Deployment apps/web". */
export const describeRef = ({ resource, namespace, name }: Ref): string =>
  `${resource.kind} ${namespace ? `${namespace}/` : ''}${name}`;
