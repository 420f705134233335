import { expect, test } from 'vitest';
import { renderRestore } from '../../../cli/render/restore.ts';
import { Batch } from '../../../core/recreate/order.ts';

test('the keep label is lifted by one command for each cluster, however many objects have it', () => {
  const objects = Array.from({ length: 500 }, (_, index) => ({
    cluster: 'hub',
    kind: 'ConfigMap',
    name: `c${index}`,
    result: 'created',
  }));
  const kept = ['hub', 'm1'].map((cluster) => ({
    cluster,
    resources: ['configmaps', 'namespaces'],
    selector: 'by in (a,b)',
  }));
  const kubectlFlags = (cluster) => (cluster === 'hub' ? ['--kubeconfig', 'my hub'] : undefined);

  const lines = renderRestore(
    { mode: 'apply', objects, groups: [], runs: ['run'], damaged: [], kept },
    { kubectlFlags },
    0,
  );

  const command =
    "kubectl label configmaps,namespaces --all-namespaces --selector 'by in (a,b)' edge-sweeper.io/keep- edge-sweeper.io/restored-by-";
  expect(lines.slice(-3).map((line) => line.trim())).toEqual([
    `${command} --kubeconfig 'my hub'`,
    expect.stringContaining('with kubectl pointed at m1'),
    command,
  ]);
});

test('what restricts is created before the workloads, also when a custom object owns it', () => {
  const saved = (id, ownerReferences?) => {
    const [group, kind] = id.split('/');
    return {
      cluster: 'hub',
      resource: { group, kind },
      object: { metadata: { name: 'a', namespace: 'shop', uid: id, ownerReferences } },
    };
  };
  const batch = new Batch([
    ...['admissionregistration.k8s.io/ValidatingWebhookConfiguration', 'example.com/Widget', 'apps/Deployment'].map(
      (id) => saved(id),
    ),
    ...[
      'example.com/Tenant',
      'cilium.io/CiliumNetworkPolicy',
      'admissionregistration.k8s.io/ValidatingAdmissionPolicy',
    ].map((id) => saved(id)),
    saved('/ResourceQuota', [{ apiVersion: 'example.com/v1', kind: 'Tenant', name: 'a' }]),
  ]);

  expect([...batch.layers()].map((layer) => layer.map(({ resource }) => resource.kind))).toEqual([
    ['CiliumNetworkPolicy'],
    ['Tenant', 'ValidatingAdmissionPolicy'],
    ['ResourceQuota'],
    ['Deployment'],
    ['Widget'],
    ['ValidatingWebhookConfiguration'],
  ]);
});
