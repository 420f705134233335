/** One namespace, swept and restored by the CLI while Kubernetes' own controllers run on the hub. */
import { generateKeyPairSync } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { startControllerManager } from '../../../sandbox/servers/controllers.ts';
import { runCli } from '../../support/cli.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { plantPurged } from '../../support/sweeper.ts';

const CONTROLLERS = [
  ...['job', 'deployment', 'replicaset', 'statefulset', 'endpoint', 'endpointslice', 'resourcequota'],
  ...['serviceaccount', 'serviceaccount-token', 'root-ca-cert-publisher'],
  ...['persistentvolume-binder', 'pvc-protection', 'pv-protection'],
];

function startControllers({ servers, directory }) {
  const key = join(directory, 'tokens.key');
  writeFileSync(
    key,
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
  );
  const flags = [`--service-account-private-key-file=${key}`, '--pvclaimbinder-sync-period=500ms'];
  return startControllerManager(servers.hub, directory, CONTROLLERS, { flags });
}

const RUNNING = ['job-name=running', 'app=web', 'app=db'];
const containers = [{ name: 'app', image: 'app' }];
const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };
const claimSpec = (volumeName) => ({ ...storage, volumeName, resources: { requests: { storage: '1Gi' } } });
const workload = (app) => ({
  selector: { matchLabels: { app } },
  template: { metadata: { labels: { app } }, spec: { containers } },
});

function helpersOf(hub, namespace) {
  const at = (kind, name) => ({ kind, name, namespace });
  const pods = (labelSelector) => hub.list('Pod', { namespace, labelSelector });
  return {
    at,
    make: (kind, name, content = {}, metadata = {}) =>
      hub.create({ kind, metadata: { name, namespace, ...metadata }, ...content }),
    until: (kind, name, check = () => true) =>
      waitFor(`${kind} ${name}`, async () => {
        const object = await hub.find(at(kind, name));
        return object && check(object) && object;
      }),
    pods,
    podOf: (selector) => waitFor(`a Pod with ${selector}`, async () => (await pods(selector))[0]),
  };
}

async function plant(hub, namespace) {
  const { at, make, until, podOf } = helpersOf(hub, namespace);
  const job = { spec: { backoffLimit: 0, template: { spec: { containers, restartPolicy: 'Never' } } } };

  for (const name of ['retained', 'deleted', 'database']) {
    const spec = { ...storage, capacity: { storage: '1Gi' }, csi: { driver: 'example.com', volumeHandle: name } };
    await hub.create({ kind: 'PersistentVolume', metadata: { name }, spec });
  }
  await Promise.all([
    ...['succeeded', 'failed', 'running'].map((name) => make('Job', name, job)),
    ...['retained', 'deleted'].map((name) => make('PersistentVolumeClaim', name, { spec: claimSpec(name) })),
    make('PersistentVolumeClaim', 'data-db-0', { spec: claimSpec('database') }),
    make('ServiceAccount', 'robot'),
    make('Deployment', 'web', { spec: workload('web') }),
    make('Service', 'web', {
      spec: {
        type: 'NodePort',
        selector: { app: 'web' },
        // Kubernetes picks none this low by itself, so the one that replaces the first cannot be the second.
        ports: [
          { name: 'a', port: 1, nodePort: 30_001 },
          { name: 'b', port: 2, nodePort: 30_002 },
        ],
      },
    }),
    make('Pod', 'debugged', { spec: { containers } }),
    make('Pod', 'done', { spec: { containers, restartPolicy: 'Never' }, status: { phase: 'Succeeded' } }),
  ]);
  await make('StatefulSet', 'db', {
    spec: {
      ...workload('db'),
      persistentVolumeClaimRetentionPolicy: { whenDeleted: 'Delete' },
      volumeClaimTemplates: [{ metadata: { name: 'data' }, spec: claimSpec() }],
    },
  });
  const annotations = { 'kubernetes.io/service-account.name': 'robot' };
  await make('Secret', 'token', { type: 'kubernetes.io/service-account-token' }, { annotations });
  await hub.patch(
    at('Pod', 'debugged'),
    { spec: { ephemeralContainers: [{ name: 'sh', image: 'sh' }] } },
    'ephemeralcontainers',
  );
  await hub.patch(await until('ServiceAccount', 'default'), { imagePullSecrets: [{ name: 'registry' }] });
  await hub.patch(await podOf('job-name=succeeded'), { status: { phase: 'Succeeded' } }, 'status');
  await hub.patch(await podOf('job-name=failed'), { status: { phase: 'Failed' } }, 'status');

  const hasEnded = ({ status }) => status.conditions?.some(({ type }) => ['Complete', 'Failed'].includes(type));
  await Promise.all([
    ...['succeeded', 'failed'].map((name) => until('Job', name, hasEnded)),
    ...['retained', 'deleted', 'data-db-0'].map((name) => until('PersistentVolumeClaim', name, isBound)),
    until('PersistentVolumeClaim', 'data-db-0', ({ metadata }) => metadata.ownerReferences),
    until('Endpoints', 'web'),
    ...RUNNING.map(podOf),
  ]);
  await make('ResourceQuota', 'quota', { spec: { scopes: ['NotBestEffort'], hard: { pods: '2' } } });
  await make('ResourceQuota', 'exceeded', { spec: { hard: { 'count/statefulsets.apps': '0' } } });
  for (const name of ['quota', 'exceeded']) await until('ResourceQuota', name, ({ status }) => status.used);
  const { selector, template } = workload('capped');
  const requesting = [{ ...containers[0], resources: { requests: { cpu: '1m' } } }];
  await make('Deployment', 'capped', {
    spec: { replicas: 6, selector, template: { ...template, spec: { containers: requesting } } },
  });
  await until('Deployment', 'capped', isRefusedPods);
  return {
    token: await until('Secret', 'token', ({ data }) => data?.token),
    service: await hub.get(at('Service', 'web')),
  };
}

const isRefusedPods = ({ status }) => status.conditions?.some(({ message }) => /exceeded quota/.test(message));
const isBound = ({ status }) => status.phase === 'Bound';

test('what comes back works as it did, or its result says why not', async ({ world, onTestFinished }) => {
  const { hub } = world;
  onTestFinished(startControllers(world).stop);
  const { gone } = await plantPurged(world);
  const { at, until, pods, podOf } = helpersOf(hub, gone.edgeNamespace);
  const before = await plant(hub, gone.edgeNamespace);
  const proxy = await world.proxy('hub');
  const config = ['--config', world.writeConfig({ hub: { kubeconfig: proxy.kubeconfig }, backup: { secrets: true } })];
  // Volume claims hold data, so their namespace needs approval.
  const { runId } = (await runCli(['sweep', '-o', 'json', ...config])).json;
  await runCli(['approve', runId, '--project', 'gone', ...config]);
  await runCli(['sweep', '--apply', ...config]);
  await hub.waitUntilGone(gone.namespace);

  const [taken, free] = before.service.spec.ports;
  const { clusterIP } = before.service.spec;
  await hub.create({
    kind: 'Service',
    metadata: { name: 'rival', namespace: 'default' },
    spec: { type: 'NodePort', clusterIP, ports: [taken] },
  });
  await hub.delete({ kind: 'PersistentVolume', name: 'deleted' });
  const unbind = (name) =>
    hub.patch({ kind: 'PersistentVolume', name }, { spec: { claimRef: { uid: null, resourceVersion: null } } });
  await unbind('database');
  // Kubernetes nearly always wins this race, and here always.
  proxy.intercept({ path: '/serviceaccounts/default' }, async () => void (await until('ServiceAccount', 'default')));

  async function restore() {
    const { status, json } = await runCli(['restore', '--project', 'gone', '--apply', '-o', 'json', ...config]);
    const said = json.objects.map(({ kind, name, result, why = '' }) => [`${kind}/${name}`, `${result} ${why}`.trim()]);
    return { status, objects: json.objects, said: Object.fromEntries(said) };
  }
  const { status, said, objects } = await restore();

  expect.soft(status).toBe(1);
  await Promise.all([until('Deployment', 'capped', isRefusedPods), ...RUNNING.map(podOf)]);
  expect.soft(await pods('app=capped')).toHaveLength(2);
  const expected = {
    'Job/succeeded': /^skipped It had finished/,
    'Job/failed': /^skipped It had finished/,
    'Pod/done': /^skipped It had finished/,
    'Job/running': /^created It had begun/,
    'Pod/debugged': /^created It lacks its ephemeral containers/,
    'Pod/db-0': /^(present|replaced)/,
    'ServiceAccount/default': /^skipped .* imagePullSecrets \(was \[{"name":"registry"}\], is unset\)/,
    'ConfigMap/kube-root-ca.crt': /^(present|created)$/,
    'Secret/token': /^created It gets a new token/,
    'PersistentVolumeClaim/retained': /^unusable .* kubectl patch pv retained/,
    'PersistentVolumeClaim/deleted': /^unusable .* is gone/,
    'PersistentVolumeClaim/data-db-0': /^created$/,
    'Service/web': new RegExp(`^created .*nodePort \\(was ${taken.nodePort}.*clusterIP \\(was "${clusterIP}"`),
    'Endpoints/web': /^(present|replaced)/,
    'ResourceQuota/quota': /^created$/,
    'ResourceQuota/exceeded': /^created It comes after the workloads/,
    'StatefulSet/db': /^created$/,
  };
  for (const [object, pattern] of Object.entries(expected)) expect.soft(said[object], object).toMatch(pattern);
  for (const { kind, name } of objects.filter(({ result }) => ['created', 'present'].includes(result))) {
    expect.soft(await hub.exists(at(kind, name)), `${kind} ${name}`).toBe(true);
  }
  const selectors = ['job-name=succeeded', 'job-name=failed', ...RUNNING];
  const counts = await Promise.all(selectors.map(async (selector) => (await pods(selector)).length));
  expect.soft(counts).toEqual([0, 0, 1, 1, 1]);
  expect.soft((await hub.find(at('Service', 'web'))).spec.ports[1]).toEqual(free);
  expect.soft(await hub.find(at('PersistentVolumeClaim', 'data-db-0'))).toMatchObject({
    metadata: { ownerReferences: [{ kind: 'StatefulSet' }] },
    spec: { volumeName: 'database' },
    status: { phase: 'Bound' },
  });
  expect
    .soft((await hub.find(at('Secret', 'token')))?.data.token ?? before.token.data.token)
    .not.toBe(before.token.data.token);

  await unbind('retained');
  await hub.patch(at('ServiceAccount', 'default'), { imagePullSecrets: [{ name: 'registry' }] });
  const again = await restore();

  expect(again.said).toMatchObject({
    'PersistentVolumeClaim/retained': 'present',
    'PersistentVolumeClaim/deleted': said['PersistentVolumeClaim/deleted'],
    'ServiceAccount/default': 'present',
  });
  expect(again.objects.filter(({ result }) => result === 'created')).toEqual([]);
});
