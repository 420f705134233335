import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { pause, resume } from '../../../core/operations/controls/pause.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import {
  DAY,
  findingsOf,
  HOUR,
  MINUTE,
  namesOf,
  plantOrphan,
  plantPurged,
  removalRead,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

const actionsOf = ({ outcome, findings }) => [outcome, ...findings.map(({ action }) => action).sort()];
const keep = { 'edge-sweeper.io/keep': 'true' };

async function plantBacklog(world, purged, live = ['alive']) {
  const mirrors = await world.factory.plantAll([...purged, ...live]);
  await Promise.all(purged.map((project) => world.factory.purgeProject(project)));
  return mirrors;
}

describe('grace', () => {
  test('a unit is due once two runs a grace apart found it stranded, and a plan counts as one', async ({ world }) => {
    await plantPurged(world);
    const sweeper = sweeperOf(world, { grace: '30m' });

    const [first] = (await sweeper.plan()).findings;
    sweeper.advance(29 * MINUTE);
    const [second] = (await sweeper.apply()).findings;
    expect(writesTo(world.karmada)).toEqual([]);
    sweeper.advance(2 * MINUTE);
    const [third] = (await sweeper.apply()).findings;

    expect([first, second, third].map(({ action }) => action)).toEqual(['waiting', 'waiting', 'removed']);
    expect([first.new, second.new, third.firstSeen]).toEqual([true, undefined, first.firstSeen]);
    expect(Date.parse(first.dueAt) - Date.parse(first.firstSeen)).toBe(30 * MINUTE);
  });

  test('with none, a unit is due although a run beside this one dated it a moment later', async ({ world }) => {
    await plantPurged(world);
    const sweeper = sweeperOf(world);
    sweeper.advance(MINUTE);
    await sweeper.plan();
    sweeper.advance(-MINUTE);

    expect(actionsOf(await sweeper.apply())).toEqual(['complete', 'removed']);
  });

  test('a live verdict starts it again', async ({ world }) => {
    await plantPurged(world);
    const sweeper = sweeperOf(world, { grace: '30m' });
    await sweeper.plan();
    await world.factory.plant('gone');
    await sweeper.plan();
    await world.factory.purgeProject('gone');
    sweeper.advance(HOUR);

    expect(actionsOf(await sweeper.apply())).toEqual(['complete', 'waiting']);
  });

  test('neither an unknown verdict nor a run of another scope touches it', async ({ world }) => {
    await plantPurged(world);
    await plantOrphan(world);
    const proxy = await world.proxy('upstream');
    const sweeper = sweeperOf(world, { grace: '30m', upstream: { kubeconfig: proxy.kubeconfig } });
    await sweeper.plan();
    sweeper.advance(HOUR);

    const outage = proxy.intercept({}, () => failure(403));
    expect((await sweeper.apply()).totals).toMatchObject({ unknown: 3, removed: 0 });
    outage.remove();
    await sweeper.apply({ projects: ['alive'] });

    expect(actionsOf(await sweeper.apply())).toEqual(['complete', 'removed', 'removed']);
  });

  test.for(['now', 'force'])('--%s needs a project', async (flag, { world }) => {
    await expect(sweeperOf(world).apply({ [flag]: true })).rejects.toThrow(`--${flag} needs --project`);
    await expect(sweeperOf(world).apply({ [flag]: true, projects: [] })).rejects.toThrow('is empty');
    expect(world.karmada.requests).toEqual([]);
  });
});

describe('holds', () => {
  test('a hold on any object, or on the namespace, keeps the whole unit, even with --now --force', async ({
    world,
  }) => {
    const projects = ['label', 'annotation', 'karmada', 'namespace', 'excluded'];
    const [label, annotation, karmada, namespace] = await plantBacklog(world, projects);
    const protection = { 'resourcetemplate.karmada.io/deletion-protected': 'Always' };
    await world.hub.patch(label.dnsEndpoint, { metadata: { labels: keep } });
    await world.hub.patch(annotation.anchor, { metadata: { annotations: keep } });
    await world.hub.patch(karmada.object, { metadata: { labels: protection } });
    await world.hub.patch(namespace.namespace, { metadata: { labels: keep } });
    const sweeper = sweeperOf(world, { projects: { exclude: ['exclu*'] } });

    expect(actionsOf(await sweeper.plan())).toEqual(['complete', ...Array(5).fill('held')]);
    expect((await sweeper.apply({ projects, now: true, force: true })).totals.held).toBe(5);
    expect(writesTo(world.karmada)).toEqual([]);
  });

  test('a hold on a live namespace keeps the stranded trees in it', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    await world.hub.patch(gone.namespace, { metadata: { labels: keep } });

    expect(findingsOf(await sweeperOf(world).apply())).toEqual(['shop stranded owner-gone held']);
  });
});

describe('limits', () => {
  test.for([{ maxNamespaces: 2 }, { maxObjects: 8 }])(
    'a run that would pass %j starts nothing',
    async (limits, { world }) => {
      await plantBacklog(world, ['a', 'b', 'c']);

      const report = await sweeperOf(world, { limits }).apply();

      expect(actionsOf(report)).toEqual(['halted', 'due', 'due', 'due']);
      expect(report.halts).toMatchObject([{ limit: Object.keys(limits)[0] }]);
      expect(writesTo(world.karmada)).toEqual([]);
    },
  );

  test('they hold over all runs in the window, and held units do not count', async ({ world }) => {
    const [, , , held] = await plantBacklog(world, ['a', 'b', 'c', 'held']);
    await world.hub.patch(held.namespace, { metadata: { labels: keep } });
    const sweeper = sweeperOf(world, { limits: { maxNamespaces: 2, maxObjects: 6 } });

    expect(actionsOf(await sweeper.apply({ projects: ['a', 'b', 'held'] }))).toEqual([
      'complete',
      'held',
      'removed',
      'removed',
    ]);
    expect(actionsOf(await sweeper.apply({ projects: ['c'] }))).toEqual(['halted', 'due']);
    sweeper.advance(1.1 * HOUR);
    expect(actionsOf(await sweeper.apply({ projects: ['c'] }))).toEqual(['complete', 'removed']);
  });

  test('what a run removed before it died still counts in full', async ({ world }) => {
    await plantBacklog(world, ['a', 'b']);
    const proxy = await world.proxy('hub');
    const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, limits: { maxObjects: 3 } });
    const ledger = join(world.directory, 'state/ledger.json');
    let atDeath: Buffer;
    const die = () => {
      atDeath = readFileSync(ledger);
      return failure(403);
    };
    proxy.intercept({ method: 'DELETE', path: /namespaces\/[^/]+$/ }, die, { times: 1 });
    await sweeper.apply({ projects: ['a'] });
    writeFileSync(ledger, atDeath);

    expect(actionsOf(await sweeper.apply())).toEqual(['halted', 'due', 'removed']);
  });

  test('a reserved unit that has grown since needs its new size to fit', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const sweeper = sweeperOf(world, { limits: { maxObjects: 3 } });
    const die = ({ step }) => {
      if (step === 'report') throw new Error('killed');
    };
    const stop = new AbortController();
    const proxy = await world.proxy('hub');
    proxy.intercept(removalRead(), () => stop.abort());
    const dying = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig }, limits: { maxObjects: 3 } });
    await expect(dying.apply({}, () => ({ signal: stop.signal, onProgress: die }))).rejects.toThrow('killed');
    await world.hub.create({ kind: 'Secret', metadata: { name: 'new', namespace: gone.edgeNamespace } });

    expect(actionsOf(await sweeper.apply())).toEqual(['halted', 'due']);
  });

  test('maxPercent halts a full run from five stranded namespaces on', async ({ world }) => {
    await plantBacklog(world, ['a', 'b', 'c', 'd'], ['alive', 'e']);
    const sweeper = sweeperOf(world);
    expect((await sweeper.plan()).halts).toEqual([]);
    await world.factory.purgeProject('e');

    expect(await sweeper.apply()).toMatchObject({ outcome: 'halted', halts: [{ limit: 'maxPercent' }] });
    expect((await sweeper.apply({ projects: ['a', 'b', 'c', 'd', 'e'] })).totals.removed).toBe(5);
  });

  test('maxPercent also caps the share of anchors', async ({ world }) => {
    for (const name of 'abcde') await world.factory.deleteOwner((await world.factory.plant('shop', { name })).owner);

    const { outcome, halts } = await sweeperOf(world).apply();

    expect([outcome, halts[0].message]).toEqual(['halted', expect.stringContaining('5 of 5 objects')]);
  });
});

describe('approval', () => {
  const approving = (sweeper, request) => sweeper.use((desk) => approve({ by: 'test', ...request }, desk));

  test('approved units go in steps, judged afresh, while the rest halts', async ({ world }) => {
    const [a, b, c, d] = await plantBacklog(world, ['a', 'b', 'c', 'd']);
    const sweeper = sweeperOf(world, { limits: { maxNamespaces: 1 } });
    const { runId } = await sweeper.plan();

    expect(await approving(sweeper, { runId, max: 2 })).toMatchObject({ remaining: 2 });
    await world.factory.plant('b');
    const report = await sweeper.apply();

    expect(actionsOf(report)).toEqual(['halted', 'due', 'due', 'removed']);
    const kept = [...b.all, ...c.all, ...d.all];
    expect(await standing(world.hub, [...a.all, ...kept])).toEqual(namesOf(kept));
  });

  test('one that is revoked or a week old lets nothing past', async ({ world }) => {
    await plantBacklog(world, ['a', 'b']);
    const sweeper = sweeperOf(world, { limits: { maxNamespaces: 0 } });
    const { runId } = await sweeper.plan();
    await approving(sweeper, { runId, projects: ['a'] });
    sweeper.advance(7.1 * DAY);
    await approving(sweeper, { runId, projects: ['b'] });
    await approving(sweeper, { runId, projects: ['b'], revoke: true });

    expect(actionsOf(await sweeper.apply())).toEqual(['halted', 'due', 'due']);
  });

  test('it does not stand in for a witness', async ({ world }) => {
    await plantBacklog(world, ['a'], []);
    await world.factory.createProject('stranger');
    const sweeper = sweeperOf(world);
    await approving(sweeper, { runId: (await sweeper.plan()).runId });

    expect(actionsOf(await sweeper.apply())).toEqual(['halted', 'due']);

    await world.factory.plant('alive');
    expect((await approving(sweeper, { runId: (await sweeper.plan()).runId })).keys).toHaveLength(1);
    await world.factory.purgeProject('alive');

    expect(actionsOf(await sweeper.apply())).toEqual(['halted', 'due', 'due']);
  });
});

describe('pause', () => {
  const pausing = (sweeper) => sweeper.use((desk) => pause({ reason: 'incident', by: 'test' }, desk));

  test('nothing is deleted until resume, and plans go on', async ({ world }) => {
    await plantPurged(world);
    const sweeper = sweeperOf(world);
    await pausing(sweeper);

    expect(await sweeper.apply()).toMatchObject({ outcome: 'paused', paused: { reason: 'incident' } });
    expect(actionsOf(await sweeper.plan())).toEqual(['complete', 'due']);
    expect(writesTo(world.karmada)).toEqual([]);
    expect((await sweeper.ledger()).reservations).toEqual([]);
    expect(await sweeper.use(({ store }) => store.list('backups/'))).toEqual([]);
    await sweeper.use(resume);
    expect(actionsOf(await sweeper.apply())).toEqual(['complete', 'removed']);
  });

  test('a running sweep notices it between two deletes', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const proxy = await world.proxy('hub');
    const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
    proxy.intercept({ method: 'DELETE' }, () => pausing(sweeper).then(() => 'hang'), { times: 1 });

    expect(await sweeper.apply()).toMatchObject({ outcome: 'paused', errors: [] });
    expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  });

  test('a ledger that cannot be read deletes nothing, before a run or in the middle of one', async ({ world }) => {
    await plantPurged(world);
    const proxy = await world.proxy('hub');
    const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
    proxy.intercept(removalRead(), () => {
      writeFileSync(join(world.directory, 'state/ledger.json'), '{"schemaVer');
    });

    expect((await sweeper.apply()).outcome).toBe('incomplete');
    expect(await sweeper.apply()).toMatchObject({ outcome: 'failed', errors: [{ cause: 'store' }] });
    expect(writesTo(proxy)).toEqual([]);
  });
});

test('a run that is stopped deletes no more, and the next starts where it stopped', async ({ world }) => {
  await plantBacklog(world, ['c'], ['a', 'b']);
  const proxy = await world.proxy('upstream');
  const sweeper = sweeperOf(world, { upstream: { kubeconfig: proxy.kubeconfig } });
  const stop = new AbortController();
  proxy.intercept({ path: 'projects/b/' }, () => 'hang', { times: 1 });
  const onProgress = ({ step, done }) => step === 'judge' && done === 2 && stop.abort();

  const stopped = await sweeper.apply({}, () => ({ signal: stop.signal, onProgress }));

  expect(stopped).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'stopped' }] });
  expect([(await sweeper.ledger()).cursor, ...writesTo(world.karmada)]).toEqual(['b']);
  proxy.intercept({ path: 'projects/b/' }, (_, forward) => forward());
  expect(actionsOf(await sweeper.apply())).toEqual(['complete', 'removed']);
  expect((await sweeper.ledger()).cursor).toBeUndefined();
});
