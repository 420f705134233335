import { type CustomKind, DNS_KINDS, EDGE_KINDS, KARMADA_KINDS, MILO_KINDS } from '../crds.ts';
import type { Endpoint } from '../http.ts';
import { registerMember } from '../karmada/members.ts';
import { type Program, temporaryDirectory } from '../processes.ts';
import { startApiServer, withAdmin } from './api-server.ts';
import { type ControllerOptions, garbageCollectorReady, startControllerManager } from './controllers.ts';
import { currentRevision, startEtcd } from './etcd.ts';

export interface ServerOptions {
  /** @default none */
  readonly members?: readonly string[];
  /** With `false`, nothing cascades and no namespace finishes terminating. */
  readonly controllers?: ControllerOptions | false;
  /** More flags for every API server. */
  readonly flags?: readonly string[];
}

/** Plain data, so that another process can use the servers. */
export interface Servers {
  readonly etcd: string;
  /** etcd's revision when start-up ended. */
  readonly baseline: string;
  readonly hub: Endpoint;
  readonly upstream: Endpoint;
  readonly members: Readonly<Record<string, Endpoint>>;
}

export interface RunningServers {
  readonly servers: Servers;
  /** Private, and removed with the servers. */
  readonly directory: string;
  stop(): Promise<void>;
}

/** Starts etcd and the API servers on loopback. They also stop when this process ends, however it does. */
export async function startServers(options: ServerOptions = {}): Promise<RunningServers> {
  const { members = [], controllers = {}, flags } = options;
  const directory = temporaryDirectory();
  const programs: Program[] = [];
  let stopped = false;

  function track(program: Program): Program {
    programs.push(program);
    // When one server fails, the others are still on their way up.
    if (stopped) void program.stop();
    return program;
  }

  async function stop(): Promise<void> {
    stopped = true;
    await Promise.all(programs.map((program) => program.stop()));
    await directory.remove();
  }

  async function startCluster(name: string, etcd: string, kinds: readonly CustomKind[]): Promise<Endpoint> {
    const server = await startApiServer(name, etcd, directory.path, flags);
    track(server.program);
    const endpoint = await server.ready();
    await withAdmin(endpoint, (admin) => admin.installKinds(...EDGE_KINDS, ...DNS_KINDS, ...kinds));
    return endpoint;
  }

  async function startHub(etcd: string): Promise<Endpoint> {
    const hub = await startCluster('hub', etcd, KARMADA_KINDS);
    await withAdmin(hub, (admin) => Promise.all(members.map((name) => registerMember(admin, name))));
    if (!controllers) return hub;
    const manager = startControllerManager(hub, directory.path, ['namespace', 'garbagecollector'], controllers);
    await garbageCollectorReady(hub, track(manager));
    return hub;
  }

  async function startMember(name: string, etcd: string): Promise<[string, Endpoint]> {
    const member = await startCluster(`member-${name}`, etcd, []);
    // Copies on a member have no owners, so a garbage collector would have nothing to do.
    if (controllers) track(startControllerManager(member, directory.path, ['namespace'], controllers));
    return [name, member];
  }

  try {
    const { url: etcd, program } = await startEtcd(directory.path);
    await track(program).ready(() => currentRevision(etcd));
    const [hub, upstream, ...started] = await Promise.all([
      startHub(etcd),
      startCluster('upstream', etcd, MILO_KINDS),
      ...members.map((name) => startMember(name, etcd)),
    ]);
    return {
      servers: { etcd, baseline: await currentRevision(etcd), hub, upstream, members: Object.fromEntries(started) },
      directory: directory.path,
      stop,
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
