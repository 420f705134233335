import { expect } from 'vitest';
import { configMap, deployment, mounting } from '../../../sandbox/workloads.ts';
import { sweeperOf } from '../../support/sweeper.ts';
import { fluxOn } from '../conventions/flux.ts';
import { doubtsOf, put } from '../conventions/planting.ts';
import { SLOW, test, USER } from './sweeper-account.ts';

test('the roles of flux and helm read inventories, users and release records', SLOW, async ({ world, account }) => {
  const { hub } = world;
  const flux = await fluxOn(hub);
  const installed = (name) =>
    configMap(`apps/${name}`, {
      annotations: { 'meta.helm.sh/release-name': name, 'meta.helm.sh/release-namespace': 'apps' },
    });
  const [adopted] = await flux.apply(
    'gone',
    ...['adopted', 'mounted', 'plain'].map((name) => configMap(`apps/${name}`)),
  );
  await flux.kustomization('live', [adopted, ...(await flux.apply('live', configMap('apps/wanted')))]);
  await flux.apply('live', configMap('apps/dropped'));
  await hub.createAll([deployment('apps/web', mounting('mounted')), installed('lost'), installed('released')]);
  await put(hub, 'Secret apps/sh.helm.release.v1.released.v1', { labels: { owner: 'helm', name: 'released' } });
  const conventions = ['flux', 'helm'].map((use) => ({ use, remove: 'auto' }));
  const settings = { conventions, upstream: null, limits: { maxPercent: 100 } };
  await account.grant('rbac', 'hub', '--config', world.writeConfig(settings), '--user', USER, '--access', 'apply');

  const report = await sweeperOf(world, { ...settings, hub: account.servers.hub }).apply();

  expect(report.errors).toEqual([]);
  expect(doubtsOf(report)).toEqual({
    'apps/ConfigMap/plain': 'source-gone removed',
    'apps/ConfigMap/lost': 'source-gone removed',
    'apps/ConfigMap/dropped': 'dropped waiting',
    'apps/ConfigMap/mounted': 'source-gone waiting: Deployment apps/web mounts it.',
  });
});
