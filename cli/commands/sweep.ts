import { Command } from 'commander';
import { sweep } from '../../core/index.ts';
import { withExamples } from '../options.ts';
import { whileConnected, withSource } from '../source.ts';
import { announce, sweeperOf } from '../sweeper.ts';
import { concludeSweep, invocationOf, STOPPING, type SweepFlags, withSweepOptions } from '../sweeping.ts';
import { attend } from '../terminal/attend.ts';

export function sweepCommand(): Command {
  const command = new Command('sweep').description('Find what is stranded and, with --apply, remove it');
  return withExamples(
    withSource(withSweepOptions(command)).action(run),
    'sweep --config sweeper.yaml',
    'sweep --config sweeper.yaml --apply',
    'sweep --config sweeper.yaml --apply --plan 20270115-031500-042a1f3',
    'sweep --config sweeper.yaml --project shop --now --apply',
  );
}

async function run(options: SweepFlags): Promise<void> {
  const request = { ...invocationOf(options), trigger: 'manual' } as const;
  const sweeper = await sweeperOf(options);
  await sweeper.checkMode(request);
  const report = await whileConnected(sweeper.config, (connected) =>
    attend({ doing: 'Starting', stopping: STOPPING }, (attendance) => sweep(request, { ...connected, ...attendance })),
  );
  concludeSweep(report, options, 'sweep');
  await announce(report, sweeper);
}
