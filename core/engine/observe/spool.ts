// Lists come kind by kind, but units are built namespace by namespace, and a large fleet's metadata does not fit in
// memory as objects. A spool keeps it as compressed JSON, in partitions by namespace that are unpacked one at a time.
import { crc32 } from 'node:zlib';
import { cached } from '../../model/collections.ts';
import type { Resource } from '../../model/kubernetes.ts';
import { type ObjectMeta, snapshotNameOf } from '../../model/object.ts';
import { type Packed, packerAfter, unpack } from './packed.ts';

export const PARTITIONS = 256;

/** How much JSON a partition gathers before it is packed. */
const CHUNK = 32_768;

/** How many bytes of JSON a spool leaves uncompressed. A survey has few spools for the hub, and may have hundreds for members. */
export const UNCOMPRESSED = { withHub: 2 * 2 ** 20, membersOnly: 32_768 };

/** Stands for an object in a `Spool`. */
export type Handle = number;

type Row = [Handle, Omit<ObjectMeta, 'resource'> & { resource: number | Resource | undefined }];

export interface Spooled {
  readonly resources: readonly Resource[];
  /** By partition. */
  readonly chunks: (readonly Packed<Row[]>[] | undefined)[];
  /** By handle: its place in the order of the objects, from 1, or 0 if its list failed or began again. */
  readonly ranks: Uint32Array;
}

/** All that any cluster has of one snapshot is in the same partition. */
export const partitionOf = (snapshotName: string): number => crc32(snapshotName) % PARTITIONS;

export class Spool {
  readonly #resources = new Map<Resource, number>();
  readonly #chunks: Packed<Row[]>[][] = [];
  readonly #pending = new Map<number, { readonly rows: string[]; length: number }>();
  readonly #pack: (json: string) => Packed<Row[]>;
  #size = 0;

  constructor(uncompressed: number) {
    this.#pack = packerAfter(uncompressed);
  }

  readonly add = (object: ObjectMeta): Handle => {
    const resource = cached(this.#resources, object.resource, () => this.#resources.size);
    const row = JSON.stringify([this.#size, { ...object, resource }] satisfies Row);
    const partition = partitionOf(snapshotNameOf(object));
    const pending = cached(this.#pending, partition, () => ({ rows: [], length: 0 }));
    pending.rows.push(row);
    pending.length += row.length;
    if (pending.length >= CHUNK) this.#flush(partition);
    return this.#size++;
  };

  /** Ends the spool. Only these objects count, in this order: the others came from a list that failed or began again. */
  seal(lists: readonly (readonly Handle[])[]): Spooled {
    for (const partition of this.#pending.keys()) this.#flush(partition);
    const ranks = new Uint32Array(this.#size);
    let rank = 0;
    for (const handles of lists) for (const handle of handles) ranks[handle] = ++rank;
    return { resources: [...this.#resources.keys()], chunks: this.#chunks, ranks };
  }

  #flush(partition: number): void {
    this.#chunks[partition] ??= [];
    this.#chunks[partition].push(this.#pack(`[${this.#pending.get(partition)?.rows.join()}]`));
    this.#pending.delete(partition);
  }
}

/** Unpacks one partition. An object that a cluster serves under two kinds is given once. */
export function objectsIn(spools: readonly Spooled[], partition: number): ObjectMeta[] {
  const objects: ObjectMeta[] = [];
  const uids = new Map<string, Set<string>>();
  for (const { resources, chunks, ranks } of spools) {
    const rankOf = ([handle]: Row) => ranks[handle] ?? 0;
    const rows = (chunks[partition] ?? []).flatMap((chunk) => unpack(chunk)).filter(rankOf);
    for (const [, row] of rows.sort((a, b) => rankOf(a) - rankOf(b))) {
      const seen = cached(uids, row.cluster, () => new Set<string>());
      if (row.uid && seen.has(row.uid)) continue;
      seen.add(row.uid);
      row.resource = resources[row.resource as number];
      objects.push(row as ObjectMeta);
    }
  }
  return objects;
}
