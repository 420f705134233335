import {
  type Discovery,
  type Existence,
  type Guard,
  KubeError,
  type ListOptions,
  type Remains,
  type Writer,
} from '../../../core/kube/types.ts';
import { messageOf } from '../../../core/model/errors.ts';
import type { KubeObject, Ref, Resource } from '../../../core/model/kubernetes.ts';
import { SOURCES } from '../origin.ts';
import { KINDS, type Kind } from './kinds.ts';
import type { Address, Entry, Manifest, Server } from './server.ts';

export type KubeCall = { readonly server: Server; readonly signals: readonly AbortSignal[] } & (
  | { readonly verb: 'discover' }
  | { readonly verb: 'revision' }
  | { readonly verb: 'list'; readonly kind: Kind; readonly options: ListOptions }
  | (Address & { readonly verb: 'get' })
  | (Address & { readonly verb: 'create'; readonly manifest: Manifest })
  | (Address & { readonly verb: 'delete'; readonly guard: Guard })
  | (Address & { readonly verb: 'setFinalizers' | 'finalize'; readonly guard: Guard; readonly finalizers: string[] })
);

/** The project that a read of upstream is about, if it is about one. */
export function projectOf(call: KubeCall): string | undefined {
  if (call.verb === 'get' && call.kind === 'Project') return call.name;
  if (call.verb === 'get' && call.namespace?.startsWith(SOURCES)) return call.namespace.slice(SOURCES.length);
  return call.server.name.startsWith('upstream/') ? call.server.name.slice('upstream/'.length) : undefined;
}

export interface Wire {
  /** Runs `act` when the scheduler lets it, unless a fault comes between. */
  send<T>(call: KubeCall, act: () => T): Promise<T>;
  /** The server under a path: a project's control plane, or a member behind Karmada's proxy. */
  route(prefix: string): Server;
  /** Told of a write just before it takes effect, or for a creation just after. */
  witness(call: KubeCall, entry: Entry): void;
}

/** The three forms of selector that a sweep sends. Another is an error, so that it cannot pass unmodelled. */
export function selectorOf(selector: string | undefined): (labels: Record<string, string> | undefined) => boolean {
  if (!selector) return () => true;
  const [, key, values] = /^(\S+) in \((.*)\)$/.exec(selector) ?? [];
  if (key && values) return (labels) => values.split(',').includes(labels?.[key] ?? ',');
  if (/^![^,]+$/.test(selector)) return (labels) => labels?.[selector.slice(1)] === undefined;
  const pairs = selector.split(',').map((pair) => pair.split('='));
  if (pairs.some((pair) => pair.length !== 2)) throw new Error(`The model knows no selector like ${selector}.`);
  return (labels) => pairs.every(([name = '', value]) => labels?.[name] === value);
}

const discoveries = new WeakMap<readonly Kind[], Discovery>();

function discoveryOf({ kinds }: Server): Discovery {
  const verbs = ['get', 'list', 'create', 'patch', 'delete'];
  const discovery = discoveries.get(kinds) ?? {
    resources: kinds.map((kind) => ({ ...KINDS[kind], verbs })),
    broken: [],
  };
  discoveries.set(kinds, discovery);
  return discovery;
}

const shown = ({ object }: Entry, whole: boolean | undefined) => (whole ? object : { metadata: object.metadata });
const addressOf = ({ resource, namespace, name }: Ref): Address => ({ kind: resource.kind as Kind, namespace, name });

/** The sweeper's view of one model server. */
export class ModelClient implements Writer {
  readonly name: string;
  readonly #via: { readonly server: Server; readonly signals: readonly AbortSignal[] };
  readonly #wire: Wire;

  constructor(name: string, server: Server, wire: Wire, signals: readonly AbortSignal[] = []) {
    this.name = name;
    this.#via = { server, signals };
    this.#wire = wire;
  }

  discover(): Promise<Discovery> {
    return this.#wire.send({ verb: 'discover', ...this.#via }, () => discoveryOf(this.#via.server));
  }

  revision(): Promise<string> {
    return this.#wire.send({ verb: 'revision', ...this.#via }, () => String(this.#via.server.revision));
  }

  /** The model has one clock. */
  async clockSkew(): Promise<number> {
    return 0;
  }

  get(ref: Ref, options?: { readonly whole?: boolean }): Promise<Existence> {
    const call = { verb: 'get', ...this.#via, ...addressOf(ref) } as const;
    const look = (): Existence => {
      const entry = call.server.get(call);
      if (!entry) return { state: 'absent', date: call.server.date };
      return { state: 'present', object: shown(entry, options?.whole) };
    };
    return this.#wire.send(call, look).catch((error) => ({ state: 'unknown', why: messageOf(error) }));
  }

  async list<T>(resource: Resource, options: ListOptions, pick: (object: KubeObject) => T | undefined): Promise<T[]> {
    const call = { verb: 'list', ...this.#via, kind: resource.kind as Kind, options } as const;
    const selects = selectorOf(options.labelSelector);
    const matches = ({ namespace, object }: Entry) =>
      (options.namespace === undefined || namespace === options.namespace) && selects(object.metadata.labels);
    const objects = await this.#wire.send(call, () =>
      call.server
        .all(call.kind)
        .filter(matches)
        .slice(0, options.sample)
        .map((entry) => shown(entry, options.whole)),
    );
    return objects.map(pick).filter((picked) => picked !== undefined);
  }

  delete(ref: Ref, guard: Guard): Promise<Remains> {
    return this.#write({ verb: 'delete', ...this.#via, ...addressOf(ref), guard }, (entry) =>
      entry.server.delete(entry),
    );
  }

  setFinalizers(ref: Ref, guard: Required<Guard>, [...finalizers]: readonly string[]): Promise<Remains> {
    const call = { verb: 'setFinalizers', ...this.#via, ...addressOf(ref), guard, finalizers } as const;
    return this.#write(call, (entry) => entry.server.patch(entry, { finalizers }));
  }

  finalize({ metadata: guard }: KubeObject, [...finalizers]: readonly string[]): Promise<Remains> {
    const call = { verb: 'finalize', ...this.#via, kind: 'Namespace', name: guard.name, guard, finalizers } as const;
    return this.#write(call, (entry) => entry.server.finalize(entry, finalizers));
  }

  create(resource: Resource, namespace: string | undefined, given: object): Promise<KubeObject> {
    const manifest = given as Manifest;
    const address = addressOf({ resource, namespace, name: manifest.metadata.name });
    const call = { verb: 'create', ...this.#via, ...address, manifest } as const;
    return this.#wire.send(call, () => {
      const entry = call.server.create(call.kind, manifest);
      this.#wire.witness(call, entry);
      return entry.object;
    });
  }

  at(prefix: string): ModelClient {
    return this.proxied(this.name, prefix);
  }

  proxied(name: string, prefix: string): ModelClient {
    return new ModelClient(name, this.#wire.route(prefix), this.#wire, this.#via.signals);
  }

  withTimeout(): ModelClient {
    return this;
  }

  until(signal: AbortSignal): ModelClient {
    return new ModelClient(this.name, this.#via.server, this.#wire, [...this.#via.signals, signal]);
  }

  #write(call: KubeCall & Address & { guard: Guard }, change: (entry: Entry) => void): Promise<Remains> {
    const { server } = call;
    return this.#wire.send(call, (): Remains => {
      const entry = server.get(call);
      if (!entry) return { state: 'gone' };
      server.checkGuard(entry, call.guard);
      if (call.verb === 'setFinalizers' && !server.canPatch(entry)) {
        throw new KubeError(`${server.name}: namespace ${entry.namespace} not found (404).`, 404);
      }
      this.#wire.witness(call, entry);
      change(entry);
      return server.has(entry) ? { state: 'terminating', object: entry.object } : { state: 'gone' };
    });
  }
}
