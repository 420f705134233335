import type { Resource } from '../model/kubernetes.ts';
import type { Api } from './api.ts';
import { clockSkew } from './clock-skew.ts';
import { discover } from './discovery.ts';
import { get } from './get.ts';
import { Connection, type ConnectionSettings } from './http/connection.ts';
import { PoolLimit } from './http/pool-limit.ts';
import { list } from './list.ts';
import type { Writer } from './types.ts';
import { type WatchEvent, type WatchOptions, watch } from './watch.ts';
import { create, finalize, remove, setFinalizers, setManagers } from './write.ts';

export const CONNECTIONS = { main: 64, member: 8, allMembers: 512 } as const;

/** Lambda allows a process 1,024 descriptors, so all its members share one limit, however many there are. */
export const MEMBER_POOL = {
  connections: CONNECTIONS.member,
  pools: new PoolLimit(CONNECTIONS.allMembers / CONNECTIONS.member),
};

export interface Client extends Writer {
  /** The metadata of one resource in every namespace: what is there now, and then each change. */
  watch(resource: Resource, options: WatchOptions): AsyncGenerator<WatchEvent>;
  at(prefix: string): Client;
  proxied(name: string, prefix: string): Client;
  until(signal: AbortSignal): Client;
}

export interface OpenClient extends Client {
  /** Gives up every request and watch of this client and of all that were derived from it. */
  close(): Promise<void>;
}

export function openClient(
  name: string,
  settings: ConnectionSettings,
  { holdsSources = false, isAdHoc = false } = {},
): OpenClient {
  const lifetime = new AbortController();
  const connection = new Connection(settings);
  const proxied = new Map<string, Connection>();
  const combined = new WeakMap<AbortSignal, WeakMap<AbortSignal, AbortSignal>>();

  function connectionThrough(prefix: string): Connection {
    const found = proxied.get(prefix) ?? new Connection({ ...settings, ...MEMBER_POOL }, connection);
    proxied.set(prefix, found);
    return found;
  }

  /** The engine asks for each use, and each combined signal costs its sources a reference. */
  function combine(own: AbortSignal, other: AbortSignal): AbortSignal {
    const known = combined.get(own) ?? new WeakMap();
    const signal = known.get(other) ?? AbortSignal.any([own, other]);
    combined.set(own, known.set(other, signal));
    return signal;
  }

  function clientOf(api: Api): Client {
    const under = (prefix: string) => api.prefix + prefix.replace(/\/$/, '');
    return {
      name: api.name,
      discover: () => discover(api),
      get: (ref, options) => get(api, ref, options?.whole),
      list: async (resource, options, pick) => (await list(api, resource, options, pick)).items,
      revision: async (resource) => (await list(api, resource, { sample: 1 }, () => undefined)).resourceVersion,
      clockSkew: () => clockSkew(api),
      watch: (resource, options) => watch(api, resource, options),
      delete: (ref, guard) => remove(api, ref, guard),
      setFinalizers: (ref, guard, finalizers) => setFinalizers(api, ref, guard, finalizers),
      finalize: (namespace, finalizers) => finalize(api, namespace, finalizers),
      create: (resource, namespace, manifest) => create(api, resource, namespace, manifest),
      setManagers: (ref, uid, managedFields) => setManagers(api, ref, uid, managedFields),
      at: (prefix) => clientOf({ ...api, prefix: under(prefix) }),
      withTimeout: (timeout) => clientOf({ ...api, timeout }),
      until: (signal) => clientOf({ ...api, signal: combine(api.signal, signal) }),
      proxied: (name, prefix) =>
        clientOf({ ...api, name, prefix: under(prefix), connection: connectionThrough(under(prefix)) }),
    };
  }

  return {
    ...clientOf({ name, connection, prefix: '', signal: lifetime.signal, holdsSources, isAdHoc }),
    async close() {
      lifetime.abort();
      await Promise.all([connection, ...proxied.values()].map((each) => each.close()));
    },
  };
}
