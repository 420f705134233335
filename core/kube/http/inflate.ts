import { StringDecoder } from 'node:string_decoder';
import { promisify } from 'node:util';
import { constants, gunzip } from 'node:zlib';

/** Node keeps a string of a megabyte or more outside the heap. */
const SLICE_BYTES = 256 * 1024;

/** Deflate compresses no further, so a stream that states more is cut short or is no gzip. */
const MOST_RATIO = 1032;

/**
 * The text in a gzip stream. Rejects with a `RangeError` past `mostBytes`. It leaves nothing outside the heap, where V8
 * would let 64 MB of a survey's pages pile up before it collected them.
 */
export async function inflateText(bytes: Buffer, mostBytes: number): Promise<string> {
  // A gzip stream ends in its plain size. With room for all of it, zlib fills one buffer and copies nothing.
  const statedSize = bytes.length < 4 ? 0 : bytes.readUInt32LE(bytes.length - 4);
  const chunkSize = Math.min(statedSize, bytes.length * MOST_RATIO, mostBytes) + constants.Z_DEFAULT_CHUNK;
  const plain = await promisify(gunzip)(bytes, { maxOutputLength: mostBytes, chunkSize });

  const decoder = new StringDecoder();
  let text = '';
  for (let at = 0; at < plain.length; at += SLICE_BYTES) text += decoder.write(plain.subarray(at, at + SLICE_BYTES));
  // This frees the buffer. A small one may share its memory with others.
  if (plain.length > Buffer.poolSize) plain.buffer.transfer(0);
  return text + decoder.end();
}
