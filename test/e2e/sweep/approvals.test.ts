import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { test } from '../../support/sandbox.ts';
import { findingsOf, namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, CLAIM, put } from '../conventions/planting.ts';

async function replace({ factory }, project, namespace) {
  await factory.forceFinalize(project, namespace);
  await factory.createNamespace(project, namespace);
}

async function plantReplaced(world, project, kind) {
  const mirror = await world.factory.plant(project, { kind, namespace: 'staging' });
  await replace(world, project, 'staging');
  return mirror;
}

const waiting = ({ findings }) =>
  findings
    .filter(({ action, needsApproval }) => action === 'waiting' && needsApproval)
    .map(({ project }) => project)
    .sort();

test('a replaced namespace with objects of Datum’s own groups waits, whatever the flags, and counts toward no limit', async ({
  world,
}) => {
  await world.factory.plant('alive');
  const asking = [await plantReplaced(world, 'net', 'Network'), await plantReplaced(world, 'zone', 'DNSZone')];
  const plain = await plantReplaced(world, 'plain', 'Gateway');
  const sweeper = sweeperOf(world, { limits: { maxNamespaces: 1 } });

  const report = await sweeper.apply();

  expect([report.outcome, ...waiting(report)]).toEqual(['complete', 'net', 'zone']);
  expect(report.findings.map(({ convention }) => convention)).toEqual(['datum', 'datum', 'datum']);
  expect(waiting(await sweeper.apply({ projects: ['net'], now: true, force: true }))).toEqual(['net']);
  const kept = asking.flatMap(({ all }) => all);
  expect(await standing(world.hub, [...kept, ...plain.all])).toEqual(namesOf(kept));
});

test('only an approve that selects such a unit lets it go: by unit, by project or by convention', async ({ world }) => {
  await world.factory.plant('alive');
  const [a] = await Promise.all(['a', 'b', 'c'].map((project) => plantReplaced(world, project, 'Network')));
  const [sweeper, config] = [sweeperOf(world), world.writeConfig()];
  const { runId } = await sweeper.plan();
  const approve = (...flags) => runCli(['approve', runId, ...flags, '--config', config]);
  async function leftAfter(...flags) {
    expect(await approve(...flags)).toMatchObject({ status: 0, stderr: '' });
    return waiting(await sweeper.apply());
  }

  expect((await approve()).stdout).toMatch(/^Left out 3 units .*--unit/);
  expect(waiting(await sweeper.apply())).toEqual(['a', 'b', 'c']);
  for (const flag of ['--unit', '--convention']) {
    expect(await approve(flag, 'nonesuch')).toMatchObject({ status: 2, stderr: expect.stringContaining('nonesuch') });
    expect((await approve(flag, '')).status).toBe(2);
  }
  expect(await leftAfter('--unit', a.edgeNamespace)).toEqual(['b', 'c']);
  expect(await leftAfter('--project', 'b')).toEqual(['c']);
  expect(await leftAfter('--convention', 'datum')).toEqual([]);
  expect(await world.hub.list('Network')).toEqual([]);
});

test('a new default under an old Project means lost storage, and waits; under a new Project it does not', async ({
  world,
}) => {
  const { factory } = world;
  const [, reborn] = await factory.plantAll(['alive', 'reborn']);
  await factory.createProject('amnesiac');
  // Creation times are in whole seconds.
  await sleep(1000);
  const amnesiac = await factory.plant('amnesiac');
  await factory.purgeProject('reborn');
  await factory.createProject('reborn');
  for (const project of ['amnesiac', 'reborn']) await replace(world, project, 'default');

  const report = await sweeperOf(world).apply();

  expect(findingsOf(report)).toEqual([
    'amnesiac stranded namespace-replaced waiting',
    'reborn stranded namespace-replaced removed',
  ]);
  expect(waiting(report)).toEqual(['amnesiac']);
  expect(await standing(world.hub, [...amnesiac.all, ...reborn.all])).toEqual(namesOf(amnesiac.all));
  const { stdout } = await runCli(['explain', 'amnesiac', '--config', world.writeConfig()]);
  expect(stdout).toContain(`approve ${report.runId} --unit ${amnesiac.edgeNamespace}`);
});

test('an approval goes to the unit that was shown, and not to an unfinished removal of its name', async ({ world }) => {
  const [, old] = await world.factory.plantAll(['alive', 'shop']);
  await world.karmada.propagate(old.all, { members: ['m1'], work: false });
  await world.factory.purgeProject('shop');
  const sweeper = sweeperOf(world, { members: { via: 'karmada' } });
  await world.members.m1.patch(old.object, { metadata: { finalizers: ['example.com/slow'] } });
  await sweeper.apply();
  await world.hub.forceFinalize(old.edgeNamespace);
  await world.members.m1.patch(old.object, { metadata: { finalizers: [] } });
  const { name, labels } = old.namespace.metadata;
  await world.hub.create({ kind: 'Namespace', metadata: { name, labels } });
  const claim = await put(world.hub, `PersistentVolumeClaim ${name}/data`, {}, CLAIM);

  await approving(sweeper, await sweeper.apply(), { units: [name] });
  await sweeper.apply();

  expect(await standing(world.hub, [claim])).toEqual([]);
});
