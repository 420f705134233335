import { X509Certificate } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer as createTlsServer } from 'node:https';
import { createServer, connect as dial } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { expect, onTestFinished, vi } from 'vitest';
import { NAMESPACES } from '../../../core/model/kubernetes.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { clientOf, kubeconfigWith } from './clients.ts';

const DEFAULT = { resource: NAMESPACES, name: 'default' };
const tokensSeenBy = (proxy) => proxy.requests.map(({ headers }) => headers.authorization?.replace('Bearer ', ''));

/** A client whose credential plugin prints what it was last told to, behind a front that takes any token. */
async function withPlugin(world) {
  const proxy = await world.proxy(world.servers.hub);
  const authorization = `Bearer ${proxy.token}`;
  proxy.intercept({}, async (call, forward) => void (await forward({ headers: { ...call.headers, authorization } })));
  const [output, log] = ['output', 'log'].map((name) => join(world.directory, name));
  const args = ['-c', 'echo >> "$1"; cat "$0"', output, log];
  const user = {
    exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'sh', args, interactiveMode: 'Never' },
  };
  return {
    proxy,
    client: await clientOf(kubeconfigWith(world, proxy, { user })),
    print: (status) => writeFileSync(output, JSON.stringify({ kind: 'ExecCredential', status })),
    runs: () => readFileSync(log, 'utf8').length,
  };
}

function skipAhead(milliseconds: number) {
  vi.setSystemTime(Date.now() + milliseconds);
  onTestFinished(() => void vi.useRealTimers());
}

const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();

test("a plugin's token that expires mid-run is renewed once, before it is used again", async ({ world }) => {
  const { proxy, client, print, runs } = await withPlugin(world);
  print({ token: 'first', expirationTimestamp: inAnHour() });
  await Promise.all([client.get(DEFAULT), client.get(DEFAULT)]);

  skipAhead(3_600_000);
  print({ token: 'second', expirationTimestamp: inAnHour() });
  await Promise.all([client.get(DEFAULT), client.get(DEFAULT)]);

  expect(tokensSeenBy(proxy)).toEqual(['first', 'first', 'second', 'second']);
  expect(runs()).toBe(2);
});

test('a token that is refused before its time is renewed, and the request sent again', async ({ world }) => {
  const { proxy, client, print, runs } = await withPlugin(world);
  print({ token: 'first' });
  await client.get(DEFAULT);
  print({ token: 'second' });
  proxy.intercept(
    ({ headers }) => headers.authorization === 'Bearer first',
    () => failure(401),
  );

  const answers = await Promise.all(Array.from({ length: 10 }, () => client.get(DEFAULT)));

  expect(answers.map(({ state }) => state)).toEqual(Array(10).fill('present'));
  expect(runs()).toBe(2);
});

test('when the plugin stops giving tokens, nothing is sent anonymously', async ({ world }) => {
  const { proxy, client, print } = await withPlugin(world);
  print({ token: 'first', expirationTimestamp: inAnHour() });
  await client.get(DEFAULT);

  skipAhead(3_600_000);
  print({});

  expect(await client.get(DEFAULT)).toMatchObject({ why: expect.stringContaining('printed no ExecCredential') });
  expect(tokensSeenBy(proxy)).toEqual(['first']);
});

test('a token that a server echoes stays out of the error', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  proxy.intercept({}, ({ headers }) => failure(400, `bad header ${headers.authorization}`));

  const { why } = await (await clientOf(proxy.kubeconfig)).get(DEFAULT);

  expect(why).toBe('hub: cannot get namespaces default (400): bad header Bearer [hidden]');
});

test('a server with another certificate authority is refused', async ({ world }) => {
  const client = await clientOf(world.writeKubeconfig({ ...world.servers.hub, ca: world.servers.upstream.ca }));

  expect(await client.get(DEFAULT)).toMatchObject({
    why: expect.stringContaining("Check the kubeconfig's certificates"),
  });
});

test('"as" makes the server take the client for another user', async ({ world }) => {
  const { hub } = world.servers;
  const client = await clientOf(kubeconfigWith(world, hub, { user: { token: hub.token, as: 'nobody' } }));

  expect(await client.get(DEFAULT)).toMatchObject({ why: expect.stringContaining('(403). Run "edge-sweeper rbac"') });
});

async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return `127.0.0.1:${server.address().port}`;
}

const HANDSHAKES = {
  async http(socket) {
    await once(socket, 'data');
    socket.write('HTTP/1.1 200 OK\r\n\r\n');
  },
  async socks5(socket) {
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0]));
    await once(socket, 'data');
    socket.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
  },
};

test.for(Object.keys(HANDSHAKES))('a proxy-url with %s tunnels to the server', async (scheme, { world }) => {
  const { hub } = world.servers;
  let tunnels = 0;
  const tunnel = createServer(async (socket) => {
    await HANDSHAKES[scheme](socket);
    tunnels++;
    pipeline(socket, dial(Number(new URL(hub.url).port), '127.0.0.1'), socket, () => {});
  });
  const cluster = { 'proxy-url': `${scheme}://${await listen(tunnel)}` };

  const client = await clientOf(kubeconfigWith(world, hub, { cluster }));

  expect(await client.get(DEFAULT)).toMatchObject({ state: 'present' });
  expect(tunnels).toBe(1);
});

test('a client certificate is presented', async ({ world }) => {
  const { ca, key } = world.servers.hub;
  const presented = [];
  const server = createTlsServer({ cert: ca, key, requestCert: true, rejectUnauthorized: false }, (request, reply) => {
    presented.push(request.socket.getPeerCertificate().fingerprint);
    reply.end();
  });
  const user = { 'client-certificate-data': btoa(ca), 'client-key-data': btoa(key) };
  const endpoint = { ...world.servers.hub, url: `https://${await listen(server)}` };

  await (await clientOf(kubeconfigWith(world, endpoint, { user }))).get(DEFAULT);

  expect(presented).toEqual([new X509Certificate(ca).fingerprint]);
});
