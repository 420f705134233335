// How `observe` keeps what it lists. Lists come kind by kind, and this gives the objects back namespace by namespace.

import { setImmediate } from 'node:timers/promises';
import { cached } from '../../model/collections.ts';
import type { Resource } from '../../model/kubernetes.ts';
import { type ObjectMeta, type Snapshot, snapshotNameOf, snapshotsOf } from '../../model/object.ts';
import type { Gap } from '../coverage.ts';
import { unpack } from './packed.ts';
import { PARTITIONS, type Partition, Spool } from './spool.ts';

/** After a partition of this many objects, the event loop gets a turn, so that timers and sockets are served. */
const LARGE_PARTITION = 1000;

/** Stands for an object that was kept. */
export type Handle = number;

type Row = [Handle, Omit<ObjectMeta, 'resource'> & { resource: number | Resource | undefined }];

/** What `observe` saw, as plain data. `eachSnapshots` gives the objects back. */
export interface Observed {
  readonly resources: readonly Resource[];
  /** All that any cluster has of one snapshot is in the same partition. */
  readonly partitions: (Partition<Row> | undefined)[];
  /** By handle: its place in the order of the objects, from 1, or 0 if its list failed or began again. */
  readonly ranks: Uint32Array;
  readonly gaps: readonly Gap[];
  /** The kinds that its clusters serve. */
  readonly served: readonly string[];
}

export function objectSpool(uncompressed: number) {
  const spool = new Spool<Row>(uncompressed);
  const resources = new Map<Resource, number>();
  let size = 0;
  return {
    add(object: ObjectMeta): Handle {
      const resource = cached(resources, object.resource, () => resources.size);
      spool.add(snapshotNameOf(object), [size, { ...object, resource }]);
      return size++;
    },
    /** Only these objects count, in this order. The others came from a list that failed or began again. */
    seal(lists: readonly (readonly Handle[])[]) {
      const ranks = new Uint32Array(size);
      let rank = 0;
      for (const handles of lists) for (const handle of handles) ranks[handle] = ++rank;
      return { resources: [...resources.keys()], partitions: spool.seal(), ranks };
    },
  };
}

/** Unpacks one partition. An object that a cluster serves under two kinds is given once. */
export function objectsIn(observed: readonly Observed[], partition: number): ObjectMeta[] {
  const objects: ObjectMeta[] = [];
  const uids = new Map<string, Set<string>>();
  for (const { resources, partitions, ranks } of observed) {
    const rankOf = ([handle]: Row) => ranks[handle] ?? 0;
    const rows = (partitions[partition] ?? []).flatMap((chunk) => unpack(chunk)).filter(rankOf);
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

/**
 * Gives what was observed as snapshots, a few at a time so that they need not all be in memory. With `isLast`, it also
 * frees what it has given, and `observed` is empty afterwards.
 */
export async function* eachSnapshots(observed: readonly Observed[], signal: AbortSignal, isLast = false) {
  for (let partition = 0; partition < PARTITIONS; partition++) {
    if (!observed.some(({ partitions }) => partitions[partition])) continue;
    const objects = objectsIn(observed, partition);
    for (const { partitions } of isLast ? observed : []) partitions[partition] = undefined;
    yield [...snapshotsOf(objects).values()] satisfies Snapshot[];
    if (objects.length < LARGE_PARTITION) continue;
    await setImmediate();
    signal.throwIfAborted();
  }
}
