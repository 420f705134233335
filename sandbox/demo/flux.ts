import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Sandbox } from '../index.ts';
import type { Stored } from '../objects.ts';
import { runCli } from './cli.ts';

const GROUP = 'kustomize.toolkit.fluxcd.io';
const CONFIG = 'flux.yaml';

/** A Kustomization, and the ConfigMap that Flux applied for it. */
async function plantApplied({ hub }: Sandbox, name: string): Promise<{ source: Stored; applied: Stored }> {
  const source = await hub.create({ kind: 'Kustomization', metadata: { name, namespace: 'apps' } });
  const labels = { [`${GROUP}/name`]: name, [`${GROUP}/namespace`]: 'apps' };
  const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, labels } };
  const path = '/api/v1/namespaces/apps/configmaps?fieldManager=kustomize-controller';
  return { source, applied: await hub.request('POST', path, manifest) };
}

/** The same sweep with another convention, which needs no upstream. */
export async function demonstrateFlux(sandbox: Sandbox): Promise<void> {
  const { hub } = sandbox;
  await hub.installKinds({ group: GROUP, kind: 'Kustomization' });
  await hub.create({ kind: 'Namespace', metadata: { name: 'apps' } });
  const [shop, blog] = await Promise.all([plantApplied(sandbox, 'shop'), plantApplied(sandbox, 'blog')]);
  await hub.delete(blog.source);

  const config = `hub: { kubeconfig: hub.yaml }
store: ./flux-state
grace: 0s
conventions: [{ use: flux, remove: auto }]
`;
  writeFileSync(join(sandbox.directory, CONFIG), config);
  console.log(`Of the Kustomizations shop and blog, blog was deleted without pruning. ${CONFIG} is:\n\n${config}`);
  await runCli(sandbox.directory, 'sweep', '--config', CONFIG, '--apply');

  if (!(await hub.exists(shop.applied)) || (await hub.exists(blog.applied))) {
    throw new Error("the sweep did not remove exactly blog's ConfigMap");
  }
  console.log("shop's ConfigMap is intact, and blog's is gone.");
}
