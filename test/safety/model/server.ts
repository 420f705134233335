import { type Guard, KubeError } from '../../../core/kube/types.ts';
import type { KubeObject, Metadata, OwnerReference } from '../../../core/model/kubernetes.ts';
import type { Origin } from '../origin.ts';
import { apiVersionOf, type Kind } from './kinds.ts';

export interface Address {
  readonly kind: Kind;
  readonly namespace?: string | undefined;
  readonly name: string;
}

export interface Manifest {
  readonly metadata: Omit<Metadata, 'uid' | 'resourceVersion'>;
  readonly [field: string]: unknown;
}

/** A stored object, and what only the test knows about it. */
export interface Entry extends Address {
  readonly server: Server;
  readonly uid: string;
  /** Replaced on each change, never edited. */
  object: KubeObject;
  /** The revision at which it was created, or last gained or lost an owner by another hand. */
  arrived: number;
  origin: Origin | undefined;
  /** The revision at which it was given a hold. */
  heldSince?: number | undefined;
}

export type Write =
  | { readonly verb: 'create' | 'delete' | 'forceFinalize' | 'finalize'; readonly entry: Entry }
  | { readonly verb: 'patch'; readonly entry: Entry; readonly metadata: Partial<Metadata> };

/** What all servers of one world share. */
export interface Universe {
  /** Counts every write, so it also orders events. */
  revision: number;
  now: number;
  onWrite?: ((write: Write) => void) | undefined;
}

export const isTerminating = (entry: Entry): boolean => entry.object.metadata.deletionTimestamp !== undefined;
export const finalizersOf = (entry: Entry): string[] => entry.object.metadata.finalizers ?? [];
export const ownersOf = (entry: Entry): OwnerReference[] => entry.object.metadata.ownerReferences ?? [];
export const specFinalizersOf = ({ kind, object }: Pick<Entry, 'kind' | 'object'>): string[] =>
  (kind === 'Namespace' && (object.spec as { finalizers?: string[] } | undefined)?.finalizers) || [];

export const referenceTo = ({ kind, name, uid }: Entry): OwnerReference => ({
  apiVersion: apiVersionOf(kind),
  kind,
  name,
  uid,
});

export const nameOf = ({ server, kind, namespace, name }: Entry): string =>
  `${server.name}:${kind}/${namespace ? `${namespace}/` : ''}${name}`;

/** One API server's storage and its rules for writes. It has no controllers. */
export class Server {
  readonly name: string;
  readonly kinds: readonly Kind[];
  readonly #universe: Universe;
  readonly #byKind = new Map<Kind, Entry[]>();
  #all: readonly Entry[] = [];

  constructor(name: string, kinds: readonly Kind[], universe: Universe) {
    this.name = name;
    this.kinds = kinds;
    this.#universe = universe;
  }

  /** Later writes do not change the array. */
  all(kind?: Kind): readonly Entry[] {
    return kind ? (this.#byKind.get(kind) ?? []) : this.#all;
  }

  get({ kind, namespace, name }: Address): Entry | undefined {
    return this.#byKind.get(kind)?.find((entry) => entry.name === name && entry.namespace === namespace);
  }

  namespace(name: string | undefined): Entry | undefined {
    return this.#byKind.get('Namespace')?.find((entry) => entry.name === name);
  }

  has(entry: Entry): boolean {
    return this.all(entry.kind).includes(entry);
  }

  /** Whether objects can be created in a namespace. */
  isOpen(namespace: string | undefined): boolean {
    const shell = this.namespace(namespace);
    return namespace === undefined || (shell !== undefined && !isTerminating(shell));
  }

  /** An object left stored in a namespace that is gone cannot be patched. */
  canPatch({ namespace }: Entry): boolean {
    return namespace === undefined || this.namespace(namespace) !== undefined;
  }

  create(kind: Kind, manifest: Manifest, origin?: Origin): Entry {
    const { namespace, name } = manifest.metadata;
    if (!this.isOpen(namespace)) throw this.#refuse(this.namespace(namespace) ? 403 : 404, 'its namespace is closed');
    if (this.get({ kind, namespace, name })) throw this.#refuse(409, `${name} exists`);
    const revision = ++this.#universe.revision;
    // Scrambled, so that names made of UIDs do not sort by age.
    const scrambled = (Math.imul(revision, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0');
    const uid = `${scrambled}-0000-4000-8000-000000000000`;
    const object = {
      ...manifest,
      ...(kind === 'Namespace' && { spec: { finalizers: ['kubernetes'] } }),
      apiVersion: apiVersionOf(kind),
      kind,
      metadata: { ...manifest.metadata, uid, resourceVersion: String(revision) },
    };
    const entry: Entry = { server: this, kind, namespace, name, uid, object, arrived: revision, origin };
    this.#byKind.set(kind, [...this.all(kind), entry]);
    this.#all = [...this.#all, entry];
    this.#universe.onWrite?.({ verb: 'create', entry });
    return entry;
  }

  /** The object that has this name, else a new one, or nothing where none can be created. */
  ensure(kind: Kind, manifest: Manifest, origin?: Origin): Entry | undefined {
    const { namespace, name } = manifest.metadata;
    return (
      this.get({ kind, namespace, name }) ?? (this.isOpen(namespace) ? this.create(kind, manifest, origin) : undefined)
    );
  }

  checkGuard(entry: Entry, { uid, resourceVersion }: Guard): void {
    const isStale = resourceVersion !== undefined && resourceVersion !== entry.object.metadata.resourceVersion;
    if (uid !== entry.uid || isStale) throw this.#refuse(409, `${entry.name} has changed`);
  }

  /** Replaces these fields of the metadata. */
  patch(entry: Entry, metadata: Partial<Metadata>): void {
    if (!this.canPatch(entry)) throw this.#refuse(404, `namespace ${entry.namespace} not found`);
    this.#update(entry, metadata);
    this.#universe.onWrite?.({ verb: 'patch', entry, metadata });
  }

  delete(entry: Entry): void {
    if (isTerminating(entry)) return;
    this.#update(entry, { deletionTimestamp: new Date(this.#universe.now).toISOString() });
    this.#universe.onWrite?.({ verb: 'delete', entry });
  }

  finalize(shell: Entry, finalizers: readonly string[]): void {
    this.#update(shell, {}, { spec: { finalizers } });
    this.#universe.onWrite?.({ verb: 'finalize', entry: shell });
  }

  /** Removes a namespace at once, and leaves its objects stored. */
  forceFinalize(shell: Entry): void {
    this.#update(shell, { deletionTimestamp: new Date(this.#universe.now).toISOString() }, { spec: {} });
    this.#universe.onWrite?.({ verb: 'forceFinalize', entry: shell });
  }

  #update(entry: Entry, changes: Partial<Metadata>, content?: object): void {
    const metadata = { ...entry.object.metadata, ...changes, resourceVersion: String(++this.#universe.revision) };
    entry.object = { ...entry.object, ...content, metadata };
    if (!isTerminating(entry) || finalizersOf(entry).length + specFinalizersOf(entry).length > 0) return;
    const isOther = (other: Entry) => other !== entry;
    this.#byKind.set(entry.kind, this.all(entry.kind).filter(isOther));
    this.#all = this.#all.filter(isOther);
  }

  #refuse(status: number, why: string): KubeError {
    return new KubeError(`${this.name}: refused (${status}): ${why}.`, status);
  }
}
