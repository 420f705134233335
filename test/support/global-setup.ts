import type { TestProject } from 'vitest/node';
import { type Servers, startServers } from '../../sandbox/servers/index.ts';

declare module 'vitest' {
  interface ProvidedContext {
    /** One set for each worker, since a full sweep sees the whole hub. */
    servers: Servers[];
  }
}

/** A sweep lists every kind three times. These are planted only by the round trip, which has servers of its own. */
const UNSERVED = [
  ...['autoscaling/v1', 'autoscaling/v2', 'certificates.k8s.io/v1', 'flowcontrol.apiserver.k8s.io/v1'],
  ...['resource.k8s.io/v1', 'apps/v1/daemonsets'],
  ...['csidrivers', 'csinodes', 'csistoragecapacities', 'volumeattachments', 'volumeattributesclasses'].map(
    (plural) => `storage.k8s.io/v1/${plural}`,
  ),
];

export default async function setup(project: TestProject) {
  // A script that runs one test file many times starts the servers once, and passes them on.
  const given = process.env.SANDBOX_SERVERS;
  if (given) return project.provide('servers', Array(project.config.maxWorkers).fill(JSON.parse(given)));
  const flags = [`--runtime-config=${UNSERVED.map((api) => `${api}=false`).join(',')}`];
  const start = () => startServers({ members: ['m1', 'm2'], flags });
  const running = await Promise.all(Array.from({ length: project.config.maxWorkers }, start));
  project.provide(
    'servers',
    running.map(({ servers }) => servers),
  );
  return async () => void (await Promise.all(running.map(({ stop }) => stop())));
}
