import { expect } from 'vitest';
import { proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test } from '../../support/sandbox.ts';
import { standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const names = (count) => Array.from({ length: count }, (_, index) => `n${index}`);
const HALTED = { outcome: 'halted', halts: [{ limit: 'maxPercent' }] };

/** Ownerless objects in a live namespace, whose marks name Gateways that do not exist. */
async function plantOwnerless(world, kind, nameOf) {
  const { edgeNamespace: namespace, owner } = await world.factory.plant('shop');
  return world.hub.createAll(
    names(40).map((name) => ({ kind, metadata: { name: nameOf(name), namespace, ...marksOf({ ...owner, name }) } })),
  );
}

test('mirrors without an anchor count toward maxPercent', async ({ world }) => {
  await plantOwnerless(world, 'Gateway', (name) => name);

  expect(await sweeperOf(world).apply()).toMatchObject(HALTED);
  expect(writesTo(world.karmada)).toEqual([]);
});

test('anchors that own nothing do not, since an ordinary deletion leaves one behind', async ({ world }) => {
  await plantOwnerless(world, 'ConfigMap', () => `anchor-${crypto.randomUUID()}`);

  expect(await sweeperOf(world).apply()).toMatchObject({ outcome: 'complete', totals: { removed: 40 } });
});

test('runs that signals start obey maxPercent together, against the totals of the last full run', async ({ world }) => {
  const projects = names(10);
  const mirrors = await world.factory.plantAll(projects);
  const sweeper = sweeperOf(world, { graceAfterSignal: '0s' });
  await sweeper.plan();
  const signal = async (...projects) => {
    await Promise.all(projects.map((name) => world.upstream.delete({ kind: 'Project', name })));
    return sweeper.apply({ trigger: 'signal', projects });
  };

  // A share of fewer than five says little.
  expect(await signal(...projects.slice(0, 4))).toMatchObject({ outcome: 'complete', totals: { removed: 4 } });
  expect(await signal(projects[4])).toMatchObject(HALTED);
  expect(await signal(...projects.slice(5, 8))).toMatchObject(HALTED);

  expect(
    await standing(
      world.hub,
      mirrors.map(({ object }) => object),
    ),
  ).toHaveLength(6);
});

test('a project that stays unknown does not leave those runs without totals', async ({ world }) => {
  const projects = names(12);
  await world.factory.plantAll(projects);
  const { upstream, sweeper } = await proxied(world, { graceAfterSignal: '0s', limits: { maxPercent: 50 } });
  upstream.intercept({ path: '/projects/n11/' }, () => failure(403));
  expect((await sweeper.plan()).totals.unknown).toBe(1);
  const deleted = projects.slice(0, 5);
  await Promise.all(deleted.map((name) => world.upstream.delete({ kind: 'Project', name })));

  expect(await sweeper.apply({ trigger: 'signal', projects: deleted })).toMatchObject({ totals: { removed: 5 } });
});
