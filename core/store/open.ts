import { messageOf } from '../model/errors.ts';
import { directoryStore } from './directory.ts';
import { type Store, StoreError } from './types.ts';

/** The store in a directory or at an `s3://` URL. Nothing is read or created until it is used. */
export function openStore(location: string): Store {
  let opened: Promise<Store> | undefined;

  async function attempt<T>(verb: string, keys: readonly string[], action: (store: Store) => Promise<T>): Promise<T> {
    try {
      if (!keys.every(isKey)) throw new Error('no part of a key may be empty, start with a dot or hold a backslash');
      opened ??= load(location);
      return await action(await opened);
    } catch (cause) {
      const what = keys.length > 1 ? `${keys[0]} and ${keys.length - 1} more` : (keys[0] ?? 'its keys');
      throw new StoreError(`store ${location}: cannot ${verb} ${what}: ${messageOf(cause)}`, { cause });
    }
  }

  return {
    location,
    get: (key, known) => attempt('read', [key], (store) => store.get(key, known)),
    put: (key, body) => attempt('write', [key], (store) => store.put(key, body)),
    putIf: (key, body, version) => attempt('write', [key], (store) => store.putIf(key, body, version)),
    list: (prefix) => attempt('list', prefix ? [prefix.replace(/\/$/, '')] : [], (store) => store.list(prefix)),
    delete: (keys) => attempt('delete', keys, (store) => store.delete(keys)),
  };
}

/** The AWS SDK is slow to load, so only those who use S3 wait for it. */
async function load(location: string): Promise<Store> {
  return location.startsWith('s3://') ? (await import('./s3.ts')).s3Store(location) : directoryStore(location);
}

/** Keys hold run ids that people type, and must not lead out of the store. */
function isKey(key: string): boolean {
  return key.split('/').every((part) => /^[^.\\][^\\]*$/.test(part));
}
