/** Node 24 has these, and TypeScript's library does not yet. */
interface RawJson {
  rawJSON(text: string): object;
  isRawJSON(value: unknown): boolean;
}
const { rawJSON, isRawJSON } = JSON as typeof JSON & RawJson;

/** A double holds every integer of up to 15 digits. */
const LONG_INTEGER = /[:,[]\s*-?\d{16,}\s*[,}\]]/;

const keepDigits = (_key: string, value: unknown, { source = '' }: { source?: string } = {}) =>
  typeof value === 'number' && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? rawJSON(source) : value;

/**
 * Like `JSON.parse`, but an integer that is too long for a double stays its digits, which `JSON.stringify` writes back
 * unchanged. Kubernetes stores 64-bit integers.
 */
export function parseExactly(text: string): unknown {
  return LONG_INTEGER.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

export type Fields = Record<string, unknown>;

/** A JSON object: no array, and no long integer. */
export const isFields = (value: unknown): value is Fields =>
  typeof value === 'object' && value !== null && !Array.isArray(value) && !isRawJSON(value);

export const fieldsOf = (value: unknown): Fields => (isFields(value) ? value : {});

export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

/** The value at a path such as `spec.claimRef.uid`. */
export const valueAt = (value: unknown, path: string): unknown =>
  path.split('.').reduce((parent, key) => fieldsOf(parent)[key], value);

export function textAt(value: unknown, path: string): string | undefined {
  const found = valueAt(value, path);
  return typeof found === 'string' && found !== '' ? found : undefined;
}
