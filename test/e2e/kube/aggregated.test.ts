import { expect, onTestFinished } from 'vitest';
import { connectServer } from '../../../core/config/connect.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { clientOf, nameOf, refTo } from './clients.ts';

const REAL = 'rbac.authorization.k8s.io';
const ALIAS = { group: 'authorization.example.com', version: 'v1', plural: 'roles', kind: 'Role', namespaced: true };
const ref = refTo('a', ALIAS);
const role = (metadata = {}) => ({
  apiVersion: `${REAL}/v1`,
  kind: 'Role',
  metadata: { name: 'a', namespace: 'default', ...metadata },
});
const isList = ({ method, path }) => method === 'GET' && path.endsWith('/roles');

/** Serves the hub's Roles under a second group, as OpenShift does. Its errors are the real group's. */
async function withAlias(world) {
  const proxy = await world.proxy(world.servers.hub);
  const odd = (match, change = (answer) => answer, rewrite = (path) => path) =>
    proxy.intercept(match, async (call, forward) => {
      const headers = { ...call.headers, accept: 'application/json', 'accept-encoding': 'identity' };
      const { status, body } = await forward({ path: rewrite(call.path.replace(ALIAS.group, REAL)), headers });
      return change({ status, json: JSON.parse(body.replaceAll(`"${REAL}/v1"`, `"${ALIAS.group}/v1"`)) });
    });
  odd({});
  return { proxy, odd, hub: await clientOf(proxy.kubeconfig) };
}

test('through an alias whose 404 names the other group, a deleted object is absent and gone', async ({ world }) => {
  const { hub } = await withAlias(world);
  const { metadata } = await world.hub.create(role());
  expect(await hub.get(ref)).toMatchObject({ state: 'present' });
  expect(await hub.delete(ref, metadata)).toEqual({ state: 'gone' });

  expect(await hub.get(ref)).toEqual({ state: 'absent' });
  expect(await hub.delete(ref, metadata)).toEqual({ state: 'gone' });
  expect(await hub.setFinalizers(ref, metadata, [])).toEqual({ state: 'gone' });
});

test('upstream, such a 404 never proves a source absent', async ({ world }) => {
  const { proxy } = await withAlias(world);
  const upstream = await connectServer('upstream', { kubeconfig: proxy.kubeconfig, qps: 0 }, { timeout: 30_000 });
  onTestFinished(upstream.close);

  expect(await upstream.at('/').get(ref)).toMatchObject({ state: 'unknown' });
});

test('such a 404 proves nothing while the object is listed, or no list can be had', async ({ world }) => {
  const { hub, proxy, odd } = await withAlias(world);
  const { metadata } = await world.hub.create(role());
  const details = { name: 'a', group: REAL, kind: 'roles' };
  odd(
    { path: '/roles/a' },
    () => ({ status: 404, json: { kind: 'Status', message: 'not found', details } }),
    () => '/version',
  );

  for (const list of [undefined, failure(403), failure(404), { json: {} }]) {
    if (list) proxy.intercept(isList, () => list);
    expect(await hub.get(ref)).toMatchObject({ state: 'unknown' });
    await expect(hub.delete(ref, metadata)).rejects.toMatchObject({ status: 404 });
  }
});

test('a 404 that names nothing ends a delete of what is not listed, but never proves absence', async ({ world }) => {
  const { hub, proxy } = await withAlias(world);
  proxy.intercept({ path: '/roles/a' }, () => failure(404));

  expect(await hub.delete(ref, { uid: 'a' })).toEqual({ state: 'gone' });
  expect(await hub.get(ref)).toMatchObject({ state: 'unknown' });
});

test('a delete that is answered with no object is settled by looking', async ({ world }) => {
  const { hub, proxy, odd } = await withAlias(world);
  odd({ method: 'DELETE' }, () => ({ status: 204 }));
  expect(await hub.delete(ref, (await world.hub.create(role())).metadata)).toEqual({ state: 'gone' });

  const { metadata } = await world.hub.create(role({ finalizers: ['example.com/held'] }));
  const ignoring = proxy.intercept({ method: 'DELETE' }, () => ({ status: 202, json: { kind: 'Status' } }));
  await expect(hub.delete(ref, metadata)).rejects.toThrow('cannot delete');
  ignoring.remove();

  expect(await hub.delete(ref, metadata)).toMatchObject({ state: 'terminating' });
});

test('a list may refuse the metadata form, leave out its items, or ignore the namespace', async ({ world }) => {
  const { hub, proxy, odd } = await withAlias(world);
  const names = () => hub.list(ALIAS, { namespace: 'default' }, nameOf);
  odd(isList, ({ json: { items: _, ...json } }) => ({ json }));
  expect(await names()).toEqual([]);

  await world.hub.createAll([role(), role({ name: 'b', namespace: 'kube-public' })]);
  odd(isList, undefined, (path) => path.replace('/namespaces/default', ''));
  proxy.intercept(
    ({ headers }) => headers.accept.includes('PartialObjectMetadata'),
    () => failure(406),
  );

  expect(await names()).toEqual(['a']);
  expect(await hub.get(ref)).toMatchObject({ state: 'present' });
});

test('pages that go round in a circle are an error', async ({ world }) => {
  const { hub, proxy } = await withAlias(world);
  proxy.intercept(isList, ({ query }) => {
    const metadata = { continue: query.get('continue') === 'a' ? 'b' : 'a' };
    return { json: { kind: 'PartialObjectMetadataList', metadata, items: [] } };
  });

  await expect(hub.list(ALIAS, {}, nameOf)).rejects.toThrow('the server sends the same page again');
});
