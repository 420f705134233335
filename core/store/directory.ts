import { createHash, randomUUID } from 'node:crypto';
import { mkdir, open, readdir, rename, rm, rmdir, stat, unlink, writeFile } from 'node:fs/promises';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pMap from 'p-map';
import { batched, cached } from '../model/collections.ts';
import type { Store, Stored } from './types.ts';

/** How long one writer may hold a key before the next takes it for dead. A wrong guess only costs it a retry. */
const PATIENCE = 1000;
const ABANDONED_AFTER = 3_600_000;
const MOST_TRIES = 10;
const DURABLE = { mode: 0o600, flush: true };

/**
 * A conditional write is a draft: a directory that holds the new body in a file with a unique name. Renaming that directory to the
 * key's lock succeeds only while the lock is absent or empty. Renaming the file out of the lock then commits and unlocks
 * in one step. To break a lock is to delete that file, so a writer that was only slow has nothing left to commit.
 */
export function directoryStore(location: string): Store {
  const root = resolve(location);
  const drafts = join(root, '.drafts');
  let tidied: Promise<void> | undefined;
  /** The directories that are taken to exist, until a write fails. */
  const made = new Map<string, Promise<void>>();

  /** By directory. Writes that end together share one sync. */
  const syncs = new Map<string, () => Promise<void>>();
  const sync = (directory: string) =>
    cached(syncs, directory, () => batched<void, void>(() => syncDirectory(directory)))();

  /** Each write makes a new file, so one that has the same stamp has the same body. */
  const stamps = new WeakMap<Stored, string>();

  async function get(key: string, known?: Stored): Promise<Stored | undefined> {
    const handle = await open(join(root, key), 'r').catch(ignoring('ENOENT'));
    if (!handle) return undefined;
    try {
      const { ino, size, ctimeNs } = await handle.stat({ bigint: true });
      const stamp = `${ino} ${size} ${ctimeNs}`;
      if (known && stamps.get(known) === stamp) return known;
      const body = await handle.readFile('utf8');
      const stored = { body, version: digest(body) };
      stamps.set(stored, stamp);
      return stored;
    } finally {
      await handle.close();
    }
  }

  /** `commit` moves a draft of that name to the file, or tells that it may not. */
  async function write(key: string, commit: (id: string, file: string) => Promise<boolean>): Promise<boolean> {
    const file = join(root, key);
    tidied ??= removeAbandoned(drafts);
    await tidied;

    for (let tries = 1; ; tries++) {
      const id = randomUUID();
      try {
        for (const directory of [drafts, dirname(file)]) await cached(made, directory, () => makeDirectory(directory));
        if (!(await commit(id, file))) return false;
      } catch (error) {
        made.clear();
        await rm(join(drafts, id), { recursive: true, force: true }).catch(() => {});
        if (hasCode(error, 'ENOENT') && tries < MOST_TRIES) continue;
        throw error;
      }
      await sync(dirname(file));
      return true;
    }
  }

  async function put(key: string, body: string): Promise<void> {
    await write(key, async (id, file) => {
      await writeFile(join(drafts, id), body, DURABLE);
      await rename(join(drafts, id), file);
      return true;
    });
  }

  function putIf(key: string, body: string, version: string | undefined): Promise<boolean> {
    const lock = join(drafts, `${digest(key)}.lock`);
    return write(key, async (id, file) => {
      await mkdir(join(drafts, id), { mode: 0o700 });
      await writeFile(join(drafts, id, id), body, DURABLE);
      let isCommitted = false;
      try {
        await acquire(join(drafts, id), lock);
        if ((await get(key))?.version === version) isCommitted = await rename(join(lock, id), file).then(() => true);
        return isCommitted;
      } finally {
        if (!isCommitted) await unlink(join(lock, id)).catch(ignoring('ENOENT'));
        await removeIfEmpty(lock);
      }
    });
  }

  return {
    location,
    get,
    put,
    putIf,
    list: async (prefix) => (await filesUnder(join(root, prefix))).map((file) => keyOf(root, file)).sort(),
    async delete(keys) {
      const files = keys.map((key) => join(root, key));
      await pMap(files, (file) => unlink(file).catch(ignoring('ENOENT')), { concurrency: 16 });
      for (const directory of new Set(files.map(dirname))) {
        if (directory !== root) await removeIfEmpty(directory);
      }
    },
  };
}

async function acquire(draft: string, lock: string): Promise<void> {
  let seen: { holder: string | undefined; since: number } | undefined;
  for (;;) {
    if (await rename(draft, lock).then(() => true, ignoring('ENOTEMPTY', 'EEXIST'))) return;
    const [holder] = (await readdir(lock).catch(ignoring('ENOENT'))) ?? [];
    if (!seen || seen.holder !== holder) seen = { holder, since: performance.now() };
    if (holder && performance.now() - seen.since > PATIENCE) await unlink(join(lock, holder)).catch(ignoring('ENOENT'));
    else await sleep(1 + Math.random() * 10);
  }
}

/** The drafts of killed writers may hold backups, which must not outlive their retention. */
async function removeAbandoned(drafts: string): Promise<void> {
  const names = await readdir(drafts).catch(() => []);
  await Promise.allSettled(
    names.map(async (name) => {
      const draft = join(drafts, name);
      if (Date.now() - (await stat(draft)).mtimeMs > ABANDONED_AFTER) await rm(draft, { recursive: true });
    }),
  );
}

async function filesUnder(directory: string): Promise<string[]> {
  const entries = (await readdir(directory, { withFileTypes: true }).catch(ignoring('ENOENT'))) ?? [];
  const found = await pMap(
    entries.filter(({ name }) => !name.startsWith('.')),
    (entry) => (entry.isDirectory() ? filesUnder(join(directory, entry.name)) : [join(directory, entry.name)]),
    { concurrency: 16 },
  );
  return found.flat();
}

/** A new directory survives a power cut only once its parent is synced. */
async function makeDirectory(directory: string): Promise<void> {
  const first = await mkdir(directory, { recursive: true, mode: 0o700 });
  for (let made = directory; first && made.startsWith(first); made = dirname(made)) await syncDirectory(dirname(made));
}

async function syncDirectory(directory: string): Promise<void> {
  const handle = await open(directory, 'r').catch(ignoring('ENOENT'));
  try {
    await handle?.sync();
  } finally {
    await handle?.close();
  }
}

function removeIfEmpty(directory: string): Promise<void> {
  return rmdir(directory).catch(ignoring('ENOENT', 'ENOTEMPTY', 'EEXIST'));
}

function keyOf(root: string, file: string): string {
  return relative(root, file).replaceAll(sep, '/');
}

function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

function hasCode(error: unknown, ...codes: string[]): boolean {
  return codes.includes((error as NodeJS.ErrnoException).code ?? '');
}

function ignoring(...codes: string[]): (error: unknown) => undefined {
  return (error) => {
    if (!hasCode(error, ...codes)) throw error;
    return undefined;
  };
}
