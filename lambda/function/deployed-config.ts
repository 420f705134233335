import { type Config, parseConfig, parseYaml, readSecret } from '../../core/index.ts';
import type { Settings } from './settings.ts';

const TIMEOUT = 15_000;

/** A YAML comment, which a release that knows no revisions passes over. */
export const withRevision = (revision: string, json: string) => `# revision ${revision}\n${json}`;

const revisionOf = (text: string) => /^# revision (\w+)/.exec(text)?.[1];

/** The config travels in a secret because Lambda's whole environment holds 4 KB, which 50 members outgrow. */
export async function readDeployedConfig(settings: Settings): Promise<Config> {
  const name = `the config of stack ${settings.stack}`;
  const { value } = parseYaml(await readOwnRevision(settings, name), name);
  return parseConfig({ ...Object(value), store: settings.store }, { name });
}

/**
 * CloudFormation changes the secret first and the function after it. In between, the function keeps to the config
 * that was deployed with its mode. A secret without a revision was written by hand, and is taken as it is.
 */
async function readOwnRevision({ configSecret, configRevision }: Settings, name: string): Promise<string> {
  const signal = AbortSignal.timeout(TIMEOUT);
  const current = await readSecret(configSecret, signal);
  if (!configRevision || (revisionOf(current) ?? configRevision) === configRevision) return current;
  const previous = await readSecret(configSecret, signal, 'AWSPREVIOUS');
  if (revisionOf(previous) === configRevision) return previous;
  throw new Error(
    `${name} is at revision ${revisionOf(current)}, but the function was deployed with ${configRevision}. Wait for the deploy to end. If none is under way, deploy the stack again.`,
  );
}
