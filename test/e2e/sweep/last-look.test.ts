import { describe, expect } from 'vitest';
import { before, KEEP, proxied, savedBy } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';

const secretIn = ({ edgeNamespace }, metadata) => ({
  kind: 'Secret',
  metadata: { name: 'late', namespace: edgeNamespace, ...metadata },
});

test('a held object is safe while its kind cannot be listed, in a stranded namespace and in a stranded tree', async ({
  world,
}) => {
  const mirrors = [(await plantPurged(world)).gone, (await plantOrphan(world)).gone];
  for (const { dnsEndpoint } of mirrors) await world.hub.patch(dnsEndpoint, { metadata: KEEP });
  const { hub, sweeper } = await proxied(world);
  // A plan, too, remembers the kinds that it saw.
  expect((await sweeper.plan()).totals.held).toBe(2);

  hub.intercept({ method: 'GET', path: /\/dnsendpoints$/ }, () => failure(503));
  const report = await sweeper.apply();

  expect(writesTo(hub)).toEqual([]);
  expect(report).toMatchObject({ outcome: 'incomplete', totals: { waiting: 2 } });
});

describe('a Secret, of a kind that its namespace did not have, that is created after the survey', () => {
  /** Each unit gets one as it is judged. */
  async function sweepWithLate(world, metadata) {
    const [purged, orphan] = [(await plantPurged(world)).gone, (await plantOrphan(world)).gone];
    const { hub, upstream, sweeper } = await proxied(world);
    const late = [
      secretIn(purged, metadata),
      secretIn(orphan, { ...metadata, name: 'owned', ownerReferences: [referenceTo(orphan.anchor)] }),
    ];
    before(upstream, { path: /\/projects\/gone$/ }, () => world.hub.create(late[0]));
    before(upstream, { path: /\/gateways\/dropped$/ }, () => world.hub.create(late[1]));
    return { hub, sweeper, late, report: await sweeper.apply() };
  }

  test('holds its unit if it has a hold', async ({ world }) => {
    const { hub, report } = await sweepWithLate(world, KEEP);

    expect(findingsOf(report)).toEqual(['gone stranded project-gone held', 'shop stranded owner-gone held']);
    expect(writesTo(hub)).toEqual([]);
  });

  test('is saved with its unit otherwise', async ({ world }) => {
    const { sweeper, late, report } = await sweepWithLate(world, {});

    expect(await savedBy(sweeper)).toEqual(expect.arrayContaining(namesOf(late)));
    expect(report.totals.removed).toBe(2);
  });
});

describe('while a namespace is being emptied', () => {
  test('a keep label on it stops its deletion, even as that delete is in flight', async ({ world }) => {
    const racing = await world.factory.plant('racing');
    await world.factory.purgeProject('racing');
    const { gone } = await plantPurged(world);
    const { hub, sweeper } = await proxied(world);
    const keep = ({ namespace }) => world.hub.patch(namespace, { metadata: KEEP });
    before(hub, { method: 'DELETE', path: `/${gone.edgeNamespace}/` }, () => keep(gone));
    before(hub, { method: 'DELETE', path: new RegExp(`/${racing.edgeNamespace}$`) }, () => keep(racing));

    const report = await sweeper.apply();

    const namespaces = [gone.namespace, racing.namespace];
    expect(await standing(world.hub, namespaces)).toEqual(namesOf(namespaces));
    expect(findingsOf(report)).toEqual(['gone stranded project-gone held', 'racing stranded project-gone held']);
  });

  test('an object that arrives in it keeps it if held, and is otherwise saved before it goes', async ({ world }) => {
    const plain = await world.factory.plant('plain');
    await world.factory.purgeProject('plain');
    const { gone } = await plantPurged(world);
    const { hub, sweeper } = await proxied(world);
    const held = secretIn(gone, { ...KEEP, name: 'held' });
    before(hub, { method: 'DELETE', path: `/${gone.edgeNamespace}/` }, () => world.hub.create(held));
    before(hub, { method: 'DELETE', path: `/${plain.edgeNamespace}/` }, () => world.hub.create(secretIn(plain, {})));

    await sweeper.apply();
    await sweeper.apply();

    expect(await standing(world.hub, [gone.namespace, held, plain.namespace])).toEqual(namesOf([gone.namespace, held]));
    expect(await savedBy(sweeper)).toContain('Secret/late');
  });
});

describe.for([{}, { projects: ['gone'] }])('what a stranded Namespace owns elsewhere, in the scope %j', (scope) => {
  test('holds it, and without a hold is saved, reported and left to the garbage collector', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const ownerReferences = [referenceTo(gone.namespace)];
    const owned = await world.hub.createAll([
      { kind: 'ConfigMap', metadata: { name: 'elsewhere', namespace: 'default', ownerReferences } },
      { kind: 'ClusterRole', metadata: { name: 'tenant', ownerReferences } },
    ]);
    const sweeper = sweeperOf(world);

    for (const object of owned) {
      await world.hub.patch(object, { metadata: KEEP });
      const report = await sweeper.apply(scope);
      expect(findingsOf(report)).toEqual(['gone stranded project-gone held']);
      expect(report.findings[0].notes.join()).toContain(object.metadata.name);
      await world.hub.patch(object, { metadata: { labels: null } });
    }
    expect(writesTo(world.karmada)).toEqual([]);

    const { findings } = await sweeper.apply(scope);
    expect(findings).toMatchObject([{ action: 'removed' }]);
    expect(findings[0].objects.map(({ kind, name }) => `${kind}/${name}`)).toEqual(
      expect.arrayContaining(namesOf(owned)),
    );
    expect(await savedBy(sweeper)).toEqual(expect.arrayContaining(namesOf(owned)));
    expect(writesTo(world.karmada).filter(({ path }) => !path.includes(gone.edgeNamespace))).toEqual([]);
  });

  test('keeps it, if that is a live project’s', async ({ world }) => {
    const { alive, gone } = await plantPurged(world);
    await world.hub.patch(alive.anchor, { metadata: { ownerReferences: [referenceTo(gone.namespace)] } });

    await sweeperOf(world).apply(scope);

    expect(await standing(world.hub, [gone.namespace, ...alive.all])).toEqual(namesOf([gone.namespace, ...alive.all]));
  });
});

test('what Kubernetes makes again in every namespace is saved as it was, and goes only with the namespace', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const named = (name) => ({ name, namespace: gone.edgeNamespace });
  const standard = await world.hub.createAll([
    { kind: 'ServiceAccount', metadata: named('default'), imagePullSecrets: [{ name: 'registry' }] },
    { kind: 'ConfigMap', metadata: named('kube-root-ca.crt') },
  ]);
  const { hub, sweeper } = await proxied(world);

  expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removed']);

  expect(writesTo(hub).filter(({ path }) => /\/(default|kube-root-ca\.crt)$/.test(path))).toEqual([]);
  expect(await savedBy(sweeper)).toEqual(expect.arrayContaining(namesOf(standard)));
});

test('a look that is over 30 s old is repeated before the first delete', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const { hub, sweeper } = await proxied(world);
  const slowToSave = ({ store }) => {
    const put = store.put.bind(store);
    store.put = async (key, body) => {
      if (key.startsWith('backups/')) {
        await world.hub.ensure(secretIn(gone, KEEP));
        sweeper.advance(31_000);
      }
      return put(key, body);
    };
    return {};
  };

  expect(findingsOf(await sweeper.apply({}, slowToSave))).toEqual(['gone stranded project-gone held']);
  expect(writesTo(hub)).toEqual([]);
});
