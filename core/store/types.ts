export interface Stored {
  readonly body: string;
  /** Opaque. Differs whenever the body does. */
  readonly version: string;
}

/** Text documents under keys such as `backups/<run>/<batch>.json`. Failures name the store and the key. */
export interface Store {
  /** The directory or the `s3://` URL. */
  readonly location: string;
  /** If the key is still as `known` has it, the answer may be that very object, with no body read. */
  get(key: string, known?: Stored): Promise<Stored | undefined>;
  /** Durable and atomic: a reader sees the old body or the new one. It must not race a `putIf` of its key. */
  put(key: string, body: string): Promise<void>;
  /** Writes only if the key is still at `version`, or still absent for `undefined`. Of racing writers, one wins. */
  putIf(key: string, body: string, version: string | undefined): Promise<boolean>;
  /** Every key under a prefix that ends in `/`, sorted. */
  list(prefix: string): Promise<string[]>;
  /** Absent keys are ignored. */
  delete(keys: readonly string[]): Promise<void>;
  /** Waits between attempts at a conditional write, for a store that does not run in real time. */
  sleep?(milliseconds: number): Promise<void>;
}

/** The store failed, or holds a document that cannot be used. */
export class StoreError extends Error {
  override name = 'StoreError';
}
