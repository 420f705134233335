import { expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { HOUR, namesOf, plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const KEEP = 'edge-sweeper.io/keep';
const members = { via: 'karmada' };

const configMap = (name, { edgeNamespace }) => ({ kind: 'ConfigMap', metadata: { name, namespace: edgeNamespace } });
const purge = (world, ...projects) => Promise.all(projects.map((project) => world.factory.purgeProject(project)));
const byProject = ({ findings }, pick) =>
  Object.fromEntries(findings.filter(({ unit }) => unit !== 'shared').map((each) => [each.project, pick(each)]));

test('under a plan, only what it showed stranded goes, and the rest is named', async ({ world }) => {
  const { factory, hub, karmada } = world;
  const projects = ['alive', 'reviewed', 'later', 'grown', 'swapped', 'freed', 'back', 'widened'];
  const [alive, reviewed, later, grown, swapped, freed, back, widened] = await factory.plantAll(projects);
  const claim = await factory.claimHostname(grown.owner, 'www.example.com');
  const old = await hub.create(configMap('settings', swapped));
  await hub.patch(freed.object, { metadata: { labels: { [KEEP]: 'true' } } });
  await karmada.propagate(reviewed.all, { members: ['m1'] });
  await purge(world, 'reviewed', 'grown', 'swapped', 'freed');
  await Promise.all([back, widened].map(({ owner }) => factory.deleteOwner(owner)));
  const sweeper = sweeperOf(world, { members, limits: { maxPercent: 100 } });
  const { runId: plan } = await sweeper.plan();

  await purge(world, 'later', 'widened');
  await hub.create(configMap('new', grown));
  await hub.delete(old);
  await hub.create(configMap('settings', swapped));
  await hub.patch(freed.object, { metadata: { labels: { [KEEP]: null } } });
  await factory.createOwner('back');
  // One more member gets copies of what was reviewed, which is no gain.
  await karmada.propagate(reviewed.all, { members: ['m2'], binding: false });
  const report = await sweeper.apply({ plan });

  expect(byProject(report, ({ unreviewed, notes }) => (unreviewed ? notes[0] : 'taken'))).toEqual({
    reviewed: 'taken',
    later: `Run ${plan} did not find it stranded.`,
    grown: `Since run ${plan} it has gained ConfigMap new.`,
    swapped: `Since run ${plan} it has gained ConfigMap settings.`,
    freed: `Run ${plan} showed it as held.`,
    widened: `Since run ${plan} it has gained Namespace ${widened.edgeNamespace}.`,
  });
  const kept = [...[alive, later, grown, swapped, freed, back, widened].flatMap(({ all }) => all), claim];
  expect(await standing(hub, [...reviewed.tree, ...kept])).toEqual(namesOf(kept));
  expect(report).toMatchObject({ outcome: 'complete', scope: { plan } });
});

test('what a unit gains after the survey of the run that applies also keeps it', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const proxy = await world.proxy('upstream');
  const sweeper = sweeperOf(world, { upstream: { kubeconfig: proxy.kubeconfig } });
  const { runId: plan } = await sweeper.plan();
  proxy.intercept({ path: /projects\/gone$/ }, async () => void (await world.hub.create(configMap('late', gone))), {
    times: 1,
  });

  const { findings } = await sweeper.apply({ plan });

  expect(findings).toMatchObject([
    { action: 'waiting', unreviewed: true, notes: [`Since run ${plan} it has gained ConfigMap late.`] },
  ]);
  expect(writesTo(world.karmada)).toEqual([]);
  expect((await sweeper.ledger()).reservations).toEqual([]);
});

test('a first plan foresees the halt, and a plan lifts neither the grace nor the limits', async ({ world }) => {
  const [, a, b] = await world.factory.plantAll(['alive', 'a', 'b']);
  await purge(world, 'a', 'b');
  const sweeper = sweeperOf(world, { grace: '30m', limits: { maxNamespaces: 1 } });
  const halts = [{ limit: 'maxNamespaces', message: expect.stringContaining('namespaces: 2') }];

  const first = await sweeper.plan();
  expect(first).toMatchObject({ outcome: 'complete', halts: [], haltsAhead: halts, totals: { waiting: 2 } });
  expect((await sweeper.plan({ projects: ['a'] })).haltsAhead).toBeUndefined();
  const plan = first.runId;
  expect(await sweeper.apply({ plan })).toMatchObject({ outcome: 'complete', totals: { waiting: 2 } });
  sweeper.advance(HOUR);
  expect(await sweeper.apply({ plan })).toMatchObject({ outcome: 'halted', halts });
  expect(writesTo(world.karmada)).toEqual([]);

  const approving = (request) => sweeper.use((context) => approve({ runId: plan, by: 'ops', ...request }, context));
  await expect(approving({ except: ['bb'] })).rejects.toThrow('no stranded project or unit bb');
  expect(await approving({ except: ['b'] })).toMatchObject({ keys: [a.edgeNamespace], excepted: [b.edgeNamespace] });
  // Alone, b would fit the limit. Neither that nor a bare approval undoes the exception.
  expect(await approving({})).toMatchObject({ keys: [], unselected: 1 });
  expect(byProject(await sweeper.apply(), ({ needsApproval, action }) => needsApproval ?? action)).toEqual({
    a: 'removed',
    b: 'ops left it out of an approval.',
  });
  await approving({ projects: ['b'] });
  expect(byProject(await sweeper.apply({ plan }), ({ action }) => action).b).toBe('removed');
});

test('an exception outlasts a grace that began again, and an approval by convention', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const sweeper = sweeperOf(world);
  const { runId: plan, findings } = await sweeper.plan();
  const owner = await world.factory.createOwner('shop', { name: 'dropped' });
  await sweeper.plan();
  await world.factory.deleteOwner(owner);
  sweeper.advance(HOUR);
  const { runId: later } = await sweeper.plan();
  const approving = (request) => sweeper.use((context) => approve({ by: 'ops', ...request }, context));

  expect(await approving({ runId: plan, except: ['shop'] })).toMatchObject({ excepted: [findings[0].key] });
  expect(await approving({ runId: later, conventions: ['datum'] })).toMatchObject({ keys: [], unselected: 1 });
  await sweeper.apply({ plan });

  expect(await standing(world.hub, gone.tree)).toEqual(namesOf(gone.tree));
});

test('a plan that is no run, or that failed, is refused before anything is written', async ({ world }) => {
  const proxy = await world.proxy('hub');
  proxy.intercept({}, () => failure(401));
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const { runId: failed } = await sweeper.plan();

  for (const [plan, complaint] of [
    [failed, 'failed, and found nothing'],
    ['20200101-000000-0000000', 'has no report of run'],
    ['', 'is not a run ID'],
  ]) {
    await expect(sweeper.apply({ plan })).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining(complaint),
    });
  }
  expect(await sweeper.use(({ store }) => store.list('reports/'))).toHaveLength(1);
});

test('a run that fails still names the plan that it was held to', async ({ world }) => {
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const { runId: plan } = await sweeper.plan();
  proxy.intercept({}, () => failure(401));

  expect(await sweeper.apply({ plan })).toMatchObject({ outcome: 'failed', scope: { plan } });
});

test('a finding tells its age, and the finalizers that the sweeper may not strip', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const finalizers = ['example.com/lb', 'example.com/stripped', 'karmada.io/binding-controller'];
  await world.hub.patch(gone.object, { metadata: { finalizers } });
  const sweeper = sweeperOf(world, { finalizers: { strip: ['*/stripped'] } });

  const [finding] = (await sweeper.plan()).findings;

  expect(finding.blockingFinalizers).toEqual(['example.com/lb']);
  expect(Date.parse(finding.createdAt)).toBe(Date.parse(gone.namespace.metadata.creationTimestamp));
  const [forced] = (await sweeper.plan({ projects: ['gone'], force: true })).findings;
  expect(forced.blockingFinalizers).toBeUndefined();
  expect((await sweeper.apply()).findings).toMatchObject([
    { action: 'removing', blockingFinalizers: ['example.com/lb'] },
  ]);
});
