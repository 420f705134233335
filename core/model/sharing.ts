// What the engine needs in order to ask, on a cluster that people share, whether anyone else wants an object.
import type { GroupKind, KubeObject, Ref, Resource } from './kubernetes.ts';
import type { ObjectMeta } from './object.ts';

export interface KindQuery {
  readonly kind: GroupKind;
  readonly namespace?: string | undefined;
  readonly name?: string | undefined;
  readonly labelSelector?: string | undefined;
  readonly whole?: boolean;
  readonly managedFields?: boolean;
  /** A role that forbids the list gives no objects, and is no failure. */
  readonly isOptional?: boolean;
}

/** Lists a kind on one server. A kind that the server does not serve has no objects. Any other failure rejects. */
export type ListKind = <T>(
  query: KindQuery,
  pick: (object: KubeObject, resource: Resource) => T | undefined,
) => Promise<T[]>;

/** A live source that wants an object. */
export interface Want {
  readonly source: Ref;
  /**
   * `keep` makes the object live, and `hold` holds it. The other two are doubts: the source may mean another cluster, or
   * cannot say what it wants.
   */
  readonly effect: 'keep' | 'hold' | 'listed-elsewhere' | 'unreadable';
  /** `subject` is what the sentence calls the object. */
  sentence(subject: string): string;
}

/** A system that deploys objects and keeps its own account of them. It is asked whether or not the config lists it. */
export interface Deployer {
  /** `hub` stands for whichever cluster holds the object. */
  readonly on: 'hub' | 'upstream';
  /** The labels and annotations that it looks at. */
  readonly keys: readonly string[];
  /** Its sources are read only for such an object. By default they are read for any. */
  concerns?(object: ObjectMeta): boolean;
  read(list: ListKind): Promise<(object: ObjectMeta) => Want[]>;
}

export interface Sharing {
  readonly deployers: readonly Deployer[];
  /** The labels and annotations that doubts are raised from, beside those that the convention reads. */
  readonly keys?: readonly string[];
  /** The field managers of the convention's own system. */
  readonly managers?: readonly string[] | undefined;
  /** The labels and annotations that make this object the convention's. By default, all that the convention reads. */
  marksOf?(object: ObjectMeta): readonly string[];
  /** The addresses of the objects that a source still wants, or undefined for a source of another convention. */
  inventoryOf?(source: KubeObject, kind: GroupKind): ReadonlySet<string> | undefined;
}
