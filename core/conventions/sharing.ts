import { CA_BUNDLE_LABEL } from '../model/built-in.ts';
import type { Convention } from '../model/convention.ts';
import { argocdDeployer } from './argocd/index.ts';
import { fluxDeployer } from './flux.ts';
import { helmDeployer } from './helm.ts';

const DEPLOYERS = [fluxDeployer('hub'), argocdDeployer('hub', { namespace: 'argocd' }), helmDeployer];

/** The same convention on a cluster that people share. Its units can have doubts, and Flux, Argo CD and Helm have a say. */
export function withSharing(convention: Convention): Convention {
  const deployers = [...DEPLOYERS, ...(convention.sharing?.deployers ?? [])];
  const keys = [CA_BUNDLE_LABEL, ...deployers.flatMap((deployer) => deployer.keys)];
  return {
    ...convention,
    reads: { ...convention.reads, managers: true },
    sharing: { ...convention.sharing, deployers, keys },
  };
}
