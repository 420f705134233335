// All the servers share one etcd, so a proxy stands in for the one effect of a restore that deletions cannot imitate.
import { expect, onTestFinished } from 'vitest';
import { pause, resume } from '../../../core/operations/controls/pause.ts';
import { watch } from '../../../core/operations/watch/watch.ts';
import { listActions } from '../../../core/store/actions.ts';
import { proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, HOUR, MINUTE, namesOf, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

/** Gives the lists of one kind at the root an early resourceVersion. */
const rewind = (proxy, plural) =>
  proxy.intercept({ method: 'GET', path: new RegExp(`^/apis?(/[^/]+){1,2}/${plural}$`) }, async (_, forward) => {
    const { json } = await forward();
    return { json: { ...json, metadata: { ...json.metadata, resourceVersion: '7' } } };
  });

test('an upstream that went back in time pauses the sweeper, until resume accepts it', async ({ world }) => {
  const [, recent] = await world.factory.plantAll(['old', 'recent']);
  const { hub, upstream, sweeper } = await proxied(world);
  await sweeper.plan();
  await world.factory.purgeProject('recent');
  rewind(upstream, 'projects');

  for (const scope of [{ projects: ['recent'], now: true }, {}]) {
    expect(await sweeper.apply(scope)).toMatchObject({
      outcome: 'paused',
      paused: { by: 'edge-sweeper', reason: expect.stringContaining('restore') },
    });
  }
  expect(writesTo(hub)).toEqual([]);
  expect(await sweeper.use(({ store }) => listActions(store, 9, expect.fail))).toMatchObject([
    { action: 'pause', startedBy: 'edge-sweeper', reason: expect.stringContaining('went back') },
  ]);

  await sweeper.use(resume);
  expect((await sweeper.apply()).outcome).toBe('complete');
  expect(await standing(world.hub, recent.all)).toEqual([]);
});

test('resume accepts a restore only by lifting a pause that tells of it', async ({ world }) => {
  const [, recent] = await world.factory.plantAll(['old', 'recent']);
  const { hub, upstream, sweeper } = await proxied(world);
  const pauseFor = (reason) => sweeper.use((context) => pause({ reason, by: 'ops' }, context));
  await sweeper.plan();
  await pauseFor('a drill');
  await world.factory.purgeProject('recent');
  rewind(upstream, 'projects');
  await sweeper.use(resume);

  expect(await sweeper.apply()).toMatchObject({ outcome: 'paused', paused: { by: 'edge-sweeper' } });
  expect(writesTo(hub)).toEqual([]);

  await pauseFor('another drill');
  expect(await sweeper.use(resume)).toMatchObject({
    by: 'edge-sweeper',
    reason: expect.stringMatching(/went back.*ops.*another drill/),
  });
  await sweeper.apply();
  expect(await standing(world.hub, recent.all)).toEqual([]);
});

test('a restore that is found during a person’s pause makes that the sweeper’s own', async ({ world }) => {
  await world.factory.plant('old');
  const { upstream, sweeper } = await proxied(world);
  await sweeper.plan();
  await sweeper.use((context) => pause({ reason: 'a drill', by: 'ops' }, context));
  rewind(upstream, 'projects');

  expect((await sweeper.plan()).paused).toMatchObject({
    by: 'edge-sweeper',
    reason: expect.stringMatching(/went back.*ops.*a drill/),
  });
});

test('a plain Kubernetes upstream shows a restore by its namespaces', async ({ world }) => {
  const [, recent] = await Promise.all(
    ['old', 'recent'].map((namespace) => world.plainFactory.plant('single', { namespace })),
  );
  const upstream = await world.proxy(world.servers.upstream);
  const sweeper = sweeperOf(world, { upstream: { kind: 'kubernetes', kubeconfig: upstream.kubeconfig } });
  await sweeper.apply();
  await world.upstream.forceFinalize('recent');
  rewind(upstream, 'namespaces');

  expect(await sweeper.apply()).toMatchObject({ outcome: 'paused', paused: { by: 'edge-sweeper' } });
  expect(await standing(world.hub, recent.all)).toEqual(namesOf(recent.all));
});

test('another, younger upstream has no witness, and so pauses nothing', async ({ world }) => {
  await world.factory.plant('shop');
  await world.factory.createProject('stranger');
  const { upstream, sweeper } = await proxied(world);
  await sweeper.apply();
  await world.factory.purgeProject('shop');
  const younger = rewind(upstream, 'projects');

  expect(await sweeper.apply()).toMatchObject({ outcome: 'halted', halts: [{ limit: 'witness' }] });

  younger.remove();
  await world.factory.plant('shop');
  expect((await sweeper.apply()).outcome).toBe('complete');
});

test('a project that watch misses when it lists again gets the whole grace', async ({ world }) => {
  const [, recent] = await world.factory.plantAll(['old', 'recent']);
  const { upstream, sweeper } = await proxied(world, { grace: '30m', graceAfterSignal: '0s' });
  const restored = Promise.withResolvers<void>();
  // What a server answers to a resourceVersion that it has not reached.
  const tooNew = () => restored.promise.then(() => failure(504, 'Too large resource version'));
  upstream.intercept(({ query }) => query.has('watch'), tooNew, { times: 1 });
  const [reports, ended] = [[], new AbortController()];
  const request = { apply: true, resync: HOUR, startedBy: 'test', onReport: (it) => reports.push(it), onNote() {} };
  const done = sweeper.use((context) => watch(request, { ...context, signal: ended.signal }));
  onTestFinished(() => ended.abort());
  await waitFor('the first full sweep', async () => reports.length > 0);

  await world.factory.purgeProject('recent');
  restored.resolve();
  const report = await waitFor('a finding', async () => reports.find(({ findings }) => findings.length > 0));
  ended.abort();
  await done;

  expect(findingsOf(report)).toEqual(['recent stranded project-gone waiting']);
  const [{ firstSeen, dueAt }] = report.findings;
  expect(Date.parse(dueAt) - Date.parse(firstSeen)).toBe(30 * MINUTE);
  expect(await standing(world.hub, recent.all)).toEqual(namesOf(recent.all));
});
