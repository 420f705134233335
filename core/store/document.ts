import * as z from 'zod';
import type { Store } from './types.ts';

/** The version of every stored format. A change that older releases would misread raises it, with a migration. */
export const FORMAT_VERSION = 1;

const versioned = z.object({ schemaVersion: z.number() });

export interface Loaded<T> {
  readonly value: T;
  readonly version: string;
}

/** Reads one JSON document. One that is damaged or from a later release is an error, so that it is never overwritten. */
export async function loadDocument<T>(store: Store, key: string, schema: z.ZodType<T>): Promise<Loaded<T> | undefined> {
  const stored = await store.get(key);
  if (!stored) return undefined;
  const where = `${store.location}: ${key}`;
  const advice = 'Put back an earlier version of it, or move it away.';
  let json: unknown;
  try {
    json = JSON.parse(stored.body);
  } catch {
    // The parser's message quotes the text, which may be a Secret's.
    throw new Error(`${where} is not valid JSON. ${advice}`);
  }
  const format = versioned.safeParse(json).data?.schemaVersion;
  if (format !== undefined && format > FORMAT_VERSION) {
    throw new Error(`${where} has format ${format}, and this release reads ${FORMAT_VERSION}. Upgrade edge-sweeper.`);
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return { value: parsed.data, version: stored.version };
  throw new Error(`${where} is damaged at "${parsed.error.issues[0]?.path.join('.')}". ${advice}`);
}
