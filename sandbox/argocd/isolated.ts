// Runs Argo CD's programs. It must be started in a network namespace of its own, since the controller serves its metrics
// on every interface. The one way out is a Unix socket, which leads to the API server.
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { networkInterfaces } from 'node:os';
import { startProgram } from '../processes.ts';
import { relay } from './relay.ts';

const [socket = '', apiPort = ''] = process.argv.slice(2);
const [REDIS, REPO_SERVER, METRICS] = [6379, 8081, 8082];

// In a new namespace no interface is up, not even loopback.
if (Object.keys(networkInterfaces()).length > 0) throw new Error('This is not a network namespace of its own.');
execFileSync('ip', ['link', 'set', 'lo', 'up']);
await relay({ host: '127.0.0.1', port: Number(apiPort) }, { path: socket });

const listensOn = (port: number) => async () => {
  const connection = connect(port, '127.0.0.1');
  return once(connection, 'connect').finally(() => connection.destroy());
};
const argocd = (component: string, ...args: string[]) =>
  startProgram('argocd', [`--redis=127.0.0.1:${REDIS}`, '--loglevel=warn', ...args], { ARGOCD_BINARY_NAME: component });

await startProgram('redis-server', ['--bind', '127.0.0.1', '--port', `${REDIS}`, '--save', '']).ready(listensOn(REDIS));
await argocd(
  'argocd-repo-server',
  '--address=127.0.0.1',
  '--metrics-address=127.0.0.1',
  `--port=${REPO_SERVER}`,
  '--disable-tls',
).ready(listensOn(REPO_SERVER));
const controller = argocd(
  'argocd-application-controller',
  `--repo-server=127.0.0.1:${REPO_SERVER}`,
  '--repo-server-plaintext',
);
await controller.ready(listensOn(METRICS));
writeFileSync(`${socket}.ready`, '');
