import { execFile } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { freePort, startProgram } from '../../../sandbox/processes.ts';
import { before } from '../../support/faults.ts';
import { lacks } from '../../support/moto.ts';
import { failure } from '../../support/proxy.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { plantOrphan } from '../../support/sweeper.ts';
import { startWebhook } from '../../support/webhook.ts';
import { layOut } from './pod.ts';

const NAME = 'edge-sweeper';
const GUIDE = readFileSync('docs/kubernetes.md', 'utf8');
const EXEC = `kubectl -n ${NAME} exec deploy/${NAME} -- edge-sweeper`;
const CLASSES = '/apis/storage.k8s.io/v1/storageclasses';
const own = (kind) => ({ kind, name: NAME, namespace: NAME });

/** Does the Operator's part: the Service's name is the job, and the PrometheusRule's spec is a rule file. */
async function startPrometheus(host, directory) {
  const [monitor, service, rule] = await Promise.all(
    ['ServiceMonitor', 'Service', 'PrometheusRule'].map((kind) => host.get(own(kind))),
  );
  expect(service.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  const [{ port: portName, path }] = monitor.spec.endpoints;
  const { port } = service.spec.ports.find(({ name }) => name === portName);
  const target = { targets: [`127.0.0.1:${port}`], labels: { namespace: NAME } };
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '250ms' },
    rule_files: ['rules.yaml'],
    scrape_configs: [{ job_name: service.metadata.name, metrics_path: path, static_configs: [target] }],
  };
  writeFileSync(join(directory, 'rules.yaml'), stringify(rule.spec));
  writeFileSync(join(directory, 'prometheus.yaml'), stringify(config));
  const address = `127.0.0.1:${await freePort()}`;
  const prometheus = startProgram('prometheus', [
    `--config.file=${join(directory, 'prometheus.yaml')}`,
    `--storage.tsdb.path=${join(directory, 'tsdb')}`,
    `--web.listen-address=${address}`,
    `--web.external-url=http://${address}`,
  ]);
  onTestFinished(prometheus.stop);
  const alerts = async () => (await (await fetch(`http://${address}/api/v1/alerts`)).json()).data.alerts;
  await prometheus.ready(alerts);
  const fired = (name) =>
    waitFor(name, async () =>
      (await alerts()).find(({ labels, state }) => labels.alertname === name && state === 'firing'),
    );
  return { fired, stop: prometheus.stop };
}

test.skipIf(lacks('helm') || lacks('prometheus'))(
  "the guide's release installs, and its pod pages for a wrong deletion, a pause and a hub that is down",
  { timeout: 180_000 },
  async ({ world }) => {
    // No controller runs on this server, so nothing but Helm and the test changes the release.
    const host = world.upstream;
    const [hub, slack, port] = await Promise.all([world.proxy('hub'), startWebhook(), freePort()]);
    await plantOrphan(world);
    before(hub, { method: 'DELETE', path: '/configmaps/anchor-' }, () =>
      world.factory.createOwner('shop', { name: 'dropped' }),
    );
    await host.installKinds(
      ...['ServiceMonitor', 'PrometheusRule'].map((kind) => ({ group: 'monitoring.coreos.com', kind })),
    );
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await host.create({ kind: 'Namespace', metadata: { name: NAME, labels } });
    const secret = (name, stringData) => ({ kind: 'Secret', metadata: { name, namespace: NAME }, stringData });
    await host.createAll([
      secret('credentials', {
        'hub.yaml': readFileSync(hub.kubeconfig, 'utf8'),
        'milo.yaml': readFileSync(world.kubeconfigs.upstream, 'utf8'),
      }),
      secret('slack', { url: `${slack.url}\n` }),
    ]);
    const values = join(world.directory, 'values.yaml');
    writeFileSync(values, /```yaml\n(image:.*?)```/s.exec(GUIDE)[1]);
    const env = { PATH: process.env.PATH, HOME: world.directory, KUBECONFIG: world.kubeconfigs.plainUpstream };
    const helm = (verb, ...args) => promisify(execFile)('helm', [verb, NAME, ...args, '-n', NAME], { env });

    const storageClass = (name, annotations) =>
      host.request('POST', CLASSES, { metadata: { name, annotations }, provisioner: 'example.com/disk' });
    // Not in onTestFinished, by when the world's connections are closed.
    await using cleanup = new AsyncDisposableStack();
    cleanup.defer(() => host.request('DELETE', CLASSES));
    await storageClass('gp2');
    await expect(helm('install', 'infra/chart', '-f', values)).rejects.toThrow(/no default StorageClass.*has: gp2/);
    await storageClass('standard', { 'storageclass.kubernetes.io/is-default-class': 'true' });
    const { stdout: notes } = await helm('install', 'infra/chart', '-f', values);

    const { template } = (await host.get(own('Deployment'))).spec;
    expect(template.spec.containers[0].args).toEqual(['watch', '--listen=0.0.0.0:9464', '--resync=900s']);
    for (const text of [notes, GUIDE]) expect(text).toContain(`${EXEC} pause --reason WHY`);
    const admit = (spec) =>
      host.request('POST', `/api/v1/namespaces/${NAME}/pods?dryRun=All`, { metadata: { name: 'a' }, spec });
    await admit(template.spec);
    await expect(admit({ ...template.spec, securityContext: {} })).rejects.toThrow('violates PodSecurity');

    await host.patch(own('Deployment'), { spec: { replicas: 0 } }, 'scale');
    const faster = 'resyncSeconds=1,prometheusRule.thresholds.sweepsInARow=1,config.grace=0s,config.depth=owner';
    await helm(
      'upgrade',
      'infra/chart',
      '-f',
      values,
      '--set',
      `mode=apply,${faster},listen.host=127.0.0.1,listen.port=${port}`,
    );

    const deployment = await host.get(own('Deployment'));
    expect(deployment.spec.replicas).toBe(0);
    const [{ args, readinessProbe, livenessProbe }] = deployment.spec.template.spec.containers;
    const run = await layOut(host, deployment, join(world.directory, 'pod'));
    const pod = run(args);
    const prometheus = await startPrometheus(host, world.directory);
    const get = (path, method = 'GET') => fetch(`http://127.0.0.1:${port}${path}`, { method });
    const probe = async ({ httpGet }) => (await get(httpGet.path)).status;

    const page = await prometheus.fired('EdgeSweeperWrongDeletion');
    expect(await (await fetch(page.annotations.runbook_url)).text()).toContain('## Wrong deletion');
    expect(page).toMatchObject({
      labels: { severity: 'critical', namespace: NAME, units: '1' },
      annotations: {
        runbook: expect.stringMatching(/^## Wrong deletion\n/),
        description: expect.stringContaining(`${EXEC} runs`),
      },
    });
    await waitFor('its notice', () => slack.texts().find((text) => text.includes('1 wrongly deleted')));
    await waitFor('it to be ready', async () => (await probe(readinessProbe)) === 200);
    expect([(await get('/')).status, (await get('/metrics', 'POST')).status]).toEqual([404, 405]);

    expect(await run(['pause', '--reason', 'WHY']).ended).toEqual({
      status: 0,
      log: expect.stringContaining(`${EXEC} resume`),
    });
    await prometheus.fired('EdgeSweeperHaltedOrPaused');

    hub.intercept({}, () => failure(401));
    await prometheus.fired('EdgeSweeperSweepsFailing');
    expect([await probe(readinessProbe), await probe(livenessProbe)]).toEqual([503, 200]);
    await waitFor('its notice', () => slack.texts().find((text) => text.includes('sweeps failing')));
    expect((await run(['resume']).ended).status).toBe(0);

    pod.child.kill('SIGTERM');
    const [{ status, log }] = await Promise.all([pod.ended, prometheus.stop(), helm('uninstall')]);
    expect(status).toBe(0);
    expect(log).not.toContain('s3cr3t');
    expect(slack.texts()[0]).toContain(`${EXEC} pause --reason WHY`);
    expect(await host.exists(own('Deployment'))).toBe(false);
    expect((await host.get(own('PersistentVolumeClaim'))).metadata.deletionTimestamp).toBeUndefined();
  },
);
