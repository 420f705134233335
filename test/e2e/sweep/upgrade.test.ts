// The first release wrote or printed these fixtures. Never edit them.
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect } from 'vitest';
import { resume } from '../../../core/operations/controls/pause.ts';
import { proxied } from '../../support/faults.ts';
import { marksOf } from '../../support/sandbox.ts';
import { HOUR, MINUTE, namesOf, plantOrphan, plantPurged, standing, sweeperOf } from '../../support/sweeper.ts';
import { SLOW, test } from '../rbac/sweeper-account.ts';

const fixture = (name) => readFileSync(join('test/fixtures', name), 'utf8');

describe('a store that the first release left', () => {
  const { paused, sightings } = JSON.parse(fixture('store-v1/ledger.json'));
  const [, [treeKey, tree], [, approved]] = Object.entries(sightings);

  /** The sweeper comes two minutes after that release's last write. */
  async function upgraded(world, config = {}) {
    cpSync('test/fixtures/store-v1', join(world.directory, 'state'), { recursive: true });
    await world.factory.plant('alive');
    const opened = await proxied(world, config);
    opened.sweeper.advance(paused.at + 2 * MINUTE - Date.now());
    await opened.sweeper.use(resume);
    return opened;
  }

  /** Gives `shop` the namespace UID of the unfinished removal, and the ages that its objects would have. */
  async function reviveShop(world, upstream) {
    await world.factory.createProject('shop');
    const { metadata } = await world.project('shop').get({ kind: 'Namespace', name: 'default' });
    const labels = marksOf({ project: 'shop', namespace: 'default' });
    await world.hub.create({ kind: 'Namespace', metadata: { name: tree.namespace, ...labels } });
    upstream.intercept({ method: 'GET' }, async ({ path }, forward) => {
      const { status, headers, body } = await forward();
      const created = new Date(path.includes('/gateways') ? paused.at : paused.at - 2 * HOUR).toISOString();
      const aged = body.replaceAll(/(?<="creationTimestamp":")[^"]+/g, created);
      return {
        status,
        headers: { 'content-type': headers['content-type'] },
        body: aged.replaceAll(metadata.uid, tree.removal.question.uid),
      };
    });
    return labels;
  }

  test('keeps a sighting with its signal, its approval, whose a namespace is, and what counts toward the limits', async ({
    world,
  }) => {
    const { sweeper } = await upgraded(world, { grace: '30m', graceAfterSignal: '1m', limits: { maxNamespaces: 1 } });
    const unmarked = await world.hub.create({ kind: 'Namespace', metadata: { name: approved.namespace } });
    await plantPurged(world);

    const limited = await sweeper.apply({ projects: ['gone'], now: true });
    const { findings } = await sweeper.apply();

    expect(limited.halts).toMatchObject([{ limit: 'maxNamespaces' }]);
    expect(findings.find(({ project }) => project === 'old')).toMatchObject({
      action: 'removed',
      approved: true,
      firstSeen: new Date(approved.firstSeen).toISOString(),
    });
    expect(await standing(world.hub, [unmarked])).toEqual([]);
  });

  test('has its unfinished removal finished, down to an unmarked copy on a member', async ({ world }) => {
    const { upstream, sweeper } = await upgraded(world, { grace: '24h', members: { via: 'karmada' } });
    const marks = await reviveShop(world, upstream);
    const { m1 } = world.members;
    await m1.create({ kind: 'Namespace', metadata: { name: tree.namespace, ...marks } });
    const metadata = { name: 'dropped', namespace: tree.namespace, labels: { 'karmada.io/managed': 'true' } };
    const copy = await m1.create({ kind: 'DNSEndpoint', metadata });

    const { findings } = await sweeper.apply();

    expect(findings.find(({ key }) => key === treeKey)).toMatchObject({ reason: 'owner-gone', action: 'removed' });
    expect(await m1.exists(copy)).toBe(false);
  });

  test('pages nobody for a removal that was only reserved, and so never saved or begun', async ({ world }) => {
    const { upstream, sweeper } = await upgraded(world);
    const ledger = join(world.directory, 'state/ledger.json');
    writeFileSync(ledger, readFileSync(ledger, 'utf8').replace('"started"', '"reserved"'));
    rmSync(join(world.directory, 'state/backups'), { recursive: true });
    await reviveShop(world, upstream);
    await world.factory.createOwner('shop', { name: 'dropped' });

    const { outcome, findings } = await sweeper.apply();

    expect([outcome, ...findings.filter(({ recovery }) => recovery)]).toEqual(['complete']);
  });

  test('has its unfinished removal undone from that release’s backup, if the owner had returned', async ({ world }) => {
    const { upstream, sweeper } = await upgraded(world);
    await reviveShop(world, upstream);
    await world.factory.createOwner('shop', { name: 'dropped' });

    const { findings } = await sweeper.apply();

    expect(findings.find(({ key }) => key === treeKey)).toMatchObject({ recovery: 'recovered' });
    expect(await world.hub.list('Gateway', { namespace: tree.namespace })).toMatchObject([
      { metadata: { name: 'dropped' } },
    ]);
  });
});

test(
  'the roles that the first release printed still sweep, and what they do not cover stays blocked',
  SLOW,
  async ({ world, account }) => {
    const { hub, factory, karmada } = world;
    const purged = await plantPurged(world);
    const orphan = await plantOrphan(world);
    const hostname = await factory.claimHostname(purged.gone.owner, 'www.example.com');
    const { copies } = await karmada.propagate(orphan.gone.all, { members: ['m1'], work: false });
    const namespace = 'datum-downstream-dnszone-accounting';
    await hub.create({ kind: 'Namespace', metadata: { name: namespace } });
    const domain = await hub.create({
      kind: 'ConfigMap',
      metadata: { name: 'example.com', namespace },
      data: { owner: 'gone/default/zone' },
    });
    await Promise.all(
      ['hub', 'member', 'upstream'].map((server) => account.install(server, fixture(`release-1/rbac-${server}.yaml`))),
    );
    const sweeper = sweeperOf(world, { members: { via: 'karmada' }, ...account.servers });

    const first = await sweeper.apply();
    const { outcome, errors, findings } = await sweeper.apply();

    const kept = [...purged.alive.all, ...orphan.alive.all, domain];
    expect(await standing(hub, [...kept, ...purged.gone.all, ...orphan.gone.tree, hostname])).toEqual(namesOf(kept));
    expect(await standing(world.members.m1, copies.m1.slice(1))).toEqual([]);
    expect({ outcome, errors }).toMatchObject({
      outcome: 'incomplete',
      errors: [{ cause: 'removal' }],
    });
    expect(first.findings.flatMap(({ hostnames = [] }) => hostnames)).toEqual([
      'web.gone.example.com',
      'dropped.shop.example.com',
    ]);
    expect(findings.find((finding) => finding.namespace === namespace)).toMatchObject({
      action: 'blocked',
      notes: expect.arrayContaining([expect.stringContaining('403')]),
    });
  },
);
