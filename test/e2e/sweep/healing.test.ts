import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { resume } from '../../../core/operations/controls/pause.ts';
import { StoreError } from '../../../core/store/types.ts';
import { sweepByWorkers } from '../../safety/workers.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { after, before, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { marksOf, test } from '../../support/sandbox.ts';
import {
  DAY,
  HOUR,
  namesOf,
  nextSecond,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';
import { startWebhook } from '../../support/webhook.ts';
import { ownedBy } from '../conventions/planting.ts';

const LAST_DELETE = { method: 'DELETE', path: '/configmaps/anchor-' };

const ownerReturns = (world) => world.factory.createOwner('shop', { name: 'dropped' });
const wrongIn = ({ findings }) => findings.filter(({ recovery }) => recovery);

/** Upstream answers 404 for these objects of one kind, and leaves them out of its lists. */
function deny(upstream, plural, ...names) {
  return upstream.intercept({ method: 'GET', path: new RegExp(`/${plural}(/[^/]+)?$`) }, async ({ path }, forward) => {
    const name = names.find((each) => path.endsWith(`/${plural}/${each}`));
    if (name) {
      const details = { name, group: path.split('/apis/').at(-1).split('/')[0], kind: plural };
      return { status: 404, json: { ...JSON.parse(failure(404).body), details } };
    }
    const { json } = await forward();
    return (
      json?.items && { json: { ...json, items: json.items.filter((each) => !names.includes(each.metadata.name)) } }
    );
  });
}

const refuse = () => Promise.reject(new StoreError('The bucket is read-only.'));
const readOnly = (store) => ({ ...store, put: refuse, putIf: refuse });

/** Does the namespace controller's last step at once. The real one waits five seconds. */
const finish = (world, { edgeNamespace }) => world.hub.forceFinalize(edgeNamespace);

describe('an upstream that denies what it has', () => {
  test('for one run: the next puts it all back, with its namespace and what that shared, and pages', async ({
    world,
  }) => {
    const [, shop] = await world.factory.plantAll(['alive', 'shop']);
    await world.hub.create({ kind: 'Namespace', metadata: { name: 'tenant-dns' } });
    const metadata = { name: 'shop', namespace: 'tenant-dns', ...marksOf({ project: 'shop' }) };
    const all = [...shop.all, await world.hub.create({ kind: 'ConfigMap', metadata })];
    const hook = await startWebhook(200);
    const rules = [{ name: 'tenant-dns', match: { namespace: 'tenant-dns' }, until: 'last-edge-namespace' }];
    const { upstream, sweeper, file } = await proxied(world, { rules, notify: [{ url: hook.url }] });
    const lie = deny(upstream, 'projects', 'shop');
    // A Project that is created in the second in which it seems absent could be a new one, which shares nothing.
    sweeper.advance(1000);
    await sweeper.apply();
    await finish(world, shop);
    await sweeper.apply();
    expect(await standing(world.hub, all)).toEqual([]);
    lie.remove();

    const next = await runCli(['sweep', '--apply', '--config', file, '-o', 'json']);

    expect(await standing(world.hub, all)).toEqual(namesOf(all));
    expect(wrongIn(next.json)).toMatchObject(
      Array(2).fill({ recovery: 'recovered', newRecovery: true, pageOwed: true }),
    );
    expect([next.status, ...hook.texts()]).toEqual([1, expect.stringContaining('2 wrongly deleted')]);
    expect(await sweeper.apply()).toMatchObject({ outcome: 'complete', findings: [] });
  });

  test('also gets back what a vanished namespace had left on the hub', async ({ world }) => {
    const [, shop] = await world.factory.plantAll(['alive', 'shop']);
    await finish(world, shop);
    const { upstream, sweeper } = await proxied(world);
    const lie = deny(upstream, 'projects', 'shop');
    await sweeper.apply();
    expect(await standing(world.hub, shop.tree)).toEqual([]);
    lie.remove();

    expect(wrongIn(await sweeper.apply())).toMatchObject([{ recovery: 'recovered' }]);
    expect(await standing(world.hub, shop.tree)).toEqual(namesOf(shop.tree));
  });

  test('gets a tree back while a finalizer keeps another object of its namespace from returning', async ({ world }) => {
    await world.factory.plant('alive');
    const site = await world.factory.plant('shop', { name: 'site' });
    const api = await world.factory.plant('shop', { name: 'api' });
    await world.hub.patch(api.object, { metadata: { finalizers: ['example.com/stuck'] } });
    const { upstream, sweeper } = await proxied(world);
    const lies = [deny(upstream, 'gateways', 'site')];
    await sweeper.apply();
    expect(await standing(world.hub, site.tree)).toEqual([]);
    lies.push(deny(upstream, 'projects', 'shop'));
    await sweeper.apply();
    for (const lie of lies) lie.remove();

    expect(wrongIn(await sweeper.apply())).toMatchObject([
      { unit: 'namespace', recovery: 'recovering' },
      { unit: 'tree', recovery: 'recovered' },
    ]);
    expect(await standing(world.hub, site.tree)).toEqual(namesOf(site.tree));
  });

  test('is found out although it gave no answer while the namespace finished closing', async ({ world }) => {
    const [, shop] = await world.factory.plantAll(['alive', 'shop']);
    const { upstream, sweeper } = await proxied(world);
    const lie = deny(upstream, 'projects', 'shop');
    await sweeper.apply();
    const outage = upstream.intercept({ path: /\/projects\/shop$/ }, async () => {
      if (readFileSync(join(world.directory, 'state/units/shop.json'), 'utf8').includes('"deleting"'))
        await finish(world, shop);
      return failure(403);
    });
    expect((await sweeper.apply()).findings).toMatchObject([{ verdict: 'unknown', action: 'removed' }]);
    for (const each of [lie, outage]) each.remove();

    expect(wrongIn(await sweeper.apply())).toMatchObject([{ recovery: 'recovered', pageOwed: true }]);
    expect(await standing(world.hub, shop.all)).toEqual(namesOf(shop.all));
  });

  test.for(['first', 'last'])(
    'is found out by one old source of a tree, though its %s source is new',
    async (again, { world }) => {
      const [, a, b] = await Promise.all(['kept', 'a', 'b'].map((name) => world.factory.plant('shop', { name })));
      const ownerReferences = [a, b].flatMap(({ anchor }) => ownedBy(anchor).ownerReferences);
      await world.hub.create({
        kind: 'ConfigMap',
        metadata: { name: 'both', namespace: a.edgeNamespace, ownerReferences },
      });
      const { upstream, sweeper } = await proxied(world);
      const lie = deny(upstream, 'gateways', 'a', 'b');
      expect((await sweeper.apply()).totals.removed).toBe(1);
      lie.remove();
      const inOrder = [a, b].sort((x, y) => (x.anchor.metadata.name < y.anchor.metadata.name ? -1 : 1));
      const [renewed, old] = again === 'first' ? inOrder : inOrder.reverse();
      await nextSecond();
      await world.factory.deleteOwner(renewed.owner);
      await world.factory.createOwner('shop', { name: renewed.owner.name });

      expect(wrongIn(await sweeper.apply())).toMatchObject([{ recovery: 'recovered', pageOwed: true }]);
      expect(await standing(world.hub, old.tree)).toEqual(namesOf(old.tree));
    },
  );

  test.for(['takes', 'refuses'])(
    'is found out by workers too, with a store that %s writes',
    async (writes, { world }) => {
      const names = ['a', 'b', 'c', 'd'];
      const [, ...planted] = await Promise.all([
        world.factory.plant('alive'),
        ...names.map((name) => world.factory.plant('shop', { name })),
      ]);
      const { upstream, sweeper } = await proxied(world, { limits: { maxPercent: 100 } });
      // Three trees go first, and then the namespace with the last.
      const lies = [deny(upstream, 'gateways', ...names.slice(1))];
      sweeper.advance(1000);
      await sweeper.apply();
      lies.push(deny(upstream, 'projects', 'shop'));
      await sweeper.apply();
      await finish(world, planted[0]);
      for (const lie of lies) lie.remove();

      const report = await sweeper.use((context) => {
        const store = writes === 'refuses' ? readOnly(context.store) : context.store;
        const request = { apply: true, trigger: 'schedule', startedBy: 'test' };
        return sweepByWorkers(
          request,
          { ...context, store },
          { invocations: 'once', isDead: () => false, replace() {} },
        );
      });

      expect(wrongIn(report)).toMatchObject(Array(4).fill({ recovery: 'recovered', pageOwed: true }));
      const all = planted.flatMap((each) => each.all);
      expect(await standing(world.hub, all)).toEqual(namesOf(all));
      const [{ metadata }] = all;
      expect((await world.hub.get(all[0])).metadata.labels).toEqual(metadata.labels);
    },
  );

  test("gets the hub's objects back while a member's namespace still closes, though the store takes no write", async ({
    world,
  }) => {
    const [, shop] = await world.factory.plantAll(['alive', 'shop']);
    await world.karmada.propagate([shop.namespace], { members: ['m1'], work: false });
    const { upstream, sweeper } = await proxied(world, { members: { via: 'karmada' } });
    const lie = deny(upstream, 'projects', 'shop');
    sweeper.advance(1000);
    await sweeper.apply();
    await finish(world, shop);
    lie.remove();
    await world.members.m1.delete(shop.namespace);

    const report = await sweeper.applyUnheard({}, ({ store }) => ({ store: readOnly(store) }));

    expect(wrongIn(report)).toMatchObject([{ pageOwed: true }]);
    expect(await standing(world.hub, shop.all)).toEqual(namesOf(shop.all));
  });

  test('is found out for a day, even with the namespace gone since, and each wrong deletion pages although another is open', async ({
    world,
  }) => {
    const [, a, b, late] = await Promise.all(
      ['kept', 'a', 'b', 'late'].map((name) => world.factory.plant('shop', { name })),
    );
    const { upstream, sweeper } = await proxied(world);
    let lie = deny(upstream, 'gateways', 'a', 'b', 'late');
    const denyOnly = (...names) => {
      lie.remove();
      lie = deny(upstream, 'gateways', ...names);
    };
    const pages = (report) => wrongIn(report).map(({ key, recovery, pageOwed }) => [key, recovery, pageOwed]);
    const keyOf = ({ edgeNamespace, anchor }) => `${edgeNamespace}/ConfigMap/${anchor.metadata.name}`;
    await sweeper.apply();

    denyOnly('b', 'late');
    expect(pages(await sweeper.plan())).toEqual([[keyOf(a), 'recovering', true]]);
    denyOnly('late');
    sweeper.advance(DAY - HOUR);
    expect(pages(await sweeper.plan()).sort()).toEqual(
      [
        [keyOf(a), 'recovering', undefined],
        [keyOf(b), 'recovering', true],
      ].sort(),
    );
    denyOnly();
    await finish(world, a);
    sweeper.advance(2 * HOUR);
    const read = [];
    await sweeper.apply({}, ({ store }) => ({ store: { ...store, get: (key) => read.push(key) && store.get(key) } }));

    expect(read.filter((key) => key.startsWith('backups/'))).toHaveLength(1);
    expect(await standing(world.hub, [...a.tree, ...b.tree, ...late.tree])).toEqual(namesOf([...a.tree, ...b.tree]));
  });
});

describe('a right removal is never undone', () => {
  test('by a new tenant, who gets nothing that the old one’s namespaces shared', async ({ world }) => {
    const { gone } = await plantPurged(world);
    await world.hub.create({ kind: 'Namespace', metadata: { name: 'tenant-dns' } });
    const metadata = { name: 'gone', namespace: 'tenant-dns', ...marksOf({ project: 'gone' }) };
    const shared = await world.hub.create({ kind: 'ConfigMap', metadata });
    await finish(world, gone);
    const rules = [{ name: 'tenant-dns', match: { namespace: 'tenant-dns' }, until: 'last-edge-namespace' }];
    const { hub, upstream, sweeper } = await proxied(world, { rules });
    // With no proof after the deletes, the namespace's removal stays open.
    let outage: { remove(): void } | undefined;
    after(hub, LAST_DELETE, () => {
      outage = upstream.intercept({ method: 'GET' }, async () => failure(403));
    });
    await sweeper.apply();
    expect(await world.hub.exists(shared)).toBe(false);
    outage?.remove();
    await world.factory.createProject('gone');

    await sweeper.apply();

    expect(await world.hub.exists(shared)).toBe(false);
  });

  test('by a source that is made again while its namespace closes, however many runs see that', async ({ world }) => {
    await world.factory.plantAll(['alive', 'shop']);
    await world.factory.purgeProject('shop');
    const sweeper = sweeperOf(world, { depth: 'project' });
    await sweeper.apply();
    await nextSecond();
    await world.factory.createProject('shop');

    expect([await sweeper.apply(), await sweeper.apply()].flatMap(wrongIn)).toEqual([]);
  });

  test('by a new Project or owner under the old name, even if our clock was ahead', async ({ world }) => {
    const [purged, orphan] = [await plantPurged(world), await plantOrphan(world)];
    const { hub, sweeper } = await proxied(world);
    sweeper.advance(HOUR);
    expect((await sweeper.apply()).totals.removed).toBe(2);
    await finish(world, purged.gone);
    await nextSecond();
    await world.factory.createProject('gone');
    await Promise.all([world.factory.createOwner('gone'), ownerReturns(world)]);
    hub.requests.length = 0;

    expect(await sweeper.apply()).toMatchObject({ outcome: 'complete', findings: [] });
    expect([writesTo(hub), await standing(world.hub, orphan.gone.tree)]).toEqual([[], []]);
  });

  test.for(['a', 'no'])(
    'by an upstream that was restored from a backup, with its old sources and %s witness',
    async (witness, { world }) => {
      const [alive, shop, closing] = await world.factory.plantAll(['alive', 'shop', 'closing']);
      const { upstream, sweeper } = await proxied(world);
      const deleted = deny(upstream, 'projects', 'shop', 'closing');
      await sweeper.apply();
      await finish(world, shop);
      deleted.remove();
      if (witness === 'no') for (const each of [alive, closing]) await finish(world, each);
      upstream.intercept({ method: 'GET', path: /\/projects$/ }, async (_, forward) => {
        const { json } = await forward();
        return { json: { ...json, metadata: { ...json.metadata, resourceVersion: '7' } } };
      });

      const paused = await sweeper.apply({ projects: ['closing'] });
      await sweeper.use(resume);
      const resumed = await sweeper.apply();

      expect([paused.outcome, ...wrongIn(paused), ...wrongIn(resumed)]).toEqual([
        witness === 'no' ? 'complete' : 'paused',
      ]);
      expect(await standing(world.hub, [...shop.all, ...closing.all])).toEqual([]);
    },
  );
});

describe('the page for a wrong deletion', () => {
  const sweepWith = (file, ...flags) => runCli(['sweep', '--config', file, '-o', 'json', ...flags]);

  test('outlasts a receiver that is down, and a plan with no receivers', async ({ world }) => {
    await plantOrphan(world);
    const [down, up] = await Promise.all([startWebhook(404), startWebhook(200)]);
    const { hub, sweeper, file } = await proxied(world, { notify: [{ url: down.url }] });
    before(hub, LAST_DELETE, () => ownerReturns(world));

    const wrong = await sweepWith(file, '--apply');
    await sweepWith(world.writeConfig());
    // Even a run that fails sends it.
    hub.intercept({}, () => failure(403));
    const config = world.writeConfig({ notify: [{ url: up.url }], hub: { kubeconfig: hub.kubeconfig } });
    const failed = await sweepWith(config);

    expect([wrong.status, down.posts.length, failed.json.outcome]).toEqual([1, 1, 'failed']);
    expect(up.texts()).toEqual([expect.stringContaining('1 wrongly deleted')]);
    expect(wrongIn(await sweeper.plan())).toEqual([]);
  });

  test.for([{ projects: { include: ['other'] } }, { conventions: ['helm'] }])(
    'is still owed after the config is narrowed to %j',
    async (narrowed, { world }) => {
      await plantOrphan(world);
      const { hub, sweeper } = await proxied(world);
      before(hub, LAST_DELETE, () => ownerReturns(world));
      await sweeper.applyUnheard();
      const narrow = sweeperOf(world, narrowed);

      expect(wrongIn(await narrow.plan())).toMatchObject([{ recovery: 'recovered', pageOwed: true }]);
      expect(wrongIn(await narrow.plan())).toEqual([]);
    },
  );

  test('with no receivers, exits 1 and is reported, however long, until it is closed', async ({ world }) => {
    await plantOrphan(world);
    const { hub, sweeper, file } = await proxied(world);
    before(hub, LAST_DELETE, () => ownerReturns(world));
    const wrong = await sweepWith(file, '--apply');
    sweeper.advance(60 * DAY);

    const later = await sweeper.applyUnheard();
    const [{ key }] = wrongIn(later);
    const closing = await runCli(['approve', later.runId, '--unit', key, '--config', file]);

    expect([wrong.status, later.outcome, closing.status]).toEqual([1, 'complete', 0]);
    expect(wrongIn(later)).toMatchObject([{ recovery: 'recovered', pageOwed: true }]);
    expect(wrongIn(await sweeper.applyUnheard())).toEqual([]);
  });

  test('is sent, the tree is put back and old reports expire, after a kill and on a full disk', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const hook = await startWebhook(200);
    const { hub, file } = await proxied(world, { notify: [{ url: hook.url }] });
    const sweep = ['sweep', '--apply', '--config', file, '-o', 'json'];
    const { child, ended } = startCli(sweep);
    after(hub, LAST_DELETE, () => ownerReturns(world).then(() => child.kill('SIGKILL') && ended));
    await ended;
    const old = join(world.directory, 'state/reports/20200101-000000-0000000.json');
    mkdirSync(join(old, '..'), { recursive: true });
    writeFileSync(old, '{}');

    const { status, json } = await runCli(sweep, { fileBlocks: 0 });

    expect(await standing(world.hub, gone.tree)).toEqual(namesOf(gone.tree));
    expect(hook.texts()).toEqual([expect.stringContaining('1 wrongly deleted')]);
    expect(json.errors).toContainEqual({ cause: 'store', message: expect.stringContaining('cannot write') });
    expect([status, existsSync(old)]).toEqual([1, false]);
  });
});

test('--except and --revoke keep a unit until its first delete, and fail from then on', async ({ world }) => {
  const projects = ['excepted', 'revoked', 'going'];
  const [, excepted, revoked, going] = await world.factory.plantAll(['alive', ...projects]);
  for (const project of projects) await world.factory.purgeProject(project);
  const { hub, sweeper } = await proxied(world);
  const { runId } = await sweeper.plan();
  const approving = (request) => sweeper.use((context) => approve({ runId, by: 'ops', ...request }, context));
  await approving({});
  const late = [];
  before(hub, { method: 'DELETE' }, async () => {
    for (const request of [{ revoke: true, projects: ['going'] }, { except: ['going'] }])
      late.push(await approving(request).catch(({ name, keys }) => [name, keys]));
  });
  // The plan is stored by the time that the run saves its first backup.
  let early: Promise<unknown> | undefined;
  const keepTwo = () =>
    approving({ except: ['excepted'] }).then(() => approving({ revoke: true, projects: ['revoked'] }));

  const { findings } = await sweeper.apply({}, ({ store }) => ({
    store: {
      ...store,
      async put(key, body) {
        early ??= keepTwo();
        await early;
        return store.put(key, body);
      },
    },
  }));

  const kept = [...excepted.all, ...revoked.all];
  expect(await standing(world.hub, [...kept, ...going.tree])).toEqual(namesOf(kept));
  expect(findings.filter(({ action }) => action === 'waiting').map(({ notes }) => notes.join())).toEqual([
    expect.stringContaining('ops left it out'),
    expect.stringContaining('taken back'),
  ]);
  expect(late).toEqual(Array(2).fill(['TooLateError', [going.edgeNamespace]]));
});
