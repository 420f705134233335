/**
 * Real Argo CD and real Helm on a world's hub.
 *
 *   test.skipIf(lacksArgoCd())('…', async ({ world }) => {
 *     const argo = await argoCdOn(world, { tracking: 'label' });       // sandbox/argocd/index.ts
 *     await argo.commit({ shop: application('default/web') });         // sandbox/workloads.ts
 *     await argo.deploy('shop');
 *     await argo.abandon('shop');
 *     await helmOn(world).install('apps', 'cache', application('apps/cache'));   // sandbox/helm.ts
 *   });
 *
 * `useCarelessly` in sandbox/careless.ts plants a whole cluster of renames, moves, shared objects and lost releases.
 */
import { onTestFinished } from 'vitest';
import { type ArgoOptions, startArgoCd } from '../../sandbox/argocd/index.ts';
import { helmFor } from '../../sandbox/helm.ts';
import { lacks } from './moto.ts';
import type { World } from './sandbox.ts';

export const lacksArgoCd = () => ['argocd', 'redis-server', 'helm', 'git', 'unshare', 'ip'].some(lacks);

/** It stops when the test ends. */
export async function argoCdOn(world: World, options?: ArgoOptions) {
  const argo = await startArgoCd(world.hub, options);
  onTestFinished(argo.stop);
  return argo;
}

export const helmOn = (world: World, driver?: 'secret' | 'configmap') => helmFor(world.hub, world.directory, driver);
