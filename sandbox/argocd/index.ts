import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Admin } from '../admin.ts';
import { writeKubeconfig } from '../kubeconfig.ts';
import type { Manifest, Stored } from '../objects.ts';
import { startProgram, temporaryDirectory } from '../processes.ts';
import { waitFor } from '../wait.ts';
import { relay } from './relay.ts';
import { createRepository } from './repository.ts';

export interface ArgoOptions {
  /** @default annotation */
  readonly tracking?: 'annotation' | 'label' | undefined;
  /** @default argocd */
  readonly namespace?: string;
  /** More keys of argocd-cm. */
  readonly settings?: Readonly<Record<string, string>>;
}

export interface ApplicationOptions {
  /** The folder of the repository. @default the Application's name */
  readonly path?: string;
  /** With false, Argo CD compares the manifests with the cluster, and applies nothing. @default true */
  readonly sync?: boolean;
}

export interface ArgoCd {
  /** The URL of the Git repository that the Applications read. */
  readonly repository: string;
  /** Replaces the manifests of these folders. No Application sees that until it is deployed again. */
  commit(folders: Readonly<Record<string, readonly Manifest[]>>): Promise<void>;
  /** Creates or updates an Application for the last commit, and waits for Argo CD. It never prunes. */
  deploy(name: string, options?: ApplicationOptions): Promise<Stored>;
  /** Deletes an Application and leaves its objects, as `kubectl delete` does without Argo CD's finalizer. */
  abandon(name: string): Promise<void>;
  stop(): Promise<void>;
}

interface Status {
  readonly sync?: { readonly revision?: string };
  readonly reconciledAt?: string;
  readonly operationState?: { readonly phase: string; readonly message?: string };
  readonly resources?: readonly {
    readonly status?: string;
    readonly requiresPruning?: boolean;
    readonly hook?: boolean;
  }[];
}

const GROUP = 'argoproj.io';

async function install(cluster: Admin, namespace: string, { tracking = 'annotation', settings }: ArgoOptions) {
  const metadata = (name: string) => ({ name, namespace, labels: { 'app.kubernetes.io/part-of': 'argocd' } });
  const kinds = ['Application', 'AppProject'].map((kind) => ({
    group: GROUP,
    version: 'v1alpha1',
    kind,
    hasStatus: false,
  }));
  await Promise.all([
    cluster.installKinds(...kinds),
    cluster.ensure({ kind: 'Namespace', metadata: { name: namespace } }),
  ]);
  const data = { 'application.resourceTrackingMethod': tracking, ...settings };
  const spec = {
    sourceRepos: ['*'],
    destinations: [{ server: '*', namespace: '*' }],
    clusterResourceWhitelist: [{ group: '*', kind: '*' }],
  };
  await cluster.createAll([
    { kind: 'ConfigMap', metadata: metadata('argocd-cm'), data },
    { kind: 'Secret', metadata: metadata('argocd-secret'), stringData: { 'server.secretkey': 'sandbox' } },
    { kind: 'AppProject', metadata: metadata('default'), spec },
  ]);
}

/** Starts real Argo CD for a cluster. Its programs run in a network namespace that reaches only that API server. */
export async function startArgoCd(cluster: Admin, options: ArgoOptions = {}): Promise<ArgoCd> {
  const { namespace = 'argocd' } = options;
  const directory = temporaryDirectory();
  const within = (name: string) => join(directory.path, name);
  const [repository] = await Promise.all([
    createRepository(within('repository')),
    install(cluster, namespace, options),
  ]);
  const { port } = new URL(cluster.endpoint.url);
  const socket = within('api.sock');
  const relayed = await relay({ path: socket }, { host: '127.0.0.1', port: Number(port) });
  const isolation = process.getuid?.() === 0 ? ['--net'] : ['--net', '--map-root-user'];
  const program = startProgram(
    'unshare',
    [...isolation, process.execPath, join(import.meta.dirname, 'isolated.ts'), socket, port],
    {
      KUBECONFIG: writeKubeconfig(within('kubeconfig'), cluster.endpoint, namespace),
      ARGOCD_FAKE_IN_CLUSTER: 'true',
      ARGOCD_GPG_ENABLED: 'false',
      // The repo server takes every socket in this folder for a plugin, and would wait for the relay's to answer.
      ARGOCD_PLUGINSOCKFILEPATH: within('repository'),
      ...Object.fromEntries(
        ['HOME', 'TMPDIR', 'ARGOCD_TLS_DATA_PATH', 'ARGOCD_SSH_DATA_PATH'].map((name) => [name, directory.path]),
      ),
    },
  );
  async function stop() {
    await program.stop();
    relayed.close();
    await directory.remove();
  }
  await program
    .ready(async () => existsSync(`${socket}.ready`))
    .catch(async (error: unknown) => {
      await stop();
      throw error;
    });

  let revision = '';
  const targetOf = (name: string) => ({ kind: 'Application', metadata: { name, namespace } });
  return {
    repository: repository.url,
    stop,
    async commit(folders) {
      revision = await repository.commit(folders);
    },
    abandon: (name) => cluster.delete(targetOf(name)),
    async deploy(name, { path = name, sync = true } = {}) {
      const target = targetOf(name);
      const spec = {
        project: 'default',
        source: { repoURL: repository.url, path, targetRevision: revision },
        destination: { server: 'https://kubernetes.default.svc', namespace: 'default' },
      };
      const change = { spec, ...(sync && { operation: { sync: { revision } } }) };
      if (await cluster.exists(target)) await cluster.patch(target, change);
      else await cluster.create({ ...target, ...change });
      return waitFor(`Argo CD to deploy ${name}`, async () => {
        const application = await cluster.get(target);
        const status: Status = application.status ?? {};
        const { phase = '', message } = status.operationState ?? {};
        if (['Failed', 'Error'].includes(phase)) throw new Error(`Argo CD could not sync ${name}: ${message}`);
        const isApplied = status.resources?.every(
          (each) => each.status === 'Synced' || each.requiresPruning || each.hook,
        );
        return !application.operation && status.sync?.revision === revision && (isApplied || !sync) && application;
      });
    },
  };
}
