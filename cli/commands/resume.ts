import { Command } from 'commander';
import { resume } from '../../core/index.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { wrap } from '../terminal/layout.ts';
import { print } from '../terminal/output.ts';
import { moment } from '../terminal/time.ts';

export function resumeCommand(): Command {
  const command = new Command('resume').description('Lift the pause').addOption(outputOption());
  return withExamples(withSource(command).action(run), 'resume --stack EdgeSweeper');
}

async function run(options: SourceOptions & OutputOptions): Promise<void> {
  const store = await storeOf(options);
  const paused = await resume({ store });
  const result = {
    store: store.location,
    lifted: paused ? { ...paused, at: new Date(paused.at).toISOString() } : null,
  };
  print(options.output, result, ({ store, lifted }) =>
    lifted
      ? [
          'Resumed. The next sweep that applies removes what is due.',
          ...wrap(`It was paused by ${lifted.by} at ${moment(lifted.at, Date.now())}: ${lifted.reason}`),
        ]
      : wrap(`${store} was not paused.`),
  );
}
