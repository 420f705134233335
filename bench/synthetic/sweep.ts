import assert from 'node:assert/strict';
import { openStore } from '../../core/store/open.ts';
import { loadReport } from '../../core/store/reports.ts';
import { deployFunction, MEGABYTE } from '../function.ts';
import { isPurged, PURGED_EVERY } from './fleet.ts';
import { type Fleet, startSynthetic } from './server.ts';

export interface Setting {
  readonly workers?: number;
  /** How many of the workers ever start. */
  readonly running?: number;
  /** Upstream's. */
  readonly qps?: number;
}

/** One scheduled sweep by the real bundle on moto, which must remove the purged projects and nothing else. */
export async function sweepSynthetic(fleet: Fleet, { workers, running = workers, qps }: Setting = {}) {
  await using cleanup = new AsyncDisposableStack();
  const upstreamTimes: number[] = [];
  const synthetic = await startSynthetic(fleet, ({ server, at }) => void (server === 'milo' && upstreamTimes.push(at)));
  cleanup.defer(synthetic.close);
  const members = fleet.members ? { via: 'karmada' } : undefined;
  const { deployed, invoke } = await deployFunction(cleanup, synthetic.kubeconfigs, { workers, qps, members });
  const { startWorkers } = await import('../../test/support/aws/workers.ts');
  const pool = workers ? startWorkers(deployed, { running }) : undefined;
  if (pool) cleanup.defer(pool.stop);

  const start = performance.now();
  const { reply, megabytes } = await invoke();
  await pool?.idle(3_600_000);
  const seconds = (performance.now() - start) / 1000;

  const report = await loadReport(openStore(deployed.settings.store), reply.runId);
  const purged = Math.floor(fleet.projects / PURGED_EVERY);
  const objects = fleet.projects * 10 * (1 + (fleet.members ?? 0));
  assert.deepEqual([report?.errors, report?.totals.objects, report?.totals.stranded], [[], objects, purged]);
  assert.deepEqual([...synthetic.deleted.values()].map(isPurged), Array(purged * 11).fill(true));
  const peaks = (pool?.deliveries ?? []).map(({ result }) => (result?.peakBytes ?? Number.NaN) / MEGABYTE);
  return { seconds, megabytes: Math.max(megabytes, ...peaks), upstreamTimes, ...synthetic.counts };
}
