import type { Match } from './convention.ts';
import type { GroupKind, KubeObject, Metadata, Ref, Resource } from './kubernetes.ts';
import type { ObjectMeta } from './object.ts';

/** Reads the hub afresh: the object, undefined if it is proven absent, or `unseen` if its kind cannot be read. */
export type HubLookup = (
  kind: GroupKind,
  namespace: string | undefined,
  name: string,
) => Promise<Metadata | 'unseen' | undefined>;

/** Tells what the hub will clean from the members by itself from what nothing tracks any more. */
export interface Tracking {
  /** A member's object with neither a hub object nor a Work. */
  isUntracked(copy: ObjectMeta): Promise<boolean>;
  /** A live Work that nothing on the hub will ever delete. */
  isAbandoned(work: ObjectMeta): Promise<boolean>;
  /** True if the hub may have an object under the name that a binding propagates, whatever that object's UID. */
  hasObject(binding: KubeObject): Promise<boolean>;
}

/** A member as the hub lists it. */
export interface Member {
  readonly name: string;
  /** Set if the hub's proxy cannot reach it. Both are sentences. */
  readonly unreachable?: { readonly why: string; readonly fix: string } | undefined;
}

/** How the hub's objects reach the members: each has a binding, which makes one Work for each member. */
export interface Propagation {
  /** Its objects name the members, each of which the hub proxies under a path. */
  readonly members: Resource;
  memberOf(object: KubeObject): Member;
  proxyPath(member: string): string;
  readonly works: Resource;
  /** How the name of each namespace that holds Works starts. */
  readonly worksPrefix: string;
  readonly bindings: readonly Resource[];
  /** What the hub wrote to a member. */
  readonly copies: Match;
  isWork(kind: GroupKind): boolean;
  isBinding(kind: GroupKind): boolean;
  /** What an object, or its metadata alone, says of its propagation. */
  describe(
    cluster: string,
    kind: GroupKind,
    object: KubeObject,
  ): Pick<ObjectMeta, 'managed' | 'work' | 'target' | 'bindingId' | 'hold'>;
  /** The name of the binding that an object of this kind and name has. */
  bindingName(kind: string, name: string): string;
  /** The binding that made a Work, if one did. */
  bindingOf(work: ObjectMeta): Ref | undefined;
  /** `remaining` are those of a unit's objects that are not known to be gone. Each answer is kept. */
  track(remaining: readonly ObjectMeta[], lookup: HubLookup): Tracking;
  /** Stripping one of its finalizers strands a member's copies for good. */
  ownsFinalizer(finalizer: string): boolean;
  /** A label or annotation by which a policy claimed an object, and which is set again by itself. */
  isClaimMark(key: string): boolean;
  /** The label that, set to "true", keeps a namespace off the members. */
  readonly skipLabel: string;
}
