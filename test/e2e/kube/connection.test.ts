import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer } from 'node:http';
import { createServer as createHttpsServer, get as httpsGet } from 'node:https';
import { createServer, connect as dial } from 'node:net';
import { delimiter, join } from 'node:path';
import { pipeline } from 'node:stream';
import { createServer as createTlsServer, connect as secure } from 'node:tls';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { NAMESPACES } from '../../../core/model/kubernetes.ts';
import { freePort, temporaryDirectory } from '../../../sandbox/processes.ts';
import { startApiServer, withAdmin } from '../../../sandbox/servers/api-server.ts';
import { startEtcd } from '../../../sandbox/servers/etcd.ts';
import { runCli } from '../../support/cli.ts';
import { clientOf } from './clients.ts';
import { AUTHORITY, LOOPBACK, pkiIn } from './pki.ts';
import { timerEnder } from './timers.ts';

const directory = temporaryDirectory();
const { issue, save } = pkiIn(directory.path);

const root = issue('/CN=root', AUTHORITY);
const intermediate = issue('/CN=intermediate', AUTHORITY, { by: root });
const stranger = issue('/CN=stranger', AUTHORITY);
const leaf = issue('/CN=server', [`${LOOPBACK},DNS:inner.test,IP:192.0.2.1`], { by: intermediate });
const served = { cert: leaf.cert + intermediate.cert, key: leaf.key };
const named = (name: string, options = {}, more = []) =>
  issue(`/CN=${name}`, [`subjectAltName=DNS:${name}`, ...more], { by: root, ...options });
const admin = (options = {}) =>
  issue('/CN=admin/O=system:masters', ['extendedKeyUsage=clientAuth'], { by: root, ...options });

/** What the API server presents for other names. */
const others = {
  'weak.test': named('weak.test', { type: 'rsa1024' }),
  'expired.test': named('expired.test', { days: -1 }),
  'self.test': named('self.test', { by: undefined }, ['basicConstraints=CA:FALSE', 'keyUsage=digitalSignature']),
  'unkeyed.test': named('unkeyed.test', {}, ['authorityKeyIdentifier=none']),
  'client.test': named('client.test', {}, ['extendedKeyUsage=clientAuth']),
};

/** A real API server that serves `served`, and takes client certificates under `root`. */
let api: { port: number; token: string };
const warnings = [];
const programs = [];

beforeAll(async () => {
  process.on('warning', (warning) => warnings.push(warning.message));
  const etcd = await startEtcd(directory.path);
  programs.push(etcd.program);
  const { program, url, token } = await startApiServer('tls', etcd.url, directory.path, [
    `--tls-cert-file=${save(served.cert)}`,
    `--tls-private-key-file=${leaf.keyFile}`,
    `--client-ca-file=${root.certFile}`,
    '--anonymous-auth=false',
    ...Object.values(others).map(({ certFile, keyFile }) => `--tls-sni-cert-key=${certFile},${keyFile}`),
  ]);
  programs.push(program);
  const endpoint = { url, token, ca: root.cert };
  await program.ready(() => withAdmin(endpoint, (admin) => admin.request('GET', '/api/v1/namespaces/default')));
  api = { port: Number(new URL(url).port), token };
});
afterAll(async () => {
  await Promise.all(programs.map((program) => program.stop()));
  await directory.remove();
});
afterEach(() => {
  vi.unstubAllEnvs();
  expect(warnings.splice(0)).toEqual([]);
});

const trusting = (pem?: string) => ({ 'certificate-authority-data': pem && btoa(pem) });
const presenting = (cert: string, key: string) => ({
  'client-certificate-data': btoa(cert),
  'client-key-data': btoa(key),
});

function kubeconfigOf(cluster: object, user: object = { token: api.token }) {
  return save(
    stringify({
      'current-context': 'a',
      contexts: [{ name: 'a', context: { cluster: 'a', user: 'a' } }],
      clusters: [
        { name: 'a', cluster: { server: `https://127.0.0.1:${api.port}`, ...trusting(root.cert), ...cluster } },
      ],
      users: [{ name: 'a', user }],
    }),
  );
}

/** `present`, or why a namespace could not be read. */
async function reach(cluster = {}, user?: object, timeout = 30_000) {
  const file = kubeconfigOf(cluster, user);
  const found = await (await clientOf(file, { timeout })).get({ resource: NAMESPACES, name: 'default' });
  return found.why?.replace('hub: cannot get namespaces default', '') ?? found.state;
}

async function listen(server, host = '127.0.0.1') {
  await once(server.listen(0, host), 'listening');
  onTestFinished(() => void server.close());
  return server.address().port;
}

/** Why a port that never answers could not be read, once the nine tenths of the deadline for connecting are over. */
async function reachSilent(clusterAt: (port: number) => object) {
  const endTimer = timerEnder();
  const silent = createServer((socket) => socket.on('error', () => {}).once('data', () => endTimer(9900)));
  return reach(clusterAt(await listen(silent)), undefined, 11_000);
}

const splice = (socket, other) => pipeline(socket, other, socket, () => {});
const toApi = (socket) => splice(socket, dial(api.port, '127.0.0.1'));
/** A load balancer that ends TLS on its own terms. */
const front = (options) =>
  listen(
    createTlsServer({ ...served, ...options }, (socket) =>
      splice(socket, secure({ port: api.port, host: '127.0.0.1', ca: root.cert })),
    ),
  );

describe('the server', () => {
  const damaged = '-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n';

  test.each(
    Object.entries({
      'its root': trusting(root.cert),
      'an intermediate without its root': trusting(intermediate.cert),
      'its own certificate': trusting(leaf.cert),
      'its own certificate, which signs itself': {
        ...trusting(others['self.test'].cert),
        'tls-server-name': 'self.test',
      },
      'a bundle with remarks, a key and a damaged entry': trusting(
        `# roots\n${stranger.cert}${stranger.key}${damaged}Bag Attributes\n${root.cert}`.replaceAll('\n', '\r\n'),
      ),
      'an authority that was rotated under one name': {
        ...trusting(issue('/CN=root', AUTHORITY).cert + root.cert + issue('/CN=root', AUTHORITY).cert),
        'tls-server-name': 'unkeyed.test',
      },
      'an expired namesake beside its root': trusting(issue('/CN=root', AUTHORITY, { days: -1 }).cert + root.cert),
      'a key of 1,024 bits': { 'tls-server-name': 'weak.test' },
      'a tls-server-name': { 'tls-server-name': 'inner.test' },
      'a tls-server-name with a final dot': { 'tls-server-name': 'Weak.test.' },
      'an IP as tls-server-name': { 'tls-server-name': '192.0.2.1' },
      'an IPv6 as tls-server-name': { 'tls-server-name': '[::1]' },
      'insecure-skip-tls-verify': {
        ...trusting(),
        'insecure-skip-tls-verify': true,
        'tls-server-name': 'expired.test',
      },
    }),
  )('is trusted by %s', async (_, cluster) => {
    expect(await reach(cluster)).toBe('present');
  });

  test('is reached by name, without a scheme, and with a final slash or a query', async () => {
    for (const server of ['https://localhost:@', '127.0.0.1:@', 'HTTPS://127.0.0.1:@/', 'https://127.0.0.1:@/?a=b']) {
      expect(await reach({ server: server.replace('@', api.port) })).toBe('present');
    }
  });

  test('is reached under a path, as behind Rancher', async () => {
    const gateway = createHttpsServer(served, ({ url, headers: { authorization } }, reply) => {
      const path = url.split('/k8s/clusters/c-1')[1] ?? '/elsewhere';
      const options = { host: '127.0.0.1', port: api.port, ca: root.cert, path, headers: { authorization } };
      httpsGet(options, (answer) => answer.pipe(reply));
    });

    expect(await reach({ server: `https://127.0.0.1:${await listen(gateway)}/k8s/clusters/c-1/` })).toBe('present');
  });

  test('is reached at an IPv6 address', async () => {
    expect(await reach({ server: `https://[::1]:${await listen(createServer(toApi), '::1')}` })).toBe('present');
  });

  test('is trusted by SSL_CERT_FILE or SSL_CERT_DIR, but only when the kubeconfig names no authority', async () => {
    expect(await reach(trusting())).toContain('not trusted');
    vi.stubEnv('SSL_CERT_FILE', intermediate.certFile);
    expect(await reach(trusting())).toBe('present');
    expect(await reach(trusting(stranger.cert))).toContain('not trusted');

    const roots = join(directory.path, 'roots');
    mkdirSync(roots);
    writeFileSync(join(roots, 'any-name'), root.cert);
    vi.stubEnv('SSL_CERT_FILE', join(roots, 'absent')).stubEnv('SSL_CERT_DIR', `${roots}-absent${delimiter}${roots}`);
    expect(await reach(trusting())).toBe('present');
  });

  test.each([
    [trusting(stranger.cert), /not trusted \(unable to get local issuer.*Put its issuer in certificate-authority/],
    [trusting(issue('/CN=root', AUTHORITY).cert + issue('/CN=root', AUTHORITY).cert), /not trusted/],
    [trusting(issue('/CN=server', LOOPBACK, { by: intermediate }).cert), /not trusted/],
    [{ 'tls-server-name': 'other.test' }, /another name \(it is for .*DNS:inner.test.*, not for other.test\)/],
    [{ 'tls-server-name': '192.0.2.2' }, /another name .*not for 192.0.2.2/],
    [{ 'tls-server-name': 'expired.test' }, /out of date \(certificate has expired\)/],
    [{ 'tls-server-name': 'client.test' }, /cannot be accepted \(un\w+ certificate purpose\)/],
  ])('is refused for the true cause, %#', async (cluster, cause) => {
    const why = await reach(cluster);

    expect(why).toContain(`: the server 127.0.0.1:${api.port} has a certificate`);
    expect(why).toMatch(cause);
  });

  test('that is down, silent, or of another protocol is called so', async () => {
    const at = (port, scheme = 'https') => ({ server: `${scheme}://127.0.0.1:${port}` });
    const plain = await listen(createHttpServer());

    expect(await reach(at(await freePort()))).toMatch(/the server .* cannot be reached \(connect ECONNREFUSED/);
    expect(await reachSilent(at)).toMatch(/the server .* \(no answer within 9.9s\)/);
    expect(await reach(at(plain))).toMatch(/the server .* does not speak TLS \(wrong version number\)/);
    expect(await reach(at(api.port, 'http'))).toMatch(/should be https/);
    expect(await reach(at(await front({ ALPNProtocols: ['h2'] })))).toContain('does not offer HTTP/1.1');
    expect(await reach(at(await front({ requestCert: true, ca: root.cert })))).toContain(
      'requires a client certificate',
    );
  });

  test('that redirects, as a login page does, is not followed', async () => {
    const headers = { location: 'https://127.0.0.1:1/login?state=hunter2' };
    const port = await listen(createHttpsServer(served, (_, reply) => reply.writeHead(302, headers).end()));

    expect(await reach({ server: `https://127.0.0.1:${port}` })).toBe(
      " (302). The server redirects to https://127.0.0.1:1/login. Check the server's URL.",
    );
  });
});

describe('a client certificate', () => {
  const parameters = '-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n';
  const keyOf = ({ privateKey }, type, more = {}) => privateKey.export({ type, format: 'pem', ...more });
  const [ec, rsa, weak, edwards] = ['ec', 'rsa', 'rsa1024', 'ed25519'].map((type) => admin({ type }));
  const chained = admin({ by: intermediate });

  test.each(
    Object.entries({
      'PKCS #8': presenting(ec.cert, ec.key),
      'SEC 1 after its parameters': presenting(ec.cert, parameters + keyOf(ec, 'sec1')),
      'PKCS #1': presenting(rsa.cert, keyOf(rsa, 'pkcs1')),
      '1,024 bits': presenting(weak.cert, weak.key),
      Ed25519: presenting(edwards.cert, edwards.key),
      'its chain': presenting(chained.cert + intermediate.cert, chained.key),
      'one file for both': { 'client-certificate': save(ec.key + ec.cert), 'client-key': save(ec.cert + ec.key) },
    }),
  )('logs in with %s', async (_, user) => {
    expect(await reach({}, user)).toBe('present');
  });

  test('may come from a plugin', async () => {
    const status = { clientCertificateData: chained.cert + intermediate.cert, clientKeyData: chained.key };
    const args = [save(JSON.stringify({ status }))];

    expect(await reach({}, { exec: { apiVersion: 'client.authentication.k8s.io/v1', command: 'cat', args } })).toBe(
      'present',
    );
  });

  test('that the server refuses, or lacks, is named as the cause of the 401', async () => {
    const expired = admin({ days: -1 });

    expect(await reach({}, presenting(expired.cert, expired.key))).toContain(
      '(401). The client certificate expired at',
    );
    expect(await reach({}, presenting(chained.cert, chained.key))).toContain('any intermediates follow it');
    expect(await reach({}, {})).toContain('(401). No credentials were sent');
  });

  const sealed = { cipher: 'aes-128-cbc', passphrase: 'hunter2' };
  test.each([
    ['client-key is encrypted', presenting(ec.cert, keyOf(ec, 'pkcs8', sealed))],
    ['client-key is encrypted', presenting(rsa.cert, keyOf(rsa, 'pkcs1', sealed))],
    ['client-key is not the key of the certificate', presenting(ec.cert, rsa.key)],
    ['client-certificate starts with an issuer', presenting(intermediate.cert + chained.cert, chained.key)],
    ['client-certificate is damaged, or is no certificate', presenting(ec.key, ec.cert)],
  ])('is refused at once when %s', async (message, user) => {
    await expect(reach({}, user)).rejects.toThrow(message);
  });
});

describe('a proxy', () => {
  const LOGIN = 'ops:hunter2%40';
  const isLoggedIn = ({ headers }) => headers['proxy-authorization'] === `Basic ${btoa('ops:hunter2@')}`;

  /** Whatever it is asked for, it connects to the API server. */
  async function httpProxy(tls?: object) {
    const asked = [];
    const server = (tls ? createHttpsServer(tls) : createHttpServer()).on('connect', (call, socket) => {
      if (!isLoggedIn(call)) return void socket.end('HTTP/1.1 407 No\r\n\r\n');
      if (call.url.startsWith('denied')) return void socket.end('HTTP/1.1 403 No\r\n\r\n');
      asked.push(call.url);
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      toApi(socket);
    });
    const port = await listen(server);
    return { asked, port, url: `${tls ? 'https' : 'http'}://${LOGIN}@127.0.0.1:${port}` };
  }

  async function socksProxy() {
    const asked = [];
    const server = createServer(async (socket) => {
      const reply = (bytes) => socket.write(Buffer.from(bytes)) && once(socket, 'data');
      await once(socket, 'data');
      const [login] = await reply([5, 2]);
      if (!login.includes('hunter2@')) return void socket.end(Buffer.from([1, 1]));
      const [target] = await reply([1, 0]);
      asked.push(target[3] === 3 ? target.subarray(5, -2).toString() : target.subarray(4, -2).toString('hex'));
      socket.write(Buffer.from([5, 0, 0, 1, 127, 0, 0, 1, 0, 0]));
      toApi(socket);
    });
    return { asked, url: `socks5://${LOGIN}@127.0.0.1:${await listen(server)}` };
  }

  const SERVERS = ['https://inner.test.', 'https://[::1]:6443', 'https://192.0.2.1:6443'];

  test.each([
    ['HTTP', httpProxy, ['inner.test.:443', '[::1]:6443', '192.0.2.1:6443']],
    ['HTTPS', () => httpProxy(served), ['inner.test.:443', '[::1]:6443', '192.0.2.1:6443']],
    ['SOCKS', socksProxy, ['inner.test.', '1'.padStart(32, '0'), 'c0000201']],
  ])('of %s carries names and addresses, and is named when it refuses', async (_, start, targets) => {
    const { url, asked } = await start();
    const through = (cluster) => reach({ 'proxy-url': url, ...trusting(intermediate.cert), ...cluster });

    for (const server of SERVERS) expect(await through({ server })).toBe('present');

    expect(asked).toEqual(targets);
    expect(await through({ server: 'https://other.test' })).toContain(
      'the server other.test:443 has a certificate for',
    );
    const why = await through({ 'proxy-url': url.replace('%40', '') });
    expect(why).toMatch(/the proxy 127.0.0.1:\d+ did not connect to .* \((407|Socks5 Authentication failed)\)/);
    expect(why).not.toContain('hunter2');
  });

  test('of HTTPS is trusted on the terms of the server, or by the roots of the system', async () => {
    const client = admin();
    const foreign = await httpProxy(issue('/CN=proxy', LOOPBACK, { by: stranger }));
    const renamed = await httpProxy(named('inner.test'));
    const mutual = await httpProxy({ ...served, requestCert: true, ca: root.cert });

    expect(await reach({ 'proxy-url': foreign.url })).toMatch(/the proxy .* not trusted .*SSL_CERT_FILE/);
    expect(await reach({ 'proxy-url': renamed.url })).toMatch(/the proxy .* another name/);
    expect(await reach({ 'proxy-url': mutual.url })).toMatch(/the proxy .* requires a client certificate/);

    expect(await reach({ 'proxy-url': foreign.url, ...trusting(), 'insecure-skip-tls-verify': true })).toBe('present');
    expect(await reach({ 'proxy-url': renamed.url, 'tls-server-name': 'inner.test' })).toBe('present');
    expect(await reach({ 'proxy-url': mutual.url }, presenting(client.cert, client.key))).toBe('present');
    vi.stubEnv('SSL_CERT_FILE', stranger.certFile);
    expect(await reach({ 'proxy-url': foreign.url })).toBe('present');
  });

  test('is taken from HTTPS_PROXY', async () => {
    const { url } = await socksProxy();
    vi.stubEnv('HTTPS_PROXY', url.replace('socks5', 'socks5h')).stubEnv('NO_PROXY', 'other.test');

    expect(await reach({ server: 'https://inner.test' })).toBe('present');
  });

  test('serves the built CLI, which prints no warning of Node', async () => {
    const server = { kubeconfig: kubeconfigOf({ 'proxy-url': (await socksProxy()).url, 'tls-server-name': '::1' }) };
    const config = save(stringify({ hub: server, upstream: { ...server, kind: 'kubernetes' }, store: 'state' }));

    const { status, stderr } = await runCli(['sweep', '--config', config, '-o', 'json']);

    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  });

  test('is handed a request for plain HTTP whole', async () => {
    const asked = [];
    const server = createHttpServer((call, reply) => {
      asked.push([call.url, call.headers.host, isLoggedIn(call)]);
      const options = { port: api.port, host: '127.0.0.1', ca: root.cert, path: new URL(call.url).pathname };
      httpsGet({ ...options, headers: { authorization: `Bearer ${api.token}` } }, (answer) => answer.pipe(reply));
    });
    const cluster = {
      server: 'http://inner.test:8001',
      'proxy-url': `http://${LOGIN}@127.0.0.1:${await listen(server)}`,
    };

    expect(await reach(cluster, {})).toBe('present');
    expect(asked).toEqual([['http://inner.test:8001/api/v1/namespaces/default', 'inner.test:8001', true]]);
  });

  test('that is down, silent, closes, forbids or is of another protocol is called so', async () => {
    const at = (port, scheme = 'http') => ({ 'proxy-url': `${scheme}://127.0.0.1:${port}` });
    const { url, port } = await httpProxy();
    const closing = await listen(createServer((socket) => socket.resume().end()));

    expect(await reach(at(await freePort()))).toMatch(/the proxy .* cannot be reached \(connect ECONNREFUSED/);
    for (const scheme of ['http', 'socks5']) {
      expect(await reachSilent((port) => at(port, scheme))).toMatch(/the proxy .* \(no answer within 9.9s\)/);
    }
    expect(await reach(at(closing))).toMatch(/the proxy .* closed the connection/);
    expect(await reach(at(port, 'https'))).toMatch(/the proxy .* does not speak TLS/);
    expect(await reach({ 'proxy-url': url, server: 'https://denied.test' })).toMatch(
      /the proxy .* did not connect to denied.test:443 \(403\)/,
    );
  });
});

test('an OIDC issuer is trusted as a server is, and is named when it is not', async () => {
  const issuer = createHttpsServer(served, (call, reply) => {
    const metadata = { issuer: `https://${call.headers.host}`, token_endpoint: `https://${call.headers.host}/token` };
    reply.end(JSON.stringify(call.url === '/token' ? { id_token: api.token } : metadata));
  });
  const url = `https://127.0.0.1:${await listen(issuer)}`;
  const logIn = (settings) => {
    const config = { 'idp-issuer-url': url, 'client-id': 'a', 'refresh-token': crypto.randomUUID(), ...settings };
    return reach({}, { 'auth-provider': { name: 'oidc', config } });
  };

  expect(await logIn({ 'idp-certificate-authority': intermediate.certFile })).toBe('present');
  expect(
    await logIn({ 'idp-certificate-authority': stranger.certFile, 'idp-certificate-authority-data': btoa(leaf.cert) }),
  ).toBe('present');
  expect(await logIn({})).toMatch(/the OIDC issuer .* not trusted .*Put its issuer in idp-certificate-authority/);
  vi.stubEnv('SSL_CERT_FILE', root.certFile);
  expect(await logIn({})).toBe('present');
});
