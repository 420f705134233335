import { expect } from 'vitest';
import { NAMESPACES } from '../../../core/model/kubernetes.ts';
import { proxyPath } from '../../../core/propagation/karmada.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { CONFIG_MAPS, clientOf, configMap, GATEWAYS, nameOf, refTo } from './clients.ts';

const HELD = { finalizers: ['example.com/held'] };

test('of all the 404s that a real server gives, only the one that names the object proves absence', async ({
  world,
}) => {
  const hub = await clientOf(world.kubeconfigs.hub);
  const answers = {
    coreObject: hub.get(refTo('a')),
    customObject: hub.get(refTo('a', GATEWAYS)),
    namespace: hub.get({ resource: NAMESPACES, name: 'a' }),
    objectOnMember: hub.proxied('m1', proxyPath('m1')).get(refTo('a')),
    unknownGroup: hub.get(refTo('a', { ...GATEWAYS, group: 'example.com' })),
    unknownResource: hub.get(refTo('a', { ...CONFIG_MAPS, plural: 'widgets' })),
    unknownVersion: hub.get(refTo('a', { ...GATEWAYS, version: 'v9' })),
    unknownMember: hub.proxied('m9', proxyPath('m9')).get(refTo('m9')),
  };

  const states = await Promise.all(Object.entries(answers).map(async ([form, answer]) => [form, (await answer).state]));

  expect(Object.fromEntries(states)).toEqual({
    coreObject: 'absent',
    customObject: 'absent',
    namespace: 'absent',
    objectOnMember: 'absent',
    unknownGroup: 'unknown',
    unknownResource: 'unknown',
    unknownVersion: 'unknown',
    unknownMember: 'unknown',
  });
});

test('a malformed name or namespace is never sent, since its 404 would look like proof', async ({ world }) => {
  const hub = await clientOf(world.kubeconfigs.hub);
  const refs = [{ namespace: 'No_Such' }, { namespace: '' }, { name: '' }, { name: '..' }, { name: 'a/b' }];

  for (const ref of refs.map((fields) => ({ ...refTo('a'), ...fields }))) {
    expect(await hub.get(ref)).toMatchObject({ state: 'unknown' });
    await expect(hub.delete(ref, { uid: 'a' })).rejects.toThrow('is not valid');
  }

  expect(world.karmada.requests).toEqual([]);
});

test("a proxy's page is neither an absent object, a present one nor an empty list", async ({ world }) => {
  const proxy = await world.proxy('hub');
  const hub = await clientOf(proxy.kubeconfig);

  for (const answer of [{ status: 404, body: '<html>' }, failure(404), { body: '<html>' }, { json: {} }]) {
    proxy.intercept({}, () => answer);
    expect(await hub.get(refTo('a'))).toMatchObject({ state: 'unknown' });
    await expect(hub.list(CONFIG_MAPS, {}, nameOf)).rejects.toThrow('hub: cannot list configmaps');
    await expect(hub.delete(refTo('a'), { uid: 'a' })).rejects.toThrow('hub: cannot delete configmaps default/a');
  }
});

test('a list in an absent namespace, whose items are null, is empty', async ({ world }) => {
  const hub = await clientOf(world.kubeconfigs.hub);

  expect(await hub.list(CONFIG_MAPS, { namespace: 'absent' }, nameOf)).toEqual([]);
});

test('the 404 for a patch in a vanished namespace is not taken for the object being gone', async ({ world }) => {
  const hub = await clientOf(world.kubeconfigs.hub);
  await world.hub.create({ kind: 'Namespace', metadata: { name: 'vanished' } });
  const { metadata } = await world.hub.create(configMap('a', { namespace: 'vanished', ...HELD }));
  await world.hub.forceFinalize('vanished');
  const ref = { ...refTo('a'), namespace: 'vanished' };
  const { object } = await hub.delete(ref, { uid: metadata.uid });
  const probe = () => world.hub.request('PATCH', '/api/v1/namespaces/vanished/configmaps/a?dryRun=All', {});
  await waitFor("the server's cache to lose the namespace", () => probe().then(() => false, Boolean));

  await expect(hub.setFinalizers(ref, object.metadata, [])).rejects.toThrow('namespaces "vanished" not found');
});

test('a write whose UID or version no longer holds is a 409, and changes nothing', async ({ world }) => {
  const hub = await clientOf(world.kubeconfigs.hub);
  const { metadata } = await world.hub.create(configMap('a', HELD));
  const changed = await world.hub.patch(configMap('a'), { data: { b: 'c' } });
  const replaced = { ...changed.metadata, uid: crypto.randomUUID() };

  for (const guard of [metadata, replaced]) {
    await expect(hub.delete(refTo('a'), guard)).rejects.toMatchObject({ status: 409 });
    await expect(hub.setFinalizers(refTo('a'), guard, [])).rejects.toMatchObject({ status: 409 });
  }

  expect(await world.hub.get(configMap('a'))).toEqual(changed);
});

test('a write whose reply is lost is not mistaken for a conflict', async ({ world }) => {
  const proxy = await world.proxy(world.servers.hub);
  const hub = await clientOf(proxy.kubeconfig);
  const loseReply = (_, forward) => forward().then(() => 'reset');
  for (const method of ['POST', 'DELETE']) proxy.intercept({ method }, loseReply, { times: 1 });

  const { metadata } = await hub.create(CONFIG_MAPS, 'default', configMap('a', HELD));

  expect(await hub.delete(refTo('a'), metadata)).toMatchObject({ state: 'terminating' });
});
