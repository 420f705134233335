import { expect } from 'vitest';
import { runCli, startCli } from '../../support/cli.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { standing } from '../../support/sweeper.ts';
import { put } from './planting.ts';

const named = (name: string) => ({
  name,
  match: { labels: `${name}.io/namespace` },
  source: { namespace: `{label:${name}.io/namespace}` },
  remove: 'auto',
});

const of = (convention: string, namespace: string) => ({ labels: { [`${convention}.io/namespace`]: namespace } });

/** `acme` has a witness, `beta` has none, and `typo` matches nothing. */
async function plant(world, settings = {}) {
  const { hub, upstream } = world;
  await Promise.all([put(hub, 'Namespace edge'), put(upstream, 'Namespace shop')]);
  await Promise.all([
    put(upstream, 'ConfigMap shop/live'),
    put(upstream, 'ClusterRole live'),
    put(hub, 'ConfigMap edge/live', of('acme', 'shop')),
    put(hub, 'ClusterRole live', of('acme', 'shop')),
    put(hub, 'ClusterRole gone', of('acme', 'shop')),
    put(hub, 'ClusterRole unmarked'),
    put(hub, 'ConfigMap edge/alone', of('beta', 'elsewhere')),
  ]);
  const conventions = ['acme', 'beta', 'typo'].map(named);
  return world.writeConfig({ upstream: { kubeconfig: world.kubeconfigs.plainUpstream }, conventions, ...settings });
}

test('explain says why each convention did or did not match, also of a cluster-scoped object', async ({ world }) => {
  const config = await plant(world);

  const [gone, unmarked, namespace, misgiven] = await Promise.all(
    ['clusterrole/gone', 'ClusterRole/unmarked', 'namespace/edge', 'ConfigMap/live'].map((what) =>
      runCli(['explain', what, '--config', config]),
    ),
  );

  expect(gone.stdout).toMatch(/^due .*ClusterRole\/gone.*Convention:\s+acme.*clusterroles\/gone\n +→ absent/s);
  expect(gone.stdout).toMatch(/acme matches\n.*\n +Its source is ClusterRole.* gone on the upstream/);
  expect(gone.stdout).toMatch(/beta does not match\n +It does not match the label beta.io\/namespace/);
  expect(unmarked.stdout).toMatch(/acme does not match.*no rule covers it/s);
  expect(namespace.stdout).toContain('Conventions, for Namespace/edge on the cluster');
  expect(misgiven.stderr).toContain('Give it as ConfigMap/NAMESPACE/live');
  expect([gone, unmarked, namespace, misgiven].map(({ status }) => status)).toEqual([0, 0, 0, 2]);
});

test('doctor wants a witness of each convention; it and rbac warn of one that matches nothing', async ({ world }) => {
  const config = await plant(world);

  const [doctor, rbac] = await Promise.all([
    runCli(['doctor', '--config', config, '-o', 'json']),
    runCli(['rbac', 'hub', '--config', config, '--access', 'apply']),
  ]);

  const said = doctor.json.checks.map(({ status, message }) => `${status} ${message}`);
  expect(said).toEqual(
    expect.arrayContaining([
      'ok acme matches 3 objects.',
      'note typo matches nothing.',
      expect.stringMatching(/^ok acme: hub and upstream belong together: \w+ live /),
    ]),
  );
  expect(said.filter((line) => line.startsWith('failed'))).toEqual([expect.stringMatching('^failed beta: no source')]);
  expect(rbac.stderr).toContain('the convention typo matches nothing');
  expect([doctor.status, rbac.status]).toEqual([1, 1]);
});

test('watch sweeps a tenant when its namespace is deleted upstream, with one watch for all', async ({ world }) => {
  const { hub, upstream } = world;
  const config = await plant(world, { grace: '30m', graceAfterSignal: '0s', limits: { maxPercent: 100 } });
  await put(upstream, 'Namespace closed');
  const copy = await put(hub, 'ConfigMap edge/of-closed', of('acme', 'closed'));
  const { output } = startCli(['watch', '--config', config, '--apply', '-o', 'json']);
  await waitFor('the first full sweep', async () => output.stdout.includes('\n'));

  await upstream.delete({ kind: 'Namespace', name: 'closed' });

  await hub.waitUntilGone(copy);
  expect(await standing(hub, [{ kind: 'ClusterRole', metadata: { name: 'gone' } }])).toEqual(['ClusterRole/gone']);
  expect(output.stderr.match(/upstream: watching for deleted Namespaces/g)).toHaveLength(1);
});
