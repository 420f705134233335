import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Admin } from './admin.ts';
import { run, yamlOf } from './argocd/repository.ts';
import { writeKubeconfig } from './kubeconfig.ts';
import type { Manifest } from './objects.ts';

export interface Helm {
  /** Installs or upgrades a release of a chart with these manifests. `flags` go to `helm upgrade`. */
  install(namespace: string, release: string, manifests: readonly Manifest[], ...flags: string[]): Promise<void>;
  /** Deletes a release's records and leaves its objects, as a restore without Secrets does. */
  lose(namespace: string, release: string): Promise<void>;
  /** Any other command. Gives what it printed. */
  run(...args: string[]): Promise<string>;
}

/** Real Helm for a cluster. It keeps its files in `directory`. */
export function helmFor(cluster: Admin, directory: string, driver: 'secret' | 'configmap' = 'secret'): Helm {
  const home = mkdtempSync(join(directory, 'helm-'));
  const KUBECONFIG = writeKubeconfig(join(home, 'kubeconfig'), cluster.endpoint);
  const env = { ...process.env, KUBECONFIG, HOME: home, HELM_DRIVER: driver };
  const helm = async (...args: string[]) => (await run('helm', args, { env })).stdout;
  return {
    run: helm,
    async install(namespace, release, manifests, ...flags) {
      const chart = mkdtempSync(join(home, 'chart-'));
      mkdirSync(join(chart, 'templates'));
      writeFileSync(join(chart, 'Chart.yaml'), stringify({ apiVersion: 'v2', name: release, version: '1.0.0' }));
      writeFileSync(join(chart, 'templates/all.yaml'), yamlOf(manifests));
      const where = [`--namespace=${namespace}`, '--create-namespace'];
      await helm('upgrade', release, chart, '--install', '--disable-openapi-validation', ...where, ...flags);
    },
    async lose(namespace, release) {
      const labelSelector = `owner=helm,name=${release}`;
      const records = await cluster.list(driver === 'secret' ? 'Secret' : 'ConfigMap', { namespace, labelSelector });
      await Promise.all(records.map((record) => cluster.delete(record)));
    },
  };
}
