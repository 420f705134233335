import * as z from 'zod';
import { loadDocument } from './document.ts';
import type { Store } from './types.ts';
import { updateDocument } from './update.ts';

const KEY = 'projects.json';

/** Past this many names, the projects that have been gone the longest are forgotten. */
const MOST_NAMES = 100_000;

const projectsSchema = z.object({
  schemaVersion: z.literal(1),
  /** The projects that a run saw live or heard deleted, the most recently seen last. */
  names: z.array(z.string()),
});

const none = (): z.infer<typeof projectsSchema> => ({ schemaVersion: 1, names: [] });

export async function readSeenProjects(store: Store): Promise<Set<string>> {
  return new Set((await loadDocument(store, KEY, projectsSchema, 1))?.value.names);
}

/** One document for all projects, which is written only when a name is new. */
export function addSeenProjects(store: Store, seen: ReadonlySet<string>): Promise<void> {
  return updateDocument(store, KEY, projectsSchema, none, (document) => {
    const known = new Set(document.names);
    if (seen.isSubsetOf(known)) return;
    document.names = [...known.difference(seen), ...seen].slice(-Math.max(MOST_NAMES, seen.size));
  });
}
