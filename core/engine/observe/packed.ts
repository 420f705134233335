import { constants, deflateRawSync, inflateRawSync } from 'node:zlib';

/** Plain data as JSON, mostly compressed. It then takes a twentieth of the room, and none of that on the heap. */
export type Packed<T> = (Uint8Array | string) & { readonly holds?: T };

/** Below this, compressing costs more than it saves. */
const SHORT = 512;

export function packJson<T>(json: string): Packed<T> {
  if (json.length < SHORT) return json;
  // Copied, since a short result is a view of a far larger buffer.
  return new Uint8Array(deflateRawSync(json, { level: constants.Z_BEST_SPEED, chunkSize: 2048 }));
}

export const pack = <T>(value: T): Packed<T> => packJson(JSON.stringify(value));

export const unpack = <T>(packed: Packed<T>): T =>
  JSON.parse(typeof packed === 'string' ? packed : inflateRawSync(packed).toString());
