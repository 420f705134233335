import { Command } from 'commander';
import { type Check, examine, setupOf } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type InFunctionOptions, withInFunction } from '../in-function.ts';
import { type OutputOptions, outputOption, withExamples } from '../options.ts';
import { type AccessOptions, withAccess } from '../rbac/options.ts';
import { renderChecks } from '../render/checks.ts';
import { commandLine, configOf, isDeployed, type SourceOptions, targetOf, withSource } from '../source.ts';
import { attend } from '../terminal/attend.ts';
import { print } from '../terminal/output.ts';

export function doctorCommand(): Command {
  const command = new Command('doctor').description('Check the config, the connections, the permissions and the store');
  return withExamples(
    withSource(withInFunction(withAccess(command, 'what the credentials must allow')).addOption(outputOption())).action(
      run,
    ),
    'doctor --config sweeper.yaml',
    'doctor --stack EdgeSweeper --in-function --access apply',
  );
}

type Options = SourceOptions & OutputOptions & AccessOptions & InFunctionOptions;

const CHECKING = { doing: 'Checking', stopping: 'Stopping.' };

async function checksOf(options: Options): Promise<readonly Check[]> {
  const { access, force } = options;
  if (options.inFunction) {
    const { examineInFunction } = await import('../deployed/index.ts');
    return attend(CHECKING, ({ signal }) => examineInFunction(targetOf(options), { access, force }, signal));
  }
  const config = await configOf(options);
  const checks = await attend(CHECKING, ({ signal }) => examine(setupOf(config), options, signal));
  if (!isDeployed(options)) return checks;
  const flags = [...(access === 'read' ? [] : ['--access', access]), ...(force ? ['--force'] : [])];
  const elsewhere: Check = {
    topic: 'function',
    status: 'note',
    message: 'These checks ran on this machine, as you.',
    fix: "To check the function's own role and network:",
    command: ['doctor', '--in-function', ...flags],
  };
  return [...checks, elsewhere];
}

async function run(options: Options): Promise<void> {
  const found = await checksOf(options);
  const checks = found.map((check) => ({ ...check, command: check.command && commandLine(options, ...check.command) }));
  const ok = checks.every(({ status }) => status !== 'failed');
  if (!ok) process.exitCode = EXIT.failed;
  print(options.output, { ok, checks }, renderChecks);
}
