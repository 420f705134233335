import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { reportSchema } from '../core/model/report.ts';
import { type Sandbox, startSandbox } from '../sandbox/index.ts';
import { kubeconfigOf } from '../sandbox/kubeconfig.ts';
import { deployFunction } from './function.ts';
import { type Figure, figure, median, range, rounds, secondsOf } from './measure.ts';
import { plantLive, plantStranded } from './plant.ts';
import { configFor, startCli, sweep } from './sweeper.ts';

const names = (from: number, to: number) => range(from, to).map((index) => `project-${index}`);

type Invoke = Awaited<ReturnType<typeof deployFunction>>['invoke'];

async function sweepAll(sandbox: Sandbox, invoke: Invoke, projects: number) {
  const megabytes: number[] = [];
  const invokeOnce = async () => {
    const { reply, megabytes: peak } = await invoke();
    assert.deepEqual([reply.outcome, reply.totals.objects, reply.findings], ['complete', projects * 10, []]);
    megabytes.push(peak);
    sandbox.milo.requests.length = 0;
  };
  return { seconds: median(await rounds(3, () => secondsOf(invokeOnce))), megabytes: Math.max(...megabytes) };
}

async function assertCleared({ hub }: Sandbox, namespace = ''): Promise<void> {
  assert.deepEqual(await hub.list('Gateway', { namespace }), []);
  assert.ok((await hub.get({ kind: 'Namespace', name: namespace })).metadata.deletionTimestamp);
}

async function sweepOne(sandbox: Sandbox, round: number): Promise<number> {
  const [planted] = await plantStranded(sandbox, [`purged-${round}`]);
  const { seconds } = await sweep(configFor(sandbox), '--project', `purged-${round}`);
  await assertCleared(sandbox, planted?.namespace.metadata.name);
  return seconds;
}

/** The seconds from each Project's deletion to the watcher's report that its edge namespace is removed. */
async function watchDeletions(sandbox: Sandbox, projects: readonly string[], namespaces: readonly string[]) {
  const config = configFor(sandbox, { grace: '30m', graceAfterSignal: '0s' });
  const child = startCli(['watch', '--apply', '--resync', '1h', '--config', config]);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const nextReport = async () => reportSchema.parse(JSON.parse((await lines.next()).value ?? ''));
  try {
    assert.equal((await nextReport()).trigger, 'resync');
    return await rounds(projects.length, async (round) => {
      const deletion = () => sandbox.upstream.delete({ kind: 'Project', name: projects[round] ?? '' });
      const seconds = await secondsOf(() => deletion().then(nextReport));
      await assertCleared(sandbox, namespaces[round]);
      return seconds;
    });
  } finally {
    child.kill();
    await once(child, 'close');
  }
}

/** A hub of 10,000 namespaces and 100,000 objects: whole, beside a tenth of it, and one project of it. */
export async function* scale(): AsyncGenerator<Figure> {
  await using cleanup = new AsyncDisposableStack();
  const sandbox = await startSandbox({ controllers: false });
  cleanup.defer(sandbox.close);
  const kubeconfigs = { hub: kubeconfigOf(sandbox.servers.hub), upstream: kubeconfigOf(sandbox.milo) };
  const { invoke } = await deployFunction(cleanup, kubeconfigs);

  const namespaces = await plantLive(sandbox, names(0, 1000));
  const tenth = await sweepAll(sandbox, invoke, 1000);
  yield figure('1,000 namespaces: time', tenth.seconds, 's');
  yield figure('1,000 namespaces: peak memory', tenth.megabytes, 'MB');
  await plantLive(sandbox, names(1000, 10_000));
  const whole = await sweepAll(sandbox, invoke, 10_000);
  yield figure('10,000 namespaces: time', whole.seconds, 's');
  yield figure('10,000 namespaces: peak memory', whole.megabytes, 'MB', { most: 400 });
  yield figure('Time, ten times the size', whole.seconds / tenth.seconds, 'x', { most: 12 });
  yield figure('Memory, ten times the size', whole.megabytes / tenth.megabytes, 'x', { most: 12 });

  const one = await rounds(5, (round) => sweepOne(sandbox, round));
  yield figure('Removing one project of 10,000', median(one), 's', { most: 1 });
  const watched = await watchDeletions(sandbox, names(0, 5), namespaces);
  yield figure("A Project's deletion to a clean hub, by watch", median(watched), 's', { most: 1 });
}
