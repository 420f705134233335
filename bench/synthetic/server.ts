import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseProjectPath, parseResourcePath } from '../../sandbox/milo/paths.ts';
import { range } from '../measure.ts';
import {
  type Computed,
  clusterOf,
  copyOf,
  indexOf,
  KINDS,
  type Kind,
  onHub,
  PROPAGATED,
  upstream,
  workOf,
} from './fleet.ts';

const DISCOVERY = [...Map.groupBy(KINDS, ({ group }) => group)].map(([name, kinds]) => {
  const resources = kinds.map(({ plural, kind, namespaced }) => ({
    resource: plural,
    responseKind: { kind },
    scope: namespaced ? 'Namespaced' : 'Cluster',
    verbs: ['get', 'list', 'delete'],
  }));
  return { metadata: { name }, versions: [{ version: kinds[0]?.version, resources }] };
});

const typeOf = ({ group, version, kind }: Kind) => ({ apiVersion: group ? `${group}/${version}` : version, kind });
const STATUS = { apiVersion: 'v1', kind: 'Status' };

type Reply = readonly [status: number, body: object];

export interface Fleet {
  readonly projects: number;
  /** Each has a copy of every object of the hub, which has a Work for it. */
  readonly members?: number;
  /** Each project is on only one of the members. */
  readonly isSpread?: boolean;
  /** In milliseconds, added to every request. */
  readonly latency?: number;
  /** Changes one project's objects of a kind on `hub`, `milo` or a member. */
  readonly edit?: (objects: Computed[], at: { server: string; kind: string; index: number }) => Computed[];
}

const ROUTE =
  /^\/(?:hub\/apis\/cluster\.karmada\.io\/v1alpha1\/clusters\/(?=.*\/proxy))?(hub|milo|edge-\d+)(?:\/proxy)?(.*)$/;

const numberIn = (name: string) => Number(/\d+$/.exec(name)?.[0]);

/**
 * Answers as a hub at /hub, a Milo at /milo and members at /edge-<n> or behind the hub's proxy would, computing each
 * object. It stores only what was deleted, and a copy and its Work go with their hub object.
 */
class Synthetic {
  readonly deleted = new Map<string, number>();
  readonly #fleet: Fleet;

  constructor(fleet: Fleet) {
    this.#fleet = fleet;
  }

  answer(method: string, server: string, path: string, query: URLSearchParams, wantsMetadata: boolean): Reply {
    const inProject = parseProjectPath(path);
    const rest = inProject?.rest ?? path;
    if (rest === '/api' || rest === '/apis') {
      const items = DISCOVERY.filter(({ metadata }) => (metadata.name === '') === (rest === '/api'));
      return [200, { kind: 'APIGroupDiscoveryList', items }];
    }
    const segments = parseResourcePath(rest)?.segments ?? [];
    const [namespace, plural, name] = segments.length > 2 ? segments.slice(1) : [undefined, ...segments];
    const kind = KINDS.find((served) => served.plural === plural);
    if (!kind) return [404, STATUS];
    const isWork = kind.kind === 'Work';
    const objectsOf = (index: number) =>
      this.#objects(server, kind.kind, index, isWork && namespace ? [numberIn(namespace)] : undefined);
    const home = inProject?.project ?? (isWork ? name : (namespace ?? name));
    if (name === undefined) {
      const page = home ? { items: objectsOf(indexOf(home)), metadata: {} } : this.#page(objectsOf, query);
      const type = wantsMetadata
        ? { kind: 'PartialObjectMetadataList' }
        : { ...typeOf(kind), kind: `${kind.kind}List` };
      return [200, { ...type, ...page }];
    }
    const index = indexOf(home ?? name);
    const found = objectsOf(index).find(({ metadata }) => metadata.name === name);
    const details = { name, group: kind.group || undefined, kind: plural };
    if (!found) return [404, { ...STATUS, status: 'Failure', reason: 'NotFound', code: 404, details }];
    if (method !== 'DELETE') return [200, { ...typeOf(kind), ...found }];
    this.deleted.set(found.metadata.uid, index);
    return [200, { ...STATUS, status: 'Success' }];
  }

  #objects(server: string, kind: string, index: number, members?: readonly number[]): Computed[] {
    const { edit = (objects) => objects } = this.#fleet;
    const all = () => range(0, this.#fleet.members ?? 0);
    const hasIt = (member: number) => !this.#fleet.isSpread || index % all().length === member;
    const isLeft = ({ metadata }: Computed) => !this.deleted.has(metadata.uid);
    const own = (each: string) => onHub(index, each).filter(isLeft);
    const compute = () => {
      if (server === 'milo') return upstream(index, kind);
      if (server !== 'hub' && !hasIt(numberIn(server))) return [];
      if (server !== 'hub') return own(kind).map((object) => copyOf(object, kind, numberIn(server)));
      if (kind === 'Cluster') return index === 0 ? all().map(clusterOf) : [];
      if (kind !== 'Work') return own(kind);
      return PROPAGATED.flatMap((each) =>
        own(each).flatMap((object) => (members ?? all()).filter(hasIt).map((member) => workOf(object, each, member))),
      );
    };
    return edit(compute(), { server, kind, index }).filter(isLeft);
  }

  #page(objectsOf: (index: number) => Computed[], query: URLSearchParams) {
    const { projects } = this.#fleet;
    const [items, limit]: [Computed[], number] = [[], Number(query.get('limit'))];
    let [index = 0, skip = 0] = query.get('continue')?.split('.').map(Number) ?? [];
    while (index < projects && items.length < limit) {
      const objects = objectsOf(index);
      const end = skip + limit - items.length;
      items.push(...objects.slice(skip, end));
      [index, skip] = end < objects.length ? [index, end] : [index + 1, 0];
    }
    return { items, metadata: { continue: index < projects ? `${index}.${skip}` : undefined } };
  }
}

export interface Served {
  readonly server: string;
  readonly method: string;
  readonly path: string;
  readonly at: number;
}

export function kubeconfigFor(server: string): string {
  const contexts = [{ name: 'it', context: { cluster: 'it' } }];
  return JSON.stringify({ clusters: [{ name: 'it', cluster: { server } }], contexts, 'current-context': 'it' });
}

/** May keep a request waiting, or give a status to answer it with. */
export type OnRequest = (request: Served) => Promise<never> | number | undefined;

export async function startSynthetic(fleet: Fleet, onRequest?: OnRequest) {
  const synthetic = new Synthetic(fleet);
  const counts = { requests: 0, bytes: 0, sockets: 0, mostSockets: 0 };
  const server = createServer({ keepAliveTimeout: 600_000 }, async ({ method = '', url = '', headers }, response) => {
    const { pathname, search, searchParams } = new URL(url, 'http://synthetic');
    const [, name = '', path = ''] = ROUTE.exec(pathname) ?? [];
    const forced = await onRequest?.({ server: name, method, path: path + search, at: performance.now() });
    if (fleet.latency) await sleep(fleet.latency);
    const wantsMetadata = headers.accept?.includes('PartialObjectMetadata') === true;
    const [status, body] = forced
      ? [forced, STATUS]
      : synthetic.answer(method, name, path, searchParams, wantsMetadata);
    const text = JSON.stringify(body);
    counts.requests++;
    counts.bytes += text.length;
    response.writeHead(status, { 'content-type': 'application/json' }).end(text);
  });
  server.on('connection', (socket) => {
    counts.mostSockets = Math.max(counts.mostSockets, ++counts.sockets);
    socket.on('close', () => counts.sockets--);
  });
  await once(server.listen({ port: 0, host: '127.0.0.1', backlog: 2048 }), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    kubeconfigs: { hub: kubeconfigFor(`${url}/hub`), upstream: kubeconfigFor(`${url}/milo`) },
    counts,
    /** The project of each deleted object, by its UID. */
    deleted: synthetic.deleted,
    close() {
      server.close();
      server.closeAllConnections();
    },
  };
}
