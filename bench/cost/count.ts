import { connect } from '../../core/config/connect.ts';
import { loadConfig } from '../../core/config/file.ts';
import { sweep } from '../../core/engine/sweep.ts';
import type { SweepRequest } from '../../core/model/request.ts';
import type { Store } from '../../core/store/types.ts';
import { startFront } from '../../sandbox/front.ts';
import { type Call, type Endpoint, Link, type Reply } from '../../sandbox/http.ts';
import type { Sandbox } from '../../sandbox/index.ts';
import { NO_LIMITS } from '../sweeper.ts';

/** Answers in the server's place, or changes what `forward` brings. */
export type Edit = (call: Call, forward: () => Promise<Reply<string>>) => Promise<Reply<string>>;

/** A front that counts the uncompressed bytes of its replies. */
export async function startMeter(sandbox: Sandbox, behind: Endpoint, edit: Edit = (_, forward) => forward()) {
  const link = new Link(behind);
  const counts = { bytes: 0 };
  const front = await startFront(behind, async (call) => {
    const reply = await edit(call, () => link.read(call));
    counts.bytes += Buffer.byteLength(reply.body);
    return reply;
  });
  return Object.assign(counts, {
    calls: front.requests,
    config: { kubeconfig: sandbox.writeKubeconfig(front), qps: 0 },
    [Symbol.asyncDispose]: () => front.close().finally(() => link.close()),
  });
}

/** Notes the key of each read and write, and counts the bytes that are fetched. */
export function meterStore(store: Store) {
  const counts = { reads: [] as string[], writes: [] as string[], bytesRead: 0 };
  const metered: Store = {
    ...store,
    async get(key, known) {
      const stored = await store.get(key, known);
      counts.reads.push(key);
      if (stored !== known) counts.bytesRead += stored?.body.length ?? 0;
      return stored;
    },
    put(key, body) {
      counts.writes.push(key);
      return store.put(key, body);
    },
    putIf(key, body, version) {
      counts.writes.push(key);
      return store.putIf(key, body, version);
    },
  };
  return Object.assign(counts, { store: metered });
}

export interface Counting {
  readonly request?: Partial<SweepRequest>;
  readonly config?: Record<string, unknown>;
  readonly editHub?: Edit;
}

/** One sweep in this process, with what it asked of both servers and the store. It applies unless told otherwise. */
export async function countSweep(sandbox: Sandbox, { request, config, editHub }: Counting = {}) {
  await using hub = await startMeter(sandbox, sandbox.servers.hub, editHub);
  await using upstream = await startMeter(sandbox, sandbox.milo);
  const file = sandbox.writeConfig({ hub: hub.config, upstream: upstream.config, limits: NO_LIMITS, ...config });
  const connected = await connect(loadConfig(file));
  const store = meterStore(connected.store);
  // A look or a shared read is repeated by its age, and a count must not depend on the machine's speed.
  const now = Date.now();
  const context = { ...connected, store: store.store, clock: { now: () => now, sleep: () => Promise.resolve() } };
  try {
    const report = await sweep({ apply: true, trigger: 'manual', startedBy: 'bench', ...request }, context);
    return { report, hub, upstream, store };
  } finally {
    await connected.close();
  }
}
