import { Command } from 'commander';
import { examine, setupOf } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { type AccessOptions, withAccess } from '../rbac/options.ts';
import { renderChecks } from '../render/checks.ts';
import { commandLine, configOf, type SourceOptions, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';

export function doctorCommand(): Command {
  const command = new Command('doctor').description('Check the config, the connections, the permissions and the store');
  return withExamples(
    withSource(withAccess(command, 'what the credentials must allow').addOption(outputOption())).action(run),
    'doctor --config sweeper.yaml',
    'doctor --stack EdgeSweeper --access apply',
  );
}

async function run(options: SourceOptions & OutputOptions & AccessOptions): Promise<void> {
  const config = await configOf(options);
  const found = await attend({ doing: 'Checking', stopping: 'Stopping.' }, ({ signal }) =>
    examine(setupOf(config), options, signal),
  );
  const checks = found.map((check) => ({ ...check, command: check.command && commandLine(options, ...check.command) }));
  const ok = checks.every(({ status }) => status !== 'failed');
  if (!ok) process.exitCode = EXIT.failed;
  print(options.output, { ok, checks }, renderChecks);
}
