import type { Command } from 'commander';
import { UsageError } from '../core/index.ts';
import { isDeployed, type SourceOptions } from './source.ts';

export interface InFunctionOptions {
  readonly inFunction?: boolean;
}

export function withInFunction(command: Command): Command {
  return command
    .option('--in-function', 'run in the deployed function, with its role and its network')
    .hook('preAction', () => {
      const options = command.opts<SourceOptions & InFunctionOptions>();
      if (options.inFunction && !isDeployed(options))
        throw new UsageError('--in-function needs --stack or --function.');
    });
}
