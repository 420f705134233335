import { Command } from 'commander';
import { resume, systemClock } from '../../core/index.ts';
import { type OutputOptions, outputOption, type ReasonOptions, reasonOption, withExamples } from '../options.ts';
import { type SourceOptions, storeOf, withSource } from '../source.ts';
import { wrap } from '../terminal/layout.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { moment } from '../terminal/time.ts';
import { identifiedUser } from '../user.ts';

const ACCEPTED =
  'This accepts upstream as it is now, so the copies of all that its restore lost may go. If that is wrong, pause again at once.';

export function resumeCommand(): Command {
  const command = new Command('resume')
    .description('Lift the pause')
    .addOption(reasonOption())
    .addOption(outputOption());
  return withExamples(withSource(command).action(run), 'resume --stack EdgeSweeper --reason "Milo is back"');
}

async function run(options: SourceOptions & OutputOptions & ReasonOptions): Promise<void> {
  const store = await storeOf(options);
  const requester = { by: await identifiedUser(store), reason: options.reason };
  const paused = await resume({ store, clock: systemClock, warn: warnOnce }, requester);
  const result = {
    store: store.location,
    lifted: paused ? { ...paused, at: new Date(paused.at).toISOString() } : null,
  };
  print(options.output, result, ({ store, lifted }) =>
    lifted
      ? [
          'Resumed. The next sweep that applies removes what is due.',
          ...wrap(`It was paused by ${lifted.by} at ${moment(lifted.at, Date.now())}: ${lifted.reason}`),
          ...(lifted.by === 'edge-sweeper' ? wrap(ACCEPTED) : []),
        ]
      : wrap(`${store} was not paused.`),
  );
}
