import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { PassThrough, Readable } from 'node:stream';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, vi } from 'vitest';
import { CONNECTIONS } from '../../../core/kube/client.ts';
import { MOST_REPLY_BYTES } from '../../../core/kube/http/exchange.ts';
import { Throttle } from '../../../core/kube/http/throttle.ts';
import { NAMESPACES } from '../../../core/model/kubernetes.ts';
import { proxyPath } from '../../../core/propagation/karmada.ts';
import { startFront } from '../../../sandbox/front.ts';
import { failure } from '../../support/proxy.ts';
import { projectPath, test, waitFor } from '../../support/sandbox.ts';
import { CONFIG_MAPS, clientOf, configMap, GATEWAYS, nameOf, refTo } from './clients.ts';
import { timerEnder } from './timers.ts';

const DEFAULT = { resource: NAMESPACES, name: 'default' };
const times = (count: number, act) => Promise.all(Array.from({ length: count }, act));

describe('a list of several pages', () => {
  async function pagedByTwo(world) {
    await world.hub.createAll(['a', 'b', 'c', 'd', 'e'].map((name) => configMap(name)));
    const proxy = await world.proxy(world.servers.hub);
    proxy.intercept({ path: '/configmaps' }, (call) => void call.query.set('limit', '2'));
    const client = await clientOf(proxy.kubeconfig);
    return { proxy, list: () => client.list(CONFIG_MAPS, { namespace: 'default' }, nameOf) };
  }
  const isLaterPage = ({ query }) => query.has('continue');

  test('starts again when its token expires, and keeps nothing of the first try', async ({ world }) => {
    const { proxy, list } = await pagedByTwo(world);
    const expire = async () => {
      await world.hub.delete(configMap('a'));
      return failure(410, 'The provided continue parameter is too old');
    };
    proxy.intercept(isLaterPage, expire, { times: 1 });

    expect(await list()).toEqual(['b', 'c', 'd', 'e']);
  });

  test('fails after three restarts, and never gives a part', async ({ world }) => {
    const { proxy, list } = await pagedByTwo(world);
    const expired = proxy.intercept(isLaterPage, () => failure(410, 'too old'));

    await expect(list()).rejects.toThrow('hub: cannot list configmaps in default (410): too old');
    expect(expired.hits).toBe(4);
  });
});

test('after a 429 the client halves its rate, waits for Retry-After and goes on', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  const client = await clientOf(proxy.kubeconfig, { qps: 100 });
  const { slowDown } = Throttle.prototype;
  const rates: number[] = [];
  vi.spyOn(Throttle.prototype, 'slowDown').mockImplementation(function () {
    slowDown.call(this);
    rates.push(this.rate);
  });
  onTestFinished(() => void vi.restoreAllMocks());
  let busyUntil: number | undefined;
  proxy.intercept({}, () => {
    busyUntil ??= Date.now() + 1000;
    return Date.now() < busyUntil ? failure(429, 'slow down', { 'retry-after': '1' }) : undefined;
  });

  expect(await client.get(DEFAULT)).toMatchObject({ state: 'present' });

  expect(proxy.requests).toHaveLength(2);
  expect(rates).toEqual([expect.closeTo(50, -1)]);
});

test('a Retry-After past the deadline is not waited for', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  proxy.intercept({}, () => failure(429, 'slow down', { 'retry-after': '3600' }));

  const answer = await (await clientOf(proxy.kubeconfig)).get(DEFAULT);

  expect(answer).toEqual({ state: 'unknown', why: 'hub: cannot get namespaces default (429): slow down', status: 429 });
  expect(proxy.requests).toHaveLength(1);
});

test('the deadline covers a body that stalls after its headers', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  proxy.intercept({}, () => ({ body: '{"items":[', stall: true }));
  const client = await clientOf(proxy.kubeconfig, { timeout: 45_000 });
  const endTimer = timerEnder();
  const onHeaders = ({ request }) => request.origin === proxy.url && setImmediate(endTimer, 45_000);
  subscribe('undici:request:headers', onHeaders);
  onTestFinished(() => void unsubscribe('undici:request:headers', onHeaders));

  await expect(client.list(CONFIG_MAPS, {}, nameOf)).rejects.toThrow(
    'hub: cannot list configmaps: no whole answer within 45s.',
  );
});

test('1,000 requests at once share a bounded number of connections', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  const client = await clientOf(proxy.kubeconfig);

  const answers = await times(1000, () => client.get(DEFAULT));

  expect(answers.filter(({ state }) => state === 'present')).toHaveLength(1000);
  expect(proxy.connections()).toBeLessThanOrEqual(CONNECTIONS.main);
});

test('writes keep their connection too', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  const client = await clientOf(proxy.kubeconfig);

  for (let index = 0; index < 10; index++) {
    const { metadata } = await client.create(CONFIG_MAPS, 'default', { ...configMap(`c${index}`), apiVersion: 'v1' });
    await client.delete({ resource: CONFIG_MAPS, ...metadata }, metadata);
  }

  expect(proxy.connections()).toBeLessThanOrEqual(2);
});

test('a reply past the size limit is refused: announced, streamed or compressed', async ({ world }) => {
  const bytes = Buffer.alloc(MOST_REPLY_BYTES + 1, ' ');
  const replies = [
    { headers: { 'content-length': String(bytes.length) }, body: new PassThrough() },
    { headers: {}, body: Readable.from([bytes]) },
    { headers: { 'content-encoding': 'gzip' }, body: Readable.from([gzipSync(bytes, { level: 1 })]) },
  ];

  for (const reply of replies) {
    const front = await startFront(world.servers.hub, async () => ({ status: 200, ...reply }));
    onTestFinished(front.close);
    const { why } = await (await clientOf(world.writeKubeconfig(front))).get(DEFAULT);
    expect(why).toBe('hub: cannot get namespaces default: the reply is larger than 64 MB.');
  }
});

test('a list whose page is too large is read in smaller ones', async ({ world }) => {
  await world.hub.create(configMap('a'));
  const proxy = await world.proxy(world.servers.hub);
  proxy.intercept(
    ({ query }) => Number(query.get('limit')) > 25,
    () => ({ headers: { 'content-length': String(MOST_REPLY_BYTES + 1) }, body: '{', stall: true }),
  );
  const client = await clientOf(proxy.kubeconfig);

  expect(await client.list(CONFIG_MAPS, { namespace: 'default', whole: true }, nameOf)).toEqual(['a']);
});

test("a server URL's path is kept for discovery, reads, writes and watches", async ({ world }) => {
  const url = `${world.karmada.url}${proxyPath('m1')}/`;
  const client = await clientOf(world.writeKubeconfig({ ...world.karmada, url }));

  const { metadata } = await client.create(CONFIG_MAPS, 'default', configMap('a'));
  expect(await world.members.m1.exists(configMap('a'))).toBe(true);
  expect((await client.discover()).resources).toContainEqual(expect.objectContaining(GATEWAYS));
  await client.get(refTo('a'));
  const listed = Promise.withResolvers<void>();
  const deleted = listed.promise.then(() => client.delete(refTo('a'), metadata));
  const onListed = () => listed.resolve();
  for await (const { type } of client.watch(CONFIG_MAPS, { signal: new AbortController().signal, onListed })) {
    if (type === 'DELETED') break;
  }
  await deleted;

  expect(world.karmada.requests.filter(({ path }) => !path.startsWith(`${proxyPath('m1')}/api`))).toEqual([]);
});

test("a project's view shares the connections of its root", async ({ world }) => {
  await world.factory.createProject('shop');
  const proxy = await world.proxy('upstream');
  const client = await clientOf(proxy.kubeconfig);

  for (let turn = 0; turn < 10; turn++) {
    expect(await client.at(projectPath('shop')).list(NAMESPACES, {}, nameOf)).toEqual(['default']);
  }

  expect(proxy.connections()).toBeLessThanOrEqual(2);
});

describe("a member behind Karmada's proxy", () => {
  test('has one pool, however often it is asked for', async ({ world }) => {
    const proxy = await world.proxy('hub');
    const hub = await clientOf(proxy.kubeconfig);
    const use = () => hub.until(new AbortController().signal).proxied('m1', proxyPath('m1')).get(DEFAULT);

    const answers = await times(100, use);

    expect(answers.filter(({ state }) => state === 'present')).toHaveLength(100);
    expect(proxy.connections()).toBeLessThanOrEqual(CONNECTIONS.member);
  });

  test('takes no connection from the hub or another member when it hangs', async ({ world }) => {
    const proxy = await world.proxy('hub');
    const hung = proxy.intercept({ path: proxyPath('m1') }, () => 'hang');
    const hub = await clientOf(proxy.kubeconfig, { timeout: 600_000 });
    const giveUp = new AbortController();
    const waiting = times(200, () => hub.proxied('m1', proxyPath('m1')).until(giveUp.signal).get(DEFAULT));
    await waitFor('m1 to fill its connections', () => hung.hits === CONNECTIONS.member);

    expect(await hub.get(DEFAULT)).toMatchObject({ state: 'present' });
    expect(await hub.proxied('m2', proxyPath('m2')).get(DEFAULT)).toMatchObject({ state: 'present' });

    giveUp.abort();
    const whys = new Set((await waiting).map(({ why }) => why));
    expect([...whys]).toEqual(['m1: cannot get namespaces default: the run was stopped.']);
    expect(hung.hits).toBe(CONNECTIONS.member);
  });
});
