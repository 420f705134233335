import { setTimeout as sleep } from 'node:timers/promises';
import type * as z from 'zod';
import { loadDocument } from './document.ts';
import { type Store, StoreError } from './types.ts';

const MAX_ATTEMPTS = 30;

/** Changes a document by compare-and-swap. `change` edits its argument, and runs again if another writer came first. */
export async function updateDocument<Document extends { readonly schemaVersion: number }, T>(
  store: Store,
  key: string,
  schema: z.ZodType<Document>,
  empty: () => Document,
  change: (document: Document) => T,
): Promise<T> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const loaded = await loadDocument(store, key, schema, empty().schemaVersion);
    const document = loaded?.value ?? empty();
    const before = JSON.stringify(document);
    const result = change(document);
    // Parsed, so that the order of keys alone is no change.
    const after = JSON.stringify(schema.parse(document));
    if (after === before || (await store.putIf(key, after, loaded?.version))) return result;
    if (attempt > 0) await (store.sleep ?? sleep)(Math.random() * 10 * attempt);
  }
  throw new StoreError(
    `${store.location}: ${key} changed under each of ${MAX_ATTEMPTS} attempts to write it. Run again.`,
  );
}
