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
  /** By UID, all that was ever created. */
  readonly entries?: Map<string, Entry>;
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

const timestamps = new Map<number, string>();

function timestampOf(seconds: number): string {
  const text = timestamps.get(seconds) ?? new Date(seconds * 1000).toISOString().replace('.000', '');
  timestamps.set(seconds, text);
  return text;
}

export const createdAt = ({ object }: Entry): number => Date.parse(object.metadata.creationTimestamp ?? '');

/** One API server's storage and its rules for writes. It has no controllers. */
export class Server {
  readonly name: string;
  readonly kinds: readonly Kind[];
  /** What a list gives as its resourceVersion. */
  revision = 1;
  readonly #universe: Universe;
  #byKind = new Map<Kind, Entry[]>();
  #all: readonly Entry[] = [];

  constructor(name: string, kinds: readonly Kind[], universe: Universe) {
    this.name = name;
    this.kinds = kinds;
    this.#universe = universe;
  }

  /** The Date header of an answer, which has whole seconds. */
  get date(): number {
    return Math.floor(this.#universe.now / 1000) * 1000;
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
    const ns = this.namespace(namespace);
    return namespace === undefined || (ns !== undefined && !isTerminating(ns));
  }

  /** An object left stored in a namespace that is gone cannot be patched. */
  canPatch({ namespace }: Entry): boolean {
    return namespace === undefined || this.namespace(namespace) !== undefined;
  }

  create(kind: Kind, manifest: Manifest, origin?: Origin): Entry {
    const { namespace, name } = manifest.metadata;
    if (!this.isOpen(namespace)) throw this.#refuse(this.namespace(namespace) ? 403 : 404, 'its namespace is closed');
    if (this.get({ kind, namespace, name })) throw this.#refuse(409, `${name} exists`);
    const revision = this.#advance();
    const creationTimestamp = this.#timestamp();
    // Scrambled, so that names made of UIDs do not sort by age.
    const scrambled = (Math.imul(revision, 0x9e3779b1) >>> 0).toString(16).padStart(8, '0');
    const uid = `${scrambled}-0000-4000-8000-000000000000`;
    const object = {
      ...manifest,
      ...(kind === 'Namespace' && { spec: { finalizers: ['kubernetes'] } }),
      apiVersion: apiVersionOf(kind),
      kind,
      metadata: { ...manifest.metadata, uid, creationTimestamp, resourceVersion: String(revision) },
    };
    const entry: Entry = { server: this, kind, namespace, name, uid, object, arrived: revision, origin };
    this.#keep(entry);
    this.#universe.entries?.set(uid, entry);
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
    this.#update(entry, { deletionTimestamp: this.#timestamp() });
    this.#universe.onWrite?.({ verb: 'delete', entry });
  }

  finalize(ns: Entry, finalizers: readonly string[]): void {
    this.#update(ns, {}, { spec: { finalizers } });
    this.#universe.onWrite?.({ verb: 'finalize', entry: ns });
  }

  /** Removes a namespace at once, and leaves its objects stored. */
  forceFinalize(ns: Entry): void {
    this.#update(ns, { deletionTimestamp: this.#timestamp() }, { spec: {} });
    this.#universe.onWrite?.({ verb: 'forceFinalize', entry: ns });
  }

  /** Leaves an object out of every answer, with no write. Gives a function that shows it again. */
  hide(entry: Entry): () => void {
    this.#forget(entry);
    return () => this.#keep(entry);
  }

  /** Gives a function that takes the server back to this moment, as restoring its etcd would. */
  backUp(): () => void {
    const { revision } = this;
    const [all, byKind] = [this.#all, this.#byKind];
    const [objects, kinds] = [all.map(({ object }) => object), [...byKind]];
    return () => {
      this.revision = revision;
      this.#all = all;
      this.#byKind = new Map(kinds);
      for (const [index, entry] of all.entries()) entry.object = objects[index] as KubeObject;
    };
  }

  #advance(): number {
    this.revision++;
    return ++this.#universe.revision;
  }

  #timestamp(): string {
    return timestampOf(Math.floor(this.#universe.now / 1000));
  }

  #update(entry: Entry, changes: Partial<Metadata>, content?: object): void {
    const metadata = { ...entry.object.metadata, ...changes, resourceVersion: String(this.#advance()) };
    entry.object = { ...entry.object, ...content, metadata };
    if (isTerminating(entry) && finalizersOf(entry).length + specFinalizersOf(entry).length === 0) this.#forget(entry);
  }

  #keep(entry: Entry): void {
    this.#byKind.set(entry.kind, [...this.all(entry.kind), entry]);
    this.#all = [...this.#all, entry];
  }

  #forget(entry: Entry): void {
    const isOther = (other: Entry) => other !== entry;
    this.#byKind.set(entry.kind, this.all(entry.kind).filter(isOther));
    this.#all = this.#all.filter(isOther);
  }

  #refuse(status: number, why: string): KubeError {
    return new KubeError(`${this.name}: refused (${status}): ${why}.`, status);
  }
}
