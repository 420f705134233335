import { type Command, Option } from 'commander';
import { ACCESSES, type RoleAccess, UsageError } from '../../core/index.ts';

export interface AccessOptions {
  readonly access: RoleAccess;
  readonly force?: boolean;
}

export function withAccess(command: Command, description: string): Command {
  return command
    .addOption(new Option('--access <level>', description).choices(ACCESSES).default('read'))
    .option('--force', 'with --access apply: also "sweep --force", though the config strips no finalizer')
    .hook('preAction', () => {
      const { access, force } = command.opts<AccessOptions>();
      if (force && access !== 'apply') throw new UsageError('--force needs --access apply.');
    });
}
