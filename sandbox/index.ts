import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { Admin } from './admin.ts';
import { withAnswers } from './answers.ts';
import { Factory } from './factory.ts';
import type { Endpoint } from './http.ts';
import { type Karmada, startKarmada } from './karmada/index.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import { type Milo, startMilo } from './milo/gateway.ts';
import { projectPath } from './milo/paths.ts';
import { type ServerOptions, type Servers, startServers } from './servers/index.ts';

export interface Sandbox {
  readonly directory: string;
  /** The real servers, with no front. */
  readonly servers: Servers;
  /** The front of the upstream. */
  readonly milo: Milo;
  /** The front of the hub. */
  readonly karmada: Karmada;
  readonly hub: Admin;
  /** The real upstream server: Milo's root, and also a plain Kubernetes upstream. */
  readonly upstream: Admin;
  readonly members: Readonly<Record<string, Admin>>;
  project(name: string): Admin;
  readonly factory: Factory;
  /** Plants in the upstream server's own namespaces, for `upstream.kind: kubernetes`. */
  readonly plainFactory: Factory;
  /** Paths. `hub` and `upstream` go through the fronts; `bareHub` and `plainUpstream` do not. */
  readonly kubeconfigs: Readonly<Record<'hub' | 'bareHub' | 'upstream' | 'plainUpstream', string>> & {
    readonly members: Readonly<Record<string, string>>;
  };
  /** Gives the path of a new kubeconfig file. */
  writeKubeconfig(endpoint: Endpoint, token?: string): string;
  /**
   * Gives the path of a sweeper config: both fronts, no grace, and the store in `<directory>/state`. It answers every
   * question (answers.ts), unless `answers` is false.
   */
  writeConfig(overrides?: Record<string, unknown>, name?: string): string;
  close(): Promise<void>;
}

/** Starts the servers and their fronts. `close` stops everything, as does the end of this process. */
export async function startSandbox(options?: ServerOptions): Promise<Sandbox> {
  const { servers, directory, stop } = await startServers(options);
  const sandbox = await openSandbox(servers, directory);
  return { ...sandbox, close: () => sandbox.close().finally(stop) };
}

/** Puts fronts and clients on running servers. The fronts live in this process, so it must not block on a caller. */
export async function openSandbox(servers: Servers, directory: string): Promise<Sandbox> {
  const hub = new Admin(servers.hub);
  const upstream = new Admin(servers.upstream);
  const members = mapValues(servers.members, (member) => new Admin(member));
  const milo = await startMilo(servers.upstream);
  const karmada = await startKarmada(hub, members);
  const throughMilo = new Admin(milo);
  const project = (name: string) => throughMilo.at(projectPath(name));
  const kubeconfig = (name: string, endpoint: Endpoint) => writeKubeconfig(join(directory, `${name}.yaml`), endpoint);
  const kubeconfigs = {
    hub: kubeconfig('hub', karmada),
    bareHub: kubeconfig('bare-hub', servers.hub),
    upstream: kubeconfig('milo', milo),
    plainUpstream: kubeconfig('plain-upstream', servers.upstream),
    members: mapValues(servers.members, (member, name) => kubeconfig(`member-${name}`, member)),
  };

  return {
    directory,
    servers,
    milo,
    karmada,
    hub,
    upstream,
    members,
    project,
    factory: new Factory(hub, project, upstream),
    plainFactory: new Factory(hub, () => upstream),
    kubeconfigs,
    writeKubeconfig: (endpoint, token = endpoint.token) => kubeconfig(`kube-${randomUUID()}`, { ...endpoint, token }),
    writeConfig(overrides = {}, name = `config-${randomUUID()}.yaml`) {
      const path = join(directory, name);
      writeFileSync(path, stringify(configOf(kubeconfigs, join(directory, 'state'), overrides)));
      return path;
    },
    async close() {
      const clients = [hub, upstream, throughMilo, ...Object.values(members)];
      await karmada.close().finally(() => Promise.all([milo, ...clients].map((open) => open.close())));
    },
  };
}

function configOf(kubeconfigs: Sandbox['kubeconfigs'], store: string, overrides: Record<string, unknown>): object {
  const server = (name: 'hub' | 'upstream') => ({ kubeconfig: kubeconfigs[name], ...(overrides[name] as object) });
  const upstream = overrides.upstream === null ? undefined : server('upstream');
  const { answers = true, ...keys } = overrides;
  const config = { store, grace: '0s', ...keys, hub: server('hub'), upstream };
  return answers ? withAnswers(config) : config;
}

function mapValues<T, U>(record: Readonly<Record<string, T>>, map: (value: T, key: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, map(value, key)]));
}
