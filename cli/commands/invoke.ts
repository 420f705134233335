import { Command } from 'commander';
import { withExamples } from '../options.ts';
import { targetOf, withDeployment } from '../source.ts';
import { concludeSweep, invocationOf, STOPPING, type SweepFlags, withSweepOptions } from '../sweeping.ts';
import { attend } from '../terminal/attend.ts';

export function invokeCommand(): Command {
  const command = new Command('invoke').description('Sweep in the deployed function');
  return withExamples(
    withDeployment(withSweepOptions(command)).action(run),
    'invoke --stack EdgeSweeper',
    'invoke --stack EdgeSweeper --project shop --now --apply',
  );
}

async function run(options: SweepFlags): Promise<void> {
  const invocation = invocationOf(options);
  const { invokeFunction } = await import('../deployed/index.ts');
  const report = await attend({ doing: 'Invoking the function', stopping: STOPPING }, (attendance) =>
    invokeFunction(targetOf(options), invocation, attendance),
  );
  concludeSweep(report, options, 'invoke');
}
