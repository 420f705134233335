import * as z from 'zod';
import { parseExactly } from '../model/json.ts';
import { type Store, type Stored, StoreError } from './types.ts';

/** The version of a report, and of each other document that has not changed since the first release. */
const FORMAT_VERSION = 1;

/** The format of the store as a whole. A change that older releases would misread raises it, with a migration. */
export const STORE_FORMAT = 3;

const versioned = z.object({ schemaVersion: z.number() });

export interface Loaded<T> {
  readonly value: T;
  readonly version: string;
}

/** The store gave a document that is damaged, or from a later release. */
class UnreadableDocument extends StoreError {
  override name = 'UnreadableDocument';
}

/**
 * Reads one JSON document of a format up to `newest`. One that is damaged or from a later release is an error, so that
 * it is never overwritten.
 */
export async function loadDocument<T>(
  store: Store,
  key: string,
  schema: z.ZodType<T>,
  newest = FORMAT_VERSION,
): Promise<Loaded<T> | undefined> {
  const stored = await store.get(key);
  return stored && parseDocument(store, key, stored, schema, newest);
}

export function parseDocument<T>(
  store: Store,
  key: string,
  stored: Stored,
  schema: z.ZodType<T>,
  newest = FORMAT_VERSION,
): Loaded<T> {
  const unreadable = (why: string, advice = 'Put back an earlier version of it, or move it away.') =>
    new UnreadableDocument(`${store.location}: ${key} ${why}. ${advice}`);
  let json: unknown;
  try {
    json = parseExactly(stored.body);
  } catch {
    // The parser's message quotes the text, which may be a Secret's.
    throw unreadable('is not valid JSON');
  }
  const format = versioned.safeParse(json).data?.schemaVersion;
  if (format !== undefined && format > newest) {
    throw unreadable(`has format ${format}, and this release reads ${newest}`, 'Upgrade edge-sweeper.');
  }
  const parsed = schema.safeParse(json);
  if (parsed.success) return { value: parsed.data, version: stored.version };
  throw unreadable(`is damaged at "${parsed.error.issues[0]?.path.join('.')}"`);
}

/** Told of each file that a reader went on without, in a sentence that names it. */
export type Warn = (message: string) => void;

/** For `.catch`: goes on without an unreadable document, if there is someone to tell. */
export function skipUnreadable(warn: Warn | undefined): (error: unknown) => undefined {
  return (error) => {
    if (!warn || !(error instanceof UnreadableDocument)) throw error;
    warn(error.message);
  };
}
