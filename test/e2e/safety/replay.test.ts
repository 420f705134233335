import * as fc from 'fast-check';
import pMap from 'p-map';
import { expect } from 'vitest';
import { type History, histories } from '../../safety/history.ts';
import { Play } from '../../safety/play.ts';
import { Tally } from '../../safety/tally.ts';
import { test } from '../../support/sandbox.ts';
import { sweeperOf } from '../../support/sweeper.ts';
import { Replay, replayable } from './replay.ts';

/** So many of the first histories are replayed whatever happens in them. */
const FIRST = Number(process.env.REPLAYS ?? 2);

/** After those, the first history in which each of these happens, since they lean on the model the most. */
const WANTED = [
  'deleted: namespace',
  'deleted: claim',
  'deleted: copy',
  'deleted: Work',
  'removal: put back',
  'removal: stopped by a precondition',
  'removal: finalizer stripped',
  'removal: namespace finalized',
  'removal: namespace created to patch in',
];

async function drawSample(): Promise<History[]> {
  const sample: History[] = [];
  let wanted = WANTED;
  for (const history of await fc.sample(histories, { seed: 1, numRuns: FIRST + 2000 })) {
    if (sample.length >= FIRST && wanted.length === 0) break;
    const play = new Play(replayable(history));
    await play.run();
    const missing = play.tally.missing(wanted);
    if (sample.length < FIRST || missing.length < wanted.length) sample.push(history);
    wanted = missing;
  }
  return sample;
}

const timeout = 240_000 + FIRST * 10_000;

test('the real servers give the answers and reach the end states that the model does', { timeout }, async ({
  world,
}) => {
  const sample = await drawSample();
  const tally = new Tally();

  const ends = await sweeperOf(world, { upstream: { qps: 400 } }).use((connected) =>
    pMap(sample, (history, index) => new Replay(world, connected, tally).run(history, `h${index}p`), {
      concurrency: 12,
      stopOnError: false,
    }),
  );

  console.info(`${sample.length} histories\n${tally}`);
  for (const { model, real } of ends) expect(real).toEqual(model);
  expect(ends.flatMap(({ faults }) => faults)).toEqual([]);
  expect(tally.missing([...WANTED, 'compared: get', 'compared: list', 'compared: delete', 'compared: create'])).toEqual(
    [],
  );
});
