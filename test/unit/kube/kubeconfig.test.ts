import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { rootCertificates } from 'node:tls';
import { afterAll, afterEach, expect, test, vi } from 'vitest';
import { stringify } from 'yaml';
import { connect } from '../../../core/config/connect.ts';
import { parseConfig } from '../../../core/config/schema.ts';
import { cachedAccess } from '../../../core/kube/auth/access.ts';
import { accessOf } from '../../../core/kube/kubeconfig/access.ts';
import { parseKubeconfig, readDefaultKubeconfigs, readKubeconfig, select } from '../../../core/kube/kubeconfig/load.ts';
import { UsageError } from '../../../core/model/errors.ts';

const directory = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
const patience = { timeout: 30_000, signal: new AbortController().signal };
const exec = { apiVersion: 'client.authentication.k8s.io/v1', command: 'login' };
afterAll(() => rmSync(directory, { recursive: true }));
afterEach(() => void vi.unstubAllEnvs().useRealTimers());

function write(name: string, content: string | Buffer) {
  const file = join(directory, name);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

function kubeconfig(user: object, cluster: object = {}) {
  return stringify({
    'current-context': 'main',
    contexts: [{ name: 'main', context: { cluster: 'main', user: 'main' } }],
    clusters: [{ name: 'main', cluster: { server: 'https://hub.test', ...cluster } }],
    users: [{ name: 'main', user }],
  });
}

const loaderOf = async (content: string | Buffer) =>
  accessOf(select([readKubeconfig(write('kube', content))], undefined), patience);

test('of the files in KUBECONFIG the first wins, absent ones are skipped, and paths follow their own file', async () => {
  const first = write('a/config', 'clusters: [{ name: main, cluster: { server: "first.test:6443/under/" } }]');
  const second = write('b/config', kubeconfig({ tokenFile: 'token' }));
  write('b/token', 'from-b\r\n');
  vi.stubEnv('KUBECONFIG', [first, join(directory, 'absent'), '', second].join(delimiter));

  expect(await accessOf(select(readDefaultKubeconfigs(), 'main'), patience)(false)).toMatchObject({
    route: { origin: 'https://first.test:6443' },
    prefix: '/under',
    headers: { authorization: 'Bearer from-b' },
  });
});

test('without KUBECONFIG, ~/.kube/config is read, also as PowerShell saves it', async () => {
  vi.stubEnv('KUBECONFIG', '').stubEnv('HOME', join(directory, 'home'));
  const text = kubeconfig({ tokenFile: '~/token', token: '', exec: null }).replaceAll('\n', '\r\n');
  write('home/.kube/config', Buffer.from(`\uFEFF${text}`, 'utf16le'));
  write('home/token', 'at-home');

  const { headers } = await accessOf(select(readDefaultKubeconfigs(), 'main'), patience)(false);

  expect(headers.authorization).toBe('Bearer at-home');
});

test('a token file is read again within a minute', async () => {
  vi.useFakeTimers();
  write('token', 'first');
  const access = cachedAccess(await loaderOf(kubeconfig({ tokenFile: 'token' })));
  await access.current();
  write('token', 'second');
  expect((await access.current()).headers.authorization).toBe('Bearer first');

  vi.advanceTimersByTime(60_000);

  expect((await access.current()).headers.authorization).toBe('Bearer second');
});

test('a user name and password become basic authentication', async () => {
  const { headers } = await (await loaderOf(kubeconfig({ username: 'ops', password: 'pass' })))(false);

  expect(headers.authorization).toBe(`Basic ${btoa('ops:pass')}`);
});

test.each([
  [{ exec }, {}, 'users[0].user.exec'],
  [{ token: 'a', exec }, {}, 'users[0].user.exec'],
  [{ tokenFile: 'token' }, {}, 'users[0].user.tokenFile'],
  [{ 'client-certificate': 'a' }, {}, 'users[0].user.client-certificate'],
  [{ 'client-key': 'a' }, {}, 'users[0].user.client-key'],
  [{}, { 'certificate-authority': 'a' }, 'clusters[0].cluster.certificate-authority'],
  [
    { 'auth-provider': { name: 'oidc', config: { 'idp-issuer-url': 'https://id.test', 'client-id': 'a' } } },
    {},
    'users[0].user.auth-provider',
  ],
])('a kubeconfig from a secret may not use %j %j', async (user, cluster, key) => {
  const selection = select([parseKubeconfig(kubeconfig(user, cluster), 'secret hub')], undefined);

  expect(() => accessOf(selection, patience)).toThrow(`${key} is not allowed in a kubeconfig from a secret`);
});

const ca = btoa(rootCertificates[0]);
const pem = btoa('-----BEGIN X-----\nhunter2\n-----END X-----');

test.each([
  [`${kubeconfig({ token: 'hunter2' })}  hunter2: "`, 'kube:15: this line'],
  ['users: [{ name: a, user: { token: *hunter2 } }]', 'kube:1: this line has an alias'],
  ['hunter2', 'the document must be a mapping'],
  ['', 'has no current-context. Check that it is a kubeconfig.'],
  [kubeconfig({}).replace('current-context: main', ''), 'Name a context. Choose from: main.'],
  [kubeconfig({}).replace('current-context: main', 'current-context: mian'), 'no context "mian". Did you mean "main"?'],
  [kubeconfig({}).replace('user: main', 'user: other'), 'has no user "other"'],
  [`${kubeconfig({})}  - name: main`, 'users[1].name repeats "main"'],
  [kubeconfig({}, { server: undefined }), 'kube:9: clusters[0].cluster.server is missing'],
  [kubeconfig({}, { server: 'ftp://hub.test' }), 'server must be a URL'],
  [kubeconfig({ token: 'hunter2' }, { server: 'http://hub.test' }), 'is plain http'],
  [kubeconfig({}, { 'certificate-authority-data': 'hunter2' }), 'is not a PEM file in base64'],
  [kubeconfig({}, { 'certificate-authority-data': pem }), 'certificate-authority-data holds no readable certificate'],
  [kubeconfig({}, { 'certificate-authority-data': ca, 'insecure-skip-tls-verify': true }), 'Keep one of them'],
  [kubeconfig({ token: ['hunter2'] }), 'users[0].user.token must be text'],
  [kubeconfig({ token: 'hunter2\nmore' }), 'token is unusable'],
  [kubeconfig({ tokenFile: 'absent' }), 'absent: cannot be read (no such file or directory)'],
  [kubeconfig({ 'client-certificate-data': pem }), 'client-key is missing'],
  [kubeconfig({ 'client-certificate-data': pem, 'client-key-data': pem }), 'client-certificate is damaged'],
  [kubeconfig({ 'client-certificate-data': ca, 'client-key-data': pem }), 'client-key is damaged'],
  [kubeconfig({ 'auth-provider': { name: 'gcp' } }), 'Use its exec plugin'],
  [kubeconfig({ 'as-groups': ['a'] }), 'user.as is missing'],
])('bad kubeconfig %# is refused by file and key, and is never quoted', async (content, message) => {
  const server = { kubeconfig: write('kube', content) };
  const config = parseConfig({ hub: server, upstream: server, store: 'state' }, { name: 'sweeper.yaml', directory });

  const error = await connect(config).catch((error) => error);

  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(`sweeper.yaml: hub.kubeconfig: ${server.kubeconfig}`);
  expect(error.message).toContain(message);
  expect(error.message).not.toContain('hunter2');
});

test('the first current-context wins, and a broken entry that no context leads to does no harm', async () => {
  const broken = { name: 'broken', cluster: null };
  const first = write('first', stringify({ 'current-context': 'main', clusters: [broken] }));
  const second = write('second', kubeconfig({ token: 'a' }).replace('current-context: main', 'current-context: other'));
  vi.stubEnv('KUBECONFIG', [first, second].join(delimiter));

  const { headers } = await accessOf(select(readDefaultKubeconfigs(), undefined), patience)(false);

  expect(headers.authorization).toBe('Bearer a');
});

const accessTo = async (user: object, cluster?: object) => (await loaderOf(kubeconfig(user, cluster)))(false);

test("client-node's own token-file key reads no file, least of all for a secret", async () => {
  const text = kubeconfig({ 'token-file': write('private', 'hunter2') });

  const selection = select([parseKubeconfig(text, 'secret hub')], undefined);

  expect(JSON.stringify(selection)).not.toContain('token-file');
  expect((await accessOf(selection, patience)(false)).headers.authorization).toBeUndefined();
});

test('a context without a user still gets its TLS settings', async () => {
  const text = kubeconfig({}, { 'certificate-authority-data': ca, 'tls-server-name': 'inner.test' });

  const { route } = await (await loaderOf(text.replace('user: main', '')))(false);

  expect(route.tls).toMatchObject({ ca: atob(ca), servername: 'inner.test', rejectUnauthorized: true });
});

const binary = (text: string) => `!!binary |\n${btoa(text).replace(/.{1,76}/g, '        $&\n')}`;

test.each(
  Object.entries({
    'a !!binary block': (text) => text.replace(/(?<=authority-data: ).*\n/, binary(ca.replace(/.{76}/g, '$&\n'))),
    'a !!binary token': (text) => text.replace('token: a', `token: !!binary ${btoa('a')}`),
    "Python's tags": (text) => text.replace('token: a', "token: !!python/unicode 'a'"),
    'yes and no': (text) => text.replace('disable-compression: true', 'disable-compression: Yes'),
    'a repeated key': (text) => `current-context: old\n${text.replace('token: a', 'token: old\n      token: a')}`,
    'a second document': (text) => `---\n${text}---\ncurrent-context: [\n`,
    'an anchor and a merge': (text) => `x: &x { token: a }\n${text.replace('token: a', '<<: *x')}`,
  }),
)('a kubeconfig with %s is read as kubectl reads it', async (_, change) => {
  const text = kubeconfig({ token: 'a' }, { 'certificate-authority-data': ca, 'disable-compression': true });
  const accessBy = async (content) => (await loaderOf(content))(false).then(({ route, headers }) => [route, headers]);

  expect(change(text)).not.toBe(text);
  expect(await accessBy(change(text))).toEqual(await accessBy(text));
});

test('every as- key becomes its header', async () => {
  const user = { token: 'a', as: 'ops', 'as-uid': '7', 'as-groups': ['x', 'y'], 'as-user-extra': { 'a/b': ['c'] } };

  expect((await accessTo(user)).headers).toMatchObject({
    'impersonate-user': 'ops',
    'impersonate-uid': '7',
    'impersonate-group': ['x', 'y'],
    'impersonate-extra-a%2Fb': ['c'],
  });
});

test.each([
  [{ token: 'a', tokenFile: 'absent' }, {}, 'Bearer a'],
  [{ token: 'a', 'client-key-data': pem, as: '' }, {}, 'Bearer a'],
  [{ token: 'a' }, { server: 'http://127.0.0.1:8001' }, 'Bearer a'],
  [{ username: 'ops' }, {}, `Basic ${btoa('ops:')}`],
])('%j %j is sent as %s', async (user, cluster, authorization) => {
  const { headers } = await accessTo(user, cluster);

  expect(headers).toEqual({ 'user-agent': 'edge-sweeper', 'accept-encoding': 'gzip', authorization });
});

const plugin = (script: string, more = {}) => ({ exec: { ...exec, command: 'sh', args: ['-c', script], ...more } });

test('a plugin gets its env and, if it asks, its cluster', async () => {
  const seen = join(directory, 'seen');
  const script = `echo "$KUBERNETES_EXEC_INFO" > ${seen}; echo '{"status":{"token":"'$GIVEN'"}}'`;

  const { headers } = await accessTo(
    plugin(script, { env: [{ name: 'GIVEN', value: 'a' }], provideClusterInfo: true }),
  );

  expect(headers.authorization).toBe('Bearer a');
  expect(JSON.parse(readFileSync(seen, 'utf8')).spec).toEqual({
    interactive: false,
    cluster: { server: 'https://hub.test' },
  });
});

test.each([
  [plugin('exec sleep 60'), 'did not finish within 1s'],
  [plugin('echo hunter2'), 'printed no ExecCredential'],
  [plugin('echo hunter2; exit 3'), 'ended with exit code 3'],
  [plugin('exec yes hunter2'), 'printed more than 1 MB'],
  [
    plugin(`echo '{"status":{"clientCertificateData":"a","clientKeyData":"hunter2"}}'`),
    'a certificate that is damaged',
  ],
  [plugin('', { command: './absent', installHint: 'Ask the platform team' }), 'not installed. Ask the platform team'],
])('failing plugin %# is ended and explained, and its output is never quoted', async (user, message) => {
  const selection = select([readKubeconfig(write('kube', kubeconfig(user)))], undefined);
  const timeout = message.includes('within') ? 1000 : patience.timeout;

  const error = await accessOf(selection, { ...patience, timeout })(false).catch((error) => error);

  expect(error.message).toContain(message);
  expect(error.message).not.toContain('hunter2');
});
