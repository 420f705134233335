import { Session } from 'node:inspector/promises';
import { expect, test } from 'vitest';
import { manyTrees } from '../../../bench/synthetic/trees.ts';
import { sum } from '../../../core/model/collections.ts';
import { syntheticFleet } from '../../support/synthetic.ts';

/** How many calls a sweep makes to the product's own functions. Unlike its time, that is the same on any machine. */
async function callsOf(trees: number, apply: boolean): Promise<number> {
  const fleet = await syntheticFleet(manyTrees(trees, 'stranded'));
  const session = new Session();
  session.connect();
  try {
    await session.post('Profiler.enable');
    await session.post('Profiler.startPreciseCoverage', { callCount: true });
    const { totals } = await fleet.sweep(apply);
    const { result } = await session.post('Profiler.takePreciseCoverage');
    expect([totals.stranded, fleet.deleted.size]).toEqual([trees, apply ? trees : 0]);
    const own = result.filter(({ url }) => url.includes('/core/') && !url.includes('/node_modules/'));
    return sum(own.flatMap(({ functions }) => functions.map(({ ranges }) => ranges[0]?.count ?? 0)));
  } finally {
    session.disconnect();
  }
}

test.each([false, true])(
  'ten times the stranded trees in one namespace take ten times the work (apply: %s)',
  async (apply) => {
    const [few, many] = [await callsOf(40, apply), await callsOf(400, apply)];

    // Were the calls not counted, or swamped by those of any run, the ratio would be near 1.
    expect(many / few).toBeGreaterThan(5);
    expect(many / few).toBeLessThanOrEqual(10.5);
  },
);
