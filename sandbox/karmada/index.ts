import { setTimeout as sleep } from 'node:timers/promises';
import type { Admin } from '../admin.ts';
import type { Front } from '../front.ts';
import type { Stored } from '../objects.ts';
import { startClusterProxy } from './cluster-proxy.ts';
import { setReady } from './members.ts';
import { type Propagated, type PropagateOptions, propagate } from './propagate.ts';
import { reconcile } from './reconcile.ts';

/** A stand-in for Karmada: the hub with its cluster proxy, and the controllers that carry changes to members. */
export interface Karmada extends Front {
  propagate(objects: readonly Stored[], options?: PropagateOptions): Promise<Propagated>;
  /** One pass: what lost its hub object is cleared from members, and a copy whose Work lives is put back. */
  reconcile(): Promise<void>;
  /** Reconciles until the function that it gives is called, or the sandbox closes. That call throws what failed. */
  reconcileInBackground(): () => Promise<void>;
  /** An unreachable member answers 503 through the proxy, and its Works stay. */
  setReachable(member: string, reachable: boolean): void;
  /** The proxy acts on this member with this token, as Karmada does with that of `karmada-impersonator`. */
  setImpersonator(member: string, token: string): void;
  /** Sets the Cluster's `Ready` condition. An unready member's Works stay. */
  setReady(member: string, ready: boolean): Promise<void>;
}

const PAUSE = 200;

export async function startKarmada(hub: Admin, members: Readonly<Record<string, Admin>>): Promise<Karmada> {
  const unreachable = new Set<string>();
  const impersonators = new Map<string, string>();
  const loops = new Set<() => Promise<void>>();
  const endpoints = Object.fromEntries(Object.entries(members).map(([name, { endpoint }]) => [name, endpoint]));
  const front = await startClusterProxy(hub.endpoint, endpoints, unreachable, impersonators);
  const where = (wanted: (name: string) => boolean) =>
    new Map(Object.entries(members).filter(([name]) => wanted(name)));
  const reachable = () => where((name) => !unreachable.has(name));
  const pass = () => reconcile(hub, reachable());

  return {
    ...front,
    propagate(objects, options = {}) {
      const targets = where((name) => options.members?.includes(name) ?? true);
      return propagate(hub, targets, objects, options);
    },
    reconcile: pass,
    reconcileInBackground() {
      const stop = repeat(pass);
      loops.add(stop);
      return stop;
    },
    setReachable: (member, reachable) => void (reachable ? unreachable.delete(member) : unreachable.add(member)),
    setImpersonator: (member, token) => void impersonators.set(member, token),
    setReady: (member, ready) => setReady(hub, member, ready),
    async close() {
      await front.close();
      await Promise.all([...loops].map((stop) => stop()));
    },
  };
}

function repeat(pass: () => Promise<void>): () => Promise<void> {
  let running = true;
  const loop = (async () => {
    while (running) await pass().then(() => sleep(PAUSE));
  })();
  // A failure is thrown to whoever stops the loop.
  loop.catch(() => {});
  return () => {
    running = false;
    return loop;
  };
}
