// Karmada's own controller manager and webhook, in place of the stand-in's `propagate` and `reconcile`.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Admin } from '../admin.ts';
import type { CustomKind } from '../crds.ts';
import type { Sandbox } from '../index.ts';
import type { Stored } from '../objects.ts';
import { freePort, type Program, startProgram } from '../processes.ts';
import { waitFor } from '../wait.ts';
import { bindingOf, CLUSTER_BINDINGS } from './shapes.ts';

export interface RealKarmada {
  /** Has Karmada copy a namespaced hub object to one member. Gives its binding and the copy. */
  propagate(
    object: Stored,
    member: string,
    options?: { preserve?: boolean },
  ): Promise<Record<'binding' | 'copy', Stored>>;
  /** Stops the controllers for the time of `act`, so that what it deletes on the hub is not carried to members. */
  whileDown(act: () => Promise<unknown>): Promise<void>;
  close(): Promise<void>;
}

const kindOf = (group: string, kind: string, scope: CustomKind['scope']): CustomKind => ({
  group: `${group}.karmada.io`,
  version: 'v1alpha1',
  kind,
  plural: `${kind.toLowerCase().replace(/y$/, 'ie')}s`,
  scope,
});

/** The controllers do not start until these are served. */
const WATCHED = [
  CLUSTER_BINDINGS,
  kindOf('policy', 'PropagationPolicy', 'Namespaced'),
  kindOf('policy', 'ClusterPropagationPolicy', 'Cluster'),
  kindOf('policy', 'OverridePolicy', 'Namespaced'),
  kindOf('policy', 'ClusterOverridePolicy', 'Cluster'),
  kindOf('config', 'ResourceInterpreterCustomization', 'Cluster'),
  kindOf('config', 'ResourceInterpreterWebhookConfiguration', 'Cluster'),
];

/** The webhook gives these their permanent IDs. */
const MUTATED = [
  { name: 'propagationpolicy', group: 'policy.karmada.io', resource: 'propagationpolicies' },
  { name: 'resourcebinding', group: 'work.karmada.io', resource: 'resourcebindings' },
  { name: 'work', group: 'work.karmada.io', resource: 'works' },
];

/** Both programs would otherwise serve metrics and health on every interface. */
const flagsFor = ({ kubeconfigs }: Sandbox, health = '0') => [
  `--kubeconfig=${kubeconfigs.bareHub}`,
  '--metrics-bind-address=0',
  `--health-probe-bind-address=${health}`,
];

async function startControllers(sandbox: Sandbox, programs: string): Promise<Program> {
  const health = `127.0.0.1:${await freePort()}`;
  const flags = [...flagsFor(sandbox, health), '--leader-elect=false', '--controllers=binding,execution,namespace'];
  const running = startProgram(join(programs, 'karmada-controller-manager'), flags);
  await running.ready(async () => (await fetch(`http://${health}/healthz`)).ok);
  return running;
}

async function startWebhook(sandbox: Sandbox, programs: string): Promise<Program> {
  const { ca, key } = sandbox.servers.hub;
  const [certificates, port] = [join(sandbox.directory, 'karmada-webhook'), await freePort()];
  mkdirSync(certificates);
  writeFileSync(join(certificates, 'tls.crt'), ca);
  writeFileSync(join(certificates, 'tls.key'), key);
  const flags = ['--bind-address=127.0.0.1', `--secure-port=${port}`, `--cert-dir=${certificates}`];
  const running = startProgram(join(programs, 'karmada-webhook'), [...flagsFor(sandbox), ...flags]);
  const url = `https://127.0.0.1:${port}`;
  const probe = new Admin({ url, ca, key, token: 'none' });
  await running.ready(() => probe.request('GET', '/readyz/')).finally(() => probe.close());
  const webhooks = MUTATED.map(({ name, group, resource }) => ({
    name: `${name}.karmada.io`,
    rules: [{ operations: ['CREATE', 'UPDATE'], apiGroups: [group], apiVersions: ['*'], resources: [resource] }],
    clientConfig: { url: `${url}/mutate-${name}`, caBundle: btoa(ca) },
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  }));
  await sandbox.hub.create({ kind: 'MutatingWebhookConfiguration', metadata: { name: 'karmada' }, webhooks });
  return running;
}

/** Gives each Cluster the address and the credentials that `karmadactl join` would. */
async function joinMembers({ hub, servers }: Sandbox): Promise<void> {
  const namespace = 'karmada-cluster';
  await hub.create({ kind: 'Namespace', metadata: { name: namespace } });
  for (const [name, { url, ca, token }] of Object.entries(servers.members)) {
    await hub.create({ kind: 'Secret', metadata: { namespace, name }, stringData: { token, caBundle: ca } });
    await hub.patch({ kind: 'Cluster', name }, { spec: { apiEndpoint: url, secretRef: { namespace, name } } });
  }
}

/** `programs` is a folder with `karmada-controller-manager` and `karmada-webhook`. The cluster proxy stays a stand-in. */
export async function startRealKarmada(sandbox: Sandbox, programs: string): Promise<RealKarmada> {
  const { hub, members } = sandbox;
  await Promise.all([hub.installKinds(...WATCHED), joinMembers(sandbox)]);
  const webhook = await startWebhook(sandbox, programs);
  let controllers = await startControllers(sandbox, programs);

  return {
    async propagate(object, member, { preserve = false } = {}) {
      const { apiVersion, kind, metadata } = object;
      const { namespace, name } = metadata;
      await hub.create({
        kind: 'PropagationPolicy',
        metadata: { namespace, name },
        spec: { resourceSelectors: [{ apiVersion, kind, namespace, name }], preserveResourcesOnDeletion: preserve },
      });
      const made = await waitFor(`the binding of ${name}`, () => hub.find(bindingOf(object, [])));
      // This is all that Karmada's scheduler would do.
      const binding = await hub.patch(made, { spec: { clusters: [{ name: member }] } });
      return { binding, copy: await waitFor(`the copy of ${name}`, () => members[member]?.find(object)) };
    },
    async whileDown(act) {
      await controllers.stop();
      await act();
      controllers = await startControllers(sandbox, programs);
    },
    close: async () => void (await Promise.all([controllers.stop(), webhook.stop()])),
  };
}
