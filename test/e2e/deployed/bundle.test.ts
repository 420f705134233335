import { readFileSync } from 'node:fs';
import { beforeAll, beforeEach, describe, expect, onTestFinished } from 'vitest';
import { openStore } from '../../../core/store/open.ts';
import { loadReport } from '../../../core/store/reports.ts';
import { newRunId } from '../../../core/store/run-id.ts';
import type { Store } from '../../../core/store/types.ts';
import { SCHEDULED_EVENT } from '../../../lambda/function/event.ts';
import type { Mirror } from '../../../sandbox/factory.ts';
import { datapointsIn, metricsReadBy, trippedBy } from '../../support/aws/alarms.ts';
import { type Deployed, deploy, inboxOf, putSecret } from '../../support/aws/deploy.ts';
import { type Environment, openEnvironment, runBundle } from '../../support/aws/environment.ts';
import { resourcesOf, SERVERS } from '../../support/aws/synth.ts';
import { before } from '../../support/faults.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { failure } from '../../support/proxy.ts';
import { test } from '../../support/sandbox.ts';
import { namesOf, standing } from '../../support/sweeper.ts';
import { startWebhook } from '../../support/webhook.ts';
import { put } from '../conventions/planting.ts';

const useKubeconfig = (secret, path) => putSecret(secret, readFileSync(path, 'utf8'));

describe.skipIf(lacks('moto_server'))('the synthesized bundle, away from node_modules', () => {
  let deployed: Deployed;
  let lambda: Environment;
  let store: Store;
  let notices: Awaited<ReturnType<typeof inboxOf>>;
  beforeAll(async () => {
    const moto = await startMoto();
    deployed = await deploy({ mode: 'apply', config: { ...SERVERS, grace: '0s', notify: [{ secret: 'slack' }] } });
    lambda = openEnvironment(deployed);
    store = openStore(deployed.settings.store);
    notices = await inboxOf(deployed.settings.topicArn);
    return () => Promise.all([lambda.kill(), moto.stop(), deployed.remove()]);
  });

  let alive: Mirror;
  let gone: Mirror;
  let slack: Awaited<ReturnType<typeof startWebhook>>;
  beforeEach(async ({ world }) => {
    slack = await startWebhook();
    await putSecret('slack', slack.url);
    [alive, gone] = await world.factory.plantAll(['alive', 'gone']);
    await world.factory.purgeProject('gone');
    await useKubeconfig('hub', world.kubeconfigs.hub);
    await useKubeconfig('milo', world.kubeconfigs.upstream);
    await store.delete(await store.list(''));
    await notices();
  });

  /** Until the test ends, the function has this config, with nothing added. */
  async function useConfig(config) {
    const [usual] = resourcesOf(deployed.template, 'SecretsManager::Secret');
    await putSecret(usual.id, JSON.stringify(config));
    onTestFinished(async () => void (await putSecret(usual.id, usual.SecretString)));
  }

  const tripped = (log) => trippedBy(deployed.template, datapointsIn(log));
  const datapoint = (log, metric) => [...datapointsIn(log)].find(([id]) => id.includes(` ${metric} `))?.[1];

  test('sweeps on schedule, feeds every alarm and widget, and sends one notice even if delivered twice', async ({
    world,
  }) => {
    // So that the second run finds the empty namespace still closing, and the third finds it gone, at any speed.
    const spec = { finalizers: ['kubernetes', 'example.com/slow'] };
    const namespace = await world.hub.get(gone.namespace);
    await world.hub.request('PUT', `/api/v1/namespaces/${gone.edgeNamespace}/finalize`, { ...namespace, spec });

    const { reply, log } = await lambda.invoke(SCHEDULED_EVENT);
    const again = await lambda.invoke(SCHEDULED_EVENT);
    await world.hub.forceFinalize(gone.edgeNamespace);
    const later = await lambda.invoke(SCHEDULED_EVENT);

    expect(reply).toMatchObject({ outcome: 'complete', mode: 'apply', trigger: 'schedule' });
    expect([again.reply.outcome, later.reply.outcome]).toEqual(['complete', 'complete']);
    expect([log, again.log, later.log].map((each) => datapoint(each, 'RemovedUnits'))).toEqual([1, 0, 0]);
    for (const object of gone.tree) expect(await world.hub.exists(object)).toBe(false);
    for (const object of alive.all) expect(await world.hub.exists(object)).toBe(true);
    expect(await loadReport(store, reply.runId)).toEqual(reply);
    expect(await store.list('backups/')).toContainEqual(expect.stringContaining(reply.runId));

    expect([...datapointsIn(log).keys()].sort()).toEqual(metricsReadBy(deployed.template));
    expect(tripped(log)).toEqual([]);
    expect(await notices()).toMatchObject([{ Message: expect.stringContaining(`restore ${reply.runId}`) }]);

    expect(slack.texts()).toEqual([expect.stringContaining(`restore ${reply.runId} --apply --stack Edge`)]);

    const lines = log
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect(lines).toContainEqual(expect.objectContaining({ runId: reply.runId, outcome: 'complete' }));
    expect(log).not.toContain(world.karmada.token);
  });

  test('tells once of a removal that a finalizer holds, in the run that began it', async ({ world }) => {
    await world.hub.patch(gone.object, { metadata: { finalizers: ['example.com/hold'] } });
    await lambda.invoke({});
    await notices();

    const { reply } = await lambda.invoke(SCHEDULED_EVENT);
    await lambda.invoke(SCHEDULED_EVENT);

    expect(reply.totals.removed).toBe(0);
    expect(await notices()).toMatchObject([{ Message: expect.stringContaining(`restore ${reply.runId}`) }]);
  });

  test('pages once for a copy that it wrongly deleted and put back, though the run was a manual one', async ({
    world,
  }) => {
    const hub = await world.proxy('hub');
    await world.factory.deleteOwner(alive.owner);
    before(hub, { method: 'DELETE', path: '/configmaps/' }, () => world.factory.createOwner('alive'));
    await useKubeconfig('hub', hub.kubeconfig);
    const recoveries = ({ log }) => datapoint(log, 'Recoveries');

    const manual = await lambda.invoke({ projects: ['alive'], apply: true });

    expect(manual.reply.findings).toMatchObject([{ recovery: 'recovered' }]);
    expect(recoveries(manual)).toBe(1);
    expect(tripped(manual.log)).toContain('Wrong deletion');
    expect(await notices()).toMatchObject([{ Subject: expect.stringContaining('1 wrongly deleted') }]);
    expect(recoveries(await lambda.invoke(SCHEDULED_EVENT))).toBe(0);
  });

  test('deletes nothing in mode report, whatever the event asks', async ({ world }) => {
    const reporting = { ...deployed, env: { ...deployed.env, EDGE_SWEEPER_MODE: 'report' } };
    const refused = await runBundle(reporting, { projects: ['gone'], apply: true });
    expect(refused.error.errorType).toBe('UsageError');
    expect(await store.list('')).toEqual([]);

    const { reply } = await runBundle(reporting, SCHEDULED_EVENT);
    expect(reply).toMatchObject({ mode: 'plan', findings: [{ project: 'gone', action: 'due' }] });
    for (const object of gone.all) expect(await world.hub.exists(object)).toBe(true);
  });

  test('answers a repeated manual event with the first report, and keeps its backup', async () => {
    const event = { projects: ['gone'], apply: true, runId: newRunId(Date.now()) };
    const first = await lambda.invoke(event);
    const keys = await store.list('');
    const second = await lambda.invoke(event);

    expect(second.reply).toEqual(first.reply);
    expect(await store.list('')).toEqual(keys);
    expect(await notices()).toHaveLength(1);
  });

  test('fails the invocation and pages when a secret is no kubeconfig, and recovers without a deploy', async ({
    world,
  }) => {
    await putSecret('hub', 'hunter2');
    const { error, log } = await lambda.invoke(SCHEDULED_EVENT);

    expect(error).toEqual({ errorType: 'SweepFailed', errorMessage: expect.stringContaining('hub.secret') });
    expect(log).not.toContain('hunter2');
    expect(tripped(log)).toEqual(['Sweeps failing']);

    await useKubeconfig('hub', world.kubeconfigs.hub);
    expect((await lambda.invoke({})).reply.outcome).toBe('complete');
  });

  test('opens one ticket when upstream refuses its credential', async ({ world }) => {
    const upstream = await world.proxy('upstream');
    upstream.intercept({}, () => failure(401));
    await useKubeconfig('milo', upstream.kubeconfig);

    const { reply, log } = await lambda.invoke(SCHEDULED_EVENT);
    expect(reply.outcome).toBe('incomplete');
    expect(tripped(log)).toEqual(['Unknown verdicts']);
  });

  test('opens one ticket when a kind cannot be listed', async ({ world }) => {
    const hub = await world.proxy('hub');
    hub.intercept({ method: 'GET', path: /\/dnsendpoints$/ }, () => failure(403));
    await useKubeconfig('hub', hub.kubeconfig);

    expect(tripped((await lambda.invoke(SCHEDULED_EVENT)).log)).toEqual(['Unseen kinds']);
  });

  test('sweeps by a convention of the config, with no upstream', async ({ world }) => {
    const source = { on: 'hub', namespace: '{label:acme.io/from}' };
    const conventions = [
      { name: 'acme', match: { kind: 'ConfigMap', labels: 'acme.io/from' }, source, remove: 'auto' },
    ];
    await useConfig({ hub: SERVERS.hub, grace: '0s', limits: { maxPercent: 100 }, conventions });
    const of = { labels: { 'acme.io/from': 'default' } };
    await Promise.all([put(world.hub, 'Namespace edge'), put(world.hub, 'ConfigMap default/live')]);
    const copies = await Promise.all(['live', 'gone'].map((name) => put(world.hub, `ConfigMap edge/${name}`, of)));

    const { reply, log } = await runBundle(deployed, SCHEDULED_EVENT);

    expect([reply.outcome, tripped(log)]).toEqual(['complete', []]);
    expect(await standing(world.hub, copies)).toEqual(['ConfigMap/live']);
  });

  test('with no option set, checks the members and asks before it loses data or an unseen project', async ({
    world,
  }) => {
    await useConfig(SERVERS);
    const kept = [await put(world.hub, `Secret ${gone.edgeNamespace}/tls`, {}, { stringData: { key: 'precious' } })];

    const scheduled = await lambda.invoke(SCHEDULED_EVENT);
    const named = await lambda.invoke({ projects: ['gone'], apply: true, now: true });

    expect(scheduled.reply.members).toHaveLength(2);
    expect(scheduled.reply.findings).toMatchObject([{ questions: ['unseen-project', 'secret-data'] }]);
    expect(named.reply.findings).toMatchObject([{ action: 'waiting', questions: ['secret-data'] }]);
    kept.push(...gone.all);
    expect(await standing(world.hub, kept)).toEqual(namesOf(kept));
  });

  test('with a wrong clock changes nothing, and counts as a failed sweep', async ({ world }) => {
    const { error, log } = await runBundle({ ...deployed, clockAhead: 10 * 60_000 }, SCHEDULED_EVENT);

    expect(error).toEqual({ errorType: 'SweepFailed', errorMessage: expect.stringContaining('clock is 10m ahead') });
    expect([tripped(log), await store.list('')]).toEqual([['Sweeps failing'], []]);
    expect(await standing(world.hub, gone.all)).toEqual(namesOf(gone.all));
  });

  test('writes its report when upstream hangs until the deadline', async ({ world }) => {
    const upstream = await world.proxy('upstream');
    upstream.intercept({}, () => 'hang');
    await useKubeconfig('milo', upstream.kubeconfig);

    const { reply } = await lambda.invoke(SCHEDULED_EVENT, { timeout: 6000 });
    expect(reply.outcome).toBe('incomplete');
    expect(reply.errors).toContainEqual(expect.objectContaining({ cause: 'stopped' }));
    expect(await loadReport(store, reply.runId)).toEqual(reply);
  });
});
