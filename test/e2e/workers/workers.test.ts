import { readFileSync } from 'node:fs';
import { beforeAll, beforeEach, describe, expect } from 'vitest';
import { pause, systemClock } from '../../../core/index.ts';
import { readLedger } from '../../../core/store/ledger.ts';
import { openStore } from '../../../core/store/open.ts';
import { listRuns, loadReport } from '../../../core/store/reports.ts';
import type { Store } from '../../../core/store/types.ts';
import type { Mirror } from '../../../sandbox/factory.ts';
import { datapointsIn, metricsReadBy, trippedBy } from '../../support/aws/alarms.ts';
import { type Deployed, deploy, inboxOf, putSecret } from '../../support/aws/deploy.ts';
import { SERVERS } from '../../support/aws/synth.ts';
import { deployWorkflow, type Invocation } from '../../support/aws/workers.ts';
import { lacks, startMoto } from '../../support/moto.ts';
import { test } from '../../support/sandbox.ts';
import { startWebhook } from '../../support/webhook.ts';

const UNCAPPED = { hub: { ...SERVERS.hub, qps: 0 }, upstream: { ...SERVERS.upstream, qps: 0 } };
const LIVE = ['a-live', 'c-live', 'e-live'];
const GONE = ['b-gone', 'd-gone', 'f-gone'];

const useKubeconfig = (secret, path) => putSecret(secret, readFileSync(path, 'utf8'));

describe.skipIf(lacks('moto_server'))('the state machine, with three workers', () => {
  let deployed: Deployed;
  let store: Store;
  let notices: Awaited<ReturnType<typeof inboxOf>>;
  let workflow: Awaited<ReturnType<typeof deployWorkflow>>;
  let before: (invocation: Invocation) => unknown;
  beforeAll(async () => {
    const moto = await startMoto({ runsStateMachines: true });
    deployed = await deploy({
      mode: 'apply',
      workers: 3,
      config: { ...UNCAPPED, grace: '0s', limits: { maxNamespaces: 3 }, notify: [{ secret: 'slack' }] },
    });
    store = openStore(deployed.settings.store);
    notices = await inboxOf(deployed.settings.topicArn);
    workflow = await deployWorkflow(moto, deployed, { before: (invocation) => before(invocation) });
    return async () => {
      await workflow.stop();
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
    workflow.invocations.length = 0;
    before = () => {};
  });

  async function sweep() {
    const { status, runId } = await workflow.execute();
    return { status, report: await loadReport(store, runId) };
  }

  const log = () => workflow.invocations.map(({ result }) => result.log).join('');
  const heartbeats = () => log().match(/^{"_aws".*"Sweeps"/gm).length;
  const invoked = (step) => workflow.invocations.filter((invocation) => invocation.step === step);
  const reserved = async () => new Set((await readLedger(store)).reservations.map(({ id }) => id)).size;
  /** How many objects of the purged projects, and of the live ones, are on the hub. */
  const left = (world) =>
    Promise.all(
      [gone, live].map(async (mirrors) => {
        const found = await Promise.all(mirrors.flatMap(({ tree }) => tree).map((object) => world.hub.exists(object)));
        return found.filter(Boolean).length;
      }),
    );

  /** Kills the worker whose request this is, once the server has answered it. */
  async function killAt(world, server, match, step, worker, times) {
    const proxy = await world.proxy(server);
    await useKubeconfig(server === 'hub' ? 'hub' : 'milo', proxy.kubeconfig);
    const kill = async (_, forward) => {
      await forward();
      await invoked(step)
        .find((each) => each.worker === worker && !each.result)
        ?.kill();
    };
    proxy.intercept(match, kill, { times });
  }

  test('shares the survey, the judging and the removing, and gives one report, notice and set of metrics', async ({
    world,
  }) => {
    const claim = await world.factory.claimHostname(gone[0].owner, 'shop.example.com');
    let surveys: unknown[] | undefined;
    before = ({ step }) => {
      if (step === 'plan') surveys = world.karmada.requests.filter(({ path }) => path.endsWith('/dnsendpoints'));
    };
    const { status, report } = await sweep();

    expect(status).toBe('SUCCEEDED');
    expect(report).toMatchObject({ outcome: 'complete', trigger: 'schedule', totals: { projects: 6, stranded: 4 } });
    expect(await left(world)).toEqual([0, 9]);
    expect(await world.hub.exists(claim)).toBe(false);

    expect(invoked('read').length).toBeGreaterThan(1);
    const steps = ['sort', 'judge', 'plan', 'remove', 'removeShared', 'report'];
    expect(steps.map((step) => invoked(step).length)).toEqual([1, 3, 1, 2, 1, 1]);
    expect(surveys).toHaveLength(1);
    // Once for all batches, and once for its revision.
    expect(world.milo.requests.filter(({ path }) => path.endsWith('/projects'))).toHaveLength(2);

    expect([...datapointsIn(log()).keys()].sort()).toEqual(metricsReadBy(deployed.template));
    expect([heartbeats(), (await notices()).length, slack.posts.length]).toEqual([1, 1, 1]);
    expect(await listRuns(store, 10)).toHaveLength(1);
    expect(await store.list('tasks/')).toEqual([]);
  });

  test('a limit that no batch passes alone halts them all', async ({ world }) => {
    gone.push(await world.factory.plant('g-gone'));
    await world.factory.purgeProject('g-gone');
    const { report } = await sweep();

    expect(report).toMatchObject({ outcome: 'halted', halts: [{ limit: 'maxNamespaces' }] });
    expect(await left(world)).toEqual([12, 9]);
  });

  test('every task that runs twice, at once and again after the run, changes nothing', async ({ world }) => {
    const twins = new Map();
    before = ({ event, step }) => {
      if (step === 'start' || twins.has(event)) return;
      twins.set(event, undefined).set(event, workflow.invoke(event));
    };
    const { status, report } = await sweep();
    const results = await Promise.all(twins.values());
    for (const event of twins.keys()) results.push(await workflow.invoke(event));

    expect([status, ...results.flatMap(({ error }) => error ?? [])]).toEqual(['SUCCEEDED']);
    expect(report).toMatchObject({ outcome: 'complete', totals: { stranded: 3 } });
    expect(await listRuns(store, 10)).toMatchObject([{ outcome: 'complete', totals: { stranded: 3 } }]);
    expect(await left(world)).toEqual([0, 9]);
    expect([await reserved(), heartbeats(), (await notices()).length]).toEqual([3, 1, 1]);
  });

  test('a task that dies between its deletes is done again, and still counts towards the limits', async ({ world }) => {
    await killAt(world, 'hub', { method: 'DELETE', path: gone[2].edgeNamespace }, 'remove', 1, 1);
    const { status, report } = await sweep();

    expect(invoked('remove').filter(({ result }) => result.error)).toHaveLength(1);
    expect([status, report]).toMatchObject(['SUCCEEDED', { outcome: 'complete', totals: { stranded: 3 } }]);
    expect(await left(world)).toEqual([0, 9]);
    expect([await reserved(), heartbeats()]).toEqual([3, 1]);
  });

  test("a task that dies every time fails the execution, after the others' work is done and reported", async ({
    world,
  }) => {
    // The second worker judges b-gone and e-live.
    await killAt(world, 'upstream', { path: /projects\/b-gone$/ }, 'judge', 1, 3);
    const { status, report } = await sweep();

    expect(status).toBe('FAILED');
    expect(report).toMatchObject({ outcome: 'incomplete', findings: [{ project: 'd-gone' }, { project: 'f-gone' }] });
    expect(report.errors).toContainEqual({ cause: 'stopped', message: expect.stringContaining('2 of its projects') });
    expect(trippedBy(deployed.template, datapointsIn(log()))).toEqual(['Unfinished sweeps']);
    expect(await left(world)).toEqual([3, 9]);

    expect(await sweep()).toMatchObject({ status: 'SUCCEEDED', report: { outcome: 'complete' } });
    expect(await left(world)).toEqual([0, 9]);
  });

  test('a pause between the plan and the removing stops every worker', async ({ world }) => {
    let pausing: Promise<unknown> | undefined;
    before = ({ step }) => {
      if (step === 'remove') pausing ??= pause({ reason: 'drill', by: 'on-call' }, { store, clock: systemClock });
      return pausing;
    };
    const { status, report } = await sweep();

    expect(invoked('remove')).toHaveLength(2);
    expect([status, report]).toMatchObject(['SUCCEEDED', { outcome: 'paused', paused: { reason: 'drill' } }]);
    expect([await left(world), await reserved()]).toEqual([[9, 9], 0]);
  });

  test('two executions at once remove what one would, within the limits of one', async ({ world }) => {
    const bothSorted = Promise.withResolvers();
    before = ({ step }) => {
      if (step !== 'plan') return;
      if (invoked('plan').length === 2) bothSorted.resolve();
      return bothSorted.promise;
    };
    const executions = await Promise.all([workflow.execute(), workflow.execute()]);

    expect(executions.map(({ status }) => status)).toEqual(['SUCCEEDED', 'SUCCEEDED']);
    expect(await listRuns(store, 10)).toMatchObject([{ outcome: 'complete' }, { outcome: 'complete' }]);
    expect([await left(world), await reserved()]).toEqual([[0, 9], 3]);
    expect(await store.list('tasks/')).toEqual([]);
  });

  test('workers that start too late read nothing, and the run is reported', async ({ world }) => {
    before = ({ step }) => {
      deployed.clockAhead = step === 'start' ? 0 : 13 * 60_000;
    };
    const { status, report } = await sweep();
    deployed.clockAhead = 0;

    expect(status).toBe('SUCCEEDED');
    expect(report).toMatchObject({ outcome: 'incomplete', errors: [{ cause: 'stopped' }], findings: [] });
    expect(await left(world)).toEqual([9, 9]);
  });

  test('a sweep that cannot start is reported as failed, and leaves no run open', async () => {
    await putSecret('milo', 'not a kubeconfig');
    const { status, report } = await sweep();

    expect([status, report.outcome]).toEqual(['SUCCEEDED', 'failed']);
    expect(trippedBy(deployed.template, datapointsIn(log()))).toEqual(['Sweeps failing']);
    expect([...(await store.list('tasks/')), ...(await store.list('work/'))]).toEqual([]);
  });

  test('workers that cannot connect fail the execution, which has no report', async () => {
    before = ({ step }) => step === 'report' && putSecret('milo', 'not a kubeconfig');
    const { status, report } = await sweep();

    expect([status, report]).toEqual(['FAILED', undefined]);
    expect([invoked('report').length, invoked('abandon').length]).toEqual([3, 3]);
    expect(log()).toContain('upstream.secret');
  });
});
