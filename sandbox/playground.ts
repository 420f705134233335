// Runs a cluster with real Argo CD and Helm until it is interrupted: npm run playground -- [--tracking label] [--empty]
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { Admin } from './admin.ts';
import { startArgoCd } from './argocd/index.ts';
import { useCarelessly } from './careless.ts';
import { crdOf, KARMADA_KINDS } from './crds.ts';
import { helmFor } from './helm.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import { startServers } from './servers/index.ts';

const { values } = parseArgs({
  options: { tracking: { type: 'string', default: 'annotation' }, empty: { type: 'boolean' } },
});
const { tracking } = values;
if (tracking !== 'annotation' && tracking !== 'label') throw new Error('--tracking is annotation or label.');

const { servers, directory, stop } = await startServers();
const cluster = new Admin(servers.hub);
// With these kinds, it would be taken for a Karmada hub.
await Promise.all(KARMADA_KINDS.map((kind) => cluster.delete(crdOf(kind))));
const argo = await startArgoCd(cluster, { tracking });
if (!values.empty) await useCarelessly(cluster, argo, helmFor(cluster, directory));

const kubeconfig = writeKubeconfig(join(directory, 'kubeconfig'), servers.hub);
const config = join(directory, 'edge-sweeper.yaml');
writeFileSync(config, 'hub: { kubeconfig: kubeconfig }\nstore: ./state\ngrace: 0s\nconventions: [argocd, helm]\n');
console.log(`The cluster is up, and Argo CD tracks by ${tracking}. In another shell, from this clone:

  export KUBECONFIG=${kubeconfig} PATH="$PWD/.tools/bin:$PATH"
  kubectl get applications --namespace argocd
  helm list --all-namespaces
  node dist/edge-sweeper.js scan
  node dist/edge-sweeper.js sweep --config ${config}

Applications can read the Git repository ${argo.repository}. Ctrl-C ends it all.`);
await once(process, 'SIGINT');
await Promise.all([argo.stop(), cluster.close()]);
await stop();
