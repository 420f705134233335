import { expect } from 'vitest';
import { runCli } from '../../support/cli.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { plantPurged, sweeperOf } from '../../support/sweeper.ts';

const storage = { accessModes: ['ReadWriteOnce'], storageClassName: '' };

test('a plan says what cannot be undone, on the hub and on members, wherever it is shown', async ({ world }) => {
  const { hub, members } = world;
  const { gone } = await plantPurged(world);
  const named = (name) => ({ name, namespace: gone.edgeNamespace });
  const claimOn = async (cluster, name, persistentVolumeReclaimPolicy) => {
    const volume = {
      ...storage,
      persistentVolumeReclaimPolicy,
      capacity: { storage: '1Gi' },
      csi: { driver: 'a.io', volumeHandle: name },
    };
    await cluster.create({ kind: 'PersistentVolume', metadata: { name }, spec: volume });
    const spec = { ...storage, volumeName: name, resources: { requests: { storage: '1Gi' } } };
    await cluster.create({ kind: 'PersistentVolumeClaim', metadata: named(name), spec });
  };
  const ports = [{ port: 80 }];
  const status = { loadBalancer: { ingress: [{ ip: '192.0.2.1' }] } };
  await world.karmada.propagate([gone.namespace]);
  await Promise.all([
    hub.create({ kind: 'Secret', metadata: named('tls') }),
    hub.create({ kind: 'Service', metadata: named('inner'), spec: { ports } }),
    hub.create({ kind: 'Service', metadata: named('outer'), spec: { type: 'LoadBalancer', ports }, status }),
    hub.patch(gone.object, { status: { addresses: [{ value: '192.0.2.2' }] } }, 'status'),
    claimOn(hub, 'kept', 'Retain'),
    claimOn(members.m1, 'scratch', 'Delete'),
  ]);
  const proxy = await world.proxy('hub');
  const settings = { members: { via: 'karmada' }, hub: { kubeconfig: proxy.kubeconfig } };
  const config = ['--config', world.writeConfig(settings)];
  const lossesWith = async (more) =>
    (await sweeperOf(world, { ...settings, ...more }).plan()).findings[0].irreversible.sort();

  const losses = await lossesWith({});

  expect(losses).toEqual([
    'Gateway web: its address 192.0.2.2 is released.',
    'PersistentVolumeClaim scratch on m1: the data of volume scratch on m1 is deleted, since its reclaim policy is Delete.',
    'Secret tls: its data is not saved, since backup.secrets is false.',
    'Service outer: its load balancer is released, with its address 192.0.2.1.',
  ]);
  const shown = [['report'], ['report', '-o', 'html'], ['explain', 'gone']].map((args) => runCli([...args, ...config]));
  const [table, ...whole] = await Promise.all(shown);
  expect(table.stdout).toMatch(/(\n {2}Cannot be undone: .*){3}\n {2}and 1 more such object/);
  for (const { stdout } of whole) for (const loss of losses) expect(stdout).toContain(loss);

  proxy.intercept({ path: `/${gone.edgeNamespace}/gateways` }, () => failure(403));
  expect(await lossesWith({ backup: { secrets: true } })).toEqual([
    'Gateway web: it could not be read, so an address may be released.',
    losses[1],
    losses[3],
  ]);
});
