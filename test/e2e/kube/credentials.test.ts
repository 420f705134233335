import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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

test('"as" makes the server take the client for another user', async ({ world }) => {
  const { hub } = world.servers;
  const client = await clientOf(kubeconfigWith(world, hub, { user: { token: hub.token, as: 'nobody' } }));

  expect(await client.get(DEFAULT)).toMatchObject({ why: expect.stringContaining('(403). Run "edge-sweeper rbac"') });
});

test('the server sees the names in "as" and "as-groups" as they were written', async ({ world }) => {
  const { hub } = world.servers;
  const user = { token: hub.token, as: 'josé', 'as-groups': ['運用', 'a,b'] };
  const client = await clientOf(kubeconfigWith(world, hub, { user }));
  const [group, version, kind] = ['authentication.k8s.io', 'v1', 'SelfSubjectReview'];
  const reviews = { group, version, kind, plural: 'selfsubjectreviews', namespaced: false };

  const { status } = await client.create(reviews, undefined, { apiVersion: `${group}/${version}`, kind });

  expect(status.userInfo).toEqual({ username: 'josé', groups: ['運用', 'a,b', 'system:authenticated'] });
});

test('a kubeconfig whose authority is a !!binary block connects', async ({ world }) => {
  const { hub } = world.servers;
  const wrapped = Buffer.from(btoa(hub.ca).replace(/.{76}/g, '$&\n'));
  const file = kubeconfigWith(world, hub, { cluster: { 'certificate-authority-data': 'HERE' } });
  writeFileSync(file, readFileSync(file, 'utf8').replace('HERE', `!!binary |\n        ${wrapped.toString('base64')}`));

  expect(await (await clientOf(file)).get(DEFAULT)).toMatchObject({ state: 'present' });
});
