import { execFile } from 'node:child_process';
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { parse, stringify } from 'yaml';
import { readSecret } from '../../../core/index.ts';
import { SCHEDULED_EVENT } from '../../../lambda/function/event.ts';
import { Admin } from '../../../sandbox/admin.ts';
import { datapointsIn, trippedBy } from '../../support/aws/alarms.ts';
import { deploy, putSecret } from '../../support/aws/deploy.ts';
import { openEnvironment } from '../../support/aws/environment.ts';
import { startGate } from '../../support/aws/gate.ts';
import { startLambdaFront } from '../../support/aws/lambda-front.ts';
import { CLI, runCli } from '../../support/cli.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { test as base, kubeconfigOf, waitFor } from '../../support/sandbox.ts';
import { namesOf, standing } from '../../support/sweeper.ts';

const HUB_USER = 'system:serviceaccount:edge-sweeper:edge-sweeper';
const PROBE = { metadata: { name: 'probe' } };

const sections = new Map(
  readFileSync('docs/identities.md', 'utf8')
    .split(/^## /m)
    .map((text) => [text.split('\n')[0], [...text.matchAll(/```sh\n(.*?)```/gs)].map(([, block]) => block)] as const)
    .filter(([, blocks]) => blocks.length > 0),
);

/** The administrator's shell, with the contexts that the page names. */
function shellFor(world, cwd) {
  const contexts = Object.entries({ karmada: world.karmada, milo: world.milo, 'edge-1': world.servers.members.m1 });
  const entries = (key) => contexts.map(([name, endpoint]) => ({ ...parse(kubeconfigOf(endpoint))[key][0], name }));
  const KUBECONFIG = join(world.directory, 'administrator');
  const named = contexts.map(([name]) => ({ name, context: { cluster: name, user: name } }));
  writeFileSync(KUBECONFIG, stringify({ clusters: entries('clusters'), users: entries('users'), contexts: named }));
  const aws = join(import.meta.dirname, '../../support/aws/secrets-cli.mjs');
  const programs = [`edge-sweeper() { node '${CLI}' "$@"; }`, `aws() { node '${aws}' "$@"; }`];
  const options = { cwd, env: { ...process.env, KUBECONFIG, KUBECACHEDIR: `${KUBECONFIG}.cache` } };
  return (...blocks) =>
    promisify(execFile)('bash', ['-euo', 'pipefail', '-c', [...programs, ...blocks].join('\n')], options).catch(
      ({ stdout, stderr }) => expect.fail(stdout + stderr),
    );
}

/** A server takes up a role a moment after it is created. */
function mayList(cluster: Admin, user: string) {
  const spec = { user, resourceAttributes: { resource: 'namespaces', verb: 'list' } };
  const review = () => cluster.request('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec });
  return waitFor('the role', async () => (await review()).status.allowed);
}

/** A server enforces a policy for a moment after it is gone, which would be in the next test. */
async function liftPolicy(cluster: Admin) {
  const bindings = await cluster.list('ValidatingAdmissionPolicyBinding');
  if (bindings.length === 0) return;
  await Promise.all(bindings.map((binding) => cluster.delete(binding)));
  await cluster.ensure({ kind: 'Namespace', metadata: { name: 'edge-sweeper' } });
  const sweeper = new Admin({ ...cluster.endpoint, token: await cluster.tokenFor('edge-sweeper', 'edge-sweeper') });
  const probe = () => sweeper.request('POST', '/api/v1/namespaces/default/configmaps?dryRun=All', PROBE);
  await waitFor('the policy to end', () => probe().catch(() => false)).finally(() => sweeper.close());
}

const test = base.extend({
  directory: async ({ world }, use) => {
    await use(mkdtempSync(join(world.directory, 'empty-')));
    await Promise.all([world.hub, world.members.m1].map(liftPolicy));
  },
});

test('the test below leaves out only what needs EKS', () => {
  const steps = ['1. The hub', '2. Milo', '3. Store them', '4. Let them read'];
  expect([...sections.keys()]).toEqual([...steps, 'Letting it delete', 'Renewing a token', 'EKS']);
});

test.skipIf(lacks('moto_server') || lacks('kubectl'))(
  'the recipe gives the function identities with which it checks, alerts, deletes and restores',
  { timeout: 240_000 },
  async ({ world, directory }) => {
    const moto = await startMoto();
    onTestFinished(moto.stop);
    const [, shop] = await world.factory.plantAll(['alive', 'shop']);
    await world.factory.purgeProject('shop');
    await world.hub.delete({ kind: 'Cluster', name: 'm2' });
    const shell = shellFor(world, directory);
    const issueToken = async () =>
      writeFileSync(join(directory, 'milo.token'), await world.upstream.tokenFor('machine'));

    await issueToken();
    const blocks = [...sections.values()].slice(0, 4).flat();
    await shell(...blocks.slice(0, -2));
    await Promise.all([
      mayList(world.hub, HUB_USER),
      mayList(world.members.m1, HUB_USER),
      mayList(world.upstream, 'system:serviceaccount:default:machine'),
    ]);
    const { stdout } = await shell(...blocks.slice(-2));

    expect(stdout).toContain(`Connected as ${HUB_USER}.`);
    expect(stdout).toMatch(/No check failed\.\n$/);
    expect(readdirSync(directory).filter((name) => name !== 'state')).toEqual(['sweeper.yaml']);
    const stored = (name) => readSecret(`edge-sweeper/${name}`, AbortSignal.timeout(60_000));
    expect(await stored('hub')).not.toContain(world.karmada.token);
    expect(await stored('milo')).not.toContain(world.milo.token);

    // From here on, only the function can read the secrets, as only it can reach a private hub.
    const deployed = await deploy({
      mode: 'manual',
      alarmsRoutedElsewhere: true,
      config: join(directory, 'sweeper.yaml'),
    });
    const lambda = openEnvironment(deployed);
    const front = await startLambdaFront(moto, async (event) => {
      const { reply, error } = await lambda.invoke(event);
      return error ? { headers: { 'x-amz-function-error': 'Unhandled' }, body: error } : { body: reply };
    });
    onTestFinished(async () => void (await Promise.all([front.close(), lambda.kill(), deployed.remove()])));
    const noSecrets = await startGate(moto, () => 'only the function may');
    onTestFinished(noSecrets.close);
    const env = { AWS_ENDPOINT_URL_SECRETS_MANAGER: noSecrets.url };
    const cli = (...args) => runCli([...args, '--stack', 'Edge'], { env });
    const tripped = async () => trippedBy(deployed.template, datapointsIn((await lambda.invoke(SCHEDULED_EVENT)).log));

    const readOnly = await cli('doctor', '--in-function', '--access', 'apply');
    expect(readOnly).toMatchObject({ status: 1, stdout: expect.stringContaining(`--user ${HUB_USER} --stack Edge`) });

    const expired = parse(await stored('milo'));
    expired.users[0].user.token = 'expired';
    await putSecret('edge-sweeper/milo', stringify(expired));
    expect(await tripped()).toEqual(['Unknown verdicts']);
    await issueToken();
    await shell(...sections.get('Renewing a token'), ...sections.get('Letting it delete'));

    const confined = ({ message }) => message === 'Can apply, confined by its admission policy.';
    await waitFor('the roles', async () => {
      const { checks } = (await lambda.invoke({ doctor: { access: 'apply' } })).reply;
      return checks.filter(confined).length === 2 && checks.every(({ status }) => status !== 'failed');
    });
    const removal = await lambda.invoke({ projects: ['shop'], now: true, apply: true });
    expect(await standing(world.hub, shop.tree)).toEqual([]);
    // The namespace controller would take 5 s to do this.
    await world.hub.forceFinalize(shop.edgeNamespace);

    const plan = await cli('restore', removal.reply.runId, '--since', '1h', '--in-function');
    const [, again] = /edge-sweeper (restore .* --in-function --apply) --stack Edge/.exec(plan.stdout);
    expect(await standing(world.hub, shop.tree)).toEqual([]);
    expect(await cli(...again.split(' '))).toMatchObject({ status: 0, stderr: '' });
    expect(await standing(world.hub, shop.all)).toEqual(namesOf(shop.all));
    expect((await cli('runs', '--actions', '-o', 'json')).json[0]).toMatchObject({
      action: 'restore',
      startedBy: expect.stringContaining(' as arn:aws:'),
    });

    // Lambda counts neither among its errors.
    expect((await lambda.invoke({ restore: { projects: ['never'] } })).reply.errorType).toBe('UsageError');
    expect((await lambda.invoke({ restore: { project: 'shop' } })).reply.errorMessage).toContain('"project"');
  },
);
