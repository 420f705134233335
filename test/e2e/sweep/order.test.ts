import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { startFront } from '../../../sandbox/front.ts';
import { jsonReply } from '../../../sandbox/http.ts';
import { callEtcd } from '../../../sandbox/servers/etcd.ts';
import { referenceTo, test, waitFor } from '../../support/sandbox.ts';
import { findingsOf, plantPurged, standing, sweeperOf, writesTo } from '../../support/sweeper.ts';
import { pkiIn } from '../kube/pki.ts';

const deploymentOf = (namespace, app, spec = {}) => ({
  kind: 'Deployment',
  metadata: { name: app, namespace },
  spec: {
    selector: { matchLabels: { app } },
    template: { metadata: { labels: { app } }, spec: { containers: [{ name: app, image: app }], ...spec } },
  },
});

/** A webhook that allows everything, and answers only while its Service, Deployment and Secret are all there. */
async function serveWebhook(world, namespace, rules) {
  const { hub } = world;
  const { cert, key } = pkiIn(world.directory).issue('/CN=hook', [`subjectAltName=DNS:hook.${namespace}.svc`]);
  const metadata = { name: 'hook', namespace };
  const parts = await hub.createAll([
    { kind: 'Service', metadata, spec: { selector: { app: 'hook' }, ports: [{ port: 443 }] } },
    { kind: 'Secret', metadata: { name: 'hook-tls', namespace } },
    deploymentOf(namespace, 'hook', { volumes: [{ name: 'tls', secret: { secretName: 'hook-tls' } }] }),
  ]);
  const server = await startFront({ ca: cert, key }, async ({ body }) => {
    if ((await standing(hub, parts)).length < parts.length) return 'reset';
    const { apiVersion, kind, request } = JSON.parse(body);
    return jsonReply(200, { apiVersion, kind, response: { uid: request.uid, allowed: true } });
  });
  onTestFinished(server.close);

  // An API server refuses an endpoint on loopback, so this goes straight into its storage.
  const slice = {
    apiVersion: 'discovery.k8s.io/v1',
    kind: 'EndpointSlice',
    metadata: {
      ...metadata,
      uid: randomUUID(),
      creationTimestamp: parts[0].metadata.creationTimestamp,
      labels: { 'kubernetes.io/service-name': 'hook' },
    },
    addressType: 'IPv4',
    endpoints: [{ addresses: ['127.0.0.1'], conditions: { ready: true } }],
    ports: [{ name: '', port: Number(new URL(server.url).port) }],
  };
  const put = { key: btoa(`/hub/endpointslices/${namespace}/hook`), value: btoa(JSON.stringify(slice)) };
  await callEtcd(world.servers.etcd, 'txn', { success: [{ request_put: put }] });

  const webhook = {
    name: 'hook.example.com',
    clientConfig: { service: metadata, caBundle: btoa(cert) },
    rules: rules.map((rule) => ({ apiVersions: ['*'], operations: ['DELETE', 'UPDATE'], ...rule })),
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  };
  await hub.create({ kind: 'ValidatingWebhookConfiguration', metadata: { name: 'hook' }, webhooks: [webhook] });
  const isCalled = (object) =>
    waitFor('the webhook to be called', async () => {
      await hub.patch(object, { metadata: { labels: { probe: randomUUID() } } }).catch(() => {});
      return server.requests.length > 0;
    });
  return { parts, isCalled };
}

const deletesOf = (world) =>
  writesTo(world.karmada).flatMap(({ method, path }) =>
    method === 'DELETE' ? path.split('/').slice(-2).join('/') : [],
  );

test('what a webhook guards goes before what serves it, from any namespace, and is waited for', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const other = await world.factory.plant('other');
  await world.factory.purgeProject('other');
  const rules = [{ apiGroups: ['gateway.networking.k8s.io', ''], resources: ['gateways', 'configmaps'] }];
  const { parts, isCalled } = await serveWebhook(world, gone.edgeNamespace, rules);
  await isCalled(gone.object);
  await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/slow'] } });
  const sweeper = sweeperOf(world, { finalizers: { after: '0s' } });

  expect(findingsOf(await sweeper.apply())).toEqual([
    'gone stranded project-gone blocked',
    'other stranded project-gone removed',
  ]);
  expect(await standing(world.hub, parts)).toHaveLength(3);
  await world.hub.patch(gone.object, { metadata: { finalizers: null } });

  expect(findingsOf(await sweeper.apply({ projects: ['gone'] }))).toEqual(['gone stranded project-gone removed']);
  expect(await standing(world.hub, [...parts, ...gone.all, ...other.all])).toEqual([]);
});

test('a webhook that guards Namespaces outlasts its own, and so does the owner of its Service', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const { parts, isCalled } = await serveWebhook(world, gone.edgeNamespace, [
    { apiGroups: [''], resources: ['namespaces'] },
  ]);
  await isCalled(gone.namespace);
  await world.hub.patch(parts[0], { metadata: { ownerReferences: [referenceTo(gone.anchor)] } });

  expect(findingsOf(await sweeperOf(world).apply())).toEqual(['gone stranded project-gone removed']);
  expect(await standing(world.hub, [gone.namespace, gone.object])).toEqual([]);
});

test('an operator outlasts what it finalizes, and a NetworkPolicy its Pods', async ({ world }) => {
  const { gone } = await plantPurged(world);
  const metadata = { name: 'operator', namespace: gone.edgeNamespace };
  const operator = await world.hub.createAll([
    deploymentOf(gone.edgeNamespace, 'operator', { serviceAccountName: 'operator' }),
    { kind: 'ServiceAccount', metadata },
    { kind: 'NetworkPolicy', metadata, spec: { podSelector: {} } },
  ]);
  await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/operator'] } });
  const sweeper = sweeperOf(world);

  expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone removing']);
  expect(await standing(world.hub, operator)).toHaveLength(3);

  sweeper.advance(16 * 60_000);
  expect(findingsOf(await sweeper.apply())).toEqual(['gone stranded project-gone blocked']);
  expect(await standing(world.hub, operator)).toEqual([]);
  expect(deletesOf(world).at(-1)).toBe('networkpolicies/operator');
});
