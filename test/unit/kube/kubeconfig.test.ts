import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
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

const loaderOf = (content: string | Buffer) =>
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
  const access = cachedAccess(loaderOf(kubeconfig({ tokenFile: 'token' })));
  await access.current();
  write('token', 'second');
  expect((await access.current()).headers.authorization).toBe('Bearer first');

  vi.advanceTimersByTime(60_000);

  expect((await access.current()).headers.authorization).toBe('Bearer second');
});

test('a user name and password become basic authentication', async () => {
  const { headers } = await loaderOf(kubeconfig({ username: 'ops', password: 'pass' }))(false);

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
])('a kubeconfig from a secret may not use %j %j', (user, cluster, key) => {
  const selection = select([parseKubeconfig(kubeconfig(user, cluster), 'secret hub')], undefined);

  expect(() => accessOf(selection, patience)).toThrow(`${key} is not allowed in a kubeconfig from a secret`);
});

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
  [kubeconfig({}, { 'certificate-authority-data': pem, 'insecure-skip-tls-verify': true }), 'Keep one of them'],
  [kubeconfig({ token: ['hunter2'] }), 'users[0].user.token must be text'],
  [kubeconfig({ token: 'hunter2\nmore' }), 'token is unusable'],
  [kubeconfig({ tokenFile: 'absent' }), 'absent: cannot be read (no such file or directory)'],
  [kubeconfig({ 'client-certificate-data': pem }), 'client-key is missing'],
  [kubeconfig({ 'client-certificate-data': pem, 'client-key-data': pem }), 'client-key is damaged'],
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
