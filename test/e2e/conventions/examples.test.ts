import { globSync, readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { test } from '../../support/sandbox.ts';
import { sweeperOf } from '../../support/sweeper.ts';
import { outcomesOf, put } from './planting.ts';

const REFLECTOR = 'reflector.v1.k8s.emberstack.com';

test('each example finds what a deleted source left, and neither a live copy nor a look-alike', async ({ world }) => {
  const { hub, upstream } = world;
  const database = { group: 'example.com', kind: 'Database' };
  await Promise.all([
    hub.installKinds(
      database,
      { group: 'cert-manager.io', kind: 'Certificate' },
      { group: 'kyverno.io', kind: 'ClusterPolicy', plural: 'clusterpolicies', scope: 'Cluster' },
    ),
    upstream.installKinds(database, { group: 'config.projectsveltos.io', kind: 'ClusterProfile', scope: 'Cluster' }),
    ...['apps', 'originals'].map((name) => put(hub, `Namespace ${name}`)),
    put(upstream, 'Namespace shop'),
  ]);
  await Promise.all([
    ...['Certificate apps/live', 'ClusterPolicy live', 'ConfigMap originals/live'].map((each) => put(hub, each)),
    ...['Database shop/live', 'ClusterProfile live'].map((each) => put(upstream, each)),
  ]);
  const synced = (name, agent = 'my-agent') => ({
    labels: { 'syncagent.kcp.io/agent-name': agent, 'syncagent.kcp.io/remote-object-cluster': '2x9k1' },
    annotations: { 'syncagent.kcp.io/remote-object-namespace': 'shop', 'syncagent.kcp.io/remote-object-name': name },
  });
  const issued = (name) => ({ annotations: { 'cert-manager.io/certificate-name': name } });
  const generated = (name, namespace = '') => ({
    labels: {
      'generate.kyverno.io/policy-name': name,
      'generate.kyverno.io/policy-namespace': namespace,
      'generate.kyverno.io/rule-name': 'rule',
    },
  });
  const reflected = (name, isAutomatic = 'True') => ({
    annotations: { [`${REFLECTOR}/reflects`]: `originals/${name}`, [`${REFLECTOR}/auto-reflects`]: isAutomatic },
  });
  const deployed = (name, kind = 'ClusterProfile') => ({
    annotations: { 'projectsveltos.io/owner-kind': kind, 'projectsveltos.io/owner-name': name },
  });
  await Promise.all([
    ...['live', 'gone'].flatMap((name) => [
      put(hub, `Database apps/synced-${name}`, synced(name)),
      hub.request('POST', '/api/v1/namespaces/apps/secrets?fieldManager=cert-manager-certificates-issuing', {
        metadata: { name: `issued-${name}`, ...issued(name) },
      }),
      put(hub, `ConfigMap apps/generated-${name}`, generated(name)),
      put(hub, `ConfigMap apps/reflected-${name}`, reflected(name)),
      put(hub, `ConfigMap apps/deployed-${name}`, deployed(name)),
    ]),
    put(hub, 'Database apps/of-another-agent', synced('gone', 'another')),
    put(hub, 'Secret apps/copied-by-hand', issued('gone')),
    put(hub, 'ConfigMap apps/of-a-namespaced-policy', generated('gone', 'apps')),
    put(hub, 'ConfigMap apps/mirrored-by-hand', reflected('gone', 'False')),
    put(hub, 'ConfigMap apps/of-a-namespaced-profile', deployed('gone', 'Profile')),
  ]);
  const kcp = await world.proxy(world.servers.upstream);
  kcp.intercept({ path: /^\/clusters\// }, async ({ path }, forward) => {
    await forward({ path: path.replace(/^\/clusters\/[^/]+/, '') });
  });
  const conventions = globSync('docs/examples/*.yaml').flatMap((file) => parse(readFileSync(file, 'utf8')).conventions);

  const report = await sweeperOf(world, { upstream: { kubeconfig: kcp.kubeconfig }, conventions }).apply();

  expect(outcomesOf(report)).toEqual({
    'apps/Database/synced-gone': 'stranded waiting',
    'apps/Secret/issued-gone': 'stranded waiting',
    'apps/ConfigMap/generated-gone': 'stranded waiting',
    'apps/ConfigMap/reflected-gone': 'stranded waiting',
    'apps/ConfigMap/deployed-gone': 'stranded waiting',
  });
  expect(report.outcome).toBe('complete');
});
