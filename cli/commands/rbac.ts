import { Argument, Command } from 'commander';
import { DEFAULT_USER, grantsFor, type RoleServer, SERVERS, setupOf } from '../../core/index.ts';
import { EXIT } from '../exit.ts';
import { type OutputOptions, oneValue, outputOption, withExamples } from '../options.ts';
import { type AccessOptions, withAccess } from '../rbac/options.ts';
import { renderGrants } from '../rbac/yaml.ts';
import { configOf, type SourceOptions, withSource } from '../source.ts';
import { warn, write } from '../terminal/output.ts';
import { printableJson } from '../terminal/text.ts';

interface Options extends SourceOptions, OutputOptions<'yaml' | 'json'>, AccessOptions {
  readonly user?: string;
  readonly unconfined?: boolean;
}

export function rbacCommand(): Command {
  const command = new Command('rbac')
    .description('Print the least roles that a config needs, and a policy that confines their writes')
    .addArgument(new Argument('[server]', 'only the part for this server').choices(SERVERS))
    .option('--user <name>', `whom they are for, as the server knows it (default: "${DEFAULT_USER}")`, oneValue)
    .option('--unconfined', 'grant writes even where admission policies are not served, and nothing confines them');
  return withExamples(
    withSource(withAccess(command, 'what they allow').addOption(outputOption(['yaml', 'json']))).action(run),
    'rbac --config sweeper.yaml',
    'rbac hub --config sweeper.yaml --access apply | kubectl --context karmada apply -f -',
    'rbac hub --config sweeper.yaml --user system:serviceaccount:edge-sweeper:edge-sweeper',
    'rbac upstream --config sweeper.yaml | kubectl --context milo apply -f -',
  );
}

async function run(server: RoleServer | undefined, options: Options): Promise<void> {
  const { user = DEFAULT_USER, access, force, unconfined } = options;
  const grants = await grantsFor(setupOf(await configOf(options)), { server, user, access, force, unconfined });
  const servers = grants.parts.map((part) => part.server);

  const items = grants.parts.flatMap(({ manifests }) => manifests);
  write(options.output === 'json' ? printableJson({ apiVersion: 'v1', kind: 'List', items }, 2) : renderGrants(grants));
  if (!server) warn(`Apply each part only to its own server. "edge-sweeper rbac ${servers.join('|')}" prints one.`);
  if (!server && access === 'read') warn('These roles only read. Add --access apply or --access restore for more.');
  if (grants.unseen.length === 0) return;
  warn(
    ...grants.unseen.map((message) => `warning: ${message}`),
    'The roles may lack kinds that could not be seen. Mend that, or apply these first, and print them again.',
  );
  process.exitCode = EXIT.incomplete;
}
