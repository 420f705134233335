import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { connectServer } from '../../../core/config/connect.ts';
import { watch } from '../../../core/operations/watch/watch.ts';
import { runCli, startCli } from '../../support/cli.ts';
import { before, proxied } from '../../support/faults.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { HOUR, plantOrphan } from '../../support/sweeper.ts';
import { startWebhook } from '../../support/webhook.ts';

test('a watcher sweeps early when the hub stops answering, and again until it is back', async ({ world }) => {
  await world.factory.plant('alive');
  const { hub, sweeper } = await proxied(world);
  const [ended, outcomes] = [new AbortController(), []];
  const onReport = ({ outcome }) => outcomes.push(outcome);
  const request = { apply: false, resync: HOUR, check: 20, startedBy: 'test', onReport, onNote() {} };
  const done = sweeper.use((context) => watch(request, { ...context, signal: ended.signal }));
  onTestFinished(() => ended.abort());
  const checks = () => hub.requests.filter(({ path }) => path.endsWith('/namespaces/default')).length;
  await waitFor('a sweep and some checks', () => outcomes.length > 0 && checks() > 5);
  expect(outcomes).toEqual(['complete']);

  const outage = hub.intercept({}, () => failure(401));
  await waitFor('two failures', () => outcomes.filter((outcome) => outcome === 'failed').length >= 2);
  outage.remove();

  await waitFor('a sweep that runs', () => outcomes.at(-1) !== 'failed');
  ended.abort();
  await done;
});

test('a watcher that starts with the hub down is unready, and says why', async ({ world }) => {
  const hub = await world.proxy('hub');
  hub.intercept({}, () => 'reset');
  const config = world.writeConfig({ hub: { kubeconfig: hub.kubeconfig }, requestTimeout: '200ms' });
  const { child, output, ended } = startCli(['watch', '--config', config, '--listen', '127.0.0.1:0']);
  const [url] = await waitFor('its port', () => /http:\/\/127\.0\.0\.1:\d+/.exec(output.stderr));
  await waitFor('a failed sweep', () => output.stdout.includes('hub: '));

  expect((await fetch(`${url}/readyz`)).status).toBe(503);
  const metrics = await (await fetch(`${url}/metrics`)).text();
  expect(metrics).toContain('\nedge_sweeper_failing 1\n');
  expect(metrics).not.toMatch(/^edge_sweeper_(stranded_units|recoveries) /m);
  expect(await runCli(['watch', '--config', config, '--listen', new URL(url).host])).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--listen: .*EADDRINUSE/),
  });
  child.kill('SIGTERM');
  expect((await ended).status).toBe(0);
});

test('a dead receiver stops no sweep, and the wrong deletion that it missed is told by the next', async ({ world }) => {
  await plantOrphan(world);
  const hook = await startWebhook(404, 200);
  const { hub, file } = await proxied(world, { notify: [{ url: hook.url }] });
  before(hub, { method: 'DELETE', path: '/configmaps/anchor-' }, () =>
    world.factory.createOwner('shop', { name: 'dropped' }),
  );
  const sweep = (env = {}) => runCli(['sweep', '--apply', '--config', file], { env });

  expect(await sweep()).toMatchObject({
    status: 1,
    stderr: 'warning: Cannot post the notice to notify[0]: it answered 404. Check its URL.\n',
  });
  // In the chart's pod it stays for the watcher too, through which Prometheus pages.
  await sweep({ EDGE_SWEEPER_EXEC: 'kubectl exec sweeper --' });
  await sweep();
  await sweep();

  expect(hook.texts()).toEqual(Array(3).fill(expect.stringContaining('1 wrongly deleted')));
  expect(hook.texts()[2]).toContain(`edge-sweeper pause --reason WHY --config ${file}`);
});

test("inCluster uses the pod's token, and the next one once that is replaced", async ({ world }) => {
  const { url, ca } = world.servers.hub;
  const mount = join(world.directory, 'serviceaccount');
  const open = () => connectServer('hub', { inCluster: true, qps: 0 }, { timeout: 30_000 });
  vi.stubEnv('KUBERNETES_SERVICE_HOST', '');
  await expect(open()).rejects.toThrow('this is not a pod');
  vi.stubEnv('KUBERNETES_SERVICE_HOST', new URL(url).hostname);
  vi.stubEnv('KUBERNETES_SERVICE_PORT', new URL(url).port);
  vi.stubEnv('EDGE_SWEEPER_SERVICE_ACCOUNT', mount);
  await expect(open()).rejects.toThrow('automountServiceAccountToken');
  mkdirSync(mount);
  writeFileSync(join(mount, 'ca.crt'), ca);
  const rotate = (token) => writeFileSync(join(mount, 'token'), token);
  rotate('expired');
  const hub = await open();
  onTestFinished(() => hub.close());
  const reviews = {
    group: 'authentication.k8s.io',
    version: 'v1',
    kind: 'SelfSubjectReview',
    plural: 'selfsubjectreviews',
  };
  const whoAmI = () =>
    hub.create(reviews, undefined, {}).then(
      ({ status }) => status.userInfo.username,
      ({ status }) => status,
    );
  expect(await whoAmI()).toBe(401);

  rotate(await world.hub.tokenFor('first'));
  await waitFor(
    'the token after a refused one',
    async () => (await whoAmI()) === 'system:serviceaccount:default:first',
  );

  rotate(await world.hub.tokenFor('second'));
  vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 61_000);
  expect(await whoAmI()).toBe('system:serviceaccount:default:second');
});
