// The CPU time of a whole `sweep` process over many ownerless trees in one namespace.
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { withAnswers } from '../sandbox/answers.ts';
import { temporaryDirectory } from '../sandbox/processes.ts';
import { type Figure, figure, median, rounds } from './measure.ts';
import { NO_LIMITS, sweepTimed } from './sweeper.ts';
import { startSynthetic } from './synthetic/server.ts';
import { manyTrees } from './synthetic/trees.ts';

async function cpuOf(trees: number, state: 'live' | 'stranded', ...args: string[]): Promise<number> {
  await using cleanup = new AsyncDisposableStack();
  const synthetic = await startSynthetic(manyTrees(trees, state));
  const directory = temporaryDirectory();
  cleanup.defer(synthetic.close);
  cleanup.defer(directory.remove);
  const write = (name: string, text: string) => {
    writeFileSync(join(directory.path, name), text);
    return join(directory.path, name);
  };
  const server = (name: 'hub' | 'upstream') => ({ kubeconfig: write(name, synthetic.kubeconfigs[name]), qps: 0 });
  const settings = { hub: server('hub'), upstream: server('upstream'), store: join(directory.path, 'store') };
  const config = write('config.yaml', JSON.stringify(withAnswers({ ...settings, grace: '0s', limits: NO_LIMITS })));

  const { report, cpuSeconds } = await sweepTimed(config, ...args);
  assert.equal(report.totals.stranded, state === 'live' ? 0 : trees);
  assert.equal(synthetic.deleted.size, args.includes('--apply') ? trees : 0);
  return cpuSeconds;
}

export async function* stranded(): AsyncGenerator<Figure> {
  const live = median(await rounds(3, () => cpuOf(3000, 'live')));
  const gone = median(await rounds(3, () => cpuOf(3000, 'stranded')));
  yield figure('A plan of 3,000 live trees in one namespace: CPU', live, 's');
  yield figure('The same trees, stranded', gone / live, 'x', { most: 4 });
  yield figure('A plan, 3,000 to 30,000 stranded trees', (await cpuOf(30_000, 'stranded')) / gone, 'x', { most: 12 });
  const [few, many] = [await cpuOf(300, 'stranded', '--apply'), await cpuOf(3000, 'stranded', '--apply')];
  yield figure('Removing them, 300 to 3,000', many / few, 'x', { most: 12 });
}
