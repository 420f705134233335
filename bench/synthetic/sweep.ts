import assert from 'node:assert/strict';
import { openStore } from '../../core/store/open.ts';
import { loadReport } from '../../core/store/reports.ts';
import type { Invocation } from '../../test/support/aws/workers.ts';
import { type Deployment, deployFunction, MEGABYTE, PATIENCE } from '../function.ts';
import { isPurged, PURGED_EVERY } from './fleet.ts';
import { type Fleet, startSynthetic } from './server.ts';

export interface Setting extends Omit<Deployment, 'members'> {
  /** How many of the workers run at once. */
  readonly running?: number;
}

/** One scheduled sweep by the real bundle on moto, which must remove the purged projects and nothing else. */
export async function sweepSynthetic(fleet: Fleet, setting: Setting = {}) {
  const { workers, running } = setting;
  await using cleanup = new AsyncDisposableStack();
  const upstreamTimes: number[] = [];
  const synthetic = await startSynthetic(fleet, ({ server, at }) => void (server === 'milo' && upstreamTimes.push(at)));
  cleanup.defer(synthetic.close);
  const members = fleet.members ? { via: 'karmada' } : undefined;
  const { moto, deployed, invoke } = await deployFunction(cleanup, synthetic.kubeconfigs, { ...setting, members });
  const { deployWorkflow } = await import('../../test/support/aws/workers.ts');
  const workflow = workers ? await deployWorkflow(moto, deployed, { running, timeout: PATIENCE }) : undefined;
  if (workflow) cleanup.defer(workflow.stop);

  const start = performance.now();
  const { reply, megabytes } = workflow ? { reply: await workflow.execute(PATIENCE), megabytes: 0 } : await invoke();
  const seconds = (performance.now() - start) / 1000;

  const report = await loadReport(openStore(deployed.settings.store), reply.runId);
  const purged = Math.floor(fleet.projects / PURGED_EVERY);
  const objects = fleet.projects * 10 * (1 + (fleet.isSpread ? 1 : (fleet.members ?? 0)));
  assert.deepEqual([report?.errors, report?.totals.objects, report?.totals.stranded], [[], objects, purged]);
  assert.deepEqual([...synthetic.deleted.values()].map(isPurged), Array(purged * 11).fill(true));
  const peakOf = ({ result }: Invocation) => (result?.peakBytes ?? Number.NaN) / MEGABYTE;
  const byStep = Map.groupBy(workflow?.invocations ?? [], ({ step }) => step);
  const steps = new Map([...byStep].map(([step, own]) => [step, Math.max(...own.map(peakOf))]));
  return { seconds, megabytes: Math.max(megabytes, ...steps.values()), steps, upstreamTimes, ...synthetic.counts };
}
