import { expect } from 'vitest';
import { crdOf } from '../../../sandbox/crds.ts';
import { applyWithTimeout } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import {
  DAY,
  findingsOf,
  MINUTE,
  namesOf,
  plantOrphan,
  plantPurged,
  standing,
  sweeperOf,
  writesTo,
} from '../../support/sweeper.ts';

async function breakApiGroup({ hub }) {
  const group = 'dead.example.com';
  const service = { namespace: 'default', name: 'nobody' };
  const spec = {
    group,
    version: 'v1',
    service,
    insecureSkipTLSVerify: true,
    groupPriorityMinimum: 1,
    versionPriority: 1,
  };
  await hub.create({ kind: 'APIService', metadata: { name: `v1.${group}` }, spec });
  const accept = 'application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList';
  await waitFor('the group to show', async () =>
    JSON.stringify(await hub.request('GET', '/apis', undefined, accept)).includes(group),
  );
  return group;
}

test('with an APIService that has no backend, the rest goes, the group is named, and the namespace stays', async ({
  world,
}) => {
  const { gone } = await plantPurged(world);
  const group = await breakApiGroup(world);

  const report = await sweeperOf(world).apply();

  expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'kind', group }] });
  expect(findingsOf(report)).toEqual(['gone stranded project-gone removing']);
  expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));

  // Midnight may pass during the sweep.
  const until = new Date(Date.now() + 5 * MINUTE).toISOString().slice(0, 10);
  const silenced = sweeperOf(world, { silence: [{ group, until, reason: 'being retired' }] });
  expect(await silenced.apply()).toMatchObject({ outcome: 'complete', errors: [{ group, silenced: true }] });
  expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));
  silenced.advance(DAY + 5 * MINUTE);
  expect((await silenced.apply()).outcome).toBe('incomplete');
});

test('a kind whose conversion webhook is dead fails alone', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const kind = { group: 'converted.example.com', kind: 'Widget' };
  await world.hub.installKinds(kind);
  await world.hub.create({ kind: 'Widget', metadata: { name: 'old', namespace: gone.edgeNamespace } });
  const silent = await world.proxy('hub');
  silent.intercept({}, () => 'hang');
  const crd = crdOf(kind);
  const [v1] = crd.spec.versions;
  const webhook = { conversionReviewVersions: ['v1'], clientConfig: { url: silent.url, caBundle: btoa(silent.ca) } };
  const versions = [
    { ...v1, name: 'v2' },
    { ...v1, served: false, storage: false },
  ];
  await world.hub.patch(crd, { spec: { versions, conversion: { strategy: 'Webhook', webhook } } });
  await waitFor('v2', async () => (await world.hub.discover()).some((one) => one.apiVersion === `${kind.group}/v2`));

  const report = await applyWithTimeout(world, {}, '1s', (_, target) => target?.kind === 'Widget');

  expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'kind', group: kind.group }] });
  expect(await standing(world.hub, gone.all)).toEqual(namesOf([gone.namespace]));
});

test('an anchor stays while its mirror’s kind cannot be listed, since the mirror would go with it unsaved', async ({
  world,
}) => {
  await plantPurged(world);
  await plantOrphan(world);
  const proxy = await world.proxy('hub');
  proxy.intercept({ path: /\/gateways$/ }, () => failure(500));

  const report = await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

  expect([report.outcome, report.totals.waiting, ...writesTo(proxy)]).toEqual(['incomplete', 2]);
});

test('if a kind is forbidden to us, nothing goes', async ({ world }) => {
  await plantPurged(world);
  const groups = new Set((await world.hub.discover()).map(({ group }) => group));
  const apiGroups = [...groups].filter((group) => group !== 'policy');
  const metadata = { name: 'nearly-all' };
  await world.hub.create({ kind: 'ClusterRole', metadata, rules: [{ apiGroups, resources: ['*'], verbs: ['*'] }] });
  const subjects = [{ kind: 'ServiceAccount', name: 'sweeper', namespace: 'default' }];
  await world.hub.create({
    kind: 'ClusterRoleBinding',
    metadata,
    subjects,
    roleRef: { kind: 'ClusterRole', ...metadata },
  });
  const spec = {
    user: 'system:serviceaccount:default:sweeper',
    resourceAttributes: { verb: 'list', resource: 'pods' },
  };
  const review = () => world.hub.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  await waitFor('the role', async () => (await review()).status.allowed);
  const kubeconfig = world.writeKubeconfig(world.karmada, await world.hub.tokenFor('sweeper'));

  const report = await sweeperOf(world, { hub: { kubeconfig } }).apply();

  expect([report.outcome, ...findingsOf(report)]).toEqual(['incomplete', 'gone stranded project-gone due']);
  expect(report.errors[0].message).toMatch(/^hub: cannot list poddisruptionbudgets.policy \(403.*edge-sweeper rbac/);
  expect(writesTo(world.karmada)).toEqual([]);
});

test('a delete that a policy refuses is blocked with the server’s reason, and other units go on', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const guarded = await world.factory.plant('guarded', { name: 'precious' });
  await world.factory.purgeProject('guarded');
  const rule = { apiGroups: ['*'], apiVersions: ['*'], operations: ['DELETE'], resources: ['gateways'] };
  const validations = [{ expression: "request.name != 'precious'", message: 'ask the network team' }];
  const metadata = { name: 'guard' };
  const spec = { matchConstraints: { resourceRules: [rule] }, validations };
  await world.hub.create({ kind: 'ValidatingAdmissionPolicy', metadata, spec });
  const binding = { policyName: 'guard', validationActions: ['Deny'] };
  await world.hub.create({ kind: 'ValidatingAdmissionPolicyBinding', metadata, spec: binding });
  const dryRun = `/apis/gateway.networking.k8s.io/v1/namespaces/${guarded.edgeNamespace}/gateways/precious?dryRun=All`;
  await waitFor('the policy', () => world.hub.request('DELETE', dryRun).then(() => false, Boolean));

  const report = await sweeperOf(world).apply();

  expect(findingsOf(report)).toEqual(['gone stranded project-gone removed', 'guarded stranded project-gone blocked']);
  expect(report).toMatchObject({
    outcome: 'incomplete',
    errors: [{ message: expect.stringContaining('network team') }],
  });
  const left = [guarded.namespace, guarded.anchor, guarded.object];
  expect(await standing(world.hub, [...gone.all, ...guarded.all])).toEqual(namesOf(left));
});

test('a list that keeps expiring is a gap, never taken for the whole', async ({ world }) => {
  const { gone } = await plantPurged(world);
  await world.hub.createAll(
    ['a', 'b'].map((name) => ({ kind: 'Secret', metadata: { name, namespace: gone.edgeNamespace } })),
  );
  const proxy = await world.proxy('hub');
  proxy.intercept({ path: '/api/v1/secrets' }, ({ query }, forward) =>
    query.has('continue') ? failure(410) : forward({ query: new URLSearchParams({ limit: '1' }) }),
  );

  const report = await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

  expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'kind', group: '' }] });
  expect(await standing(world.hub, [gone.namespace])).toEqual(namesOf([gone.namespace]));
});

test.for([/./, /^\/api\/v1\/namespaces$/])('a hub that fails on %s fails the run', async (path, { world }) => {
  await plantPurged(world);
  const proxy = await world.proxy('hub');
  proxy.intercept({ path }, () => failure(401));

  const report = await sweeperOf(world, { hub: { kubeconfig: proxy.kubeconfig } }).apply();

  expect(report).toMatchObject({ outcome: 'failed', errors: [{ cause: 'hub' }], findings: [] });
});
