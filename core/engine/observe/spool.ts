// A large fleet's metadata does not fit in memory as objects, and comes in another order than it is needed in. A spool
// keeps rows as compressed JSON, in partitions by a key, so that they can be unpacked one partition at a time.
import { crc32 } from 'node:zlib';
import { cached } from '../../model/collections.ts';
import { type Packed, packJson } from './packed.ts';

export const PARTITIONS = 256;

/** How much JSON a partition gathers before it is packed. */
const CHUNK = 32_768;

/** The rows of one partition, as chunks, in the order in which they were added. */
export type Partition<Row> = Packed<Row[]>[];

export const partitionOf = (key: string): number => crc32(key) % PARTITIONS;

export class Spool<Row> {
  readonly #partitions: Partition<Row>[] = [];
  readonly #pending = new Map<number, { readonly rows: string[]; length: number }>();
  #uncompressed: number;

  /** It leaves the first so many bytes uncompressed, which spares a small run the time. */
  constructor(uncompressed: number) {
    this.#uncompressed = uncompressed;
  }

  /** Gives the row's chunk, as an index into its partition. */
  add(key: string, row: Row): number {
    const [partition, json] = [partitionOf(key), JSON.stringify(row)];
    const pending = cached(this.#pending, partition, () => ({ rows: [], length: 0 }));
    pending.rows.push(json);
    pending.length += json.length;
    const chunk = this.#partitions[partition]?.length ?? 0;
    if (pending.length >= CHUNK) this.#flush(partition);
    return chunk;
  }

  /** Ends the spool, and gives its partitions by number. */
  seal(): (Partition<Row> | undefined)[] {
    for (const partition of this.#pending.keys()) this.#flush(partition);
    return this.#partitions;
  }

  #flush(partition: number): void {
    const json = `[${this.#pending.get(partition)?.rows.join()}]`;
    this.#uncompressed -= json.length;
    this.#partitions[partition] ??= [];
    this.#partitions[partition].push(this.#uncompressed >= 0 ? json : packJson(json));
    this.#pending.delete(partition);
  }
}
