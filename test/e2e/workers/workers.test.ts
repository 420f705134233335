import { readFileSync } from 'node:fs';
import { GetQueueAttributesCommand, ListQueuesCommand, SQSClient } from '@aws-sdk/client-sqs';
import { beforeAll, beforeEach, describe, expect } from 'vitest';
import { STEPS } from '../../../core/operations/workflow/steps.ts';
import { readLedger } from '../../../core/store/ledger.ts';
import { openStore } from '../../../core/store/open.ts';
import { listRuns, loadReport } from '../../../core/store/reports.ts';
import type { Store } from '../../../core/store/types.ts';
import { SCHEDULED_EVENT } from '../../../lambda/function/event.ts';
import type { Mirror } from '../../../sandbox/factory.ts';
import { datapointsIn, metricsReadBy, trippedBy } from '../../support/aws/alarms.ts';
import { type Deployed, deploy, inboxOf, putSecret } from '../../support/aws/deploy.ts';
import { type Environment, openEnvironment, runBundle } from '../../support/aws/environment.ts';
import { SERVERS } from '../../support/aws/synth.ts';
import { type Delivery, queueEvent, startWorkers, type Workers } from '../../support/aws/workers.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { test, waitFor } from '../../support/sandbox.ts';
import { startWebhook } from '../../support/webhook.ts';

const UNCAPPED = { hub: { ...SERVERS.hub, qps: 0 }, upstream: { ...SERVERS.upstream, qps: 0 } };
const LIVE = ['a-live', 'c-live', 'e-live'];
const GONE = ['b-gone', 'd-gone', 'f-gone'];

const useKubeconfig = (secret, path) => putSecret(secret, readFileSync(path, 'utf8'));
const metricsIn = (log) => log.split('\n').filter((line) => line.startsWith('{"_aws"') && line.includes('Sweeps'));

describe.skipIf(lacks('moto_server'))('three workers behind a queue', () => {
  let deployed: Deployed;
  let store: Store;
  let notices: Awaited<ReturnType<typeof inboxOf>>;
  let schedule: Environment;
  let workers: Workers;
  let onDelivery: (delivery: Delivery) => void;
  beforeAll(async () => {
    const moto = await startMoto();
    deployed = await deploy({
      mode: 'apply',
      workers: 3,
      config: { ...UNCAPPED, grace: '0s', limits: { maxNamespaces: 3 }, notify: [{ secret: 'slack' }] },
    });
    store = openStore(deployed.settings.store);
    notices = await inboxOf(deployed.settings.topicArn);
    schedule = openEnvironment(deployed);
    workers = startWorkers(deployed, { onDelivery: (delivery) => onDelivery(delivery) });
    return async () => {
      await Promise.all([workers.stop(), schedule.kill()]);
      await Promise.all([moto.stop(), deployed.remove()]);
    };
  });

  let live: Mirror[];
  let gone: Mirror[];
  let slack: Awaited<ReturnType<typeof startWebhook>>;
  beforeEach(async ({ world }) => {
    slack = await startWebhook();
    await putSecret('slack', slack.url);
    [live, gone] = await Promise.all([world.factory.plantAll(LIVE), world.factory.plantAll(GONE)]);
    await Promise.all(GONE.map((project) => world.factory.purgeProject(project)));
    await useKubeconfig('hub', world.kubeconfigs.hub);
    await useKubeconfig('milo', world.kubeconfigs.upstream);
    await store.delete(await store.list(''));
    await notices();
    workers.deliveries.length = 0;
    onDelivery = () => {};
  });

  async function sweep() {
    const { reply, error, log } = await schedule.invoke(SCHEDULED_EVENT);
    expect(error).toBeUndefined();
    await workers.idle();
    return { runId: reply.runId, log, report: await loadReport(store, reply.runId) };
  }

  const workersLog = () => workers.deliveries.map(({ result }) => result.log).join('');
  const left = async (world, mirrors) => {
    const found = await Promise.all(mirrors.flatMap(({ tree }) => tree).map((object) => world.hub.exists(object)));
    return found.filter(Boolean).length;
  };

  /** Kills the worker whose request this is, once the server has answered it. Gives its delivery. */
  async function killAt(world, server, match, step, batch) {
    const proxy = await world.proxy(server);
    await useKubeconfig(server === 'hub' ? 'hub' : 'milo', proxy.kubeconfig);
    const running = () =>
      workers.deliveries.filter(({ task, result }) => task.step === step && task.batch === batch && !result);
    let victim: Delivery;
    const kill = async (_, forward) => {
      await forward();
      // A message may be sent twice, and the first to be delivered need not win the claim. The loser ends by itself.
      victim = await waitFor('one worker to have the batch', () => running().length === 1 && running()[0]);
      await victim.kill();
    };
    proxy.intercept(match, kill, { times: 1 });
    return () => victim;
  }

  test('share the survey, the judging and the removing, and give one report, notice and set of metrics', async ({
    world,
  }) => {
    const claim = await world.factory.claimHostname(gone[0].owner, 'shop.example.com');
    let surveys: unknown[] | undefined;
    onDelivery = ({ task }) => {
      if (task.step === 'plan') surveys ??= world.karmada.requests.filter(({ path }) => path.endsWith('/dnsendpoints'));
    };
    const { report, log } = await sweep();

    expect(report).toMatchObject({ outcome: 'complete', trigger: 'schedule', totals: { projects: 6, stranded: 4 } });
    expect([await left(world, gone), await left(world, live)]).toEqual([0, 9]);
    expect(await world.hub.exists(claim)).toBe(false);

    const batches = (step) => new Set(workers.deliveries.flatMap(({ task }) => (task.step === step ? task.batch : [])));
    expect(batches('read').size).toBeGreaterThan(1);
    expect([...STEPS.slice(1), 'report'].map((step) => batches(step).size)).toEqual([1, 1, 3, 1, 2, 1, 1]);
    expect(surveys).toHaveLength(1);
    // Once for all batches, and once for its revision.
    expect(world.milo.requests.filter(({ path }) => path.endsWith('/projects'))).toHaveLength(2);

    expect(metricsIn(log + workersLog())).toHaveLength(1);
    expect([...datapointsIn(workersLog()).keys()].sort()).toEqual(metricsReadBy(deployed.template));
    expect(await notices()).toHaveLength(1);
    expect(slack.posts).toHaveLength(1);
    expect(await listRuns(store, 10)).toHaveLength(1);
    expect(await store.list('tasks/')).toEqual([]);
  });

  test('a limit that no batch passes alone halts them all', async ({ world }) => {
    gone.push(await world.factory.plant('g-gone'));
    await world.factory.purgeProject('g-gone');
    const { report } = await sweep();

    expect(report).toMatchObject({ outcome: 'halted', halts: [{ limit: 'maxNamespaces' }] });
    expect(await left(world, gone)).toBe(12);
  });

  test('every message delivered again, at once and after the run, changes nothing', async ({ world }) => {
    const twin = openEnvironment(deployed);
    const again = ({ task }, attempt) => twin.invoke(queueEvent(JSON.stringify(task), attempt));
    let twins = Promise.resolve([]);
    onDelivery = (delivery) => {
      twins = twins.then(async (results) => [...results, await again(delivery, 1 + (results.length % 2))]);
    };
    const { runId } = await sweep();
    onDelivery = () => {};
    const results = await twins;
    await workers.idle();
    const report = await loadReport(store, runId);
    for (const delivery of workers.deliveries) results.push(await again(delivery, 3));
    await twin.kill();

    expect(results.flatMap(({ reply }) => reply.batchItemFailures)).toEqual([]);
    expect(report).toMatchObject({ outcome: 'complete', totals: { stranded: 3 } });
    expect(await loadReport(store, runId)).toEqual(report);
    expect([await left(world, gone), await left(world, live)]).toEqual([0, 9]);
    expect(new Set((await readLedger(store)).reservations.map(({ id }) => id)).size).toBe(3);
    expect(metricsIn(workersLog() + results.map(({ log }) => log).join(''))).toHaveLength(1);
    expect(await notices()).toHaveLength(1);
  });

  test('the batch of a worker killed between its deletes comes back, and still counts towards the limits', async ({
    world,
  }) => {
    const firstDelete = { method: 'DELETE', path: gone[2].edgeNamespace };
    const victim = await killAt(world, 'hub', firstDelete, 'remove', 1);
    const { runId, report } = await sweep();
    expect(report).toBeUndefined();

    await victim().redeliver();
    await workers.idle();

    expect(await loadReport(store, runId)).toMatchObject({ outcome: 'complete', totals: { stranded: 3 } });
    expect([await left(world, gone), await left(world, live)]).toEqual([0, 9]);
    expect((await readLedger(store)).reservations).toHaveLength(3);
    expect(metricsIn(workersLog())).toHaveLength(1);
  });

  test('the next sweep closes a run that lost a batch as incomplete, and does its work', async ({ world }) => {
    const victim = await killAt(world, 'upstream', { path: /projects\/d-gone$/ }, 'judge', 1);
    const first = await sweep();
    expect(first.report).toBeUndefined();
    expect(await left(world, gone)).toBe(9);

    deployed.clockAhead += 15 * 60_000;
    const next = await sweep();
    const closed = await loadReport(store, first.runId);
    expect(closed).toMatchObject({ outcome: 'incomplete', findings: [{ project: 'b-gone' }, { project: 'f-gone' }] });
    expect(closed.errors).toContainEqual({ cause: 'stopped', message: expect.stringContaining('2 of its projects') });
    expect(trippedBy(deployed.template, datapointsIn(next.log))).toEqual(['Unfinished sweeps']);
    expect(next.report.outcome).toBe('complete');
    expect([await left(world, gone), await left(world, live)]).toEqual([0, 9]);

    await victim().redeliver();
    await workers.idle();
    expect(await loadReport(store, first.runId)).toEqual(closed);
    expect(await store.list('tasks/')).toEqual([]);
  });

  test('workers that get their batches too late read nothing, and end the run themselves', async ({ world }) => {
    const hub = await world.proxy('hub');
    await useKubeconfig('hub', hub.kubeconfig);
    const delay = () => {
      deployed.clockAhead += 13 * 60_000;
    };
    hub.intercept({}, delay, { times: 1 });
    const { report } = await sweep();

    expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'stopped' }], findings: [] });
    expect(await left(world, gone)).toBe(9);
  });

  test('a queue that refuses the batches fails the sweep, and leaves no run open', async () => {
    const env = { ...deployed.env, EDGE_SWEEPER_QUEUE_URL: `${deployed.env.EDGE_SWEEPER_QUEUE_URL}-absent` };
    const { error, log } = await runBundle({ ...deployed, env }, SCHEDULED_EVENT);

    expect(error.errorMessage).toContain('Cannot send work to the queue');
    expect(trippedBy(deployed.template, datapointsIn(log))).toEqual(['Sweeps failing']);
    expect(await store.list('tasks/')).toEqual([]);
  });

  test('a worker that cannot connect hands its message back, and the third failure is a dead letter', async ({
    world,
  }) => {
    const hub = await world.proxy('hub');
    await useKubeconfig('hub', hub.kubeconfig);
    hub.intercept({}, async () => void (await putSecret('milo', 'not a kubeconfig')), { times: 1 });
    await sweep();
    const messages = workers.deliveries.length;
    expect(messages).toBeGreaterThan(1);
    for (const attempt of [1, 2, 3]) {
      const failed = workers.deliveries.filter((delivery) => delivery.attempt === attempt);
      expect(failed.map(({ result }) => result.reply.batchItemFailures.length)).toEqual(Array(messages).fill(1));
      for (const delivery of failed) await delivery.redeliver();
      await workers.idle();
    }

    expect(workers.deliveries).toHaveLength(3 * messages);
    expect(workersLog()).toContain('upstream.secret');
    expect(await deadLetters()).toBe(String(messages));
  });

  test('a sweep started by hand stays in one invocation', async () => {
    const { reply } = await schedule.invoke({});
    expect(reply).toMatchObject({ outcome: 'complete', totals: { stranded: 3 } });
    expect(workers.deliveries).toEqual([]);
  });
});

async function deadLetters() {
  const sqs = new SQSClient();
  const { QueueUrls } = await sqs.send(new ListQueuesCommand());
  const QueueUrl = QueueUrls.find((url) => url.includes('DeadLetters'));
  const { Attributes } = await sqs.send(new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }));
  return Attributes.ApproximateNumberOfMessages;
}
