import { isDeepStrictEqual } from 'node:util';
import * as fc from 'fast-check';
import { expect, onTestFinished } from 'vitest';
import { approve } from '../../../core/operations/controls/approve.ts';
import { restore } from '../../../core/operations/restore/restore.ts';
import { tolerate } from '../../../sandbox/admin.ts';
import { crdOf } from '../../../sandbox/crds.ts';
import { collectionPath } from '../../../sandbox/discovery.ts';
import { Link } from '../../../sandbox/http.ts';
import { startSandbox } from '../../../sandbox/index.ts';
import { referenceTo, test, waitFor } from '../../support/sandbox.ts';
import { plantOrphan, plantPurged, sweeperOf } from '../../support/sweeper.ts';
import { clusterSamples, namespacedSamples } from './samples.ts';

const seed = Number(process.env.SEED ?? (process.env.CI ? 1 : Date.now() % 2 ** 31));
const CONFIG = { finalizers: { strip: ['*', '*/*'], after: '0s' }, backup: { secrets: true } };

const text = fc.string({ unit: 'binary' });
const key = fc.oneof(text, fc.constantFrom('__proto__', 'constructor', 'toJSON', 'rawJSON', 'uid', 'status', '0', ''));
const int64 = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map((value) => JSON.rawJSON(String(value)));
const { json } = fc.letrec((tie) => ({
  json: fc.oneof(
    { maxDepth: 5 },
    fc.oneof(
      text,
      int64,
      fc.integer(),
      fc.boolean(),
      fc.constant(null),
      fc.double({ noNaN: true, noDefaultInfinity: true }),
    ),
    fc.array(tie('json'), { maxLength: 5 }),
    fc.array(fc.tuple(key, tie('json')), { maxLength: 5 }).map(Object.fromEntries),
  ),
}));
const name = fc.stringMatching(/^[a-z0-9]{1,20}$/);
const marks = fc.record({ labels: fc.dictionary(name, name), annotations: fc.dictionary(name, text) });

const definitionOf = (kind, versions) => {
  const definition = crdOf({ group: 'example.com', kind });
  const [version] = definition.spec.versions;
  return { ...definition, spec: { ...definition.spec, versions: versions.map((each) => ({ ...version, ...each })) } };
};

/** Objects as the server sends them, with each number as its text, so that no rounding can hide a change. */
async function readExactly({ hub, servers }, objects) {
  const [link, served] = [new Link(servers.hub), await hub.discover()];
  const read = async ({ kind, apiVersion, metadata: { namespace, name } }) => {
    const resource = served.find((each) => each.kind === kind && each.apiVersion === apiVersion);
    const headers = { authorization: `Bearer ${servers.hub.token}` };
    const path = `${collectionPath(resource, namespace)}/${name}`;
    const { body } = await link.read({ method: 'GET', path, query: new URLSearchParams(), headers });
    return JSON.parse(body, (_key, value, { source }) => (typeof value === 'number' ? `number ${source}` : value));
  };
  return Promise.all(objects.map(read)).finally(() => link.close());
}

/** All of an object but what is new by nature: its UID, its history and our marks. */
function lasting({ metadata: { name, uid, labels, annotations, ownerReferences }, ...content }) {
  const theirs = (record = {}) => Object.entries(record).filter(([key]) => !key.startsWith('edge-sweeper.io/'));
  const owners = ownerReferences?.map(({ kind, name }) => `${kind}/${name}`);
  // The server gives a Job its Pods' two labels of its UID only if it has no label, and a restored one has ours.
  const own = theirs(labels).filter(([key, value]) => !(key.endsWith('controller-uid') && value === uid));
  const all = { name, owners, labels: own, annotations: theirs(annotations), ...content };
  const isNew = (key) => key === 'lastPhaseTransitionTime';
  return JSON.stringify(all, (key, value) => (isNew(key) ? undefined : value), 1).replaceAll(uid, 'its own UID');
}

test(`every built-in kind, and custom resources of any JSON, come back as they were (SEED=${seed})`, async () => {
  // The shared servers leave out the rarer kinds.
  const world = await startSandbox();
  onTestFinished(world.close);
  const { hub } = world;
  const { gone } = await plantPurged(world);
  const namespace = gone.edgeNamespace;
  await hub.create(definitionOf('Widget', [{ subresources: undefined }]));
  const [[word, number]] = await fc.sample(fc.tuple(text, fc.integer({ min: 1, max: 65_535 })), { seed, numRuns: 1 });
  const samples = namespacedSamples(word, number);
  const definitions = new Set((await hub.list('CustomResourceDefinition')).map(({ spec }) => spec.group));
  const builtIn = (await hub.discover()).filter(({ group }) => !definitions.has(group));
  const owned = clusterSamples(word, number);
  const sampled = new Set(Object.keys({ ...samples, ...owned }));
  // Events are not saved, a Namespace that owns a definition is held, an APIService without its server stops the
  // Namespace's deletion, and the rest store nothing.
  expect(
    new Set(builtIn.map(({ kind }) => kind).filter((kind) => !sampled.has(kind) && !kind.endsWith('Review'))),
  ).toEqual(new Set(['Namespace', 'Event', 'CustomResourceDefinition', 'APIService', 'Binding', 'ComponentStatus']));

  const widgets = await fc.sample(fc.record({ spec: json, status: json, other: json }), { seed, numRuns: 60 });
  const generated = await fc.sample(marks, { seed, numRuns: 200 });
  const metadataOf = (name) => ({ name, namespace, ...generated.pop() });
  const full = { name: 'full', namespace, annotations: { a: 'é'.repeat((256 * 1024 - 2) / 2) } };
  const ownedMetadata = (name) => ({
    ...metadataOf(name),
    namespace: undefined,
    ownerReferences: [referenceTo(gone.namespace)],
  });
  const collected = await hub.createAll(
    Object.entries(owned).map(([kind, { name = 'sample', ...content }]) => ({
      kind,
      metadata: ownedMetadata(name),
      ...content,
    })),
  );
  const planted = await hub.createAll([
    ...Object.entries(samples).map(([kind, content]) => ({ kind, metadata: metadataOf('sample'), ...content })),
    { kind: 'Widget', metadata: full, spec: { id: JSON.rawJSON('1234567890123456789') } },
  ]);
  for (const [index, widget] of widgets.entries()) {
    const metadata = { ...metadataOf(`w${index}`), ownerReferences: [referenceTo(planted.at(-1 - (index % 5)))] };
    const body = { apiVersion: 'example.com/v1', kind: 'Widget', metadata, ...widget };
    planted.push(await hub.request('POST', `/apis/example.com/v1/namespaces/${namespace}/widgets`, body));
  }
  const before = await readExactly(world, [...gone.all, ...planted, ...collected]);
  const sweeper = sweeperOf(world, CONFIG);
  const waiting = await sweeper.apply();
  expect(waiting.findings).toMatchObject([{ needsApproval: expect.stringContaining('PersistentVolume destroys') }]);
  expect(await hub.exists(gone.anchor)).toBe(true);
  await sweeper.use((context) => approve({ runId: waiting.runId, by: 'test', projects: ['gone'] }, context));
  const { runId, findings } = await sweeper.apply();
  expect(
    findings.map(({ action }) => action),
    findings[0].notes.join(' '),
  ).toEqual(['removed']);
  await hub.waitUntilGone(gone.namespace);
  // No controller here takes off the finalizers that admission gave these.
  for (const object of collected) await hub.patch(object, { metadata: { finalizers: null } }).catch(tolerate(404));
  await hub.waitUntilGone(...collected);
  const restoring = () => sweeper.use((context) => restore({ runId, apply: true }, context));

  const { objects } = await restoring();

  expect(objects.filter(({ result, why }) => result !== 'created' || why)).toEqual([]);
  expect((await readExactly(world, before)).map(lasting)).toEqual(before.map(lasting));
  expect((await restoring()).objects.filter(({ result }) => result !== 'present')).toEqual([]);
});

test('a tree comes back in the versions that are served, tied to the new UIDs, and is looked at again', async ({
  world,
}) => {
  const { hub } = world;
  const { gone } = await plantOrphan(world);
  const kinds = ['Moved', 'Pruned', 'Outranked', 'Dropped'];
  await hub.createAll(kinds.map((kind) => definitionOf(kind, [{}])));
  const make = (kind, name, owner, content) =>
    hub.create({
      kind,
      metadata: { name, namespace: gone.edgeNamespace, ownerReferences: [referenceTo(owner)] },
      ...content,
    });
  const [moved, ...others] = await Promise.all(
    kinds.map((kind) => make(kind, 'a', gone.anchor, { spec: { size: 1, color: 'red' } })),
  );
  const child = await make('ConfigMap', 'child', moved);
  const referrer = await make('ConfigMap', 'referrer', gone.anchor, { data: { childUID: child.metadata.uid } });
  const fleeting = await make('ConfigMap', 'fleeting', gone.anchor);
  const proxy = await world.proxy('hub');
  const sweeper = sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } });
  const { runId } = await sweeper.apply();

  const v2 = { name: 'v2' };
  const sizeOnly = {
    type: 'object',
    properties: { spec: { type: 'object', properties: { size: { type: 'integer' } } } },
  };
  const redefine = (kind, versions) =>
    hub.patch(definitionOf(kind, versions), { spec: definitionOf(kind, versions).spec });
  await redefine('Moved', [{ served: false, storage: false }, v2]);
  await redefine('Pruned', [
    { served: false, storage: false },
    { ...v2, schema: { openAPIV3Schema: sizeOnly } },
  ]);
  await redefine('Outranked', [{}, { ...v2, storage: false, schema: { openAPIV3Schema: sizeOnly } }]);
  await hub.delete(definitionOf('Dropped', []));
  await waitFor('the new versions', async () => {
    const served = (await hub.discover()).filter(({ group }) => group === 'example.com');
    const expected = [
      'Moved example.com/v2',
      'Outranked example.com/v1',
      'Outranked example.com/v2',
      'Pruned example.com/v2',
    ];
    return isDeepStrictEqual(served.map(({ kind, apiVersion }) => `${kind} ${apiVersion}`).sort(), expected);
  });
  proxy.intercept(
    ({ body }) => String(body).includes('"fleeting"'),
    async (_call, forward) => {
      const answer = await forward();
      await hub.delete(fleeting);
      return answer;
    },
  );

  const { objects } = await sweeper.use((context) => restore({ runId, apply: true }, context));

  const said = objects.flatMap(({ kind, name, result, why }) => (why ? `${kind} ${name} ${result}: ${why}` : []));
  expect(said.sort()).toEqual([
    "ConfigMap fleeting skipped: It was deleted again at once. Its cluster's events or audit log say by whom.",
    'ConfigMap referrer created: It names the new UID of ConfigMap child.',
    'Dropped a skipped: The kind Dropped is no longer served. Install its definition.',
    'Moved a created: It is in v2, since v1 is no longer served.',
    'Pruned a unusable: The server dropped spec.color. It is in v2, since v1 is no longer served.',
  ]);
  const now = await hub.get({ ...moved, apiVersion: 'example.com/v2' });
  const { metadata } = await hub.get(child);
  expect([now.spec, (await hub.get(others[1])).spec]).toEqual([moved.spec, moved.spec]);
  expect(metadata.ownerReferences).toEqual([referenceTo(now)]);
  expect((await hub.get(referrer)).data).toEqual({ childUID: metadata.uid });

  const prunedAgain = async () =>
    (await sweeper.use((context) => restore({ runId, apply: false }, context))).objects.find(
      ({ kind }) => kind === 'Pruned',
    );
  expect(await prunedAgain()).toMatchObject({ result: 'unusable', why: expect.stringContaining('spec.color') });
  await hub.patch({ ...others[0], apiVersion: 'example.com/v2' }, { spec: { size: 2 } });
  expect(await prunedAgain()).toMatchObject({ result: 'present' });
});
