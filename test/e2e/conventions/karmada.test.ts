import { expect, onTestFinished } from 'vitest';
import { restore } from '../../../core/operations/restore/restore.ts';
import { startRealKarmada } from '../../../sandbox/karmada/real.ts';
import { bindingOf, workOf } from '../../../sandbox/karmada/shapes.ts';
import { workNameOf } from '../../../sandbox/karmada/work-name.ts';
import { before, proxied } from '../../support/faults.ts';
import { test } from '../../support/sandbox.ts';
import { HOUR, namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, doubtsOf, manifestOf, outcomesOf, ownedBy, put } from './planting.ts';

const CONFIG = {
  conventions: [{ use: 'karmada', remove: 'auto' }],
  members: { via: 'karmada' },
  limits: { maxPercent: 100 },
};

const POD = { metadata: { labels: { app: 'db' } }, spec: { containers: [{ name: 'db', image: 'db' }] } };
const DEPLOYMENT = { spec: { replicas: 0, selector: { matchLabels: POD.metadata.labels }, template: POD } };

/** Hub objects, each propagated as `options` say. */
async function propagated({ hub, karmada }, addresses, options = {}) {
  const objects = [];
  for (const address of addresses) objects.push(await put(hub, address));
  return { objects, ...(await karmada.propagate(objects, options)) };
}

const deleteAll = (hub, { objects }, policy?) => Promise.all(objects.map((object) => hub.delete(object, policy)));

test('copies without a Work go, and those that are wanted, preserved or of another hub stay', async ({ world }) => {
  const { hub, members } = world;
  const { m1 } = members;
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const untracked = await propagated(world, ['ConfigMap shop/gone', 'ClusterRole gone'], { work: false });
  const wanted = await propagated(world, ['ConfigMap shop/wanted'], { work: false, members: ['m1'] });
  const quota = await propagated(world, ['ConfigMap shop/without-object'], { binding: false });
  await Promise.all([deleteAll(hub, untracked), deleteAll(hub, quota)]);
  await Promise.all(quota.works.map((work) => hub.patch(work, { metadata: { annotations: null } })));
  const labels = { 'karmada.io/managed': 'true' };
  const annotations = { 'work.karmada.io/namespace': 'karmada-es-other', 'work.karmada.io/name': 'x' };
  const others = await Promise.all([
    put(m1, 'ConfigMap shop/preserved'),
    put(m1, 'ConfigMap shop/inherited', { labels }),
    put(m1, 'ConfigMap shop/of-another-hub', { labels, annotations }),
  ]);
  const staying = [...live.objects, ...quota.objects, ...others];
  const sweeper = sweeperOf(world, CONFIG);

  const report = await sweeper.apply();

  expect(await standing(m1, [...untracked.objects, ...wanted.objects, ...staying])).toEqual(
    namesOf([...wanted.objects, ...staying]),
  );
  expect(await standing(members.m2, untracked.objects)).toEqual([]);
  expect(await standing(hub, quota.works)).toEqual(namesOf(quota.works));
  expect(report.findings.filter(({ needsApproval }) => needsApproval)).toMatchObject([
    { convention: 'karmada', project: 'shop', action: 'waiting', objects: [{ cluster: 'm1', name: 'wanted' }] },
  ]);

  await approving(sweeper, report, { conventions: ['karmada'] });
  await sweeper.apply();
  expect([await standing(m1, wanted.objects), await standing(hub, wanted.objects)]).toEqual([[], ['ConfigMap/wanted']]);

  await sweeper.use((context) => restore({ apply: true, runId: report.runId }, context));
  expect(await standing(m1, untracked.objects)).toEqual(namesOf(untracked.objects));
  expect(world.milo.requests).toEqual([]);
});

test('a doubt takes the place of the blanket reason for approval, and hides no other', async ({ world }) => {
  const copyOf = (name) => propagated(world, [`ConfigMap kube-public/${name}`], { work: false, members: ['m1'] });
  await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  await copyOf('wanted');
  await deleteAll(world.hub, await copyOf('gone'));

  const { findings } = await sweeperOf(world, { ...CONFIG, conventions: [{ use: 'karmada' }] }).plan();

  expect(Object.fromEntries(findings.map(({ objects, needsApproval }) => [objects[0].name, needsApproval]))).toEqual({
    gone: 'Someone may still want it.',
    wanted: 'Someone may still want it. The hub still has the object, though it no longer propagates it.',
  });
});

test('a Work without its binding goes, as does a binding without its object, and their copies follow', async ({
  world,
}) => {
  const { hub, karmada, members } = world;
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const unbound = await propagated(world, ['ConfigMap shop/unbound', 'ClusterRole unbound'], { binding: false });
  const bound = await propagated(world, ['ClusterRole bound']);
  const wanted = await propagated(world, ['ConfigMap shop/wanted'], { binding: false, members: ['m1'] });
  const outlived = await propagated(world, ['ConfigMap shop/outlived']);
  await hub.patch(outlived.bindings[0], { metadata: { ownerReferences: null } });
  await Promise.all([deleteAll(hub, unbound), deleteAll(hub, outlived)]);
  karmada.reconcileInBackground();

  const report = await sweeperOf(world, CONFIG).apply();

  expect(report.errors).toEqual([]);
  expect(report.findings.filter(({ needsApproval }) => needsApproval).map(({ key }) => key)).toEqual([
    `karmada-es-m1/Work/${wanted.works[0].metadata.name}`,
  ]);
  await members.m1.waitUntilGone(...unbound.objects, ...outlived.objects);
  await hub.waitUntilGone(...unbound.works, ...outlived.bindings, ...outlived.works);
  const staying = [...bound.bindings, ...wanted.works, ...bound.works, ...live.works, ...live.bindings];
  expect(await standing(hub, staying)).toEqual(namesOf(staying));
  expect(await standing(members.m1, [...live.objects, ...bound.objects])).toEqual(
    namesOf([...live.objects, ...bound.objects]),
  );
});

test('a member whose copies came from another hub has no witness, though its Works have the same names', async ({
  world,
}) => {
  const { hub, members } = world;
  const live = await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const gone = await propagated(world, ['ConfigMap shop/gone'], { work: false });
  await deleteAll(hub, gone);
  const annotations = { 'resourcetemplate.karmada.io/uid': crypto.randomUUID() };
  await Promise.all(live.objects.map((copy) => members.m2.patch(copy, { metadata: { annotations } })));

  const report = await sweeperOf(world, CONFIG).apply();

  expect(report).toMatchObject({
    outcome: 'halted',
    halts: [{ limit: 'witness', message: expect.stringContaining('m2') }],
  });
  expect([await standing(members.m1, gone.objects), await standing(members.m2, gone.objects)]).toEqual([
    [],
    ['ConfigMap/gone'],
  ]);
});

test('a namespace that only a member still has goes, unless something in it is live', async ({ world }) => {
  const { hub, members } = world;
  await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const gone = await propagated(world, ['Namespace gone', 'ConfigMap gone/a'], { work: false, members: ['m1'] });
  const busy = await propagated(world, ['Namespace busy'], { work: false, members: ['m1'] });
  const inside = await propagated(world, ['ConfigMap busy/live'], { members: ['m1'] });
  const shared = await propagated(world, ['Namespace shared'], { work: false, members: ['m1'] });
  const foreign = await put(members.m1, 'ConfigMap shared/of-another-hub', {
    labels: { 'karmada.io/managed': 'true' },
    annotations: { 'work.karmada.io/namespace': 'karmada-es-other', 'work.karmada.io/name': 'x' },
  });
  await Promise.all([deleteAll(hub, gone), deleteAll(hub, shared)]);
  await Promise.all([hub.forceFinalize('gone'), hub.forceFinalize('shared')]);
  const sweeper = sweeperOf(world, CONFIG);

  await sweeper.apply();

  expect(await standing(members.m1, [...gone.objects, ...busy.objects, ...inside.objects])).toEqual([
    'Namespace/busy',
    'ConfigMap/live',
  ]);
  expect(await standing(members.m1, [foreign])).toEqual(namesOf([foreign]));
});

test('maxPercent holds for each member, however much is live on the others', async ({ world }) => {
  const maps = (name, length) => Array.from({ length }, (_, index) => `ConfigMap shop/${name}-${index}`);
  await propagated(world, ['Namespace shop']);
  await propagated(world, maps('live', 6), { members: ['m2'] });
  const untracked = await propagated(world, maps('gone', 5), { work: false, members: ['m1'] });
  await deleteAll(world.hub, untracked);

  const { halts } = await sweeperOf(world, { ...CONFIG, limits: { maxPercent: 50 } }).apply();

  expect(halts).toMatchObject([{ limit: 'maxPercent', message: expect.stringContaining('m1') }]);
  expect(await standing(world.members.m1, untracked.objects)).toEqual(namesOf(untracked.objects));
});

/** As an administrator does with a Work or a binding that will not go. */
async function force(hub, object) {
  await hub.patch(object, { metadata: { finalizers: null } });
  await hub.delete(object);
}

const keyOf = ({ kind, metadata }) => `${metadata.namespace}/${kind}/${metadata.name}`;

test('a copy stays if it is a clone or a child, was to be preserved, or was only being moved', async ({ world }) => {
  const { hub, members, karmada } = world;
  const { m1 } = members;
  const onFirst = { members: ['m1'] };
  await propagated(world, ['Namespace shop', 'Namespace other', 'ConfigMap shop/live'], onFirst);
  const gone = await propagated(world, ['ConfigMap shop/gone', 'ConfigMap shop/adopted'], { ...onFirst, work: false });
  const kept = await propagated(world, ['ConfigMap shop/kept'], { ...onFirst, preserve: true });
  const released = await propagated(world, ['ConfigMap shop/released'], { ...onFirst, preserve: true });
  const moved = await propagated(world, ['ConfigMap shop/moved'], onFirst);
  const { labels, annotations } = gone.copies.m1[0].metadata;
  const parent = await put(m1, 'ConfigMap shop/parent');
  const own = [
    await put(m1, 'ConfigMap shop/clone', { labels, annotations }),
    await put(m1, 'ConfigMap other/gone', { labels, annotations }),
    await m1.patch(gone.copies.m1[1], { metadata: ownedBy(parent) }),
  ];
  const { hub: proxy, sweeper } = await proxied(world, CONFIG);
  await sweeper.plan();
  await hub.patch(released.works[0], { spec: { preserveResourcesOnDeletion: false } });
  await sweeper.plan();
  for (const object of [kept, released].flatMap(({ works, bindings }) => [...works, ...bindings]))
    await force(hub, object);
  await Promise.all([gone, kept, released].map((each) => deleteAll(hub, each)));
  before(proxy, { path: /v1alpha1\/works$/ }, () => hub.delete(moved.works[0]).then(karmada.reconcile));

  const report = await sweeper.apply();

  expect(outcomesOf(report)).toEqual({
    'shop/ConfigMap/gone@m1': 'stranded removed',
    'shop/ConfigMap/released@m1': 'stranded removed',
    'shop/ConfigMap/kept@m1': 'stranded held',
  });
  expect(outcomesOf(await sweeper.apply())).toEqual({ 'shop/ConfigMap/kept@m1': 'stranded held' });
  expect(await standing(m1, [...own, ...kept.objects])).toEqual(namesOf([...own, ...kept.objects]));
});

test('a Work is judged by what really made it, and stays while its member cannot be read', async ({ world }) => {
  const { hub, karmada } = world;
  await hub.installKinds(
    { group: 'policy.karmada.io', version: 'v1alpha1', kind: 'FederatedResourceQuota' },
    { group: 'networking.karmada.io', version: 'v1alpha1', kind: 'MultiClusterService' },
  );
  await propagated(world, ['Namespace shop', 'Namespace other', 'ConfigMap shop/live']);
  const again = await propagated(world, ['ConfigMap shop/again'], { binding: false, members: ['m2'] });
  await karmada.propagate(again.objects, { members: ['m1'] });
  const labelled = await propagated(world, ['ConfigMap shop/old'], { binding: false, members: ['m1'] });
  await hub.patch(labelled.works[0], {
    metadata: { annotations: null, labels: labelled.works[0].metadata.annotations },
  });
  const unread = await propagated(world, ['ConfigMap shop/unread'], { binding: false, members: ['m2'] });
  const outlived = await propagated(world, ['ConfigMap shop/outlived']);
  await hub.patch(outlived.bindings[0], { metadata: { ownerReferences: null } });
  await Promise.all([labelled, unread, outlived].map((each) => deleteAll(hub, each)));
  await put(hub, 'ConfigMap other/shared');
  const resource = { apiVersion: 'v1', kind: 'ConfigMap', namespace: 'other', name: 'shared' };
  await put(hub, 'ResourceBinding shop/shared-configmap', {}, { spec: { resource } });
  const workMadeBy = (maker, carried, name) =>
    put(
      hub,
      `Work karmada-es-m1/${workNameOf(carried, 'shop', name)}`,
      {
        labels: {
          [`${maker.toLowerCase()}.karmada.io/namespace`]: 'shop',
          [`${maker.toLowerCase()}.karmada.io/name`]: name,
        },
      },
      { spec: { workload: { manifests: [] } } },
    );
  const [ofLiveMakers, ofLostMakers] = [[], []];
  for (const [maker, carried] of [
    ['FederatedResourceQuota', 'ResourceQuota'],
    ['MultiClusterService', 'MultiClusterService'],
  ]) {
    await put(hub, `${maker} shop/live`);
    ofLiveMakers.push(await workMadeBy(maker, carried, 'live'));
    ofLostMakers.push(await workMadeBy(maker, carried, 'lost'));
  }
  const sweeper = sweeperOf(world, CONFIG);

  karmada.setReachable('m2', false);
  const away = await sweeper.apply();
  expect(outcomesOf(away)).toEqual({
    [keyOf(again.works[0])]: 'stranded waiting',
    [keyOf(unread.works[0])]: 'stranded waiting',
    [keyOf(outlived.bindings[0])]: 'stranded waiting',
    [keyOf(labelled.works[0])]: 'stranded removing',
    [keyOf(ofLostMakers[0])]: 'stranded removing',
    [keyOf(ofLostMakers[1])]: 'stranded removing',
  });
  const reaching = [...again.works, ...unread.works, ...outlived.bindings];
  expect(await standing(hub, reaching)).toEqual(namesOf(reaching));

  karmada.setReachable('m2', true);
  const back = await sweeper.apply();
  expect(back.findings.filter(({ needsApproval }) => needsApproval).map(({ key }) => key)).toEqual([
    keyOf(again.works[0]),
  ]);
  expect(await standing(hub, [...reaching, ...ofLostMakers, ...ofLiveMakers])).toEqual(
    namesOf([...again.works, ...ofLiveMakers]),
  );

  // Karmada has not yet taken the copies away.
  const carrying = [...labelled.works, ...unread.works, ...outlived.bindings].map(keyOf);
  const outcomesIn = (report) => carrying.map((key) => outcomesOf(report)[key]);
  expect(outcomesIn(back)).toEqual(Array(3).fill('stranded removing'));
  await karmada.reconcile();
  expect(outcomesIn(await sweeper.apply())).toEqual(Array(3).fill('stranded removed'));
});

test('a Work that stays terminating after its copy has gone is reported as stuck, and never as removed', async ({
  world,
}) => {
  const { hub, members } = world;
  await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const rescheduled = await propagated(world, ['ConfigMap shop/rescheduled'], { members: ['m1'] });
  // Nothing else is left of this one's namespace.
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: 'closed', name: 'a', uid: 'a' } };
  const alone = await hub.create(workOf(manifest, 'm1', bindingOf(manifest, ['m1'])));
  const works = [alone, ...rescheduled.works];
  await Promise.all([...works.map((work) => hub.delete(work)), members.m1.delete(rescheduled.objects[0])]);
  const sweeper = sweeperOf(world, CONFIG);
  sweeper.advance(HOUR);

  const keptBy = (lead) => expect.arrayContaining([expect.stringMatching(`${lead}.*karmada.io/execution-controller`)]);
  const live = { key: keyOf(rescheduled.works[0]), verdict: 'live', notes: keptBy('is stuck') };
  expect((await sweeper.plan()).findings).toMatchObject([{ key: keyOf(alone), notes: keptBy('is stuck') }, live]);
  expect((await sweeper.apply()).findings).toMatchObject([
    { key: keyOf(alone), action: 'blocked', notes: keptBy('is terminating') },
    live,
  ]);
  for (const work of works) expect((await hub.get(work)).metadata.finalizers).toEqual(work.metadata.finalizers);
});

test("nothing goes unasked by default, and a namespace with the member's own workloads takes an approval by name", async ({
  world,
}) => {
  const { hub, members } = world;
  const untracked = { work: false, members: ['m1'] };
  await propagated(world, ['Namespace shop', 'ConfigMap shop/live']);
  const plain = await propagated(world, ['ConfigMap shop/gone'], untracked);
  const left = await propagated(world, ['Namespace left'], untracked);
  const own = [
    await put(members.m1, 'Deployment left/db', {}, DEPLOYMENT),
    await put(members.m1, 'Secret left/db', {}, { stringData: { password: 'private' } }),
  ];
  await Promise.all([deleteAll(hub, plain), hub.forceFinalize('left')]);
  const byDefault = sweeperOf(world, { ...CONFIG, conventions: ['karmada'] });

  const asked = await byDefault.apply();
  expect(outcomesOf(asked)).toEqual({ 'left@m1': 'stranded waiting', 'shop/ConfigMap/gone@m1': 'stranded waiting' });
  for (const kind of ['Deployment', 'Secret'])
    expect(doubtsOf(asked)['left@m1']).toContain(`It holds ${kind} left/db on m1`);

  await approving(byDefault, asked, { conventions: ['karmada'] });
  await byDefault.apply();
  const last = await sweeperOf(world, CONFIG).apply();
  const staying = [...left.objects, ...own];
  expect(await standing(members.m1, [...plain.objects, ...staying])).toEqual(namesOf(staying));

  await approving(byDefault, last, { units: ['left@m1'] });
  await byDefault.apply();
  expect(await standing(members.m1, staying)).toEqual([]);
});

const { KARMADA_BIN } = process.env;
if (!KARMADA_BIN) console.log('Real Karmada is not tested: KARMADA_BIN does not name the folder of its programs.');
else {
  test('real Karmada: its leftovers go, and what is live, cloned or preserved stays', async ({ world }) => {
    const { hub } = world;
    const { m1 } = world.members;
    const karmada = await startRealKarmada(world, KARMADA_BIN);
    onTestFinished(karmada.close);
    await put(hub, 'Namespace shop');
    const plant = async (name, options?) => {
      const object = await put(hub, `ConfigMap shop/${name}`);
      const { binding, copy } = await karmada.propagate(object, 'm1', options);
      const work = await hub.get(manifestOf(`Work karmada-es-m1/${workNameOf('ConfigMap', 'shop', name)}`));
      return { object, binding, work, copy };
    };
    const [live, untracked, unbound] = [await plant('live'), await plant('untracked'), await plant('unbound')];
    const kept = await plant('kept', { preserve: true });
    const sweeper = sweeperOf(world, CONFIG);
    expect((await sweeper.plan()).findings).toEqual([]);

    await karmada.whileDown(async () => {
      for (const { binding, object } of [untracked, unbound, kept])
        await force(hub, binding).then(() => hub.delete(object));
      for (const { work } of [untracked, kept]) await force(hub, work);
    });
    const { labels, annotations } = untracked.copy.metadata;
    const clone = await put(m1, 'ConfigMap shop/clone', { labels, annotations });

    expect(outcomesOf(await sweeper.apply())).toEqual({
      'shop/ConfigMap/untracked@m1': 'stranded removed',
      'shop/ConfigMap/kept@m1': 'stranded held',
      [keyOf(unbound.work)]: expect.stringMatching(/^stranded remov/),
    });
    await m1.waitUntilGone(untracked.copy, unbound.copy);
    const staying = [live.copy, kept.copy, clone];
    expect(await standing(m1, staying)).toEqual(namesOf(staying));
  });
}
