import { type Figure, figure } from './measure.ts';
import { sweepSynthetic } from './synthetic/sweep.ts';

/** Every process of the function has Lambda's limit of 1,024 descriptors. */
export async function* members(): AsyncGenerator<Figure> {
  const thousand = await sweepSynthetic({ projects: 2, members: 1000 });
  yield figure('1,000 members, complete: most sockets at once', thousand.mostSockets, '', { most: 1024 });
  yield figure('1,000 members: peak memory', thousand.megabytes, 'MB');
  const few = await sweepSynthetic({ projects: 500, members: 6 });
  yield figure('6 members with 5,000 objects each: peak memory', few.megabytes, 'MB');
  const many = await sweepSynthetic({ projects: 500, members: 60 });
  yield figure('60 members with 5,000 objects each: peak memory', many.megabytes, 'MB');
  yield figure('Memory, ten times the members', many.megabytes / few.megabytes, 'x', { most: 1.5 });
}

const tenMembers = (what: string, isSpread: boolean, most: number) =>
  async function* (): AsyncGenerator<Figure> {
    const { megabytes } = await sweepSynthetic({ projects: 10_000, members: 10, isSpread }, { memorySize: 300 });
    yield figure(`100,000 objects, each on ${what}: peak memory`, megabytes, 'MB', { most });
  };

export const spread = tenMembers('one of 10 members', true, 300);
export const fleet = tenMembers('all 10 members', false, 400);

export async function* million(): AsyncGenerator<Figure> {
  const { megabytes, steps } = await sweepSynthetic({ projects: 100_000 }, { workers: 2 });
  for (const [step, peak] of steps) yield figure(`The largest worker, by the end of ${step}`, peak, 'MB');
  yield figure('1,000,000 objects: peak memory of any step', megabytes, 'MB', { most: 400 });
}
