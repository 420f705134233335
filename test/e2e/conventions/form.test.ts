import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { restore } from '../../../core/operations/restore/restore.ts';
import { test } from '../../support/sandbox.ts';
import { HOUR, namesOf, standing, sweeperOf } from '../../support/sweeper.ts';
import { approving, CLAIM, doubtsOf, outcomesOf, ownedBy, put, SERVICE } from './planting.ts';

const ACME = {
  name: 'acme',
  match: { labels: 'acme.io/name' },
  source: { namespace: '{label:acme.io/namespace}', name: '{label:acme.io/name}' },
  keep: ['acme.io/retain=true'],
  remove: 'auto',
};

const of = (name, labels = {}) => ({ labels: { 'acme.io/namespace': 'shop', 'acme.io/name': name, ...labels } });

const sweeping = (world, config = {}) =>
  sweeperOf(world, { upstream: { kubeconfig: world.kubeconfigs.plainUpstream }, conventions: [ACME], ...config });

/** The namespaces, and a live copy, which is also the witness. */
async function plantLive({ hub, upstream }) {
  await Promise.all([put(hub, 'Namespace edge'), put(upstream, 'Namespace shop')]);
  await put(upstream, 'ConfigMap shop/live');
  return put(hub, 'ConfigMap edge/live', of('live'));
}

test('a stranded copy goes with what it owns after the grace, its look-alikes stay, and restore brings it back', async ({
  world,
}) => {
  const { hub, upstream } = world;
  const live = await plantLive(world);
  await put(upstream, 'ClusterRole live');
  const gone = await put(hub, 'ConfigMap edge/gone', of('gone'), { data: { a: 'b' } });
  const going = [
    gone,
    await put(hub, 'ServiceAccount edge/child', { ...of('gone'), ...ownedBy(gone) }),
    await put(hub, 'ClusterRole gone', of('gone')),
  ];
  const staying = await Promise.all([
    live,
    put(hub, 'ClusterRole live', of('live')),
    put(hub, 'ConfigMap edge/unmarked'),
    put(hub, 'ConfigMap edge/child-of-live', { ...of('gone'), ...ownedBy(live) }),
    put(hub, 'Endpoints edge/inherited', of('live')),
    put(hub, 'Service edge/ownerless-child', of('live'), SERVICE),
    put(hub, 'ConfigMap edge/retained', of('gone', { 'acme.io/retain': 'true' })),
    put(hub, 'ConfigMap edge/kept', of('gone', { 'edge-sweeper.io/keep': 'true' })),
    put(hub, 'ConfigMap edge/misread', of('Not_A_Name')),
    put(hub, 'ConfigMap edge/excluded', of('gone', { 'acme.io/namespace': 'bank' })),
    put(hub, 'Cluster unserved-upstream', of('gone')),
  ]);
  const sweeper = sweeping(world, { grace: '30m', limits: { maxPercent: 100 }, projects: { exclude: ['bank'] } });

  await sweeper.apply();
  expect(await standing(hub, going)).toEqual(namesOf(going));
  sweeper.advance(HOUR);
  const report = await sweeper.apply();

  expect(outcomesOf(report)).toEqual({
    'edge/ConfigMap/gone': 'stranded removed',
    '/ClusterRole/gone': 'stranded removed',
    'edge/Service/ownerless-child': 'stranded waiting',
    'edge/ConfigMap/retained': 'stranded held',
    'edge/ConfigMap/kept': 'stranded held',
    'edge/ConfigMap/excluded': 'stranded held',
    'edge/ConfigMap/misread': 'unattributed none',
    '/Cluster/unserved-upstream': 'unknown none',
  });
  expect(new Set(report.findings.map(({ convention }) => convention))).toEqual(new Set(['acme']));
  expect(await standing(hub, [...going, ...staying])).toEqual(namesOf(staying));

  await sweeper.use((context) => restore({ apply: true, runId: report.runId }, context));
  const [parent, child] = await Promise.all(going.map((object) => hub.get(object)));
  expect(parent.data).toEqual({ a: 'b' });
  expect(child.metadata).toMatchObject(ownedBy(parent));
});

test('a matched namespace goes with its contents once those are approved, unless one is live, and default never does', async ({
  world,
}) => {
  const { hub } = world;
  await plantLive(world);
  const namespaces = await Promise.all(
    ['gone', 'shared', 'kube-x', 'disks'].map((name) => put(hub, `Namespace ${name}`, of(name))),
  );
  const system = await hub.patch({ kind: 'Namespace', name: 'default' }, { metadata: of('absent') });
  await put(hub, 'Namespace mirror', of('shop'));
  const contents = await Promise.all([
    put(hub, 'Secret gone/unmarked'),
    put(hub, 'ConfigMap shared/live', of('live')),
    put(hub, 'PersistentVolumeClaim disks/data', {}, CLAIM),
  ]);

  const sweeper = sweeping(world, { limits: { maxPercent: 100 } });

  const report = await sweeper.apply();

  expect(report.findings.find(({ key }) => key === 'disks').needsApproval).toContain('PersistentVolumeClaim');
  expect(doubtsOf(report).gone).toContain('It holds Secret gone/unmarked');
  expect(await standing(hub, [...namespaces, ...contents])).toEqual(namesOf([...namespaces, ...contents]));

  await approving(sweeper, report, { units: ['gone'] });
  await sweeper.apply();

  expect(await standing(hub, [...namespaces, ...contents])).toEqual(
    namesOf([...namespaces.slice(1), ...contents.slice(1)]),
  );
  expect(await standing(hub, [system])).toEqual(['Namespace/default']);
});

test('an approved CRD stays while it has an object, which its deletion would take unsaved', async ({ world }) => {
  const { hub } = world;
  await plantLive(world);
  await hub.installKinds({ group: 'acme.io', kind: 'Used' }, { group: 'acme.io', kind: 'Unused' });
  const definitions = await Promise.all(
    ['useds.acme.io', 'unuseds.acme.io'].map((name) =>
      hub.patch({ kind: 'CustomResourceDefinition', name }, { metadata: of(name) }),
    ),
  );
  const unmarked = await put(hub, 'Used edge/wanted');
  const sweeper = sweeping(world, { limits: { maxPercent: 100 } });
  await approving(sweeper, await sweeper.apply(), { conventions: ['acme'] });

  const report = await sweeper.apply();

  expect(report.findings.find(({ key }) => key.endsWith('/useds.acme.io'))).toMatchObject({
    action: 'held',
    notes: [expect.stringContaining('edge/wanted')],
  });
  await hub.waitUntilGone(definitions[1]);
  expect(await standing(hub, [definitions[0], unmarked])).toEqual(namesOf([definitions[0], unmarked]));
});

test('a matched namespace with a copy whose source cannot be told needs approval', async ({ world }) => {
  const { hub } = world;
  await plantLive(world);
  await put(hub, 'Namespace mirror', of('shop'));
  await put(hub, 'Namespace unclear', of('unclear'));
  const copy = await put(hub, 'ConfigMap unclear/half-marked', { labels: { 'acme.io/name': 'live' } });

  const report = await sweeping(world, { limits: { maxPercent: 100 } }).apply();

  expect(report.findings.find(({ key }) => key === 'unclear').needsApproval).toContain('half-marked');
  expect(await standing(hub, [copy])).toEqual(namesOf([copy]));
});

test("a matched namespace follows its owner, and a member's own namespace of that name is not its copy", async ({
  world,
}) => {
  const { hub, members, karmada } = world;
  await plantLive(world);
  await put(hub, 'Namespace mirror', of('shop'));
  const owned = await put(hub, 'Namespace owned', { ...of('gone'), ...ownedBy(await put(hub, 'ClusterRole tenant')) });
  const gone = await put(hub, 'Namespace gone', of('gone'));
  await karmada.propagate([gone], { members: ['m1'], work: false });
  const own = [await put(members.m2, 'Namespace gone'), await put(members.m2, 'ConfigMap gone/its-own')];

  const sweeper = sweeping(world, { members: { via: 'karmada' }, finalizers: { strip: ['kubernetes'] } });

  await sweeper.apply();
  await sweeper.apply();

  expect([
    await standing(hub, [owned, gone]),
    await standing(members.m1, [gone]),
    await standing(members.m2, own),
  ]).toEqual([['Namespace/owned'], [], namesOf(own)]);
});

test("a new namespace that takes the name of one whose removal is unfinished is nobody's copy", async ({ world }) => {
  const { hub, karmada } = world;
  await plantLive(world);
  await put(hub, 'Namespace mirror', of('shop'));
  const gone = await put(hub, 'Namespace reused', of('gone'));
  await karmada.propagate([gone], { members: ['m1'], work: false });
  const sweeper = sweeping(world, { members: { via: 'karmada' }, finalizers: { strip: ['kubernetes'] } });
  expect(outcomesOf(await sweeper.apply())).toEqual({ reused: 'stranded removing' });
  await hub.waitUntilGone(gone);
  const unrelated = [await put(hub, 'Namespace reused'), await put(hub, 'ConfigMap reused/new')];

  const { findings } = await sweeper.apply();

  expect(findings.flatMap(({ objects }) => objects).filter(({ cluster }) => cluster === 'hub')).toEqual([]);
  expect(await standing(hub, unrelated)).toEqual(namesOf(unrelated));
});

test('the findings of a convention without a witness cannot be approved, and those of another can', async ({
  world,
}) => {
  await plantLive(world);
  const source = { kind: 'ConfigMap', namespace: 'shop', name: '{label:other.io/name}' };
  const other = { name: 'other', match: { labels: 'other.io/name' }, remove: 'auto', source };
  await put(world.hub, 'ConfigMap edge/gone', of('gone'));
  await put(world.hub, 'ConfigMap edge/unwitnessed', { labels: { 'other.io/name': 'gone' } });
  const sweeper = sweeping(world, { conventions: [ACME, other] });

  const plan = await sweeper.plan();

  expect(plan.halts).toMatchObject([{ limit: 'witness', convention: 'other' }]);
  expect(await approving(sweeper, plan, {})).toMatchObject({ keys: ['edge/ConfigMap/gone'], unwitnessed: 1 });
});

test('a convention without a witness halts alone, and one that another disagrees with removes nothing', async ({
  world,
}) => {
  const { hub, upstream } = world;
  await plantLive(world);
  const other = { name: 'other', match: { labels: 'other.io/name' }, remove: 'auto' };
  const source = { kind: 'ConfigMap', namespace: 'shop', name: '{label:other.io/name}' };
  await put(upstream, 'ConfigMap shop/kube-root-ca.crt');
  const [gone, unwitnessed] = await Promise.all([
    put(hub, 'ConfigMap edge/gone', of('gone')),
    put(hub, 'ConfigMap edge/unwitnessed', { labels: { 'other.io/name': 'gone' } }),
    put(hub, 'ConfigMap edge/on-every-cluster', { labels: { 'other.io/name': 'kube-root-ca.crt' } }),
  ]);
  const sweeper = sweeping(world, { conventions: [ACME, { ...other, source }] });

  const halted = await sweeper.apply();

  expect(halted).toMatchObject({
    outcome: 'halted',
    halts: [{ limit: 'witness', message: expect.stringContaining('convention other') }],
  });
  expect(await standing(hub, [gone, unwitnessed])).toEqual(['ConfigMap/unwitnessed']);

  const disputed = await Promise.all([
    put(hub, 'ConfigMap edge/live-by-other', of('gone', { 'other.io/name': 'live' })),
    put(hub, 'ConfigMap edge/live-by-acme', of('live', { 'other.io/name': 'gone' })),
  ]);
  await put(hub, 'ConfigMap edge/witness', { labels: { 'other.io/name': 'live' } });
  const agreed = await put(hub, 'ConfigMap edge/agreed', of('gone', { 'other.io/name': 'gone' }));
  expect((await sweeper.apply()).outcome).toBe('complete');
  expect(await standing(hub, [unwitnessed, agreed, ...disputed])).toEqual(namesOf(disputed));
});

test('maxPercent halts a convention that finds too much, and --project reaches one tenant', async ({ world }) => {
  const { hub } = world;
  await plantLive(world);
  const copies = await Promise.all([...'abcdef'].map((name) => put(hub, `ConfigMap edge/${name}`, of(name))));
  const blog = await put(hub, 'ConfigMap edge/blog', of('blog', { 'acme.io/namespace': 'blog' }));
  const sweeper = sweeping(world);

  expect((await sweeper.apply()).halts).toMatchObject([{ limit: 'maxPercent' }]);
  expect(outcomesOf(await sweeper.apply({ projects: ['blog'] }))).toEqual({
    'edge/ConfigMap/blog': 'stranded removed',
  });
  expect(await standing(hub, [...copies, blog])).toEqual(namesOf(copies));
});

test('a source that returns during the delete gets its copy back, also a cluster-scoped one', async ({ world }) => {
  const { hub, upstream } = world;
  await plantLive(world);
  await Promise.all([put(upstream, 'ClusterRole live'), put(hub, 'ClusterRole live', of('live'))]);
  const role = await put(hub, 'ClusterRole late', of('late'));
  const proxy = await world.proxy('hub');
  proxy.intercept({ method: 'DELETE' }, async () => void (await put(upstream, 'ClusterRole late')), { times: 1 });

  const { findings } = await sweeping(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

  expect(findings).toMatchObject([{ convention: 'acme', recovery: 'recovered' }]);
  expect((await hub.get(role)).metadata.uid).not.toBe(role.metadata.uid);
});

test("a copy's Works and its copies on members go with it, beside Datum's own", async ({ world }) => {
  const { hub, karmada, members, factory } = world;
  const live = await plantLive(world);
  const gone = await put(hub, 'ConfigMap edge/gone', of('gone'));
  await karmada.propagate([await hub.get({ kind: 'Namespace', name: 'edge' }), live, gone]);
  const [alive, purged] = await factory.plantAll(['alive', 'purged']);
  await factory.purgeProject('purged');
  karmada.reconcileInBackground();

  await sweeperOf(world, {
    conventions: ['datum', ACME, { use: 'karmada', remove: 'auto' }],
    members: { via: 'karmada' },
  }).apply();

  await members.m1.waitUntilGone(gone);
  expect(await standing(members.m1, [live])).toEqual(['ConfigMap/live']);
  expect(await standing(hub, [live, gone, alive.object, purged.object])).toEqual(namesOf([live, alive.object]));
});

test("the manual's example finds its copy, and removes it once that convention is approved", async ({ world }) => {
  const { hub, upstream } = world;
  const [, page] = readFileSync('docs/conventions.md', 'utf8').split('\n## Writing one\n');
  const [copy, { conventions }] = [...page.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => parse(text));
  const like = (name, labels) => put(hub, `ConfigMap shop/${name}`, { labels: { ...copy.metadata.labels, ...labels } });
  await Promise.all([put(hub, 'Namespace shop'), put(upstream, 'Namespace platform')]);
  const [stranded, ...others] = await Promise.all([
    hub.create(copy),
    like('live', { 'kubed.appscode.com/origin.name': 'live' }),
    like('foreign', { 'kubed.appscode.com/origin.cluster': 'west' }),
  ]);
  await put(upstream, 'ConfigMap platform/live');
  const sweeper = sweeping(world, { conventions });

  const report = await sweeper.apply();
  expect(report.findings).toMatchObject([{ project: 'platform', action: 'waiting' }]);
  expect(report.findings[0].evidence.map(({ request }) => request)).toContain(/`(GET .*?)`/.exec(page)[1]);
  await approving(sweeper, report, { conventions: ['kubed'] });
  await sweeper.apply();

  expect(await standing(hub, [stranded, ...others])).toEqual(namesOf(others));
});

test('a program can pass a convention of its own', async ({ world }) => {
  const { hub } = world;
  const leased = ({ resource, name }) => resource.kind === 'Secret' && name.startsWith('lease-');
  const convention = {
    name: 'leases',
    reads: { keys: [] },
    attribute(object) {
      const source = { on: 'hub', kind: { group: '', kind: 'ConfigMap' }, namespace: 'default', name: object.name };
      return leased(object) ? { tenant: 'leases', chains: [[source]] } : undefined;
    },
  };
  const secrets = await Promise.all(['lease-a', 'lease-b', 'c'].map((name) => put(hub, `Secret default/${name}`)));
  await put(hub, 'ConfigMap default/lease-a');

  await sweeperOf(world).apply({}, () => ({ conventions: [convention], upstream: undefined }));

  expect(await standing(hub, secrets)).toEqual(['Secret/lease-a', 'Secret/c']);
});

test('a match with a kind or a namespace still sees the owners of what it matches', async ({ world }) => {
  const { hub } = world;
  await plantLive(world);
  const owners = await Promise.all([put(hub, 'ServiceAccount edge/owner'), put(hub, 'ClusterRole owner')]);
  const owned = await Promise.all(
    owners.map((owner, index) => put(hub, `ConfigMap edge/owned-${index}`, { ...of('gone'), ...ownedBy(owner) })),
  );

  for (const narrowing of [{ kind: 'ConfigMap' }, { kind: ['Secret', 'ConfigMap'] }, { namespace: 'edge' }]) {
    const conventions = [{ ...ACME, match: { ...ACME.match, ...narrowing } }];
    expect(outcomesOf(await sweeping(world, { conventions }).apply())).toEqual({});
  }
  expect(await standing(hub, owned)).toEqual(namesOf(owned));
});
