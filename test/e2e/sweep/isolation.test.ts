import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { readObservations, updateObservations } from '../../../core/store/observations.ts';
import { ONCE, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test } from '../../support/sandbox.ts';
import { findingsOf, HOUR, namesOf, plantPurged, standing, sweeperOf } from '../../support/sweeper.ts';

test('one failed discovery leaves at most one project’s owners unknown', async ({ world }) => {
  const mirrors = await world.factory.plantAll(['a', 'b', 'c']);
  for (const { owner } of mirrors) await world.factory.deleteOwner(owner);
  const { upstream, sweeper } = await proxied(world);
  const fault = upstream.intercept({ path: /^\/apis$/ }, () => failure(403), ONCE);

  const { totals } = await sweeper.apply();

  expect(fault.hits).toBe(1);
  expect(totals.removed).toBeGreaterThanOrEqual(2);
});

test('a failed discovery is asked for again when no project can answer in its place', async ({ world }) => {
  const mirrors = await world.factory.plantAll(['a', 'b', 'c']);
  for (const { owner } of mirrors) await world.factory.deleteOwner(owner);
  const { upstream, sweeper } = await proxied(world);
  const fault = upstream.intercept({ path: /^\/apis$/ }, () => failure(403), ONCE);
  upstream.intercept({ path: /\/control-plane\/apis$/ }, () => failure(403));

  const { totals } = await sweeper.apply();

  expect(fault.hits).toBe(1);
  expect(totals.removed).toBe(3);
});

test('a kind that a member cannot list keeps hub namespaces only if copies of that kind were seen', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  await world.karmada.propagate(gone.all, { members: ['m1'] });
  const { hub, sweeper } = await proxied(world, { members: { via: 'karmada' } });
  const breakOnMember = (plural) => hub.intercept({ path: new RegExp(`/m1/proxy/.*/${plural}$`) }, () => failure(500));
  await sweeper.plan();

  const seen = breakOnMember('dnsendpoints');
  expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone waiting']);
  expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));

  seen.remove();
  breakOnMember('poddisruptionbudgets');
  const report = await sweeper.apply();
  expect(report.errors).toContainEqual(expect.objectContaining({ cluster: 'm1', group: 'policy' }));
  expect(await standing(world.hub, gone.all)).toEqual([]);
});

test('a live namesake in another API group does not restart a stranded object’s grace', async ({ world }) => {
  const { edgeNamespace: namespace, owner } = await world.factory.plant('shop');
  const group = 'networking.istio.io';
  await Promise.all([world.hub, world.upstream].map((cluster) => cluster.installKinds({ group, kind: 'Gateway' })));
  const twin = (group, metadata) => ({
    apiVersion: `${group}/v1`,
    kind: 'Gateway',
    metadata: { name: 'twin', ...metadata },
  });
  await world.project('shop').create(twin(group, { namespace: 'default' }));
  const [live, stranded] = await world.hub.createAll(
    [group, owner.group].map((group) => twin(group, { namespace, ...marksOf({ ...owner, group, name: 'twin' }) })),
  );
  const sweeper = sweeperOf(world, { grace: '30m' });

  expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone waiting']);
  sweeper.advance(HOUR);
  expect(findingsOf(await sweeper.apply())).toEqual(['shop stranded owner-gone removed']);
  expect([await world.hub.exists(live), await world.hub.exists(stranded)]).toEqual([true, false]);
});

test('a damaged file of records keeps its own project’s units, and stops no other', async ({ world }) => {
  const [, damaged, sound] = await world.factory.plantAll(['alive', 'damaged', 'sound']);
  await Promise.all(['damaged', 'sound'].map((project) => world.factory.purgeProject(project)));
  const sweeper = sweeperOf(world);
  await sweeper.plan();
  const files = ['damaged', 'nobody'].map((name) => join(world.directory, 'state/units', `${name}.json`));
  for (const file of files) writeFileSync(file, '{"schemaVersion":2,');

  const report = await sweeper.apply();

  expect(findingsOf(report)).toEqual(['damaged stranded project-gone waiting', 'sound stranded project-gone removed']);
  expect(report.outcome).toBe('incomplete');
  expect(report.errors.map(({ cause, message }) => `${cause} ${/units\/\w+/.exec(message)}`).sort()).toEqual([
    'store units/damaged',
    'store units/nobody',
  ]);
  expect((await sweeper.apply({ projects: ['damaged'], now: true })).outcome).toBe('incomplete');
  expect(await standing(world.hub, [...damaged.all, ...sound.all])).toEqual(namesOf(damaged.all));
  for (const file of files) expect(readFileSync(file, 'utf8')).toBe('{"schemaVersion":2,');
});

test('a kind that was seen is forgotten once no cluster serves it, but not for having no object left', async ({
  world,
}) => {
  const { dnsEndpoint } = await world.factory.plant('shop');
  const sweeper = sweeperOf(world);
  await sweeper.plan();
  await world.hub.delete(dnsEndpoint);
  await sweeper.use(({ store }) =>
    updateObservations(store, ({ kinds }) => Object.assign(kinds.datum, { 'example.com/Retired': [] })),
  );

  await sweeper.plan();

  const { kinds } = await sweeper.use(({ store }) => readObservations(store));
  expect(Object.keys(kinds.datum)).toContain('externaldns.k8s.io/DNSEndpoint');
  expect(Object.keys(kinds.datum)).not.toContain('example.com/Retired');
});
