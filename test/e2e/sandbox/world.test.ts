import { expect } from 'vitest';
import { AGGREGATED_DISCOVERY } from '../../../sandbox/discovery.ts';
import { Link } from '../../../sandbox/http.ts';
import { waitFor } from '../../../sandbox/wait.ts';
import { failure } from '../../support/proxy.ts';
import { openWorld, test } from '../../support/sandbox.ts';

test('a new world has nothing that the last one added, and all that it took away', async () => {
  const last = await openWorld();
  const kinds = await last.hub.discover();
  const mirror = await last.factory.plant('a', { finalizers: ['example.com/stuck'] });
  await last.karmada.propagate(mirror.all);
  await last.karmada.setReady('m1', false);
  await last.hub.installKinds({ group: 'example.com', kind: 'Widget' });
  await last.hub.delete({ kind: 'CustomResourceDefinition', name: 'subnets.networking.datumapis.com' });
  await last.hub.create({
    kind: 'APIService',
    metadata: { name: 'v1.broken.example.com' },
    spec: {
      group: 'broken.example.com',
      version: 'v1',
      service: { namespace: 'default', name: 'nothing' },
      groupPriorityMinimum: 100,
      versionPriority: 1,
    },
  });
  // The server acts on both changes a moment later, and must not still be doing so when it is reset.
  await waitFor('discovery to show the changes', async () => {
    const { items } = await last.hub.request('GET', '/apis', undefined, AGGREGATED_DISCOVERY);
    const groups = JSON.stringify(items);
    return groups.includes('"broken.example.com"') && !groups.includes('"subnets"');
  });
  await last.close();

  const world = await openWorld();
  expect(await world.hub.discover()).toEqual(expect.arrayContaining(kinds));
  expect(await world.hub.discover()).toHaveLength(kinds.length);
  expect(await world.hub.list('Subnet')).toEqual([]);
  expect(await world.hub.list('Work')).toEqual([]);
  expect(await world.upstream.list('Gateway')).toEqual([]);
  expect(await world.members.m1.exists(mirror.namespace)).toBe(false);
  expect((await world.hub.get({ kind: 'Cluster', name: 'm1' })).status.conditions[0].status).toBe('True');
  await world.close();
});

test("the hub's garbage collector follows a mirror's owners", async ({ world }) => {
  const mirror = await world.plainFactory.plant('single', { namespace: 'shop' });

  await world.hub.delete(mirror.anchor);
  await world.hub.waitUntilGone(mirror.dnsEndpoint);

  expect(await world.hub.exists(mirror.object)).toBe(false);
  expect(await world.upstream.exists(mirror.owner.object)).toBe(true);
});

test('a fault proxy answers, rewrites, resets and stalls, and otherwise passes calls on', async ({ world }) => {
  const proxy = await world.proxy('hub');
  const link = new Link(proxy);
  const headers = { authorization: `Bearer ${proxy.token}` };
  const call = { method: 'GET', path: '/api/v1/namespaces/default', query: new URLSearchParams(), headers };
  const once = (interceptor) => proxy.intercept({ path: '/namespaces' }, interceptor, { times: 1 });

  once(() => failure(429, 'slow down', { 'retry-after': '1' }));
  expect(await link.read(call)).toMatchObject({ status: 429, headers: { 'retry-after': '1' } });
  once(async (_, forward) => ({ json: { was: (await forward()).json.kind } }));
  expect((await link.read(call)).body).toBe('{"was":"Namespace"}');
  once(() => 'reset');
  await expect(link.read(call)).rejects.toThrow('other side closed');
  expect(JSON.parse((await link.read(call)).body).metadata.name).toBe('default');
  once(() => ({ body: '{', stall: true }));
  const stalled = await link.stream(call);
  expect(String((await stalled.body.iterator().next()).value)).toBe('{');
  expect(stalled.body.readableEnded).toBe(false);

  expect(proxy.requests).toHaveLength(5);
  await link.close();
});
