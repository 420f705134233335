import { randomUUID } from 'node:crypto';
import { describe, expect } from 'vitest';
import { marksOf, test } from '../../support/sandbox.ts';
import { findingsOf, HOUR, namesOf, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const edgeNamespace = (metadata = {}) => ({ kind: 'Namespace', metadata: { name: `ns-${randomUUID()}`, ...metadata } });
const configMap = (namespace, name, marks = {}) => ({ kind: 'ConfigMap', metadata: { name, namespace, ...marks } });

test('the original incident: a forced purge strands a Gateway, and a sweep frees it and its hostname', async ({
  world,
}) => {
  const { factory, hub } = world;
  const other = await factory.plant('other', { namespace: 'prod' });
  const stuck = await factory.plant('shop', { namespace: 'prod', finalizers: ['gateway.example.com/cleanup'] });
  const claim = await factory.claimHostname(stuck.owner, 'www.shop.example.com');
  const otherClaim = await factory.claimHostname(other.owner, 'www.other.example.com');
  await factory.forceFinalize('shop', 'prod');
  await factory.deleteOwner(stuck.owner);

  const report = await sweeperOf(world, { grace: '30m' }).apply({ projects: ['shop'], now: true });

  expect(report.outcome).toBe('complete');
  expect(findingsOf(report)).toEqual(Array(2).fill('shop stranded namespace-gone removed'));
  expect(await standing(hub, [...stuck.all, claim])).toEqual([]);
  expect(await standing(hub, [...other.all, otherClaim])).toEqual(namesOf([...other.all, otherClaim]));
  expect((await world.project('shop').get(stuck.owner.object)).metadata.deletionTimestamp).toBeDefined();
  expect(writesTo(world.milo)).toEqual([]);
  await hub.waitUntilGone(stuck.namespace);
});

describe('rule 1: the project', () => {
  test('a purged project goes although Milo still serves its default, and its own URL is never asked', async ({
    world,
  }) => {
    const { alive, gone } = await plantPurged(world);
    const unmarked = await world.hub.create({
      kind: 'Secret',
      metadata: { name: 'tls', namespace: gone.edgeNamespace },
    });

    const report = await sweeperOf(world).apply();

    expect(findingsOf(report)).toEqual(['gone stranded project-gone removed']);
    expect(report.findings[0].evidence).toMatchObject([{ request: expect.stringMatching(/^GET .*projects\/gone$/) }]);
    expect(await standing(world.hub, [...gone.all, unmarked, ...alive.all])).toEqual(namesOf(alive.all));
    expect(world.milo.requestsTo('gone')).toEqual([]);
  });

  test('a plan writes nothing to any cluster', async ({ world }) => {
    await plantPurged(world);
    const report = await sweeperOf(world).plan();
    expect([report.mode, report.outcome, ...findingsOf(report)]).toEqual([
      'plan',
      'complete',
      'gone stranded project-gone due',
    ]);
    expect([...writesTo(world.karmada), ...writesTo(world.milo)]).toEqual([]);
  });

  test('every form of mark is read, in a full and in a scoped run', async ({ world }) => {
    for (const form of ['current', 'legacy', 'annotations'] as const) {
      await world.factory.plant(`live-${form}`, { form });
      await world.factory.plant(form, { form });
      await world.factory.purgeProject(form);
    }
    const sweeper = sweeperOf(world);
    const expected = ['annotations', 'current', 'legacy'].map((form) => `${form} stranded project-gone due`);

    expect(findingsOf(await sweeper.plan({ projects: ['current', 'legacy', 'annotations'] }))).toEqual(expected);
    expect(findingsOf(await sweeper.plan())).toEqual(expected);
  });

  test('"cluster-" is stripped once, so a project may itself be called cluster-one', async ({ world }) => {
    await world.factory.plant('cluster-one');
    expect(findingsOf(await sweeperOf(world).apply())).toEqual([]);
  });

  test('a mark that is empty, invalid or "single" deletes nothing', async ({ world }) => {
    await world.factory.plant('alive');
    const marks = ['', 'org/project', 'single'].map((project) =>
      marksOf({ project, namespace: 'default' }, 'annotations'),
    );
    await world.hub.createAll(marks.map(edgeNamespace));

    const report = await sweeperOf(world).apply();

    expect(findingsOf(report)).toEqual([
      'null unattributed invalid-mark none',
      'null unattributed invalid-mark none',
      'single unattributed other-upstream none',
    ]);
    expect(report.outcome).toBe('complete');
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('a terminating Project exists, and after an hour is reported as stuck', async ({ world }) => {
    await world.factory.plant('closing');
    const project = { kind: 'Project', name: 'closing' };
    await world.upstream.patch(project, { metadata: { finalizers: ['example.com/purge'] } });
    await world.upstream.delete(project);
    const sweeper = sweeperOf(world);

    expect(findingsOf(await sweeper.apply())).toEqual([]);
    sweeper.advance(1.1 * HOUR);
    const report = await sweeper.apply();

    expect(findingsOf(report)).toEqual(['closing live upstream-stuck none']);
    expect(report.findings[0].notes[0]).toContain('example.com/purge');
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('an upstream that lists no Project proves nothing, even with nothing to judge', async ({ world }) => {
    const sweeper = sweeperOf(world);
    expect((await sweeper.apply()).outcome).toBe('incomplete');

    await world.factory.plant('only');
    await world.factory.purgeProject('only');
    const report = await sweeper.apply();

    expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'only unknown no-proof none']);
    expect(writesTo(world.karmada)).toEqual([]);
  });
});

describe('rule 2: the namespace', () => {
  test('one that is gone or replaced goes, and its live neighbour stays', async ({ world }) => {
    const { factory } = world;
    const alive = await factory.plant('shop');
    const gone = await factory.plant('shop', { namespace: 'gone' });
    const replaced = await factory.plant('shop', { namespace: 'again' });
    await factory.forceFinalize('shop', 'gone');
    await factory.forceFinalize('shop', 'again');
    await factory.createNamespace('shop', 'again');

    expect(findingsOf(await sweeperOf(world).apply())).toEqual([
      'shop stranded namespace-gone removed',
      'shop stranded namespace-replaced removed',
    ]);
    expect(await standing(world.hub, [...gone.all, ...replaced.all, ...alive.all])).toEqual(namesOf(alive.all));
  });

  test('a matching UID keeps it live, and its owners are asked there, whatever its marks say', async ({ world }) => {
    const mirror = await world.factory.plant('shop', { namespace: 'prod' });
    const metadata = marksOf({ project: 'shop', namespace: 'elsewhere' });
    for (const object of mirror.all) await world.hub.patch(object, { metadata });

    expect(findingsOf(await sweeperOf(world).apply())).toEqual([]);
  });

  test('a project that lists no default gives no proof', async ({ world }) => {
    await world.factory.plant('alive');
    await world.factory.plant('lost');
    await world.factory.createNamespace('lost', 'milo-system');
    await world.factory.forceFinalize('lost', 'default');

    const report = await sweeperOf(world).apply();

    expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'lost unknown no-proof none']);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('with no valid name to ask for, it is unattributed', async ({ world }) => {
    await world.factory.plant('shop');
    await world.hub.create(edgeNamespace(marksOf({ project: 'shop' })));
    await world.hub.create(edgeNamespace(marksOf({ project: 'shop', namespace: 'Not_A_Name' })));

    expect(findingsOf(await sweeperOf(world).apply())).toEqual(Array(2).fill('shop unattributed no-marks none'));
  });

  test('depth stops at the rule that it names', async ({ world }) => {
    await plantPurged(world);
    await world.factory.plant('alive', { namespace: 'old' });
    await world.factory.forceFinalize('alive', 'old');
    await world.factory.deleteOwner((await world.factory.plant('alive', { name: 'dropped' })).owner);
    const reasonsAt = async (depth) => (await sweeperOf(world, { depth }).plan()).findings.map(({ reason }) => reason);

    expect(await reasonsAt('project')).toEqual(['project-gone']);
    expect((await reasonsAt('namespace')).sort()).toEqual(['namespace-gone', 'project-gone']);
    expect((await reasonsAt('owner')).sort()).toEqual(['namespace-gone', 'owner-gone', 'project-gone']);
  });
});

describe('whose a namespace is', () => {
  test('an unmarked one takes the project that its contents agree on', async ({ world }) => {
    await world.factory.plant('alive');
    const old = await world.factory.plant('old', { namespaceForm: 'unmarked' });
    await world.factory.purgeProject('old');

    expect(findingsOf(await sweeperOf(world).apply({ projects: ['old'] }))).toEqual([
      'old stranded project-gone removed',
    ]);
    expect(await standing(world.hub, old.all)).toEqual([]);
  });

  test('or the one that the ledger remembers', async ({ world }) => {
    await world.factory.plant('alive');
    const old = await world.factory.plant('old', { namespaceForm: 'unmarked' });
    const sweeper = sweeperOf(world);
    await sweeper.plan();
    for (const object of old.tree) await world.hub.delete(object);
    await world.factory.purgeProject('old');

    expect(findingsOf(await sweeper.apply())).toEqual(['old stranded project-gone removed']);
  });

  test('with no mark, or marks that disagree, it is reported and left', async ({ world }) => {
    await world.factory.plant('alive');
    const [, mixed] = await world.hub.createAll([edgeNamespace(), edgeNamespace()]);
    for (const project of ['a', 'b']) {
      await world.hub.create(configMap(mixed.metadata.name, project, marksOf({ project, namespace: 'default' })));
    }

    expect(findingsOf(await sweeperOf(world).apply())).toEqual([
      'null unattributed marks-disagree none',
      'null unattributed no-marks none',
    ]);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('a wrong mark on a live namespace does not outweigh its contents', async ({ world }) => {
    await world.factory.plant('alive');
    const mirror = await world.factory.plant('shop');
    await world.hub.patch(mirror.namespace, { metadata: marksOf({ project: 'never' }) });

    expect(findingsOf(await sweeperOf(world).apply())).toEqual(['never unattributed marks-disagree none']);
  });

  test('a namespace not named ns-<UUID> is never touched, whatever its marks', async ({ world }) => {
    await world.factory.plant('alive');
    const marks = marksOf({ project: 'never', namespace: 'default', group: '', kind: 'ConfigMap', name: 'x' });
    for (const name of ['ns-shared', `ns-${randomUUID()}-x`, `x-ns-${randomUUID()}`]) {
      await world.hub.create({ kind: 'Namespace', metadata: { name, ...marks } });
      await world.hub.create(configMap(name, `anchor-${randomUUID()}`, marks));
    }

    expect(findingsOf(await sweeperOf(world).apply())).toEqual([]);
  });

  test("projects.include leaves another Milo's projects alone", async ({ world }) => {
    await plantPurged(world);
    const sweeper = sweeperOf(world, { projects: { include: ['ali*'] } });

    const report = await sweeper.apply();

    expect(findingsOf(report)).toEqual([]);
    expect(report.totals.projects).toBe(1);
    expect(world.milo.requests.filter(({ path }) => path.includes('/projects/gone'))).toEqual([]);
    await expect(sweeper.apply({ projects: ['gone'] })).rejects.toThrow('outside projects.include');
  });
});

test('a plain Kubernetes upstream is judged by rules 2 and 3, for its own cluster name alone', async ({ world }) => {
  const factory = world.plainFactory;
  const alive = await factory.plant('single');
  const gone = await factory.plant('single', { namespace: 'old' });
  const dropped = await factory.plant('single', { name: 'dropped' });
  const foreign = await world.hub.create(edgeNamespace(marksOf({ project: 'elsewhere', namespace: 'old' })));
  await factory.forceFinalize('single', 'old');
  await factory.deleteOwner(dropped.owner);
  const proxy = await world.proxy(world.servers.upstream);
  const upstream = { kubeconfig: proxy.kubeconfig, kind: 'kubernetes', clusterName: 'single' };

  expect(findingsOf(await sweeperOf(world, { upstream }).apply())).toEqual([
    'elsewhere unattributed other-upstream none',
    'single stranded namespace-gone removed',
    'single stranded owner-gone removed',
  ]);
  const kept = [...alive.all, foreign];
  expect(await standing(world.hub, [...gone.all, ...dropped.tree, ...kept])).toEqual(namesOf(kept));
  // One to judge, one for the revision, and one for each of the namespace's four proofs.
  // A tree's proofs ask for its namespace by name.
  expect(proxy.requests.filter(({ path }) => path === '/api/v1/namespaces')).toHaveLength(6);
});
