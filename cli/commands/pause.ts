import { Command } from 'commander';
import { pause, systemClock } from '../../core/index.ts';
import { type OutputOptions, oneValue, outputOption, withExamples } from '../options.ts';
import { nextSection } from '../render/steps.ts';
import { commandLine, type SourceOptions, storeOf, withSource } from '../source.ts';
import { paragraphs, wrap } from '../terminal/layout.ts';
import { print, warnOnce } from '../terminal/output.ts';
import { currentUser, identifiedUser } from '../user.ts';

interface Options extends SourceOptions, OutputOptions {
  readonly reason: string;
}

export function pauseCommand(): Command {
  const command = new Command('pause')
    .description('Stop all deleting, also in sweeps that are running')
    .requiredOption('--reason <text>', 'why, for whoever finds it paused', oneValue)
    .addOption(outputOption());
  return withExamples(withSource(command).action(run), 'pause --stack EdgeSweeper --reason "Milo is being restored"');
}

async function run(options: Options): Promise<void> {
  const store = await storeOf(options);
  const request = { reason: options.reason, by: currentUser(), identify: () => identifiedUser(store) };
  const paused = await pause(request, { store, clock: systemClock, warn: warnOnce });
  const result = { store: store.location, paused: { ...paused, at: new Date(paused.at).toISOString() } };
  print(options.output, result, (shown) =>
    paragraphs(
      wrap(`Paused every sweep that uses ${shown.store}. Running ones stop deleting within seconds.`),
      nextSection([['Reports and restore go on. To let sweeps delete again:', commandLine(options, 'resume')]]),
    ),
  );
}
