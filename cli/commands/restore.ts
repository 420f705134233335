import { Command } from 'commander';
import { restore } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, outputOption, projectOption, withExamples } from '../options.ts';
import { renderRestore } from '../render/restore.ts';
import { projectFlags } from '../render/steps.ts';
import { commandLine, configOf, type SourceOptions, whileConnected, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';

interface Options extends SourceOptions, OutputOptions {
  readonly project?: readonly string[];
  readonly apply?: boolean;
}

export function restoreCommand(): Command {
  const command = new Command('restore')
    .description('Re-create what was removed, overwriting nothing')
    .argument('[run-id]', 'only what this run removed')
    .addOption(projectOption('only what was removed of this project'))
    .option('--apply', 'create it; without it, only plan')
    .addOption(outputOption());
  return withExamples(
    withSource(command).action(run),
    'restore 20270115-031500-042a1f3 --stack EdgeSweeper',
    'restore --project shop --stack EdgeSweeper --apply',
  );
}

async function run(runId: string | undefined, options: Options): Promise<void> {
  const { project: projects, apply = false } = options;
  const doing = { doing: apply ? 'Restoring' : 'Reading the backups', stopping: 'Stopping: the rest is skipped.' };
  const result = await whileConnected(await configOf(options), (connected) =>
    attend(doing, ({ signal }) => restore({ runId, projects, apply }, { ...connected, signal })),
  );
  if (result.objects.some((object) => object.result === 'skipped')) process.exitCode = EXIT.incomplete;
  const applying = commandLine(options, 'restore', ...(runId ? [runId] : []), ...projectFlags(projects), '--apply');
  print(options.output, result, (shown) => renderRestore(shown, applying));
}
