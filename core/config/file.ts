import { dirname } from 'node:path';
import { UsageError } from '../model/errors.ts';
import { absolutePath } from '../model/input/path.ts';
import { readText } from '../model/input/text.ts';
import { parseYaml } from '../model/input/yaml.ts';
import { type Config, parseConfig } from './schema.ts';

const MOST_MEGABYTES = 1;

export function loadConfig(file: string): Config {
  return read(file).config;
}

/** The config as it is written, without defaults, once it is known to be valid. */
export function readConfigDocument(file: string): unknown {
  return read(file).value;
}

function read(file: string): { config: Config; value: unknown } {
  const { value, origin } = parseConfigFile(file);
  return { config: parseConfig(value, origin), value };
}

/** What the file says, not yet checked, and where it came from. */
export function parseConfigFile(file: string) {
  if (file.trim() === '')
    throw new UsageError("The config file's name is empty. Give the path of a YAML or JSON file.");
  const path = absolutePath(file);
  const { value, ...origin } = parseYaml(readText(path, MOST_MEGABYTES), file);
  if (value === null) throw new UsageError(`${file}: is empty. Give it at least hub, upstream and store.`);
  if (typeof value === 'object' && 'contexts' in value && 'clusters' in value) {
    throw new UsageError(
      `${file}: is a kubeconfig. Write a config that names it, as in "hub: { kubeconfig: ${file} }".`,
    );
  }
  return { value, origin: { ...origin, directory: dirname(path) } };
}
