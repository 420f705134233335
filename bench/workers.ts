import assert from 'node:assert/strict';
import { openStore } from '../core/store/open.ts';
import { loadReport } from '../core/store/reports.ts';
import { deployFunction, MEGABYTE } from './function.ts';
import { type Figure, figure } from './measure.ts';
import { isPurged, PURGED_EVERY } from './synthetic/fleet.ts';
import { startSynthetic } from './synthetic/server.ts';

const PROJECTS = 100_000;
const WORKERS = 4;

async function* sweepWith(latency: number): AsyncGenerator<Figure> {
  await using cleanup = new AsyncDisposableStack();
  const synthetic = await startSynthetic({ projects: PROJECTS, latency });
  cleanup.defer(synthetic.close);
  const { deployed, invoke } = await deployFunction(cleanup, synthetic.kubeconfigs, WORKERS);
  const pool = (await import('../test/support/aws/workers.ts')).startWorkers(deployed);
  cleanup.defer(pool.stop);

  const start = performance.now();
  const survey = await invoke();
  const surveyed = performance.now();
  await pool.idle(900_000);
  const end = performance.now();

  const report = await loadReport(openStore(deployed.settings.store), survey.reply.runId);
  const purged = PROJECTS / PURGED_EVERY;
  assert.deepEqual([report?.errors, report?.totals.objects, report?.totals.removed], [[], PROJECTS * 10, purged]);
  assert.equal([...synthetic.deleted.values()].filter(isPurged).length, purged * 11);
  assert.equal(synthetic.deleted.size, purged * 11);
  const label = `Synthetic server, ${latency} ms added`;
  const workerPeak = Math.max(...pool.deliveries.map(({ result }) => result?.peakBytes ?? 0));
  yield figure(`${label}: whole sweep`, (end - start) / 1000, 's');
  yield figure(`${label}: survey`, (surveyed - start) / 1000, 's');
  yield figure(`${label}: survey's peak memory`, survey.megabytes, 'MB');
  yield figure(`${label}: a worker's peak memory`, workerPeak / MEGABYTE, 'MB');
}

/** 1,000,000 objects of 100,000 projects, 1% of them purged, through the real bundle, moto and four workers. */
export async function* workers(): AsyncGenerator<Figure> {
  yield* sweepWith(0);
  yield* sweepWith(50);
}
