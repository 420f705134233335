import * as fc from 'fast-check';
import { expect, test } from 'vitest';
import { SharedPlay, sharedHistories } from './shared/play.ts';
import { Tally } from './tally.ts';

const HISTORIES = Number(process.env.SHARED_HISTORIES ?? 400);
const CAUSES = ['in-use', 'shared', 'system', 'sets-something-off', 'not-all-ours', 'listed-elsewhere'];

test('in generated histories of a shared cluster nothing wanted goes, and every plain orphan does', async () => {
  const tally = new Tally();

  await fc.assert(
    fc.asyncProperty(sharedHistories, async (history) => {
      expect(await new SharedPlay(history, tally).run()).toEqual([]);
    }),
    { seed: 1, numRuns: HISTORIES, endOnFailure: true },
  );

  console.info(`${tally}`);
  const events = [
    ...[...CAUSES, 'no-witness'].map((cause) => `doubt: ${cause}`),
    ...[...CAUSES, 'dropped'].map((cause) => `removed by name: ${cause}`),
    'removed: plain orphans',
  ];
  expect(tally.missing(events)).toEqual([]);
}, 300_000);
