import { type Config, messageOf, openStore, UsageError } from '../../core/index.ts';
import type { AccessOptions } from '../rbac/options.ts';
import { DEFAULT_USER } from '../rbac/roles.ts';
import { tour } from '../rbac/tour.ts';
import { commandLine, type SourceOptions, whileConnected } from '../source.ts';
import { type Check, failed, type Prescribe } from './check.ts';
import { type Brief, checkClusters } from './clusters.ts';
import { checkConfig } from './config.ts';
import { checkStore } from './store.ts';
import { checkUpstream } from './upstream.ts';

function prescriber(options: SourceOptions & AccessOptions): Prescribe {
  return (server, access, user = DEFAULT_USER) => {
    const flags = [
      ...(access === 'read' ? [] : ['--access', access]),
      ...(access === 'apply' && options.force ? ['--force'] : []),
      ...(user === DEFAULT_USER ? [] : ['--user', user]),
    ];
    const fix = `As an administrator of ${server === 'upstream' ? server : `the ${server}`}, apply what this prints:`;
    return { fix, command: commandLine(options, 'rbac', server, ...flags) };
  };
}

async function checkServers(brief: Brief, signal: AbortSignal): Promise<Check[]> {
  try {
    return await whileConnected(brief.config, async (connected) => {
      if (signal.aborted) return [];
      signal.addEventListener('abort', () => void connected.close());
      const seen = await tour(connected.clusters, connected.conventions, true);
      const [{ hub, members }, upstream] = await Promise.all([
        checkClusters(seen, brief),
        checkUpstream(connected, seen, brief),
      ]);
      return [...hub, ...members, ...upstream];
    });
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const fix = 'Check your AWS credentials and region, and that they allow reading what the config names.';
    return [failed('credentials', messageOf(error), { fix })];
  }
}

/** Every check that can be made; one that fails stops only those that rest on it. Writes to no cluster. */
export async function examine(
  config: Config,
  options: SourceOptions & AccessOptions,
  signal: AbortSignal,
): Promise<Check[]> {
  const { access, force } = options;
  const servers = await checkServers({ config, access, force, prescribe: prescriber(options) }, signal);
  if (signal.aborted) throw new Error('The checks were stopped before they were done.');
  const store = await checkStore(openStore(config.store), commandLine(options, 'resume'));
  return [...checkConfig(config), ...servers, ...store];
}
