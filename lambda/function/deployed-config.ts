import { type Config, parseConfig, parseYaml, readSecret } from '../../core/index.ts';
import type { Settings } from './settings.ts';

const TIMEOUT = 15_000;

/** The config travels in a secret because Lambda's whole environment holds 4 KB, which 50 members outgrow. */
export async function readDeployedConfig({ configSecret, store, stack }: Settings): Promise<Config> {
  const name = `the config of stack ${stack}`;
  const { value } = parseYaml(await readSecret(configSecret, AbortSignal.timeout(TIMEOUT)), name);
  return parseConfig({ ...Object(value), store }, { name });
}
