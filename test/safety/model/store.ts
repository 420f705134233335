import type { Store, Stored } from '../../../core/store/types.ts';

export interface StoreCall {
  readonly verb: 'load' | 'save' | 'discard';
  readonly key: string;
}

type Send = <T>(call: StoreCall, act: () => T) => Promise<T>;

/** A store in memory. Each process gets its own view, through which its faults come. */
export class MemoryStore {
  readonly documents = new Map<string, Stored>();
  #version = 0;

  open(send: Send = async (_, act) => act(), onSave?: (key: string, body: string) => void): Store {
    const { documents } = this;
    const save = (key: string, body: string) => {
      documents.set(key, { body, version: String(++this.#version) });
      onSave?.(key, body);
    };
    return {
      location: 'memory',
      get: (key) => send({ verb: 'load', key }, () => documents.get(key)),
      list: (key) =>
        send({ verb: 'load', key }, () => [...documents.keys()].filter((each) => each.startsWith(key)).sort()),
      put: (key, body) => send({ verb: 'save', key }, () => save(key, body)),
      putIf: (key, body, version) =>
        send({ verb: 'save', key }, () => {
          if (documents.get(key)?.version !== version) return false;
          save(key, body);
          return true;
        }),
      delete: (keys) =>
        send({ verb: 'discard', key: keys.join() }, () => {
          for (const key of keys) documents.delete(key);
        }),
    };
  }
}
