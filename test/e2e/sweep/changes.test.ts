// Objects that change between their backup and their delete.
import { describe, expect } from 'vitest';
import { loadBackups } from '../../../core/store/backups.ts';
import { after, before, proxied } from '../../support/faults.ts';
import { referenceTo, test } from '../../support/sandbox.ts';
import { findingsOf, namesOf, plantOrphan, plantPurged, standing, sweeperOf } from '../../support/sweeper.ts';

/** Every saved copy of the objects that have this one's kind, namespace and name, oldest first. */
async function savedCopiesOf(sweeper, { kind, metadata: { namespace, name } }) {
  const units = await sweeper.use(({ store }) => loadBackups(store, undefined, () => true));
  return units
    .flatMap(({ objects }) => objects.map(({ object }) => object))
    .filter((each) => each.kind === kind && each.metadata.namespace === namespace && each.metadata.name === name);
}

const deleteOf = ({ kind, metadata: { namespace, name } }) => ({
  method: 'DELETE',
  path: `/${namespace}/${kind.toLowerCase()}s/${name}`,
});

const bare = ({ kind, metadata: { namespace, name } }) => ({ kind, metadata: { namespace, name } });

test('a change that stops a tree on one member stops it on every member', async ({ world }) => {
  const { gone } = await plantOrphan(world);
  await world.karmada.propagate(gone.all, { work: false });
  // On m2 the anchor owns the Gateway, and so goes after it.
  const anchor = await world.members.m2.get(gone.anchor);
  await world.members.m2.patch(gone.object, { metadata: { ownerReferences: [referenceTo(anchor)] } });
  const [m1, m2] = await Promise.all([world.proxy('m1'), world.proxy('m2')]);
  const [sent, changeSeen] = [Promise.withResolvers(), Promise.withResolvers()];
  before(m1, deleteOf(gone.object), async () => {
    await sent.promise;
    await world.members.m1.patch(gone.object, { metadata: { labels: { adopted: 'yes' } } });
    after(m1, { method: 'GET', path: '/gateways/' }, () => setTimeout(changeSeen.resolve, 200));
  });
  before(m2, deleteOf(gone.object), () => {
    sent.resolve();
    return changeSeen.promise;
  });

  const clusters = { m1: { kubeconfig: m1.kubeconfig }, m2: { kubeconfig: m2.kubeconfig } };
  const report = await sweeperOf(world, { members: { clusters } }).apply();

  expect(findingsOf(report)).toEqual(['shop stranded owner-gone failed']);
  expect(await standing(world.members.m2, [gone.anchor, gone.object])).toEqual(namesOf([gone.anchor]));
});

test('what two stranded trees come to share after the survey is saved before it goes with them', async ({ world }) => {
  const [, a, b] = await Promise.all(['kept', 'a', 'b'].map((name) => world.factory.plant('shop', { name })));
  for (const { owner } of [a, b]) await world.factory.deleteOwner(owner);
  const { upstream, sweeper } = await proxied(world);
  const ownerReferences = [a.anchor, b.anchor].map(referenceTo);
  before(upstream, { path: '/gateways/a' }, () => world.hub.patch(a.object, { metadata: { ownerReferences } }));

  await sweeper.apply();
  await sweeper.apply();

  expect(await standing(world.hub, [...a.tree, ...b.tree])).toEqual([]);
  expect(await savedCopiesOf(sweeper, a.object)).toHaveLength(1);
});

describe('in a stranded namespace', () => {
  test.for(['alone', 'under a plan'])(
    'what never rests, or is written again, is saved and goes with the Namespace: %s',
    async (how, { world }) => {
      const projects = ['alive', 'status', 'spec', 'again'];
      const [, status, spec, again] = await world.factory.plantAll(projects);
      for (const project of projects.slice(1)) await world.factory.purgeProject(project);
      const { hub, sweeper } = await proxied(world, { limits: { maxPercent: 100 } });
      const request = how === 'alone' ? {} : { plan: (await sweeper.plan()).runId };
      let writes = 0;
      const keepWriting = ({ object }, patch, subresource?) =>
        hub.intercept(deleteOf(object), async () => {
          await world.hub.patch(object, patch(++writes), subresource).catch(() => {});
        });
      keepWriting(status, (count) => ({ status: { count } }), 'status');
      keepWriting(spec, (count) => ({ spec: { count } }));
      const made = Promise.withResolvers();
      after(hub, deleteOf(again.object), () => world.hub.create(bare(again.object)).then(made.resolve));

      const report = await sweeper.apply(request);

      expect(findingsOf(report)).toEqual(
        ['again', 'spec', 'status'].map((project) => `${project} stranded project-gone removed`),
      );
      expect(await standing(world.hub, [status.namespace, spec.namespace, again.namespace])).toEqual([]);
      expect(await savedCopiesOf(sweeper, status.object)).not.toEqual([]);
      expect((await savedCopiesOf(sweeper, spec.object)).at(-1).spec.count).toBeGreaterThan(0);
      expect((await savedCopiesOf(sweeper, again.object)).at(-1).metadata.uid).toBe((await made.promise).metadata.uid);
    },
  );

  test('an object that changes after its backup is saved again before it goes', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const { hub, sweeper } = await proxied(world);
    let savedBeforeDelete: unknown;
    before(hub, deleteOf(gone.anchor), async () => {
      await world.hub.patch(gone.anchor, { data: { late: 'edit' } });
      before(hub, deleteOf(gone.anchor), async () => {
        savedBeforeDelete = (await savedCopiesOf(sweeper, gone.anchor)).at(-1).data;
      });
    });

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removed']);
    expect(savedBeforeDelete).toMatchObject({ late: 'edit' });
  });

  test('an object that is replaced before each delete stops one run, and goes in the next', async ({ world }) => {
    const { gone } = await plantPurged(world);
    const { hub, sweeper } = await proxied(world);
    let latest = gone.dnsEndpoint;
    hub.intercept(deleteOf(gone.dnsEndpoint), async () => {
      await world.hub.delete(latest);
      latest = await world.hub.create(bare(latest));
    });

    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone failed']);
    expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removed']);
    expect((await savedCopiesOf(sweeper, latest)).at(-1).metadata.uid).toBe(latest.metadata.uid);
  });
});
