import { expect } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { Admin } from '../../../sandbox/admin.ts';
import { runCli } from '../../support/cli.ts';
import { test as base, waitFor } from '../../support/sandbox.ts';

export const USER = 'system:serviceaccount:default:sweeper';

/** For a test that starts the CLI many times, on a busy machine. */
export const SLOW = { timeout: 180_000 };

const PROBE = { kind: 'LimitRange', metadata: { name: 'probe', namespace: 'default' } };

/** Lets the probe reach the policy, whatever kinds the printed roles name. */
const PROBE_ROLE = [
  { ...PROBE, kind: 'Role', rules: [{ apiGroups: [''], resources: ['limitranges'], verbs: ['create'] }] },
  {
    ...PROBE,
    kind: 'RoleBinding',
    roleRef: { kind: 'Role', name: 'probe' },
    subjects: [{ kind: 'User', name: USER }],
  },
];

/** Sends one request as the account, without effect, and gives the refusal or "allowed". */
export async function attempt(cluster: Admin, method: string, path: string, body: object = {}): Promise<string> {
  const client = new Admin({ ...cluster.endpoint, token: await cluster.tokenFor('sweeper') });
  const dryBody = method === 'DELETE' ? { dryRun: ['All'] } : body;
  const answer = client.request(method, `${path}?dryRun=All`, method === 'GET' ? undefined : dryBody);
  return answer.then(() => 'allowed', String).finally(() => client.close());
}

const probe = (cluster: Admin) => attempt(cluster, 'POST', '/api/v1/namespaces/default/limitranges', PROBE);

/** A server takes up a role, and a policy, a moment after it is created. */
async function install(cluster: Admin, manifests) {
  for (const manifest of manifests) {
    if (await cluster.exists(manifest)) await cluster.patch(manifest, manifest);
    else await cluster.create(manifest);
  }
  for (const { rules } of manifests.filter(({ kind }) => kind === 'ClusterRole')) {
    const [{ apiGroups, resources, verbs, resourceNames: [name] = [] }] = rules;
    const [resource, subresource] = resources[0].split('/');
    const spec = {
      user: USER,
      resourceAttributes: { group: apiGroups[0], resource, subresource, name, verb: verbs.at(-1) },
    };
    const review = () => cluster.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
    await waitFor('the role', async () => (await review()).status.allowed);
  }
  if (manifests.some(({ kind }) => kind === 'ValidatingAdmissionPolicy')) {
    await Promise.all(PROBE_ROLE.map((manifest) => cluster.ensure(manifest)));
    await waitFor('the policy', async () => (await probe(cluster)).includes('may write only to'));
  }
}

/** A policy would otherwise linger into the next test. */
async function liftPolicy(cluster: Admin) {
  const bindings = await cluster.list('ValidatingAdmissionPolicyBinding');
  await Promise.all(bindings.map((binding) => cluster.delete(binding)));
  if (bindings.length > 0) await waitFor('the policy to end', async () => (await probe(cluster)) === 'allowed');
}

/** `account` has no role on any server until `grant` applies what an `rbac` command line prints. */
export const test = base.extend({
  account: async ({ world }, use) => {
    const clusters = { hub: [world.hub], upstream: [world.upstream], member: Object.values(world.members) };
    const servers = {
      hub: { kubeconfig: world.writeKubeconfig(world.karmada, await world.hub.tokenFor('sweeper')) },
      upstream: { kubeconfig: world.writeKubeconfig(world.milo, await world.upstream.tokenFor('sweeper')) },
    };
    async function installOn(server: string, yaml: string) {
      const manifests = parseAllDocuments(yaml).map((document) => document.toJS());
      await Promise.all(clusters[server].map((cluster) => install(cluster, manifests)));
    }
    await use({
      servers,
      install: installOn,
      async grant(...args: string[]) {
        const { stdout, stderr, status } = await runCli(args);
        expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
        await installOn(args[1], stdout);
      },
    });
    await Promise.all([...clusters.hub, ...clusters.member].map(liftPolicy));
  },
});

/** Grants what `rbac` prints for a config, the hub first, as the docs say to. */
export async function grantAll(account, config: string, ...flags: string[]) {
  const grant = (server: string) => account.grant('rbac', server, '--config', config, '--user', USER, ...flags);
  await account.grant('rbac', 'hub', '--config', config, '--user', USER);
  await grant('member');
  await Promise.all([grant('hub'), grant('upstream')]);
}
