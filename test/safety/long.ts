// npm run safety [-- HISTORIES [SEED]], or to tell the story of some that failed: npm run safety -- SEED:INDEX...

import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { isMainThread, parentPort, Worker } from 'node:worker_threads';
import * as fc from 'fast-check';
import { reviewAllowances } from './allowances.ts';
import { type Check, faultsOf, storyOf } from './check.ts';
import { strikeAtEachWrite, sweepTwiceAtOnce } from './crashes.ts';
import { EVENTS } from './events.ts';
import { histories } from './history.ts';
import { Play } from './play.ts';
import { Tally } from './tally.ts';

/** Each batch has its own seed, so the histories do not depend on the number of cores. */
const BATCH = 500;
const HISTORIES_PER_CRASH_WORLD = 250;

interface Batch {
  readonly seed: number;
  readonly numRuns: number;
}

interface Result {
  readonly counts: Tally['counts'];
  readonly failures: readonly string[];
}

/** Some worlds are also swept with a kill at each write, and twice at once. */
function checksOf(index: number, tally = new Tally(), crashes = new Tally()): Check[] {
  const play: Check = (history, hooks) => new Play(history, { ...hooks, tally }).run();
  const kill: Check = (history, hooks) => strikeAtEachWrite('kill', history, { ...hooks, tally: crashes });
  return index % HISTORIES_PER_CRASH_WORLD === 0 ? [play, kill, sweepTwiceAtOnce] : [play];
}

async function runBatch(batch: Batch): Promise<Result> {
  const [tally, crashes] = [new Tally(), new Tally()];
  const failures: string[] = [];
  for (const [index, history] of (await fc.sample(histories, batch)).entries()) {
    const faults: string[] = [];
    for (const check of checksOf(index, tally, crashes)) faults.push(...(await faultsOf(check, history)));
    if (faults.length > 0) failures.push(`${batch.seed}:${index} ${faults[0]}`);
  }
  tally.add('crashes: worlds', Math.ceil(batch.numRuns / HISTORIES_PER_CRASH_WORLD));
  tally.add('crashes: kills', crashes.counts['faults: kill'] ?? 0);
  return { counts: tally.counts, failures };
}

async function tell(names: readonly string[]): Promise<number> {
  let status = 0;
  for (const name of names) {
    const [seed = 0, index = 0] = name.split(':').map(Number);
    const stories: string[] = [];
    for (const history of (await fc.sample(histories, { seed, numRuns: index + 1 })).slice(-1)) {
      for (const check of checksOf(index))
        if ((await faultsOf(check, history)).length > 0) stories.push(await storyOf(check, history));
    }
    console.log(stories.length > 0 ? `${name} fails.\n${stories.join('\n\n')}\n` : `${name} passes.`);
    if (stories.length > 0) status = 1;
  }
  return status;
}

async function runAll(total: number, firstSeed: number): Promise<number> {
  const batches = Array.from({ length: Math.ceil(total / BATCH) }, (_, index) => ({
    seed: firstSeed + index,
    numRuns: Math.min(BATCH, total - index * BATCH),
  }));
  const tally = new Tally();
  let [played, failed] = [0, 0];
  // A worker lasts for all its batches, since its first few hundred histories take twice as long as the rest.
  const work = async () => {
    const worker = new Worker(import.meta.filename);
    for (let batch = batches.shift(); batch; batch = batches.shift()) {
      worker.postMessage(batch);
      const [{ counts, failures }] = (await once(worker, 'message')) as [Result];
      for (const [event, count] of Object.entries(counts)) tally.add(event, count);
      for (const failure of failures) console.log(failure);
      played += batch.numRuns;
      failed += failures.length;
      console.error(`${played.toLocaleString('en')} histories, ${failed} failed.`);
    }
    await worker.terminate();
  };
  // Ctrl-C gives the counts of the batches that are done.
  const isCut = await Promise.race([
    once(process, 'SIGINT').then(() => true),
    Promise.all(Array.from({ length: Math.min(availableParallelism(), batches.length) }, work)).then(() => false),
  ]);

  const missing = tally.missing(EVENTS);
  const { table, exceeded } = reviewAllowances(tally, played);
  const seconds = Math.round(performance.now() / 1000);
  console.log(`${tally}\n\n${table}\n\n${played.toLocaleString('en')} histories in ${seconds} s, ${failed} failed.`);
  if (failed > 0) console.log('To see what happened in one: npm run safety -- SEED:INDEX');
  if (exceeded.length > 0) console.log(`These allowances passed their ceiling: ${exceeded.join('; ')}.`);
  if (missing.length > 0) console.log(`Too few histories. These never happened: ${missing.join('; ')}.`);
  if (isCut) process.exit(130);
  return failed + exceeded.length + missing.length > 0 ? 1 : 0;
}

async function main(args: readonly string[]): Promise<number> {
  if (args.length > 0 && args.every((arg) => /^\d+:\d+$/.test(arg))) return tell(args);
  const [total = 100_000, firstSeed = 1] = args.map(Number);
  if (Number.isInteger(total) && total > 0 && Number.isInteger(firstSeed)) return runAll(total, firstSeed);
  console.error('Give whole numbers: npm run safety -- HISTORIES [SEED], or npm run safety -- SEED:INDEX');
  return 2;
}

if (isMainThread) process.exitCode = await main(process.argv.slice(2));
else parentPort?.on('message', async (batch: Batch) => parentPort?.postMessage(await runBatch(batch)));
