import { expect } from 'vitest';
import { listRescuable } from '../../../core/operations/rescue/list.ts';
import { runCli } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { standing, writesTo } from '../../support/sweeper.ts';
import { CLAIM } from '../conventions/planting.ts';
import { configMap, onServer, plantStuck, upstreamOf } from './support.ts';

test('it frees the upstream Gateway that a forced purge leaves terminating', async ({ world }) => {
  const { owner } = await world.factory.plant('shop', { namespace: 'prod', finalizers: ['example.com/cleanup'] });
  await world.project('shop').create({
    apiVersion: 'v1',
    kind: 'Event',
    metadata: { name: 'synced', namespace: 'prod' },
    involvedObject: { kind: 'Gateway', namespace: 'prod' },
    eventTime: '2026-01-01T00:00:00.000000Z',
    reportingComponent: 'operator',
    reportingInstance: 'operator',
    action: 'Sync',
    reason: 'Synced',
  });
  await world.factory.forceFinalize('shop', 'prod');
  await world.factory.deleteOwner(owner);
  const { plan, apply } = await upstreamOf(world, world.project('shop').endpoint);

  expect((await plan('prod')).objects).toEqual([{ kind: 'Gateway', name: 'web', finalizers: ['example.com/cleanup'] }]);
  expect(writesTo(world.milo)).toEqual([]);

  expect(await apply('prod')).toMatchObject({ errors: [] });
  expect(await world.project('shop').exists(owner.object)).toBe(false);
  expect(await world.project('shop').exists({ kind: 'Namespace', name: 'prod' })).toBe(false);
});

test('it deletes no volume claim until that is asked for', async ({ world }) => {
  const { upstream } = world;
  const { objects } = await plantStuck(upstream, 'db', [
    { kind: 'PersistentVolumeClaim', metadata: { name: 'pg' }, ...CLAIM },
  ]);
  await upstream.forceFinalize('db');
  const rescuing = (...flags) =>
    runCli([
      'rescue',
      '--kubeconfig',
      world.kubeconfigs.plainUpstream,
      '-n',
      'db',
      '--config',
      world.writeConfig(),
      ...flags,
    ]);

  const [plan, unasked] = [await rescuing(), await rescuing('--apply')];
  expect(await standing(upstream, objects)).toEqual(['PersistentVolumeClaim/pg']);
  expect(plan.stdout).toMatch(/Volumes: PersistentVolumeClaim\/pg\n.*no backup.*rescue .*--delete-volumes/s);
  expect(unasked.status).toBe(1);

  expect((await rescuing('--delete-volumes', '--apply')).status).toBe(0);
  expect(await standing(upstream, objects)).toEqual([]);
});

test('it refuses a namespace that is in use', async ({ world }) => {
  await world.factory.plant('shop', { namespace: 'prod' });
  const { apply } = await upstreamOf(world, world.project('shop').endpoint);
  await expect(apply('prod')).rejects.toThrow('Namespace prod exists');
  expect(writesTo(world.milo)).toEqual([]);
});

test('--strip narrows it, and what is left is listed until a later rescue clears it', async ({ world }) => {
  const { upstream } = world;
  const { namespace, objects } = await plantStuck(upstream, 'old', [
    configMap('a', 'a.io/x'),
    configMap('b', 'b.io/x'),
  ]);
  await upstream.forceFinalize('old');
  const { proxy, apply } = await upstreamOf(world);

  expect((await apply('old', ['a.io/*'])).errors).toEqual(['ConfigMap b is terminating, kept by b.io/x.']);
  expect(
    await onServer(world, proxy.kubeconfig, ({ writer }, { propagation }) => listRescuable(writer, propagation)),
  ).toEqual({ namespaces: [{ name: 'old', state: 'vanished', objects: 1 }], errors: [] });

  expect(await apply('old')).toMatchObject({ state: 'vanished', outcome: 'complete' });
  for (const object of [namespace, ...objects]) expect(await upstream.exists(object)).toBe(false);
});
