import type { KubeObject, Ref, Resource } from '../model/kubernetes.ts';

export interface Discovery {
  /** Each kind once, at its most preferred working version. No subresources. */
  readonly resources: readonly (Resource & { readonly verbs: readonly string[] })[];
  /** Groups with a version that could not be read, so that some of their kinds may be missing. */
  readonly broken: readonly { readonly group: string; readonly why: string }[];
}

/**
 * The answer to a direct GET. `absent` needs a 404 Status whose details name this object and its resource.
 * Except on upstream, they may name another group if a fresh list lacks the object too. `present` needs a 200 with an
 * object of this name and a UID. Everything else is `unknown`.
 */
export type Existence =
  | { readonly state: 'present'; readonly object: KubeObject }
  /** `date` is that of the 404, by the server's clock. */
  | { readonly state: 'absent'; readonly date?: number | undefined }
  | { readonly state: 'unknown'; readonly why: string; readonly status?: number | undefined };

export interface ListOptions {
  readonly namespace?: string | undefined;
  readonly labelSelector?: string | undefined;
  /** Only the objects of this name, which a role for that name alone allows. */
  readonly name?: string | undefined;
  /** Whole objects, not only their metadata. */
  readonly whole?: boolean;
  /** For objects that may be large: pages so short that each is a few tens of MB at most. */
  readonly smallPages?: boolean;
  /** Stops after this many objects. It gives fewer only if there are no more. */
  readonly sample?: number | undefined;
  /** Awaited before the next page is asked for, so that the caller can write out what it has picked. */
  readonly afterPage?: () => Promise<void>;
  /** Lets the server answer from its cache, which may be old. Good for finding where to look, never for proof. */
  readonly cached?: boolean;
  /** Keeps `managedFields` in the metadata. */
  readonly managedFields?: boolean | undefined;
}

/** Reads one API server. Failures are `KubeError`s whose message starts with the server's `name`. */
export interface Reader {
  /** What messages call this server: `hub`, `upstream` or a member's name. */
  readonly name: string;
  /** Asks the server on every call. */
  discover(): Promise<Discovery>;
  /** Never rejects. Reads only metadata unless `whole`. */
  get(ref: Ref, options?: { readonly whole?: boolean }): Promise<Existence>;
  /**
   * Every page or an error, never a part. `pick` runs as each page arrives, so that only what it returns is held, and
   * may see an object twice if the list restarts.
   */
  list<T>(resource: Resource, options: ListOptions, pick: (object: KubeObject) => T | undefined): Promise<T[]>;
  /** The resourceVersion of a fresh list. */
  revision(resource: Resource): Promise<string>;
  /** How many milliseconds this machine's clock is ahead of the server's. Negative if it is behind. */
  clockSkew(): Promise<number>;
  /** The API served under a path of this server. Shares its connections and its rate. */
  at(prefix: string): Reader;
  /** The same server, with every waiting and running request given up once `signal` aborts. */
  until(signal: AbortSignal): Reader;
  /** The same server, with less time for each answer. The wait for a turn under its rate does not count. */
  withTimeout(milliseconds: number): Reader;
}

export interface Guard {
  readonly uid: string;
  readonly resourceVersion?: string | undefined;
}

/** What a write left: nothing, or an object whose deletion has yet to finish. */
export type Remains = { readonly state: 'gone' } | { readonly state: 'terminating'; readonly object: KubeObject };

/** Also writes. A guard that no longer holds is a `KubeError` with status 409. */
export interface Writer extends Reader {
  /** Deletes with background propagation. An object that is proven absent is `gone`. */
  delete(ref: Ref, guard: Guard): Promise<Remains>;
  /** Replaces the finalizers of a terminating object. */
  setFinalizers(ref: Ref, guard: Required<Guard>, finalizers: readonly string[]): Promise<Remains>;
  /** Replaces `spec.finalizers` of a terminating namespace, given as it was just read whole. */
  finalize(namespace: KubeObject, finalizers: readonly string[]): Promise<Remains>;
  /** A taken name is a `KubeError` with status 409. */
  create(resource: Resource, namespace: string | undefined, manifest: object): Promise<KubeObject>;
  /** Replaces the `managedFields` of the object with this UID. A create cannot set them. */
  setManagers(ref: Ref, uid: string, managedFields: readonly object[]): Promise<void>;
  /** Another cluster, proxied under a path of this one. It has its own connections, and shares this one's rate. */
  proxied(name: string, prefix: string): Writer;
  until(signal: AbortSignal): Writer;
}

/** A request for which the credentials lack a role. `action` completes "cannot …". */
export interface Denial {
  readonly action: string;
  readonly by: 'server' | 'proxy';
}

export class KubeError extends Error {
  override name = 'KubeError';
  /** The HTTP status, or undefined when no whole answer arrived. */
  readonly status: number | undefined;

  readonly server: string | undefined;
  readonly denial: Denial | undefined;
  /** True for a 403 that refuses to let one identity act as another. No role of ours mends that. */
  readonly isImpersonation: boolean;

  constructor(
    message: string,
    status?: number,
    options?: ErrorOptions & {
      readonly server?: string;
      readonly denial?: Denial | undefined;
      readonly isImpersonation?: boolean;
    },
  ) {
    super(message, options);
    this.server = options?.server;
    this.denial = options?.denial;
    this.isImpersonation = options?.isImpersonation ?? false;
    this.status = status;
  }
}
