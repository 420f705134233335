// npm run safety [-- HISTORIES [SEED]]

import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, parentPort, Worker, workerData } from 'node:worker_threads';
import pMap from 'p-map';
import { reviewAllowances } from './allowances.ts';
import { forAllHistories } from './check.ts';
import { strikeAtEachWrite, sweepTwiceAtOnce } from './crashes.ts';
import { EVENTS } from './events.ts';
import { Play } from './play.ts';
import { Tally } from './tally.ts';

/** Each batch has its own seed, so the histories do not depend on the number of cores, and one can be run alone. */
const BATCH = 2500;
const HISTORIES_PER_CRASH_WORLD = 100;

interface Batch {
  readonly seed: number;
  readonly numRuns: number;
}

async function runBatch(batch: Batch) {
  const [tally, crashes] = [new Tally(), new Tally()];
  await forAllHistories(batch, (history, hooks) => new Play(history, { ...hooks, tally }).run());
  const worlds = { ...batch, numRuns: Math.ceil(batch.numRuns / HISTORIES_PER_CRASH_WORLD) };
  await forAllHistories(worlds, (history, hooks) => strikeAtEachWrite('kill', history, { ...hooks, tally: crashes }));
  await forAllHistories(worlds, sweepTwiceAtOnce);
  tally.add('crashes: worlds', worlds.numRuns);
  tally.add('crashes: kills', crashes.counts['faults: kill']);
  return tally.counts;
}

async function main(total: number, firstSeed: number): Promise<number> {
  if (!Number.isInteger(total) || total < 1 || !Number.isInteger(firstSeed)) {
    console.error('Give whole numbers: npm run safety -- HISTORIES [SEED]');
    return 2;
  }
  const batches = Array.from({ length: Math.ceil(total / BATCH) }, (_, index) => ({
    seed: firstSeed + index,
    numRuns: Math.min(BATCH, total - index * BATCH),
  }));
  const tally = new Tally();
  let [passed, failed] = [0, 0];
  const runInWorker = async (batch: Batch) => {
    try {
      const [counts] = await once(new Worker(import.meta.filename, { workerData: batch }), 'message');
      for (const [event, count] of Object.entries<number>(counts)) tally.add(event, count);
      passed += batch.numRuns;
      console.error(`Seed ${batch.seed}: ${batch.numRuns} histories passed.`);
    } catch (error) {
      failed++;
      console.log(`${(error as Error).message}\nTo see it again: npm run safety -- ${batch.numRuns} ${batch.seed}\n`);
    }
  };
  // Ctrl-C gives the counts of the batches that are done.
  const interrupted = once(process, 'SIGINT').then(() => true);
  const isCut = await Promise.race([
    interrupted,
    pMap(batches, runInWorker, { concurrency: availableParallelism() }).then(() => false),
  ]);

  const missing = tally.missing(EVENTS);
  const { table, exceeded } = reviewAllowances(tally, passed);
  console.log(`${tally}\n\n${table}\n`);
  if (failed > 0) console.log(`${failed} of ${batches.length} batches failed.`);
  else if (exceeded.length > 0) console.log(`These allowances passed their ceiling: ${exceeded.join('; ')}.`);
  else if (missing.length > 0) console.log(`Too few histories. These never happened: ${missing.join('; ')}.`);
  else console.log(`${passed.toLocaleString('en')} histories passed in ${Math.round(performance.now() / 1000)} s.`);
  if (isCut) process.exit(130);
  return failed + exceeded.length + missing.length > 0 ? 1 : 0;
}

if (isMainThread) process.exitCode = await main(Number(process.argv[2] ?? 100_000), Number(process.argv[3] ?? 1));
else parentPort?.postMessage(await runBatch(workerData));
