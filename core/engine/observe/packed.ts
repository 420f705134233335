import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

/**
 * Plain data as JSON, or as that JSON compressed to about a tenth. The compressed bytes are kept in a string, because V8
 * compacts its own heap. In many small buffers they would fragment the C heap, which then takes three times their size.
 */
export type Packed<T> = (string | { readonly brotli: string }) & { readonly unpacked?: T };

/** Below this length, compressing costs more than it saves. */
const SHORT = 512;

/** JSON of up to this length is unpacked into one buffer, where several would have to be joined. */
const USUAL_LENGTH = 36_000;

/** As fast as zlib's fastest level, and a quarter smaller on metadata. */
const QUALITY = 2;

export function packJson<T>(json: string): Packed<T> {
  if (json.length < SHORT) return json;
  const params = { [constants.BROTLI_PARAM_QUALITY]: QUALITY, [constants.BROTLI_PARAM_LGWIN]: 16 };
  return { brotli: brotliCompressSync(json, { params, chunkSize: 4096 }).toString('latin1') };
}

export const pack = <T>(value: T): Packed<T> => packJson(JSON.stringify(value));

export function unpack<T>(packed: Packed<T>): T {
  if (typeof packed === 'string') return JSON.parse(packed);
  return JSON.parse(brotliDecompressSync(Buffer.from(packed.brotli, 'latin1'), { chunkSize: USUAL_LENGTH }).toString());
}
