import { describe, expect } from 'vitest';
import { pause } from '../../../core/operations/controls/pause.ts';
import { sweepByWorkers } from '../../safety/workers.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { after, before, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, MINUTE, namesOf, plantOrphan, plantPurged, standing, writesTo } from '../../support/sweeper.ts';

/** An anchor goes last, so by then the rest of its tree is gone. */
const LAST_DELETE = { method: 'DELETE', path: '/configmaps/anchor-' };

const ownerReturns = (world) => world.factory.createOwner('shop', { name: 'dropped' });
const storyOf = ({ outcome, findings }) => [outcome, ...findings.map((unit) => `${unit.action} ${unit.recovery}`)];

const secretOf = ({ edgeNamespace, anchor }) => ({
  kind: 'Secret',
  metadata: { name: 'tls', namespace: edgeNamespace, ownerReferences: [referenceTo(anchor)] },
  data: { key: btoa('private') },
});

async function expectBack(world, mirror) {
  expect(await standing(world.hub, mirror.tree)).toEqual(namesOf(mirror.tree));
  const [anchor, gateway, dns] = await Promise.all(mirror.tree.map((object) => world.hub.get(object)));
  expect(gateway).toMatchObject({ spec: mirror.object.spec, metadata: { ownerReferences: [referenceTo(anchor)] } });
  expect(dns.metadata.ownerReferences).toEqual([referenceTo(gateway)]);
}

describe('an owner that returns during the delete', () => {
  test('has its tree put back by the next run if this one is killed, and that is told once', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const { hub, file } = await proxied(world);
    const sweep = ['sweep', '--apply', '--config', file, '-o', 'json'];
    const { child, ended } = startCli(sweep);
    after(hub, LAST_DELETE, () => ownerReturns(world).then(() => child.kill('SIGKILL') && ended));
    expect((await ended).signal).toBe('SIGKILL');
    expect(await standing(world.hub, gone.tree)).toEqual([]);

    const next = await runCli(sweep);

    await expectBack(world, gone);
    expect(storyOf(next.json)).toEqual(['incomplete', 'none recovered']);
    const later = await runCli(sweep);
    expect([next.status, later.status, ...storyOf(later.json)]).toEqual([1, 0, 'complete', 'none recovered']);
  });

  test('is recovering for as long as the put-back fails, also in a plan, which writes nothing', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const { hub, sweeper } = await proxied(world);
    before(hub, LAST_DELETE, () => ownerReturns(world));
    const outage = hub.intercept({ method: 'POST', path: /\/gateways$/ }, () => failure(503));

    const first = await sweeper.apply();
    expect(storyOf(first)).toEqual(['incomplete', 'failed recovering']);
    expect(first.findings[0].notes.join()).toContain('503');

    outage.remove();
    hub.requests.length = 0;
    const plan = await sweeper.plan();
    expect(storyOf(plan)).toEqual(['incomplete', 'failed recovering']);
    expect(plan.findings[0].objects.map(({ kind, name }) => `${kind}/${name}`).sort()).toEqual(
      namesOf(gone.tree).sort(),
    );
    expect(writesTo(hub)).toEqual([]);

    expect(storyOf(await sweeper.apply({ projects: ['shop'] }))).toEqual(['complete', 'none recovered']);
    await expectBack(world, gone);
  });

  test('is recovered when its operator writes the copy again, which is left as it is', async ({ world }) => {
    const { gone } = await plantOrphan(world);
    const { hub, sweeper } = await proxied(world);
    before(hub, LAST_DELETE, () => ownerReturns(world));
    const outage = hub.intercept({ method: 'POST' }, () => failure(403));
    await sweeper.apply();
    outage.remove();
    const successor = await world.factory.mirror(await ownerReturns(world));

    expect(storyOf(await sweeper.apply())).toEqual(['complete', 'none recovered']);
    expect(await world.hub.get(gone.object)).toEqual(successor.object);
  });

  test('gets its Secret back from memory in the same run, and is told that it is lost in a later one', async ({
    world,
  }) => {
    const { gone } = await plantOrphan(world);
    const secret = await world.hub.create(secretOf(gone));
    const { hub, sweeper } = await proxied(world);
    before(hub, LAST_DELETE, () => ownerReturns(world));

    expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'none recovered']);
    expect((await world.hub.get(secret)).data).toEqual(secret.data);

    await world.factory.deleteOwner(gone.owner);
    before(hub, LAST_DELETE, () => ownerReturns(world));
    const outage = hub.intercept({ method: 'POST' }, () => failure(403));
    await sweeper.apply();
    outage.remove();
    const later = await sweeper.apply();

    expect(storyOf(later)).toEqual(['incomplete', 'failed lost']);
    expect(later.findings[0].notes.join()).toMatch(/Secret.*tls/);
    expect(await world.hub.exists(secret)).toBe(false);
    await expectBack(world, gone);
  });

  test('is not said to have its hostname back if another tenant took it, until a person closes that', async ({
    world,
  }) => {
    const [, rival] = await world.factory.plantAll(['shop', 'rival']);
    const origin = { project: 'shop', namespace: 'default', name: 'dropped' };
    const claim = await world.factory.claimHostname(origin, 'www.example.com');
    const { hub, sweeper, file } = await proxied(world);
    after(hub, { method: 'DELETE' }, () =>
      Promise.all([ownerReturns(world), world.factory.claimHostname(rival.owner, 'www.example.com')]),
    );

    const reports = [await sweeper.apply(), await sweeper.apply()];

    expect(reports.map(storyOf)).toEqual(Array(2).fill(['incomplete', 'failed lost']));
    const [{ key, notes }] = reports[1].findings;
    expect(notes.join()).toContain('www.example.com');
    expect(JSON.stringify((await world.hub.get(claim)).metadata.labels)).toContain('cluster-rival');

    const { status, stdout } = await runCli(['approve', reports[1].runId, '--unit', key, '--config', file]);
    expect([status, stdout]).toEqual([0, expect.stringContaining('Closed 1')]);
    expect(storyOf(await sweeper.apply())).toEqual(['complete']);
  });
});

test('a member’s copy that is about to go with its Work is recovering, and is put back once it has gone', async ({
  world,
}) => {
  const { gone } = await plantOrphan(world);
  await world.karmada.propagate([gone.namespace, gone.object], { members: ['m1'], binding: false });
  for (const object of gone.tree.toReversed()) await world.hub.delete(object);
  const { hub, sweeper } = await proxied(world, { members: { via: 'karmada' } });
  after(hub, { method: 'DELETE', path: '/works/' }, () => ownerReturns(world));

  expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'failed recovering']);
  await world.karmada.reconcile();
  expect(await world.members.m1.exists(gone.object)).toBe(false);

  expect(storyOf(await sweeper.apply())).toEqual(['complete', 'none recovered']);
  expect(await world.members.m1.exists(gone.object)).toBe(true);
});

test('a wrong deletion is told although a later backup has the object’s successor', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  hub.intercept({ method: 'DELETE', path: '/gateways/' }, () => failure(403));
  await sweeper.apply();
  const { name, namespace, ownerReferences } = gone.dnsEndpoint.metadata;
  await world.hub.create({ ...gone.dnsEndpoint, metadata: { name, namespace, ownerReferences } });
  // The look before a removal comes after its verdict.
  before(hub, { path: `/namespaces/${namespace}/secrets` }, () => ownerReturns(world));

  expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'none recovered']);
});

test('a worker that takes over a removal also puts back what the killed one deleted', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  let isDead = false;
  const die = () => {
    isDead = true;
    return failure(403);
  };
  hub.intercept({ method: 'DELETE', path: '/gateways/' }, die, { times: 1 });
  after(hub, LAST_DELETE, () => ownerReturns(world));
  const replace = () => {
    isDead = false;
  };

  const report = await sweeper.use(({ store, ...context }) => {
    const untilDead =
      (write) =>
      async (...args) =>
        isDead ? Promise.reject(new Error('killed')) : write(...args);
    const mortal = { ...store, put: untilDead(store.put), putIf: untilDead(store.putIf) };
    const request = { apply: true, trigger: 'schedule', startedBy: 'test' };
    return sweepByWorkers(
      request,
      { ...context, store: mortal },
      { invocations: 'once', isDead: () => isDead, replace },
    );
  });

  expect(storyOf(report)).toEqual(['incomplete', 'none recovered']);
  await expectBack(world, gone);
});

test('a run that cannot read its backups puts back what it remembers, and the next confirms', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  const returned = after(hub, LAST_DELETE, () => ownerReturns(world));
  const isDown = (prefix) => returned.hits > 0 && prefix.startsWith('backups/');

  const report = await sweeper.apply({}, ({ store }) => ({
    store: { ...store, list: (prefix) => (isDown(prefix) ? Promise.reject(new Error('503')) : store.list(prefix)) },
  }));

  await expectBack(world, gone);
  expect(storyOf(report)).toEqual(['incomplete', 'failed recovering']);
  expect(report.findings[0].notes).toEqual([
    'It was wanted after its deletion began, so what was deleted was put back.',
    "More may be missing, since this run's backups could not be read: 503",
  ]);
  expect(storyOf(await sweeper.apply())).toEqual(['complete', 'none recovered']);
});

test('the original is put back, and not what a controller made in its place during the removal', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  hub.intercept({ method: 'DELETE', path: '/gateways/' }, () => failure(403), { times: 1 });
  await sweeper.apply();
  const { name, namespace, ownerReferences } = gone.dnsEndpoint.metadata;
  await world.hub.create({ kind: 'DNSEndpoint', metadata: { name, namespace, ownerReferences }, spec: {} });
  after(hub, LAST_DELETE, () => ownerReturns(world));

  expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'none recovered']);
  expect((await world.hub.get(gone.dnsEndpoint)).spec).toEqual(gone.dnsEndpoint.spec);
});

test('what was deleted under an object that a live owner then adopted is put back', async ({ world }) => {
  const { alive, gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  const ownerReferences = [gone.anchor, alive.anchor].map(referenceTo);
  before(hub, { method: 'DELETE', path: '/gateways/' }, () =>
    world.hub.patch(gone.object, { metadata: { ownerReferences } }),
  );

  await sweeper.apply();
  const next = await sweeper.apply();

  expect((await world.hub.find(gone.dnsEndpoint))?.metadata.ownerReferences).toEqual([referenceTo(gone.object)]);
  expect(next.findings.map(({ recovery }) => recovery)).toContain('recovered');
});

test('what an adopted object lost stays recovering while the hub has a kind that cannot be listed', async ({
  world,
}) => {
  const { alive, gone } = await plantOrphan(world);
  const { hub, sweeper } = await proxied(world);
  const ownerReferences = [gone.anchor, alive.anchor].map(referenceTo);
  before(hub, { method: 'DELETE', path: '/gateways/' }, () =>
    world.hub.patch(gone.object, { metadata: { ownerReferences } }),
  );
  const recoveriesOf = ({ findings }) => findings.flatMap(({ recovery }) => recovery ?? []);
  await sweeper.apply();
  expect(recoveriesOf(await sweeper.plan())).toEqual(['recovering']);

  hub.intercept({ path: /\/poddisruptionbudgets$/ }, () => failure(500));
  const seen = hub.intercept({ path: /\/gateways$/ }, () => failure(500));
  expect(recoveriesOf(await sweeper.plan())).toEqual(['recovering']);

  seen.remove();
  expect(recoveriesOf(await sweeper.apply())).toEqual(['recovered']);
  expect(await world.hub.exists(gone.dnsEndpoint)).toBe(true);
});

test('a run that lists a dependent before another run deletes it, and its owner after, puts nothing back', async ({
  world,
}) => {
  const { gone } = await plantOrphan(world);
  const unmarked = await world.hub.create(secretOf(gone));
  const [first, second] = [await proxied(world), await proxied(world)];
  const [listed, deleted] = [Promise.withResolvers<void>(), Promise.withResolvers<void>()];
  after(second.hub, { path: /\/secrets$/ }, listed.resolve);
  second.hub.intercept({ path: /\/(configmaps|gateways|dnsendpoints)$/ }, () => deleted.promise.then(() => undefined));
  let beside = Promise.resolve({});
  before(first.hub, { method: 'DELETE', path: '/dnsendpoints/' }, () => {
    beside = second.sweeper.apply();
    return listed.promise;
  });
  first.hub.intercept({ method: 'DELETE', path: '/secrets/' }, () => listed.promise.then(() => undefined));
  after(first.hub, LAST_DELETE, () => {
    deleted.resolve();
    return beside;
  });

  const reports = [await first.sweeper.apply(), await beside];

  expect(reports.flatMap(({ findings }) => findings.filter(({ recovery }) => recovery))).toEqual([]);
  expect(await standing(world.hub, [...gone.tree, unmarked])).toEqual([]);
});

test('while a unit is lost, what came back and is then deleted on purpose stays deleted', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  const secret = await world.hub.create(secretOf(gone));
  const { hub, sweeper } = await proxied(world);
  before(hub, LAST_DELETE, () => ownerReturns(world));
  const outage = hub.intercept({ method: 'POST' }, () => failure(403));
  await sweeper.apply();
  outage.remove();
  expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'failed lost']);

  await world.hub.delete(gone.dnsEndpoint);

  expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'failed lost']);
  expect(await world.hub.exists(gone.dnsEndpoint)).toBe(false);
  await world.hub.create(secretOf({ ...gone, anchor: await world.hub.get(gone.anchor) }));
  expect(storyOf(await sweeper.apply())).toEqual(['complete', 'none recovered']);
  expect(await standing(world.hub, [secret, gone.dnsEndpoint])).toEqual(namesOf([secret]));
});

test('a project that returns to a namespace which we left terminating is told by a plan and by a paused run', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const { hub, sweeper } = await proxied(world);
  const metadata = { name: 'late', namespace: gone.edgeNamespace, finalizers: ['example.com/slow'] };
  before(hub, { method: 'DELETE', path: /namespaces\/[^/]+$/ }, () => world.hub.create({ kind: 'Secret', metadata }));
  await sweeper.apply();
  await world.factory.createProject('gone');
  hub.requests.length = 0;

  expect(storyOf(await sweeper.plan())).toEqual(['incomplete', 'failed recovering']);
  await sweeper.use((context) => pause({ reason: 'looking', by: 'ops' }, context));
  expect(storyOf(await sweeper.apply())).toEqual(['paused', 'failed recovering']);
  expect(writesTo(hub)).toEqual([]);
});

describe('after a proof that failed once the deletes were sent', () => {
  /** Leaves the tree deleted, and upstream refusing to say whether its owner exists. */
  async function deleteUnconfirmed(world, ago = 0) {
    const { gone } = await plantOrphan(world);
    const { hub, upstream, sweeper } = await proxied(world);
    let isDown = false;
    upstream.intercept(
      ({ path }) => isDown && path.includes('/gateways'),
      () => failure(403),
    );
    before(hub, LAST_DELETE, () => {
      isDown = true;
    });
    sweeper.advance(-ago);
    expect((await sweeper.apply()).outcome).toBe('incomplete');
    sweeper.advance(ago);
    expect(await standing(world.hub, gone.tree)).toEqual([]);
    return {
      gone,
      sweeper,
      mend: () => {
        isDown = false;
      },
    };
  }

  test('nothing is called removed until upstream has answered', async ({ world }) => {
    const { sweeper, mend } = await deleteUnconfirmed(world);

    expect(await sweeper.apply()).toMatchObject({ outcome: 'incomplete', totals: { removed: 0 } });

    mend();
    const report = await sweeper.apply();
    expect(findingsOf(report)).toEqual(['shop stranded owner-gone removed']);
    expect(report.findings[0].evidence.at(-1)).toMatchObject({
      request: expect.stringContaining('/dropped'),
      answer: 'absent',
    });
  });

  test('an owner that has returned gets its tree back, though no object was left to find', async ({ world }) => {
    const { gone, sweeper, mend } = await deleteUnconfirmed(world);
    await ownerReturns(world);
    mend();

    expect(storyOf(await sweeper.apply())).toEqual(['incomplete', 'none recovered']);
    await expectBack(world, gone);
  });

  test('an owner that is created over five minutes later is an ordinary new one', async ({ world }) => {
    const { gone, sweeper, mend } = await deleteUnconfirmed(world, 6 * MINUTE);
    await ownerReturns(world);
    mend();

    const { outcome, findings } = await sweeper.apply();

    expect([outcome, ...findings.filter(({ recovery }) => recovery)]).toEqual(['complete']);
    expect(await standing(world.hub, gone.tree)).toEqual([]);
  });
});

describe('a new project that takes the name of one that is being removed', () => {
  test('gets nothing of the old tenant’s while it is empty', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const secret = await world.hub.create(secretOf(gone));
    const { hub, sweeper } = await proxied(world, { backup: { secrets: true } });
    before(hub, LAST_DELETE, () => world.factory.createProject('gone'));

    await sweeper.apply();
    expect(await standing(world.hub, [...gone.all, secret])).toEqual(namesOf([gone.namespace]));
    expect((await sweeper.apply()).outcome).toBe('complete');

    expect(writesTo(hub).filter(({ method }) => method === 'POST')).toEqual([]);
  });

  test('gets no shared object for its name alone', async ({ world }) => {
    await world.factory.plant('alive');
    const origin = { project: 'gone', namespace: 'default', name: 'web' };
    const claim = await world.factory.claimHostname(origin, 'www.example.com');
    const { hub, sweeper } = await proxied(world, { depth: 'project' });
    after(hub, { method: 'DELETE' }, () => world.factory.createProject('gone'));

    expect((await sweeper.apply()).outcome).toBe('complete');
    expect(await world.hub.exists(claim)).toBe(false);
  });

  test('gets back only the trees that have a source in it', async ({ world }) => {
    const other = await world.factory.plant('gone', { name: 'other' });
    const { gone } = await plantPurged(world);
    const loose = await world.hub.create({
      kind: 'Secret',
      metadata: { name: 'loose', namespace: gone.edgeNamespace },
    });
    const { hub, sweeper } = await proxied(world, { backup: { secrets: true } });
    before(hub, LAST_DELETE, () => world.factory.createProject('gone').then(() => world.factory.createOwner('gone')));

    const report = await sweeper.apply();

    await expectBack(world, gone);
    expect(await standing(world.hub, [other.object, other.dnsEndpoint, loose])).toEqual([]);
    expect(storyOf(report)).toEqual(['incomplete', 'none recovered']);
  });
});

test('a dependent waits for a terminating owner and comes back owned, but an unsaved Secret cannot', async ({
  world,
}) => {
  const { gone } = await plantOrphan(world);
  const secret = await world.hub.create(secretOf({ ...gone, anchor: gone.dnsEndpoint }));
  await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/slow'] } });
  const { hub, sweeper } = await proxied(world);
  after(hub, { method: 'DELETE', path: '/gateways/' }, () => ownerReturns(world));
  await sweeper.apply();
  const stuck = await sweeper.apply();

  await world.hub.patch(gone.object, { metadata: { finalizers: null } });
  const last = await sweeper.apply();

  await expectBack(world, gone);
  expect((await world.hub.find(secret))?.data).toEqual(secret.data);
  expect([stuck, last].map(storyOf)).toEqual([
    ['incomplete', 'failed recovering'],
    ['complete', 'none recovered'],
  ]);
  expect(stuck.findings[0].notes.join()).toContain('kept by example.com/slow');
});

test('runs and explain lead to a wrong deletion, which goes by its Gateway and not by a Secret', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.hub.create(secretOf(gone));
  const { hub, sweeper, file } = await proxied(world);
  before(hub, LAST_DELETE, () => ownerReturns(world));
  hub.intercept({ method: 'POST' }, () => failure(403));
  await sweeper.apply();
  const { runId } = await sweeper.apply();

  const [runs, report, explain] = await Promise.all(
    [['runs'], ['report', runId], ['explain', 'shop']].map((words) => runCli([...words, '--config', file])),
  );

  expect(runs.stdout).toMatch(new RegExp(`${runId} .*\\n  Reports 1 wrong deletion`));
  expect(report.stdout).toMatch(/^recovering .* Gateway\/.*\/dropped$/m);
  expect(explain.stdout).toContain('sweep --project shop --apply');
  expect(explain.stdout).not.toContain('doctor');
});
