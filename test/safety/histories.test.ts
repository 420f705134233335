import { expect, test } from 'vitest';
import { reviewAllowances } from './allowances.ts';
import { forAllHistories } from './check.ts';
import { EVENTS } from './events.ts';
import { Play } from './play.ts';
import { Tally } from './tally.ts';

const HISTORIES = 1500;

test('in generated histories nothing live or held goes, and all that is stranded does', async () => {
  const tally = new Tally();

  await forAllHistories({ seed: 1, numRuns: HISTORIES }, (history, hooks) =>
    new Play(history, { ...hooks, tally }).run(),
  );

  const { table, exceeded } = reviewAllowances(tally, HISTORIES);
  console.info(`${tally}\n\n${table}`);
  expect(exceeded).toEqual([]);
  expect(tally.missing(EVENTS)).toEqual([]);
}, 300_000);
