import { expect, onTestFinished } from 'vitest';
import { metricsOf } from '../../../core/alerting/metrics.ts';
import { DEFAULT_THRESHOLDS } from '../../../core/alerting/rules.ts';
import { watch } from '../../../core/operations/watch/watch.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, HOUR, namesOf, standing, sweeperOf } from '../../support/sweeper.ts';

/** Starts a watcher, and returns once its first full sweep is over. Call `stop` before the world closes. */
async function watching(world, config = {}, resync = HOUR) {
  const ended = new AbortController();
  const [reports, notes] = [[], []];
  const request = {
    apply: true,
    resync,
    check: 200,
    startedBy: 'test',
    onReport: (it) => reports.push(it),
    onNote: (it) => notes.push(it),
  };
  const sweeper = sweeperOf(world, { grace: '30m', graceAfterSignal: '0s', ...config });
  const done = sweeper.use((context) => watch(request, { ...context, signal: ended.signal }));
  const stop = () => ended.abort() ?? done;
  onTestFinished(stop);
  await waitFor('the first full sweep', async () => reports.length > 0);
  const signalled = () => reports.filter(({ trigger }) => trigger === 'signal');
  const until = (what, test) => waitFor(what, async () => reports.find(test));
  return { reports, notes, signalled, until, stop };
}

const removes = ({ totals }) => totals.removed > 0;
const deleteProject = (world, name) => world.upstream.delete({ kind: 'Project', name });

test('a Project’s deletion clears its namespace at once, and shortens no other unit’s grace', async ({ world }) => {
  const [, gone, earlier] = await world.factory.plantAll(['alive', 'gone', 'earlier']);
  await world.factory.purgeProject('earlier');
  const watcher = await watching(world);

  await deleteProject(world, 'gone');

  expect(await watcher.until('a removal', removes)).toMatchObject({ trigger: 'signal', scope: { projects: ['gone'] } });
  expect(await standing(world.hub, [...gone.all, ...earlier.all])).toEqual(namesOf(earlier.all));
  await watcher.stop();
});

test('a creation, an edit and the first list are no signals; a held deletion is one, and proves nothing', async ({
  world,
}) => {
  const [, held] = await world.factory.plantAll(['alive', 'held', 'closing']);
  const patch = (name, metadata) => world.upstream.patch({ kind: 'Project', name }, { metadata });
  for (const name of ['held', 'closing']) await patch(name, { finalizers: ['example.com/purge'] });
  await deleteProject(world, 'closing');
  const watcher = await watching(world);

  await world.factory.createProject('new');
  for (const name of ['alive', 'closing']) await patch(name, { labels: { edited: 'yes' } });
  await deleteProject(world, 'held');
  await watcher.until('a signal', ({ trigger }) => trigger === 'signal');
  expect(await standing(world.hub, held.all)).toEqual(namesOf(held.all));
  await patch('held', { labels: { edited: 'yes' } });
  await patch('held', { finalizers: [] });
  await watcher.until('a removal', removes);

  expect(watcher.signalled().map(({ scope }) => scope.projects)).toEqual([['held'], ['held']]);
  await watcher.stop();
});

test('it comes back when graceAfterSignal ends', async ({ world }) => {
  await world.factory.plantAll(['alive', 'gone']);
  const watcher = await watching(world, { graceAfterSignal: '1s' });

  await deleteProject(world, 'gone');
  await watcher.until('a removal', removes);

  expect(watcher.signalled().flatMap(findingsOf)).toEqual([
    'gone stranded project-gone waiting',
    'gone stranded project-gone removed',
  ]);
  await watcher.stop();
});

test('a mass stranding gets the whole grace, and a full sweep that raises its alarm', async ({ world }) => {
  const projects = Array.from({ length: DEFAULT_THRESHOLDS.waitingUnits }, (_, index) => `p${index}`);
  await world.factory.plantAll([...projects, 'alive']);
  const config = { graceAfterSignal: '1m', limits: { maxPercent: 100 } };
  const watcher = await watching(world, config);

  await Promise.all(projects.map((name) => deleteProject(world, name)));
  const alarming = await watcher.until('the alarm', (report) => metricsOf(report).WaitingUnits > 0);
  const hasWholeGrace = ({ action, firstSeen, dueAt }) =>
    action === 'waiting' && Date.parse(dueAt) - Date.parse(firstSeen) === HOUR / 2;
  await watcher.until('the whole grace', ({ findings }) => findings.filter(hasWholeGrace).length === projects.length);
  await watcher.stop();

  expect(metricsOf(alarming).WaitingUnits).toBe(projects.length);
  // Another sweeper on the same store gives them that grace too.
  const other = sweeperOf(world, { grace: '30m', ...config });
  other.advance(HOUR / 4);
  expect((await other.apply()).totals).toMatchObject({ waiting: projects.length, removed: 0 });
});

test('a burst is coalesced, and the limits still hold', async ({ world }) => {
  const projects = Array.from({ length: 12 }, (_, index) => `p${index}`);
  const mirrors = await world.factory.plantAll([...projects, 'alive']);
  const watcher = await watching(world, { limits: { maxNamespaces: 3 } });

  await Promise.all(projects.map((name) => deleteProject(world, name)));
  await waitFor('every signal', async () => watcher.signalled().flatMap(({ scope }) => scope.projects).length === 12);

  expect(watcher.signalled().length).toBeLessThan(6);
  // Where the burst is cut is up to the servers. Each sweep goes whole if it still fits the limit, or else halts.
  let room = 3;
  for (const { scope, outcome, totals } of watcher.signalled()) {
    const removed = scope.projects.length <= room ? scope.projects.length : 0;
    expect([outcome, totals.removed]).toEqual([removed > 0 ? 'complete' : 'halted', removed]);
    room -= removed;
  }
  expect(
    (
      await standing(
        world.hub,
        mirrors.map(({ namespace }) => namespace),
      )
    ).length,
  ).toBeGreaterThanOrEqual(10);
  await watcher.stop();
});

test('a Network’s mirror names its contexts in its own namespace, and nothing while the Network lives', async ({
  world,
}) => {
  const plantNetwork = async (project, name) => {
    const mirror = await world.factory.plant(project, { kind: 'Network', name });
    const labels = { ...marksOf({ project, namespace: 'default' }).labels, 'networking.datumapis.com/network': name };
    const contextAt = (location) => ({
      kind: 'NetworkContext',
      metadata: { name: `${project}-${name}-${location}`, namespace: mirror.edgeNamespace, labels },
    });
    return { ...mirror, contexts: await world.hub.createAll(['dfw', 'ams'].map(contextAt)) };
  };
  const networks = [await plantNetwork('a', 'net'), await plantNetwork('a', 'other'), await plantNetwork('b', 'net')];
  const living = await plantNetwork('a', 'living');
  const watcher = await watching(world);
  for (const { owner } of networks) await world.factory.deleteOwner(owner);

  await world.hub.delete(living.object);
  await watcher.until('a signal', ({ trigger }) => trigger === 'signal');
  await world.hub.delete(networks[0].object);
  await watcher.until('a removal', removes);

  const contexts = [...networks, living].flatMap((network) => network.contexts);
  expect(await standing(world.hub, contexts)).toEqual(namesOf(contexts.slice(2)));
  await watcher.stop();
});

test('a dropped watch resumes', async ({ world }) => {
  await world.factory.plantAll(['alive', 'gone']);
  const watcher = await watching(world);

  world.milo.dropConnections();
  await deleteProject(world, 'gone');

  expect((await watcher.until('a removal', removes)).trigger).toBe('signal');
  await watcher.stop();
});

test('the resync is the backstop for a signal that never comes, and a failing watch is said once', async ({
  world,
}) => {
  await world.factory.plantAll(['alive', 'gone']);
  const proxy = await world.proxy('upstream');
  const refusals = proxy.intercept(
    ({ query }) => query.has('watch'),
    () => failure(403),
  );
  const watcher = await watching(world, { grace: '0s', upstream: { kubeconfig: proxy.kubeconfig } }, 200);

  await deleteProject(world, 'gone');

  expect((await watcher.until('a removal', removes)).trigger).toBe('resync');
  await waitFor('a second refusal', async () => refusals.hits > 1);
  expect(watcher.notes.filter((note) => note.includes('403'))).toHaveLength(1);
  await watcher.stop();
});

test('a hub that lacks Networks is no failure, and a project outside projects.include is no signal', async ({
  world,
}) => {
  await world.factory.plantAll(['alive', 'also', 'foreign']);
  const proxy = await world.proxy('hub');
  proxy.intercept({ path: /^\/apis$/ }, async (_, forward) => {
    const { json, headers } = await forward();
    const items = json.items.filter(({ metadata }) => metadata.name !== 'networking.datumapis.com');
    return { json: { ...json, items }, headers: { 'content-type': headers['content-type'] } };
  });
  const watcher = await watching(world, { hub: { kubeconfig: proxy.kubeconfig }, projects: { include: ['al*'] } });

  for (const name of ['foreign', 'also']) await deleteProject(world, name);

  expect((await watcher.until('a removal', removes)).scope).toEqual({ projects: ['also'] });
  expect(watcher.notes).toContain('hub: Networks are not served, so they are not watched.');
  await watcher.stop();
});

test('it does not come back to a unit that only an approval can let go', async ({ world }) => {
  await world.factory.plant('shop', { kind: 'Network', namespace: 'staging' });
  await world.factory.plantAll(['first', 'second']);
  await world.factory.forceFinalize('shop', 'staging');
  await world.factory.createNamespace('shop', 'staging');
  await world.factory.plant('shop');
  await world.upstream.patch({ kind: 'Project', name: 'shop' }, { metadata: { finalizers: ['example.com/purge'] } });
  const watcher = await watching(world);

  for (const name of ['shop', 'first', 'second']) {
    await deleteProject(world, name);
    await watcher.until(`a sweep of ${name}`, ({ scope }) => scope.projects?.includes(name));
  }

  expect(watcher.signalled()[0].findings).toMatchObject([{ action: 'waiting', needsApproval: expect.any(String) }]);
  expect(watcher.signalled().map(({ scope }) => scope.projects)).toEqual([['shop'], ['first'], ['second']]);
  await watcher.stop();
});
